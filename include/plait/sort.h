// Sorts along an axis, and finds the best few.
//
// Sorts are stable in both directions, and keep every bit. -0 equals +0. All NaNs are equal, and
// greater than any number.
#pragma once

#include "plait/array.h"

namespace plait {

/// The options of the sorts.
struct SortOptions {
  /// Whether the greatest element comes first.
  bool descending = false;
};

/// Each line of `x` along `axis`, in order.
Array sort(const Array& x, detail::Int axis = -1, const SortOptions& options = {});

/// The int64 indices along `axis` from which `sort` takes its elements.
Array argsort(const Array& x, detail::Int axis = -1, const SortOptions& options = {});

/// The result of `sort_by_key`.
struct SortByKeyResult {
  /// In order.
  Array keys;
  /// Each beside its key.
  Array values;
};

/// Sorts `keys`, and moves each of `values` with its key. The two broadcast together.
SortByKeyResult sort_by_key(const Array& keys, const Array& values, detail::Int axis = -1,
                            const SortOptions& options = {});

/// The options of `top_k`.
struct TopKOptions {
  /// Whether the greatest elements are the best, or the least.
  bool largest = true;
};

/// The result of `top_k`.
struct TopKResult {
  /// The best first.
  Array values;
  /// Where along the axis each value was, as int64.
  Array indices;
};

/// The `k` best of each line along `axis`, best first: what a sort would start with. `k` is from 0
/// to the length of the lines.
TopKResult top_k(const Array& x, detail::Int k, detail::Int axis = -1,
                 const TopKOptions& options = {});

}  // namespace plait
