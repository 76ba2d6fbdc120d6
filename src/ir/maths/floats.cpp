// Takes floats apart and puts them together, through their high words.
#include "ir/maths/floats.h"

#include <cmath>
#include <cstdint>

namespace plait::ir::maths {
namespace {

constexpr std::int32_t kSignBit = std::numeric_limits<std::int32_t>::min();

Value bits_of(Value x) { return bitcast(x, unsigned_like(x.dtype())); }

// The high word that `value` has in the dtype of `model`.
int high_word_of(double value, Value model) {
  DType dtype = model.dtype();
  return static_cast<std::int32_t>(bits_from_real(dtype, value) >> (bit_width(dtype) - 32));
}

Value with_high_word(Value x, Value word) {
  if (x.dtype() == float32) return bitcast(word, float32);
  return bitcast((cast(bitcast(word, uint32), uint64) << 32) | (bits_of(x) & 0xFFFFFFFF), float64);
}

}  // namespace

Format format_of(Value x) {
  if (x.dtype() == float32) return {.digits = 24, .bias = 127, .exponent_shift = 23};
  return {.digits = 53, .bias = 1023, .exponent_shift = 20};
}

Value like(Value model, double value) { return model.builder().real(model.dtype(), value); }

Value high_word(Value x) {
  if (x.dtype() == float32) return bitcast(x, int32);
  return bitcast(cast(bits_of(x) >> 32, uint32), int32);
}

Value low_word(Value x) { return cast(bits_of(x), uint32); }

Value is_negative(Value x) { return high_word(x) < 0; }

Value is_finite(Value x) { return is_within(x, kInfinity); }

Value is_zero(Value x) { return bits_of(abs(x)) == 0; }

Value is_within(Value x, double limit) {
  return bits_of(abs(x)) < bits_from_real(x.dtype(), limit);
}

Value is_beyond(Value x, double limit) {
  Bits first = bits_from_real(x.dtype(), limit) + 1;
  return bits_of(abs(x)) - first <= bits_from_real(x.dtype(), kInfinity) - first;
}

Value has_exponent_in(Value x, int first, int last) {
  Value above_first = bitcast(high_word(x), uint32) - high_word_of(std::ldexp(1.0, first), x);
  return above_first < (last - first) << format_of(x).exponent_shift;
}

Value times_sign(Value x, Value sign) {
  return with_high_word(x, high_word(x) ^ (high_word(sign) & kSignBit));
}

Value leading_half(Value x) {
  int cleared = (format_of(x).digits + 1) / 2;
  return bitcast(bits_of(x) & -(std::int64_t{1} << cleared), x.dtype());
}

Value scale(Value x, Value exponent) {
  Format format = format_of(x);
  return x * with_high_word(like(x, 0), (exponent + format.bias) << format.exponent_shift);
}

Value scale_far(Value x, Value exponent) {
  Value half = exponent >> 1;
  return scale(opaque(scale(x, half)), exponent - half);
}

Value add_to_exponent(Value x, Value exponent) {
  return with_high_word(x, high_word(x) + (exponent << format_of(x).exponent_shift));
}

Decomposed decompose_normal(Value x, double least) {
  int shift = format_of(x).exponent_shift;
  Value exponent = (high_word(x) - high_word_of(least, x)) >> shift;
  return {with_high_word(x, high_word(x) - (exponent << shift)), exponent};
}

Decomposed decompose(Value x) {
  Format format = format_of(x);
  Value is_tiny = is_within(x, std::ldexp(1.0, 1 - format.bias));
  Value normal = select(is_tiny, abs(x) * std::ldexp(1.0, format.digits), abs(x));
  auto [mantissa, exponent] = decompose_normal(normal, 1);
  return {select(has_exponent_in(normal, 1 - format.bias, format.bias + 1), mantissa, normal),
          select(is_tiny, exponent - format.digits, exponent)};
}

Rounded round_product(Value x, double factor) {
  // Adding this leaves no fraction, and the integer in the last digits.
  double shifter = std::ldexp(1.5, format_of(x).digits - 1);
  auto shifter_word = static_cast<std::uint32_t>(bits_from_real(x.dtype(), shifter));
  Value shifted = opaque(fma(x, factor, shifter));
  return {opaque(shifted - shifter), bitcast(low_word(shifted) - shifter_word, int32)};
}

Value polynomial(Value x, const Table& coefficients) {
  std::span<const double> terms = coefficients.of(x);
  Value sum = like(x, terms.back());
  for (std::size_t i = terms.size() - 1; i-- > 0;) sum = fma(sum, x, terms[i]);
  return sum;
}

Value odd_polynomial(Value x, const Table& coefficients) {
  Value square = x * x;
  return fma(square * polynomial(square, coefficients), x, x);
}

Value extend_odd(Value x, Value at_magnitude) {
  double negligible = std::ldexp(1.0, -format_of(x).digits / 2 - 1);
  return select(is_within(x, negligible), x, times_sign(at_magnitude, x));
}

Value replace_if(Value condition, Value usual, const std::function<Value()>& replacement) {
  Variable result(usual);
  condition.builder().if_(condition, [&] { result.set(replacement()); });
  return result.get();
}

}  // namespace plait::ir::maths
