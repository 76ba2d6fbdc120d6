// Results that people expect to be exact.
#include <cmath>
#include <cstdint>
#include <vector>

#include "support/support.h"

namespace plait::test {
namespace {

PLAIT_DEVICE_SUITE(ExactMaths);

std::vector<DType> full_precisions() {
  if (default_device().supports(float64)) return {float32, float64};
  return {float32};
}

Array reals(DType dtype, const std::vector<double>& values) {
  return array(values, {.dtype = dtype});
}

TEST_P(ExactMaths, QuotientsAndRootsThatFitAreExact) {
  // Factors of 12 bits have a product that float32 holds, also when moved far from 1.
  constexpr int kCount = 4096;
  std::vector<std::int32_t> factors = random_integers(kCount, 1, 1, 4096);
  std::vector<std::int32_t> exponents = random_integers(kCount, 2, -60, 50);
  std::vector<double> a;
  std::vector<double> b;
  for (int i = 0; i < kCount; ++i) {
    a.push_back(std::ldexp(factors[i], exponents[i]));
    b.push_back(std::ldexp(i + 1, exponents[kCount - 1 - i]));
  }
  for (DType dtype : full_precisions()) {
    Array x = reals(dtype, a);
    Array y = reals(dtype, b);
    EXPECT_THAT(stored(x * y) / y, HasValues(a)) << dtype;
    EXPECT_THAT(sqrt(stored(x * x)), HasValues(a)) << dtype;
  }
}

TEST_P(ExactMaths, DividesByTheGreatestNumbers) {
  EXPECT_THAT(array({3e38f, 0x1p127f, 0x1.8p100f}) / array({3e38f, -0x1.0p126f, 0x1.8p127f}),
              HasValues({1, -2, 0x1p-27}));
}

TEST_P(ExactMaths, BytesOver255RoundCorrectly) {
  std::vector<float> expected(256);
  for (int i = 0; i < 256; ++i) expected[i] = static_cast<float>(i) / 255;
  EXPECT_THAT(stored(arange(256, {.dtype = uint8})) / 255, HasValues(expected));
}

TEST_P(ExactMaths, MeanOfEqualValuesIsThatValue) {
  for (int count : {3, 7, 49, 1000}) {
    EXPECT_THAT(mean(stored(full({count}, 41.f))), HasValues({41})) << count;
  }
}

TEST_P(ExactMaths, RemainderIsExactAndTakesTheDivisorsSign) {
  for (DType dtype : full_precisions()) {
    // 2^100 is 1 more than a multiple of 3.
    Array a = reals(dtype, {5.5, -5.5, 5.5, -5.5, 0x1p100, -0x1p100});
    Array b = reals(dtype, {2, 2, -2, -2, 3, 3});
    EXPECT_THAT(a % b, HasValues({1.5, 0.5, -0.5, -1.5, 1, 2})) << dtype;
  }
}

TEST_P(ExactMaths, WholePowersAreExact) {
  for (DType dtype : full_precisions()) {
    Array base = reals(dtype, {2, 2, -2, -3, 10, 5, 7, 49, 0.25});
    Array exponent = reals(dtype, {10, -3, 5, 3, 3, 2, 1, 0.5, -1.5});
    EXPECT_THAT(pow(base, exponent), HasValues({1024, 0.125, -32, -27, 1000, 25, 7, 7, 8}))
        << dtype;
  }
}

TEST_P(ExactMaths, WholeLogarithmsAreExact) {
  for (DType dtype : full_precisions()) {
    EXPECT_THAT(log2(reals(dtype, {1, 8, 0.5, 0x1p100, 0x1p-126})),
                HasValues({0, 3, -1, 100, -126}));
    EXPECT_THAT(log10(reals(dtype, {1, 10, 100, 1000, 1e6})), HasValues({0, 1, 2, 3, 6})) << dtype;
  }
}

TEST_P(ExactMaths, EvenFunctionsAndExpAreOneAtZero) {
  for (DType dtype : full_precisions()) {
    Array zero = reals(dtype, {0.0, -0.0});
    for (const Array& one : {exp(zero), cos(zero), cosh(zero)}) EXPECT_THAT(one, HasValues({1, 1}));
  }
}

TEST_P(ExactMaths, ExpReachesBothEndsOfTheNormalNumbers) {
  for (DType dtype : full_precisions()) {
    bool is_single = dtype == float32;
    double first = is_single ? -0x1.5d589ep6 : -0x1.6232bdd7abcd2p9;
    double last = is_single ? 0x1.62e42ep6 : 0x1.62e42fefa39efp9;
    double beyond = is_single ? 0x1.62e430p6 : 0x1.62e42fefa39f0p9;
    auto got =
        astype(exp(reals(dtype, {first, last, beyond})).to("cpu"), float64).to_vector<double>();
    EXPECT_NEAR(got[0] / std::exp(first), 1, is_single ? 1e-6 : 2e-15) << dtype;
    EXPECT_NEAR(got[1] / std::exp(last), 1, is_single ? 1e-6 : 2e-15) << dtype;
    EXPECT_EQ(got[2], HUGE_VAL) << dtype;
  }
}

TEST_P(ExactMaths, SpecialFunctionsAreExactAtTheirZerosAndLimits) {
  constexpr double kInfinity = HUGE_VAL;
  Array x = array({0, 1, 2});
  EXPECT_THAT(erfc(30 * (x - 1)), IsArray(float32, 3, {2, 1, 0}));
  EXPECT_THAT(erfinv(x - 1), HasValues({-kInfinity, 0, kInfinity}));
  EXPECT_THAT(lgamma(x), HasValues({kInfinity, 0, 0}));
  EXPECT_THAT(gammainc(3, 100 * x), HasValues({0, 1, 1}));
  EXPECT_THAT(gammaincc(x, 200), HasValues({0, 0, 0}));
}

}  // namespace
}  // namespace plait::test
