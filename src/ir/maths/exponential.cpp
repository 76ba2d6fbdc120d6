// The exponential, and the functions that are built on it.
#include <array>
#include <cmath>
#include <numbers>

#include "ir/maths/coefficients.h"
#include "ir/maths/functions.h"
#include "ir/maths/series_ends.h"

namespace plait::ir::maths {
namespace {

// Beyond this, exp(-x) is lost beside exp(x) in either precision.
constexpr double kOneSided = 20;

// The least and the greatest argument whose exponential is a normal number.
constexpr std::array kExpRangeFloat32 = {-0x1.5d589ep6, 0x1.62e42ep6};
constexpr std::array kExpRangeFloat64 = {-0x1.6232bdd7abcd2p9, 0x1.62e42fefa39efp9};
constexpr Table kExpRange = {kExpRangeFloat32, kExpRangeFloat64};

// `x` limited to [-limit, limit]. NaN stays.
Value clamp(Value x, double limit) {
  return select(is_beyond(x, limit), times_sign(like(x, limit), x), x);
}

// An argument as octaves * (log(2) + tail_per_octave) + head, where the head is exact.
struct Reduced {
  Rounded octaves;
  Value head;
  double tail_per_octave;
};

Reduced reduce(Value x) {
  Rounded octaves = round_product(x, std::numbers::log2e);
  return {octaves, opaque(fma(octaves.real, -kLn2.of(x)[0], x)), -kLn2.of(x)[1]};
}

// exp(x) as (1 + excess) * 2^exponent, for an `x` no larger than the exponent bias.
struct Exponential {
  Value excess;
  Value exponent;
};

Exponential exponential(Value x) {
  Reduced reduced = reduce(x);
  Value r = fma(reduced.octaves.real, reduced.tail_per_octave, reduced.head);
  return {fma(r * r, polynomial(r, kExp), r), reduced.octaves.integer};
}

// For an `x` whose result is a normal number.
Value moderate_exp(Value x) {
  Exponential e = exponential(x);
  return scale(1 + e.excess, e.exponent);
}

// (exp(x) + sign * exp(-x)) / 2 for x >= 0, which is finite a little beyond where exp(x) is.
Value hyperbolic(Value x, double sign) {
  Exponential e = exponential(clamp(x, format_of(x).bias));
  Value half = scale_far(1 + e.excess, e.exponent - 1);
  return select(is_beyond(x, kOneSided), half, half + moderate_divide(like(x, sign / 4), half));
}

}  // namespace

Value exp(Value x) {
  std::span<const double> range = kExpRange.of(x);
  Exponential e = exponential(x);
  Value is_below = bitcast(x, unsigned_like(x.dtype())) > bits_from_real(x.dtype(), range[0]);
  Value result = select(is_below, 0.0, add_to_exponent(1 + e.excess, e.exponent));
  return select(x <= range[1], result, x + kInfinity);
}

Value wide_exp(Wide x) {
  Reduced reduced = reduce(x.high);
  Value tail = opaque(fma(reduced.octaves.real, reduced.tail_per_octave, x.low));
  Wide r = exact_sum(reduced.head, tail);
  Wide linear = exact_sum(like(r.high, 1), r.high);
  Value rest = fma(r.high * r.high, polynomial(r.high, kExp), fma(r.low, linear.high, linear.low));
  return scale_far(linear.high + opaque(rest), reduced.octaves.integer);
}

Value expm1(Value x) {
  Format format = format_of(x);
  double overflows = (format.bias + 1.25) * std::numbers::ln2;
  Exponential e = exponential(select(is_negative(x), clamp(x, format.digits), clamp(x, overflows)));
  // The result is made at half its size, since 2^exponent alone may overflow.
  Value half_power = scale(like(x, 1), e.exponent - 1);
  Value result = 2 * opaque(fma(half_power, e.excess, opaque(half_power - 0.5)));
  return select(is_within(x, std::ldexp(1.0, -format.digits)), x, result);
}

Value sinh(Value x) {
  Value a = abs(x);
  return extend_odd(
      x, select(is_within(x, kSinhSeriesEnd), odd_polynomial(a, kSinh), hyperbolic(a, -1)));
}

Value cosh(Value x) { return hyperbolic(abs(x), 1); }

Value tanh(Value x) {
  Value a = abs(x);
  Value far = fma(-2, reciprocal_estimate(moderate_exp(2 * clamp(a, kOneSided)) + 1), 1);
  return times_sign(select(is_within(x, kTanhSeriesEnd), odd_polynomial(a, kTanh), far), x);
}

Value erf(Value x) {
  double saturates = x.dtype() == float32 ? 4 : 6;
  Value a = abs(x);
  Value near = a * polynomial(a * a, kErf);
  Value far = 1 - moderate_exp(polynomial(clamp(a, saturates) - kErfSeriesEnd, kErfTail));
  return times_sign(select(is_within(x, kErfSeriesEnd), near, far), x);
}

}  // namespace plait::ir::maths
