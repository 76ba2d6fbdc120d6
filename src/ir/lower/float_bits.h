// Floats that are carried as unsigned integers of their width.
#pragma once

#include "ir/builder.h"
#include "ir/lower/lower.h"

namespace plait::ir {

/// The fields of a floating dtype.
struct FloatFormat {
  explicit FloatFormat(DType dtype)
      : fraction_bits(dtype == float64   ? 52
                      : dtype == float32 ? 23
                      : dtype == float16 ? 10
                                         : 7),
        bias((1 << (bit_width(dtype) - fraction_bits - 2)) - 1),
        sign(Bits{1} << (bit_width(dtype) - 1)),
        least_normal(Bits{1} << fraction_bits),
        infinity(sign - least_normal) {}

  Bits quiet_nan() const { return infinity | least_normal >> 1; }
  Bits power_of_two(int exponent) const { return least_normal * (bias + exponent); }

  Value magnitude(Value bits) const { return bits & (sign - 1); }
  Value is_negative(Value bits) const { return bits >= sign; }
  Value is_nan(Value bits) const { return magnitude(bits) > infinity; }

  int fraction_bits;
  int bias;
  Bits sign;
  Bits least_normal;
  Bits infinity;
};

/// The `cast` of the table of operations, where either side or both are the bits of a float. It
/// keeps subnormals, and needs the target to round only when it makes a float32 of a word, or if it
/// `converts_float16`.
Value cast_float_bits(Value x, DType from, DType to, const Target& target);

}  // namespace plait::ir
