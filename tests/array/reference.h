// Host arithmetic from which tests take their expected values.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "support/support.h"

namespace plait::test {

using Exact = long double;
using Coordinates = std::vector<std::int64_t>;

inline constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();
inline constexpr float kInf = std::numeric_limits<float>::infinity();

/// The ends of an integer dtype, or of bool.
Exact least_of(DType dtype);
Exact greatest_of(DType dtype);

/// What a cast makes of a value of `from`: floats saturate, integers wrap, and both round once.
Exact cast_to(DType to, Exact value, DType from);

/// Ordinary and extreme values of a dtype, without the subnormals that WebGPU may flush.
Values samples_of(DType dtype);

/// A stored array with these values, which `dtype` must hold exactly.
Array array_of(const Values& values, DType dtype, const Shape& shape);
Array array_of(const Values& values, DType dtype);

/// A stored int32 array that holds 0, 1, 2, ... in row-major order.
Array counting(const Shape& shape);

/// The coordinates of a row-major position.
Coordinates coordinates_of(std::int64_t position, const Shape& shape);

}  // namespace plait::test
