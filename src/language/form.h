// A launch in two parts: the form that a recording has built in, and the numbers passed to it.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "core/hash.h"
#include "graph/layout.h"
#include "language/geometry.h"
#include "plan/executor.h"

namespace plait::language {

/// The bytes that one wide access moves at most.
inline constexpr std::int64_t kVectorBytes = 16;

/// The numbers of one launch.
struct Numbers {
  struct Argument {
    graph::Layout layout;  // Of an array, in its buffer.
    Bits bits = 0;         // Of a scalar.
  };

  Geometry geometry;
  std::vector<Argument> arguments;
};

/// Where a parameter of a recorded kernel gets its value.
using Source = std::function<Bits(const Numbers&)>;

/// All that a recording may depend on. Each count is a bound: 2^30, which leaves room to add two
/// in int32, or else the most that int32 or int64 holds.
struct Form {
  struct Argument {
    std::size_t rank = 0;
    bool is_contiguous = false;
    bool has_unit_stride = false;  // Along the last axis.
    bool is_aligned = false;       // Its first element, to `kVectorBytes`.
    std::int64_t max_extent = 0;
    std::int64_t max_size = 0;
    std::int64_t max_address = 0;
    detail::record::FunctionPtr function = {};
  };

  static std::int64_t bound(std::int64_t count) {
    constexpr std::int64_t kSmall = 1 << 30;
    return count <= kSmall ? kSmall : (count <= INT32_MAX ? INT32_MAX : INT64_MAX);
  }

  plan::Executor* device = nullptr;
  const detail::Variant* variant = nullptr;
  Shape group_size;
  SmallVector<bool, 3> is_ragged;  // For each axis, whether its last workgroup is not whole.
  std::int64_t max_threads_along = 0;
  std::int64_t max_threads = 0;
  std::vector<Argument> arguments;
};

}  // namespace plait::language
