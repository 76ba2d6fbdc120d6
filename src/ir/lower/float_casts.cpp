// Exact conversions to, from and between floats, mostly in integer arithmetic.
#include "ir/lower/float_bits.h"
#include "ir/lower/passes.h"

namespace plait::ir {
namespace {

const FloatFormat kSingle(float32);
const FloatFormat kDouble(float64);
const FloatFormat kHalf(float16);

// The fraction bits that float32 has beyond float16's.
constexpr int kHalfShift = 13;
// The last place of 0.5 in float32 is worth float16's least subnormal.
constexpr double kHalfSubnormalBase = 0.5;

Value target_cast(Value bits, DType from, DType to) { return cast(bitcast(bits, from), to); }
Value bits_of(Value real) { return bitcast(real, unsigned_like(real.dtype())); }

Value with_sign(Value magnitude, Value is_negative, DType dtype) {
  Value bits = cast(magnitude, unsigned_like(dtype));
  return select(is_negative, bits | FloatFormat(dtype).sign, bits);
}

// The int32 exponent of a normal float.
Value exponent_of(Value bits, const FloatFormat& format) {
  return cast(format.magnitude(bits) >> format.fraction_bits, int32) - format.bias;
}

// The magnitude of `dtype` nearest to a number whose leading one is the top bit of `significand`
// and is worth 2^exponent.
Value round_significand(Value significand, Value exponent, DType dtype) {
  FloatFormat format(dtype);
  DType wide = significand.dtype();
  int width = bit_width(wide);
  Value field = exponent + format.bias;
  Value dropped = maximum(1 - field, 0) + (width - 1 - format.fraction_bits);
  Value kept = significand >> cast(dropped, wide);
  Value rest = significand << cast(width - dropped, wide);
  Value rounds_up = (rest | (kept & 1)) > (Bits{1} << (width - 1));
  // The leading one, and a carry out of the fraction, add into the exponent field.
  Value base = cast(minimum(maximum(field - 1, 0), 2 * format.bias), wide) << format.fraction_bits;
  return minimum(base + kept + cast(rounds_up, wide), format.infinity);
}

// `x >> count`, rounded to nearest even.
Value round_shift(Value x, int count) {
  return (x + ((x >> count) & 1) + ((1 << (count - 1)) - 1)) >> count;
}

// A compiler may fold a constant by other rules than the hardware's.
bool target_converts(Value x, DType half, const Target& target) {
  return half == float16 && target.converts_float16 && !x.builder().known(x);
}

Value single_from_half(Value half, DType from, const Target& target) {
  if (target_converts(half, from, target)) return bits_of(target_cast(half, float16, float32));
  Value bits = cast(half, uint32);
  if (from == bfloat16) return bits << 16;
  Value magnitude = kHalf.magnitude(bits);
  Value based = bitcast(magnitude | bits_from_real(float32, kHalfSubnormalBase), float32);
  Value normal = (magnitude << kHalfShift) + kSingle.power_of_two(-kHalf.bias);
  normal = select(magnitude >= kHalf.infinity, normal | kSingle.infinity, normal);
  return select(magnitude < kHalf.least_normal, bits_of(based - kHalfSubnormalBase), normal) |
         ((bits & kHalf.sign) << 16);
}

// The same as `round_significand` in half the instructions, since every half operation ends here.
Value half_from_single(Value bits, DType to, const Target& target) {
  // A conversion back could otherwise undo the rounding.
  if (target_converts(bits, to, target)) return opaque(bits_of(target_cast(bits, float32, to)));
  FloatFormat format(to);
  Value magnitude = kSingle.magnitude(bits);
  Value half = round_shift(magnitude, 16);
  if (to == float16) {
    Value subnormal = bits_of(bitcast(magnitude, float32) + kHalfSubnormalBase) -
                      bits_from_real(float32, kHalfSubnormalBase);
    Value normal = round_shift(magnitude - kSingle.power_of_two(-format.bias), kHalfShift);
    half = select(magnitude < kSingle.power_of_two(1 - format.bias), subnormal,
                  minimum(normal, format.infinity));
  }
  half = select(kSingle.is_nan(bits), format.quiet_nan(), half);
  return cast(half | ((bits >> 16) & format.sign), uint16);
}

Value double_from_single(Value bits) {
  Value magnitude = kSingle.magnitude(bits);
  Value subnormal = cast(magnitude, float64) * real_from_bits(float32, 1);
  Value normal = target_cast(opaque(magnitude), float32, float64);
  return with_sign(select(magnitude < kSingle.least_normal, bits_of(subnormal), bits_of(normal)),
                   kSingle.is_negative(bits), float64);
}

Value float_from_double(Value bits, DType to) {
  Value significand = (bits << (63 - kDouble.fraction_bits)) | kDouble.sign;
  Value magnitude = round_significand(significand, exponent_of(bits, kDouble), to);
  return with_sign(select(kDouble.is_nan(bits), FloatFormat(to).quiet_nan(), magnitude),
                   kDouble.is_negative(bits), to);
}

Value float_from_integer(Value x, DType to, const Target& target) {
  DType from = x.dtype();
  if (from == bool_) {
    return select(x, x.builder().constant(unsigned_like(to), bits_from_real(to, 1)), 0);
  }
  if (itemsize(from) < 4) {
    Value word = cast(x, int32);
    return is_half(to) ? half_from_single(bits_of(cast(word, float32)), to, target)
                       : bits_of(cast(word, to));
  }
  if (itemsize(from) == 4 && !is_half(to)) return bits_of(cast(x, to));
  Value magnitude = integer_magnitude(x);
  Value zeros = leading_zeros(magnitude);
  Value rounded = round_significand(magnitude << cast(zeros, magnitude.dtype()),
                                    (bit_width(from) - 1) - cast(zeros, int32), to);
  return with_sign(select(x == 0, 0, rounded), x < 0, to);
}

// Right for values whose integer part `to` holds.
Value truncate(Value bits, DType from, DType to) {
  if (from == float32 && itemsize(to) <= 4) {
    return cast(target_cast(bits, from, to == uint32 ? uint32 : int32), to);
  }
  FloatFormat format(from);
  Value significand = cast((bits & (format.least_normal - 1)) | format.least_normal, uint64);
  Value up = cast(exponent_of(bits, format) - format.fraction_bits, uint64);
  // A shift by a negative count gives 0.
  Value magnitude = (significand << up) | (significand >> -up);
  return cast(select(format.is_negative(bits), -magnitude, magnitude), to);
}

Value integer_from_float(Value bits, DType from, DType to) {
  FloatFormat format(from);
  Builder& builder = bits.builder();
  Value limit = select(format.is_negative(bits), builder.constant(to, lowest_bits(to)),
                       builder.constant(to, highest_bits(to)));
  // As bits, negative floats are above every positive one, and so fit no unsigned dtype.
  Value fits = is_signed_integer(to)
                   ? format.magnitude(bits) < format.power_of_two(bit_width(to) - 1)
                   : bits < format.power_of_two(bit_width(to));
  return select(fits, truncate(bits, from, to), select(format.is_nan(bits), 0, limit));
}

}  // namespace

Value cast_float_bits(Value x, DType from, DType to, const Target& target) {
  if (!is_floating(from)) return float_from_integer(x, to, target);
  if (to == bool_) return FloatFormat(from).magnitude(x) != 0;
  if (is_half(from)) {
    x = single_from_half(x, from, target);
    from = float32;
  }
  if (is_integer(to)) return integer_from_float(x, from, to);
  if (from == to) return x;
  if (from == float64) return float_from_double(x, to);
  return to == float64 ? double_from_single(x) : half_from_single(x, to, target);
}

}  // namespace plait::ir
