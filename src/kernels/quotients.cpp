// A product with the rounded reciprocal, corrected once by its residual, is correctly rounded
// (Brisebarre, Muller and Raina, 2004), so long as nothing overflows or underflows.
#include "kernels/quotients.h"

#include <cmath>

#include "ir/maths/floats.h"
#include "kernels/evaluator.h"

namespace plait::kernels {
namespace {

// Within these exponents, quotients and residuals are normal in float32.
constexpr int kDivisorExponent = 30;
constexpr int kNumeratorExponent = 70;

ir::Value is_moderate_or_zero(ir::Value x) {
  // Doubling the bits drops the sign, and then only zero wraps around.
  auto rank = [](ir::Value of) { return (bitcast(of, unsigned_like(of.dtype())) << 1) - 1; };
  ir::Value least = ir::maths::like(x, std::ldexp(1.0, -kNumeratorExponent));
  return (rank(x) >= rank(least)) & (abs(x) < std::ldexp(1.0, kNumeratorExponent));
}

}  // namespace

ir::Values quotients(const ir::Values& numerators, ir::Value divisor) {
  // A negative divisor would give a zero the wrong sign.
  ir::Value is_safe = ir::maths::has_exponent_in(divisor, -kDivisorExponent, kDivisorExponent);
  for (ir::Value numerator : numerators) is_safe = is_safe & is_moderate_or_zero(numerator);
  Accumulators results(numerators);
  auto replace_each = [&](const auto& quotient_of) {
    ir::Values values;
    for (ir::Value numerator : numerators) values.push_back(quotient_of(numerator));
    results.set(values);
  };
  auto corrected_product = [&](ir::Value numerator) {
    ir::Value reciprocal = 1 / divisor;
    ir::Value guess = numerator * reciprocal;
    return fma(fma(guess, divisor, -numerator), -reciprocal, guess);
  };
  divisor.builder().if_(
      is_safe, [&] { replace_each(corrected_product); },
      [&] { replace_each([&](ir::Value numerator) { return numerator / divisor; }); });
  return results.get();
}

}  // namespace plait::kernels
