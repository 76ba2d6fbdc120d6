// Picks elements by a condition or by their values. Counts and indices are int64.
//
// The shapes of the results depend on the data, so all but `stable_partition` evaluate and wait.
#pragma once

#include <vector>

#include "plait/array.h"

namespace plait {

/// For each axis of `x`, the coordinates of its non-zero elements, in row-major order.
std::vector<Array> nonzero(const Array& x);

/// The result of `stable_partition`.
struct PartitionResult {
  /// The elements, in the shape of `x`.
  Array values;
  /// For each line, how many of its elements the mask chose.
  Array counts;
};

/// Each line of `x` along `axis`, with the elements at which the bool `mask` holds before the
/// others. Both groups keep their order. `mask` broadcasts to the shape of `x`.
PartitionResult stable_partition(const Array& x, const Array& mask, detail::Int axis = -1);

/// The result of `run_length_encode`.
struct RunLengthResult {
  /// The first element of each run.
  Array values;
  /// The length of each run.
  Array counts;
};

/// The runs of equal elements of `x`, in row-major order.
RunLengthResult run_length_encode(const Array& x);

/// The distinct elements of `x`, in ascending order. -0 equals +0, and every NaN is distinct.
Array unique_values(const Array& x);

/// The result of `unique_counts`.
struct UniqueCountsResult {
  /// As `unique_values` gives them.
  Array values;
  /// How often each occurs.
  Array counts;
};

/// The distinct elements, and their counts.
UniqueCountsResult unique_counts(const Array& x);

/// The result of `unique_inverse`.
struct UniqueInverseResult {
  /// As `unique_values` gives them.
  Array values;
  /// For each element of `x`, in its shape, the index of its value.
  Array inverse_indices;
};

/// The distinct elements, and the indices that rebuild `x` from them.
UniqueInverseResult unique_inverse(const Array& x);

/// The result of `unique_all`.
struct UniqueAllResult {
  /// As `unique_values` gives them.
  Array values;
  /// The row-major position in `x` at which each value first occurs.
  Array indices;
  /// As in `UniqueInverseResult`.
  Array inverse_indices;
  /// How often each value occurs.
  Array counts;
};

/// All that the other three give.
UniqueAllResult unique_all(const Array& x);

}  // namespace plait
