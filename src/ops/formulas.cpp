// The formulas of the composite element-wise functions.
#include "ops/formulas.h"

#include <array>
#include <cmath>
#include <numbers>
#include <tuple>

#include "ir/builder.h"
#include "ir/maths/special.h"
#include "ir/remembered.h"
#include "ops/promote.h"

namespace plait::ops {
namespace {

using ir::Op;
using ir::Value;

Value constant_like(Value x, std::int64_t value) { return x.builder().integer(x.dtype(), value); }

// Signs and special values are tested on the bits, which no shader compiler second-guesses.

Value bits_of(Value x) { return bitcast(x, unsigned_like(x.dtype())); }
Bits sign_mask(Value x) { return Bits{1} << (bit_width(x.dtype()) - 1); }
Value magnitude_bits(Value x) { return bits_of(x) & (sign_mask(x) - 1); }

Value sign_bit(Value x) { return bits_of(x) >= sign_mask(x); }
Value is_infinite(Value x) { return magnitude_bits(x) == highest_bits(x.dtype()); }
Value is_finite(Value x) { return magnitude_bits(x) < highest_bits(x.dtype()); }

Value copy_sign(Value a, Value b) {
  return bitcast(magnitude_bits(a) | (bits_of(b) & sign_mask(b)), a.dtype());
}

Value next_after(Value from, Value to) {
  Value size = magnitude_bits(from);
  Value goal = magnitude_bits(to);
  Value shrinks = (goal < size) | (sign_bit(from) != sign_bit(to));
  Value next = select(shrinks, bits_of(from) - 1, bits_of(from) + 1);
  next = select(size == 0, (bits_of(to) & sign_mask(to)) | 1, next);
  Bits infinity = highest_bits(from.dtype());
  Value takes_goal = (bits_of(from) == bits_of(to)) | ((size | goal) == 0) | (goal > infinity);
  return select(size > infinity, from, select(takes_goal, to, bitcast(next, from.dtype())));
}

Value sign_of(Value x) {
  Value positive = select(x > 0, 1, select(x == 0, 0, x));  // -0 gives +0, and NaN stays.
  return is_unsigned_integer(x.dtype()) ? positive : select(x < 0, -1, positive);
}

// Whether a division that truncated, leaving `rest`, went up rather than down.
Value rounded_up(Value rest, Value divisor) { return (rest != 0) & ((rest < 0) != (divisor < 0)); }

// A device may flush a subnormal remainder on the way to a normal result, so a divisor that could
// leave one is scaled by this, which is exact.
constexpr double kClearOfSubnormals = 0x1p64;

Value is_tiny(Value x) {
  double least_normal = x.dtype() == float64 ? 0x1p-1022 : 0x1p-126;
  return magnitude_bits(x) < bits_from_real(x.dtype(), least_normal * kClearOfSubnormals);
}

Value floored_rest(Value a, Value b) {
  Value rest = a % b;
  return is_unsigned_integer(a.dtype()) ? rest : select(rounded_up(rest, b), rest + b, rest);
}

Value floored_remainder(Value a, Value b) {
  if (!is_floating(a.dtype())) return floored_rest(a, b);
  Value tiny = is_tiny(b);
  Value scale = select(tiny, kClearOfSubnormals, constant_like(a, 1));
  ir::Variable dividend(a);
  // Reduced first, so that it cannot overflow.
  a.builder().if_(tiny, [&] { dividend.set(a % (b * scale) * scale); });
  Value unscale = select(tiny, 1 / kClearOfSubnormals, constant_like(a, 1));
  return copy_sign(floored_rest(dividend.get(), b * scale) * unscale,
                   b);  // For the sign of a zero.
}

Value floored_quotient(Value a, Value b) {
  if (is_floating(a.dtype())) {
    // With a larger dividend, the quotient is too large for the remainder to matter.
    Value scale = select(is_tiny(b) & (abs(a) < 1), kClearOfSubnormals, constant_like(a, 1));
    a = a * scale;
    b = b * scale;
  }
  Value ratio = a / b;
  if (is_unsigned_integer(a.dtype())) return ratio;
  Value rest = a % b;
  if (is_integer(a.dtype())) return select(rounded_up(rest, b), ratio - 1, ratio);
  // floor(a / b) would be one too high where the division rounds up to an integer.
  Value truncated = (a - rest) / b;
  Value nearly = select(rounded_up(rest, b), truncated - 1, truncated);
  // To the nearest integer, but down from a half, as in NumPy.
  Value below = apply(Op::floor, {nearly});
  Value floored = copy_sign(select(nearly - below > 0.5, below + 1, below), ratio);
  return select(is_finite(ratio) & is_finite(b), floored, ratio);
}

// trunc(a / b) would be one too far where the division rounds up to an integer.
Value truncated_quotient(Value a, Value b) {
  return copy_sign(floored_quotient(abs(a), abs(b)), bitcast(bits_of(a) ^ bits_of(b), a.dtype()));
}

Value quotient_or_zero(Value a, Value b) { return select(b == 0, 0, a / b); }

template <Op kLogarithm>
Value times_logarithm(Value x, Value y) {
  // A sum is zero also for a denormal that the device flushes, whose product could be NaN.
  return select((x + x == 0) & !is_nan(y), 0, x * apply(kLogarithm, {y}));
}

// By repeated squaring.
Value integer_power(Value base, Value exponent) {
  // With a negative exponent only 1 and -1 give more than a fraction, and its parity decides.
  Value inverse = exponent < 0;
  Value is_unit = abs(base) == 1;
  ir::Variable rest(select(inverse, exponent & 1, exponent));
  ir::Variable factor(base);
  ir::Variable result(cast(is_unit | !inverse, base.dtype()));
  base.builder().loop([&] {
    base.builder().break_if(rest.get() == 0);
    Value square = factor.get();
    result.set(result.get() * select((rest.get() & 1) != 0, square, 1));
    factor.set(square * square);
    rest.set(rest.get() >> 1);
  });
  return result.get();
}

Value hypotenuse(Value a, Value b) {
  // Scaling by a power of two is exact. These keep the larger square in the normal range.
  bool wide = a.dtype() == float64;
  double limit = std::ldexp(1.0, wide ? 400 : 50);
  double scale = std::ldexp(1.0, wide ? 700 : 90);
  Value larger = maximum(abs(a), abs(b));
  auto factor = [&](double if_large) {
    Value otherwise = select(larger < 1 / limit, 1 / if_large, constant_like(a, 1));
    return select(larger > limit, if_large, otherwise);
  };
  Value x = a * factor(1 / scale);
  Value y = b * factor(1 / scale);
  Value length = apply(Op::sqrt, {x * x + y * y}) * factor(scale);
  // An infinite side wins even over NaN.
  return select(is_infinite(a), abs(a), select(is_infinite(b), abs(b), length));
}

Value log_add_exp(Value a, Value b) {
  // Equal infinities have no difference.
  Value excess = apply(Op::log1p, {apply(Op::exp, {-abs(a - b)})});
  return maximum(a, b) + select(a == b, std::numbers::ln2, excess);
}

struct Recipe {
  const char* name;
  Value (*unary)(Value);
  Value (*binary)(Value, Value);
  bool on_bits = false;  // Takes halves as they are, where the others compute in float32.
};

// In the order of `Formula`.
constexpr std::array kRecipes = {
    Recipe{"sign", sign_of, nullptr},
    Recipe{"floor_divide", nullptr, floored_quotient},
    Recipe{"remainder", nullptr, floored_remainder},
    Recipe{"integer_pow", nullptr, integer_power},
    Recipe{"trunc_divide", nullptr, truncated_quotient},
    Recipe{"divide_or_zero", nullptr, quotient_or_zero},
    Recipe{"xlogy", nullptr, times_logarithm<Op::log>},
    Recipe{"xlog1py", nullptr, times_logarithm<Op::log1p>},
    Recipe{"hypot", nullptr, hypotenuse},
    Recipe{"logaddexp", nullptr, log_add_exp},
    Recipe{"copysign", nullptr, copy_sign, true},
    Recipe{"nextafter", nullptr, next_after, true},
    Recipe{"signbit", sign_bit, nullptr, true},
    Recipe{"isinf", is_infinite, nullptr, true},
    Recipe{"isfinite", is_finite, nullptr, true},
    Recipe{"erfc", ir::maths::erfc, nullptr},
    Recipe{"erfinv", ir::maths::erfinv, nullptr},
    Recipe{"lgamma", ir::maths::lgamma, nullptr},
    Recipe{"gammainc", nullptr, ir::maths::gammainc},
    Recipe{"gammaincc", nullptr, ir::maths::gammaincc},
};

ir::Program record(const Recipe& recipe, DType dtype) {
  ir::Builder builder(recipe.name);
  DType working = recipe.on_bits ? dtype : widen_halves(dtype);
  auto argument = [&] { return cast(builder.argument(dtype), working); };
  Value first = argument();
  Value result = recipe.unary != nullptr ? recipe.unary(first) : recipe.binary(first, argument());
  return builder.finish({result.dtype() == working ? cast(result, dtype) : result});
}

}  // namespace

std::shared_ptr<const ir::Program> program_of(Formula formula, DType dtype) {
  return ir::remembered(std::tuple{formula, dtype}, [&] {
    return record(kRecipes.at(static_cast<std::size_t>(formula)), dtype);
  });
}

}  // namespace plait::ops
