// Each maths function keeps its error bound, and C's special values, over the whole range.
//
// The worst errors are recorded as properties: see them with --gtest_output=json.
#include <cmath>
#include <initializer_list>
#include <limits>
#include <string>

#include "maths/sweep.h"
#include "support/devices.h"

namespace plait::test {
namespace {

constexpr int kQuickCount = 6000;
constexpr int kLargeCount = 500000;

// Half an ULP, and room for the error of the reference or of the float32 behind a half.
constexpr double kRoundedOnce = 0.502;

enum class Bound { exact, rounded_once, few_ulp };

class Accuracy : public DeviceTest {
 protected:
  static void check(const MathsFunction& function, Bound bound, int count,
                    std::initializer_list<DType> dtypes) {
    bool is_webgpu = GetParam().device == "webgpu";
    for (DType dtype : dtypes) {
      if (!device().supports(dtype)) continue;
      // The reference has to be more precise than what it judges.
      if (dtype == float64 && std::numeric_limits<long double>::digits < 64) continue;
      double limit = bound == Bound::exact ? 0 : kRoundedOnce;
      if (bound == Bound::few_ulp && itemsize(dtype) > 2) limit = is_webgpu ? 8 : 4;
      // The denormals of float16 are normal in the float32 that computes them.
      WorstError worst = sweep(function, dtype, count, is_webgpu && dtype != float16);
      EXPECT_LE(worst.ulp, limit) << dtype << " at " << worst.where;
      RecordProperty(std::string(to_string(dtype)), std::to_string(worst.ulp));
    }
  }
};

PLAIT_INSTANTIATE_SUITE(Accuracy, false);

// `on_device` and `on_host` are expressions in `a` and `b`.
#define PLAIT_ACCURACY_TESTS(Name, bound, on_device, on_host)                               \
  constexpr MathsFunction k##Name = {                                                       \
      [](const Array& a, [[maybe_unused]] const Array& b) { return on_device; },            \
      [](long double a, [[maybe_unused]] long double b) { return on_host; }};               \
  TEST_P(Accuracy, Name) { check(k##Name, Bound::bound, kQuickCount, {float32, float64}); } \
  TEST_P(Accuracy, Name##Large) {                                                           \
    check(k##Name, Bound::bound, kLargeCount, {float16, bfloat16, float32, float64});       \
  }

PLAIT_ACCURACY_TESTS(Divide, rounded_once, a / b, a / b)
PLAIT_ACCURACY_TESTS(Sqrt, rounded_once, sqrt(a), std::sqrt(a))
PLAIT_ACCURACY_TESTS(Remainder, exact, abs(a) % abs(b), std::fmod(std::abs(a), std::abs(b)))
PLAIT_ACCURACY_TESTS(Exp, few_ulp, exp(a), std::exp(a))
PLAIT_ACCURACY_TESTS(Expm1, few_ulp, expm1(a), std::expm1(a))
PLAIT_ACCURACY_TESTS(Log, few_ulp, log(a), std::log(a))
PLAIT_ACCURACY_TESTS(Log1p, few_ulp, log1p(a), std::log1p(a))
PLAIT_ACCURACY_TESTS(Log2, few_ulp, log2(a), std::log2(a))
PLAIT_ACCURACY_TESTS(Log10, few_ulp, log10(a), std::log10(a))
PLAIT_ACCURACY_TESTS(Pow, few_ulp, pow(a, b), std::pow(a, b))
PLAIT_ACCURACY_TESTS(Sin, few_ulp, sin(a), std::sin(a))
PLAIT_ACCURACY_TESTS(Cos, few_ulp, cos(a), std::cos(a))
PLAIT_ACCURACY_TESTS(Tan, few_ulp, tan(a), std::tan(a))
PLAIT_ACCURACY_TESTS(Asin, few_ulp, asin(a), std::asin(a))
PLAIT_ACCURACY_TESTS(Acos, few_ulp, acos(a), std::acos(a))
PLAIT_ACCURACY_TESTS(Atan, few_ulp, atan(a), std::atan(a))
PLAIT_ACCURACY_TESTS(Atan2, few_ulp, atan2(a, b), std::atan2(a, b))
PLAIT_ACCURACY_TESTS(Sinh, few_ulp, sinh(a), std::sinh(a))
PLAIT_ACCURACY_TESTS(Cosh, few_ulp, cosh(a), std::cosh(a))
PLAIT_ACCURACY_TESTS(Tanh, few_ulp, tanh(a), std::tanh(a))
PLAIT_ACCURACY_TESTS(Asinh, few_ulp, asinh(a), std::asinh(a))
PLAIT_ACCURACY_TESTS(Acosh, few_ulp, acosh(a), std::acosh(a))
PLAIT_ACCURACY_TESTS(Atanh, few_ulp, atanh(a), std::atanh(a))
PLAIT_ACCURACY_TESTS(Erf, few_ulp, erf(a), std::erf(a))

// Every function widens halves in the same way, so the quick suite samples three.
TEST_P(Accuracy, HalvesRoundOnce) {
  for (const MathsFunction& function : {kDivide, kExp, kLog}) {
    check(function, Bound::rounded_once, kQuickCount, {float16, bfloat16});
  }
}

}  // namespace
}  // namespace plait::test
