// Finds the bin of each element of a histogram. Places are -1 for the elements that have none.
#pragma once

#include <cstdint>

#include "plait/counting.h"

namespace plait::ops {

/// The outer edges that are asked for. A long double holds an element of any dtype.
struct Range {
  long double first;
  long double last;
  bool is_divided_in_float32 = false;
};

struct Binning {
  Array places;
  Array edges;
};

/// Throws ValueError if the range is not finite, decreases, or is too narrow for so many bins.
Binning even_bins(const Array& x, std::int64_t bins, Range range);

/// The least and greatest elements, exactly. It waits for them.
Range range_of(const Array& x);

/// `histogram` with even bins over `range`, in place of that of the options.
HistogramResult histogram_over(const Array& x, std::int64_t bins, Range range,
                               const HistogramOptions& options);

/// The places of `x` between `edges`. Every comparison is exact, whatever the two dtypes are.
Array bins_between(const Array& x, const Array& edges);

}  // namespace plait::ops
