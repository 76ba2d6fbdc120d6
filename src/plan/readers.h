// Frees an array of its pending readers, so that its buffer can be reused.
#pragma once

#include "graph/node.h"

namespace plait::plan {

/// The memory that pending work alone may keep alive.
inline constexpr std::int64_t kPinnedAllowance = 64 << 20;

/// The memory that arrays keep alive, borrowed or not.
std::int64_t bytes_kept();

/// Stores the nearest small results of `array`, if that ends every pending read of it but that of
/// `writer`, and takes less room than a copy.
void store_small_readers(const graph::Node& array, const graph::Node* writer = nullptr);

/// If memory has grown much since the last time, does that for each large array without a name.
/// It catches the summaries that a loop collects and reads only at its end.
void release_pinned_arrays();

}  // namespace plait::plan
