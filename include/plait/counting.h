// Counts elements into bins.
#pragma once

#include <optional>
#include <utility>

#include "plait/array.h"

namespace plait {

/// The options of `bincount`.
struct BincountOptions {
  /// What each element counts for, in the shape of `x`. The result then has their dtype, or float32
  /// if they are integers.
  std::optional<Array> weights = {};
  /// The number of bins. If left out it is `max(x) + 1`, which the call has to wait for.
  std::optional<detail::Int> length = {};
  /// What becomes of a value that has no bin. Negative values do not count from the end.
  IndexMode mode = IndexMode::raise;
};

/// How often each of 0, 1, 2, ... occurs in the integers or bools `x`, of any shape, as int64.
Array bincount(const Array& x, const BincountOptions& options = {});

/// The options of `histogram`.
struct HistogramOptions {
  /// The first and last edges of even bins. If left out they are the least and greatest elements,
  /// which the call has to wait for.
  std::optional<std::pair<double, double>> range = {};
  /// As in `BincountOptions`.
  std::optional<Array> weights = {};
};

/// The result of `histogram`.
struct HistogramResult {
  /// For each bin, as from `bincount`.
  Array counts;
  /// One more than there are bins.
  Array edges;
};

/// Counts the elements of `x`, of any shape, into `bins` even bins. Bin i holds those with
/// `edges[i] <= x < edges[i + 1]`, and the last also its right edge. The others count nowhere.
/// Integers are counted between float64 edges, which are then rounded to float32.
HistogramResult histogram(const Array& x, detail::Int bins = 10,
                          const HistogramOptions& options = {});

/// The same for bins between `edges`, which have one axis and never decrease.
HistogramResult histogram(const Array& x, const Array& edges, const HistogramOptions& options = {});

}  // namespace plait
