// What the table of operations means, computed on the host, and the values that put it to the test.
#pragma once

#include <vector>

#include "core/bits.h"
#include "ir/op.h"

namespace plait::test {

/// An exactly specified operation other than a cast. Unary ones ignore `b`.
Bits reference(ir::Op op, DType dtype, Bits a, Bits b);
Bits reference_cast(DType from, DType to, Bits x);

bool is_nan_bits(DType dtype, Bits x);
bool is_subnormal_bits(DType dtype, Bits x);

/// Zeros, limits, special floats, and values around the widths and half widths of the integers.
std::vector<Bits> edge_values(DType dtype);

/// Seeded values of every magnitude, rich in the runs of zeros and ones that make ties and carries.
std::vector<Bits> random_values(DType dtype, std::size_t count, unsigned seed);

}  // namespace plait::test
