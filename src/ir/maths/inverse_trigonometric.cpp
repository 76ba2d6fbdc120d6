// The inverse sine, cosine and tangent.
#include "ir/maths/coefficients.h"
#include "ir/maths/functions.h"

namespace plait::ir::maths {
namespace {

// Beyond this, atan rounds to pi / 2 in either precision.
constexpr double kAtanSaturates = 0x1p60;

// count * pi / 2 + angle, for a count of 0, 1 or 2.
Value add_right_angles(Operand count, Value angle) {
  Wide half_pi = wide_constant(angle, kHalfPi);
  return fma(count, half_pi.high, opaque(fma(count, half_pi.low, angle)));
}

// For a >= 0, the angle that a polynomial reaches: asin(a) up to 1/2, and acos(a) above.
struct Arc {
  Value is_cosine;
  Value angle;
};

Arc arc(Value a) {
  Value is_cosine = is_beyond(a, 0.5);
  // acos(a) = 2 asin(sqrt((1 - a) / 2)).
  Value square = select(is_cosine, fma(a, -0.5, 0.5), a * a);
  Value sine = select(is_cosine, moderate_sqrt(square), a);
  Value angle = fma(square * polynomial(square, kAsin), sine, sine);
  return {is_cosine, select(is_beyond(a, 1), kNan, select(is_cosine, 2 * angle, angle))};
}

}  // namespace

Value asin(Value x) {
  Arc a = arc(abs(x));
  return times_sign(select(a.is_cosine, add_right_angles(1, -a.angle), a.angle), x);
}

Value acos(Value x) {
  Arc a = arc(abs(x));
  Value angle = times_sign(a.angle, x);
  Value near_end = select(is_negative(x), add_right_angles(2, angle), angle);
  return select(a.is_cosine, near_end, add_right_angles(1, -angle));
}

Value atan(Value x) {
  Value a = abs(x);
  Value is_steep = is_beyond(a, 1);
  Value inverse = select(is_beyond(a, kAtanSaturates), 0.0, moderate_divide(like(x, 1), a));
  Value angle = odd_polynomial(select(is_steep, inverse, a), kAtan);
  return times_sign(select(is_steep, add_right_angles(1, -angle), angle), x);
}

Value atan2(Value y, Value x) {
  Value is_steep = abs(y) > abs(x);
  Value slope = divide(select(is_steep, abs(x), abs(y)), select(is_steep, abs(y), abs(x)), false);
  // Two infinities lie on the diagonal, and two zeros on the axis.
  Value is_indeterminate = is_nan(slope) & !(is_nan(x) | is_nan(y));
  slope = select(is_indeterminate, cast(!is_finite(x), x.dtype()), slope);
  Value angle = odd_polynomial(slope, kAtan);
  Value right_angles = select(is_steep, 1.0, select(is_negative(x), 2.0, like(x, 0)));
  return times_sign(
      add_right_angles(right_angles, select(is_steep ^ is_negative(x), -angle, angle)), y);
}

}  // namespace plait::ir::maths
