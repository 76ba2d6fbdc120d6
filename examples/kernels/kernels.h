// Example kernels, each behind an ordinary function of arrays. They run on any device.
#pragma once

#include <plait/plait.h>

#include <cstdint>

namespace examples {

using plait::Array;

// elementwise.cpp

/// `x` as `dtype`. Both are bool, uint8, int32 or float32.
Array convert(const Array& x, plait::DType dtype);
/// `x`, which is int32 or float32, limited to a range.
Array clamp(const Array& x, plait::Scalar low, plait::Scalar high);

// atomics.cpp

/// How many elements of float32 `x` are above `threshold`, as one uint32.
Array count_above(const Array& x, float threshold);
/// How often each of the 256 values occurs in uint8 `bytes`, as uint32.
Array histogram(const Array& bytes);

// reduction.cpp

/// The sum and the product of float32 `x`, by one kernel.
Array tree_sum(const Array& x);
Array tree_product(const Array& x);

// vectors.cpp

/// The median of each row of an [n, 9] float32 array.
Array median_of_nine(const Array& rows);
/// Each row of an [n, 4] float32 array, scaled to length 1.
Array normalize(const Array& rows);

// matrices.cpp: all take float32 matrices.

Array transpose(const Array& x);
Array naive_matmul(const Array& a, const Array& b);
Array tiled_matmul(const Array& a, const Array& b);

// mandelbrot.cpp

/// For each pixel of the square from -2 - 1.5i to 1 + 1.5i, the steps that its orbit stays within
/// radius 2, up to `limit`.
Array mandelbrot(std::int64_t height, std::int64_t width, int limit);

}  // namespace examples
