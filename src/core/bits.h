// One value of any dtype, held as its bit pattern.
#pragma once

#include <cstdint>

#include "core/types.h"

namespace plait {

/// The bytes of one element, zero-extended. The dtype is kept elsewhere.
using Bits = std::uint64_t;

/// All the bits that an element of `dtype` has.
constexpr Bits bit_mask(DType dtype) { return ~Bits{0} >> (64 - bit_width(dtype)); }

/// `value` as a floating dtype, rounded once to nearest even.
Bits bits_from_real(DType dtype, double value);

/// `value` as any dtype. Integers wrap.
Bits bits_from_integer(DType dtype, std::int64_t value);

/// The exact value of an element of a floating dtype.
double real_from_bits(DType dtype, Bits bits);

/// The value of an element of an integer or bool dtype; a uint64 wraps.
std::int64_t integer_from_bits(DType dtype, Bits bits);

/// The least and greatest values of a dtype, which are infinite for floating ones.
Bits lowest_bits(DType dtype);
Bits highest_bits(DType dtype);

}  // namespace plait
