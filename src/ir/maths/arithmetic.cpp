// Division, square roots and remainders.
//
// A quotient or root is the hardware's estimate, corrected once by its exact residual. That is
// within 0.50001 ULP, so a result that can be exact is, and nearly all others round correctly.
#include "ir/maths/functions.h"

namespace plait::ir::maths {
namespace {

// Within this exponent no residual underflows, and a float32 can hold the first estimate.
constexpr int kModerateExponent = 50;

// Each of Newton's steps doubles the 21 or so good bits of a float32 estimate.
int newton_steps(Value x) { return x.dtype() == float32 ? 0 : 2; }

Value is_moderate(Value x) { return has_exponent_in(x, -kModerateExponent, kModerateExponent); }

// Whether a mantissa from `decompose` stands for a finite number other than zero.
Value is_regular(Value mantissa) { return has_exponent_in(mantissa, 0, 1); }

// The steps of `kernels::quotients`, with a reciprocal that another of Newton's steps would not
// change, so that the bits are the same too. The signs are those that keep the sign of a zero.
Value divide_by_exact_fma(Value a, Value b) {
  Value inverse = reciprocal_estimate(-abs(b));
  for (int i = 0; i < (b.dtype() == float32 ? 2 : 1); ++i) {
    inverse = fma(fma(abs(b), inverse, 1), inverse, inverse);
  }
  Value numerator = times_sign(a, -b);
  Value estimate = numerator * inverse;
  return fma(fma(estimate, abs(b), numerator), inverse, estimate);
}

// `a` may be zero.
Value usual_divide(Value a, Value b, bool exact_fma) {
  if (exact_fma) return divide_by_exact_fma(a, b);
  return select(is_zero(a), times_sign(a, b), moderate_divide(a, b));
}

Value usual_sqrt(Value x, bool exact_fma) {
  Value inverse = cast(1 / apply(Op::sqrt, {cast(x, float32)}), x.dtype());
  for (int i = 0; i < newton_steps(x); ++i) {
    inverse = fma(opaque(fma(x * inverse, -inverse, 1)), 0.5 * inverse, inverse);
  }
  Value estimate = opaque(x * inverse);
  Value excess = exact_fma ? fma(estimate, estimate, -x) : residual(estimate, estimate, x);
  return select(is_zero(x), x, fma(excess, -0.5 * inverse, estimate));
}

Value divide_any(Value a, Value b, bool exact_fma) {
  Decomposed top = decompose(a);
  Decomposed bottom = decompose(b);
  int limit = 2 * (format_of(a).bias - 2);
  Value exponent = minimum(maximum(top.exponent - bottom.exponent, -limit), limit);
  Value regular = scale_far(usual_divide(top.mantissa, bottom.mantissa, exact_fma), exponent);
  // Dividing by zero or infinity is multiplying by the other.
  Value inverse = select(is_beyond(bottom.mantissa, 2), 0.0, bottom.mantissa);
  inverse = select(is_zero(bottom.mantissa), kInfinity, inverse);
  Value magnitude = select(is_regular(top.mantissa) & is_regular(bottom.mantissa), regular,
                           top.mantissa * inverse);
  return times_sign(times_sign(magnitude, a), b);
}

Value sqrt_any(Value x, bool exact_fma) {
  Decomposed parts = decompose(x);
  Value root = usual_sqrt(scale(parts.mantissa, parts.exponent & 1), exact_fma);
  root = select(is_regular(parts.mantissa), scale(root, parts.exponent >> 1), parts.mantissa);
  return select(is_negative(x) & !is_zero(root), kNan, times_sign(root, x));
}

// (mantissa * 2^places) mod divisor by long division, for two numbers from 1 to 2.
Value shifted_remainder(Value mantissa, Value places, Value divisor) {
  // With so few bits in each digit of the quotient, every product and difference is exact.
  int digit_bits = format_of(divisor).digits / 2 - 3;
  Value inverse = reciprocal_estimate(divisor);
  Value high = leading_half(divisor);
  Value low = opaque(divisor - high);
  Variable remainder(mantissa);
  Variable places_left(places);
  Builder& builder = divisor.builder();
  builder.loop([&] {
    Value step = minimum(places_left.get(), digit_bits);
    Value shifted = opaque(scale(remainder.get(), step));
    Value digit = apply(Op::round, {shifted * inverse});
    remainder.set(fma(-digit, low, opaque(fma(-digit, high, shifted))));
    places_left.set(places_left.get() - step);
    builder.break_if(places_left.get() == 0);
  });
  Value nearest = remainder.get();
  return select(nearest < 0, nearest + divisor, abs(nearest));
}

}  // namespace

Value reciprocal_estimate(Value x) {
  Value inverse = cast(1 / cast(x, float32), x.dtype());
  for (int i = 0; i < newton_steps(x); ++i) {
    inverse = fma(opaque(fma(-x, inverse, 1)), inverse, inverse);
  }
  return inverse;
}

Value moderate_divide(Value a, Value b) {
  Value inverse = reciprocal_estimate(b);
  Value estimate = opaque(a * inverse);
  return fma(-residual(estimate, b, a), inverse, estimate);
}

Wide wide_quotient(Value a, Wide b) {
  Value inverse = reciprocal_estimate(b.high);
  Value estimate = opaque(a * inverse);
  Value excess = fma(estimate, b.low, opaque(residual(estimate, b.high, a)));
  return exact_sum(estimate, opaque(-excess * inverse));
}

Value moderate_sqrt(Value x) { return usual_sqrt(x, false); }

// Zeros are common in data, so they stay on the short paths.
Value divide(Value a, Value b, bool exact_fma) {
  Value is_usual = is_moderate(abs(b)) & (is_moderate(abs(a)) | is_zero(a));
  return replace_if(!is_usual, usual_divide(a, b, exact_fma),
                    [&] { return divide_any(a, b, exact_fma); });
}

Value sqrt(Value x, bool exact_fma) {
  return replace_if(!(is_moderate(x) | is_zero(x)), usual_sqrt(x, exact_fma),
                    [&] { return sqrt_any(x, exact_fma); });
}

Value fmod(Value a, Value b) {
  Decomposed top = decompose(a);
  Decomposed bottom = decompose(b);
  Value places = top.exponent - bottom.exponent;
  Value needs_division = is_regular(top.mantissa) & is_regular(bottom.mantissa) & (places >= 0);
  Value otherwise = select(is_finite(a) & is_beyond(bottom.mantissa, 0), a, kNan);
  return replace_if(needs_division, otherwise, [&] {
    Value remainder = shifted_remainder(top.mantissa, places, bottom.mantissa);
    return times_sign(scale_far(remainder, bottom.exponent), a);
  });
}

}  // namespace plait::ir::maths
