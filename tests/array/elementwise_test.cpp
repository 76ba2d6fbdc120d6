// Element-wise functions and promotion. The accuracy of the real functions is tested elsewhere.
#include <algorithm>
#include <cmath>

#include "array/reference.h"
#include "core/types.h"

namespace plait::test {
namespace {

__extension__ using Wide = __int128;
using Unary = Array (*)(const Array&);
using Binary = Array (*)(const Operand&, const Operand&);

template <class Number>
struct BinaryCase {
  const char* name;
  Binary function;
  Number (*expected)(Number, Number);
};

struct UnaryCase {
  const char* name;
  Unary function;
  Exact (*expected)(Exact);
};

// `function` of every pair of samples, beside what the host makes of them.
template <class Expected>
void check_pairs(Binary function, DType a, DType b, DType result, const Expected& expected,
                 Tolerance tolerance = {.relative = 0}) {
  Values left;
  Values right;
  Values values;
  for (Exact x : samples_of(a)) {
    for (Exact y : samples_of(b)) {
      left.push_back(x);
      right.push_back(y);
      values.push_back(expected(x, y));
    }
  }
  Array actual = function(array_of(left, a), array_of(right, b));
  EXPECT_EQ(actual.dtype(), result);
  EXPECT_THAT(actual, HasValuesNear(values, tolerance)) << a << " with " << b;
}

Wide floored(Wide a, Wide b) {
  if (b == 0) return 0;
  return a % b != 0 && (a < 0) != (b < 0) ? a / b - 1 : a / b;
}

Wide wrapped_product(Wide a, Wide b) {
  return static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b);
}

Wide power(Wide base, Wide exponent) {
  if (exponent < 0) return base == 1 || base == -1 ? power(base, -exponent) : 0;
  if (exponent == 0) return 1;
  Wide root = power(base, exponent / 2);
  return wrapped_product(wrapped_product(root, root), exponent % 2 == 1 ? base : 1);
}

Exact python_remainder(Exact a, Exact b) {
  Exact rest = std::fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

// A few units in the last place.
Tolerance few_ulp(DType dtype) {
  if (is_half(dtype)) return {.relative = dtype == float16 ? 1e-3 : 8e-3, .absolute = 1e-7};
  return {.relative = dtype == float32 ? 1e-6 : 1e-15, .absolute = 1e-37};
}

PLAIT_DEVICE_SUITE(Elementwise);

TEST_P(Elementwise, IntegerArithmeticWraps) {
  const std::vector<BinaryCase<Wide>> cases = {
      {"add", add, [](Wide a, Wide b) { return a + b; }},
      {"subtract", subtract, [](Wide a, Wide b) { return a - b; }},
      {"multiply", multiply, wrapped_product},
      {"floor_divide", floor_divide, floored},
      {"remainder", remainder, [](Wide a, Wide b) { return b == 0 ? 0 : a - floored(a, b) * b; }},
      {"pow", pow, power},
      {"minimum", minimum, [](Wide a, Wide b) { return std::min(a, b); }},
      {"maximum", maximum, [](Wide a, Wide b) { return std::max(a, b); }},
      {"and", bitwise_and, [](Wide a, Wide b) { return a & b; }},
      {"or", bitwise_or, [](Wide a, Wide b) { return a | b; }},
      {"xor", bitwise_xor, [](Wide a, Wide b) { return a ^ b; }},
      {"left", bitwise_left_shift,
       [](Wide a, Wide b) { return b < 0 || b > 63 ? 0 : wrapped_product(a, Wide{1} << b); }},
      {"right", bitwise_right_shift,
       [](Wide a, Wide b) { return a >> (b < 0 || b > 64 ? 64 : b); }},
  };
  for (DType dtype : dtypes()) {
    if (!is_integer(dtype)) continue;
    for (const auto& test : cases) {
      SCOPED_TRACE(test.name);
      check_pairs(test.function, dtype, dtype, dtype, [&](Exact a, Exact b) {
        Wide exact = test.expected(static_cast<Wide>(a), static_cast<Wide>(b));
        return cast_to(dtype, static_cast<std::uint64_t>(exact), uint64);
      });
    }
  }
}

TEST_P(Elementwise, FloatArithmeticRoundsToItsDType) {
  const std::vector<BinaryCase<Exact>> exact = {
      {"add", add, [](Exact a, Exact b) { return a + b; }},
      {"subtract", subtract, [](Exact a, Exact b) { return a - b; }},
      {"multiply", multiply, [](Exact a, Exact b) { return a * b; }},
      {"remainder", remainder, python_remainder},
      {"minimum", minimum, [](Exact a, Exact b) { return std::isnan(a) || a < b ? a : b; }},
      {"maximum", maximum, [](Exact a, Exact b) { return std::isnan(a) || a > b ? a : b; }},
      {"copysign", copysign, [](Exact a, Exact b) { return std::copysign(a, b); }},
  };
  const std::vector<BinaryCase<Exact>> close = {
      {"divide", divide, [](Exact a, Exact b) { return a / b; }},
      {"floor_divide", floor_divide, [](Exact a, Exact b) { return std::floor(a / b); }},
      {"hypot", hypot, [](Exact a, Exact b) { return std::hypot(a, b); }},
  };
  for (DType dtype : dtypes()) {
    if (!is_floating(dtype)) continue;
    auto check = [&](const BinaryCase<Exact>& test, Tolerance tolerance) {
      SCOPED_TRACE(test.name);
      auto rounded = [&](Exact a, Exact b) { return cast_to(dtype, test.expected(a, b), dtype); };
      check_pairs(test.function, dtype, dtype, dtype, rounded, tolerance);
    };
    for (const auto& test : exact) check(test, {.relative = 0});
    for (const auto& test : close) check(test, few_ulp(dtype));
  }
}

TEST_P(Elementwise, ComparisonsAreExact) {
  const std::vector<BinaryCase<Exact>> cases = {
      {"equal", equal, [](Exact a, Exact b) -> Exact { return a == b; }},
      {"not_equal", not_equal, [](Exact a, Exact b) -> Exact { return a != b; }},
      {"less", less, [](Exact a, Exact b) -> Exact { return a < b; }},
      {"less_equal", less_equal, [](Exact a, Exact b) -> Exact { return a <= b; }},
      {"greater", greater, [](Exact a, Exact b) -> Exact { return a > b; }},
      {"greater_equal", greater_equal, [](Exact a, Exact b) -> Exact { return a >= b; }},
  };
  for (const auto& test : cases) {
    SCOPED_TRACE(test.name);
    for (DType dtype : dtypes()) check_pairs(test.function, dtype, dtype, bool_, test.expected);
    check_pairs(test.function, int64, uint64, bool_, test.expected);
    check_pairs(test.function, uint64, int8, bool_, test.expected);
    check_pairs(test.function, uint32, int32, bool_, test.expected);
  }
}

TEST_P(Elementwise, UnaryFunctionsOfEveryNumber) {
  const std::vector<UnaryCase> same_dtype = {
      {"negative", negative, [](Exact x) { return -x; }},
      {"positive", positive, [](Exact x) { return x; }},
      {"abs", abs, [](Exact x) { return std::abs(x); }},
      {"sign", sign, [](Exact x) { return x > 0 ? 1 : (x < 0 ? -1 : x); }},
      {"floor", floor, [](Exact x) { return std::floor(x); }},
      {"ceil", ceil, [](Exact x) { return std::ceil(x); }},
      {"trunc", trunc, [](Exact x) { return std::trunc(x); }},
      {"round", round, [](Exact x) { return std::nearbyint(x); }},
  };
  const std::vector<UnaryCase> tests = {
      {"isnan", isnan, [](Exact x) -> Exact { return std::isnan(x); }},
      {"isinf", isinf, [](Exact x) -> Exact { return std::isinf(x); }},
      {"isfinite", isfinite, [](Exact x) -> Exact { return std::isfinite(x); }},
      {"signbit", signbit, [](Exact x) -> Exact { return std::signbit(x); }},
      {"logical_not", logical_not, [](Exact x) -> Exact { return x == 0; }},
  };
  for (DType dtype : dtypes()) {
    if (dtype == bool_) continue;
    Values samples = samples_of(dtype);
    Array x = array_of(samples, dtype);
    auto check = [&](const std::vector<UnaryCase>& cases, DType result) {
      std::vector<Array> results;
      for (const UnaryCase& test : cases) results.push_back(test.function(x));
      eval(results);  // Together, to compile fewer kernels.
      for (std::size_t i = 0; i < cases.size(); ++i) {
        Values expected = samples;
        for (Exact& value : expected) value = cast_to(result, cases[i].expected(value), result);
        EXPECT_THAT(results[i], IsArray(result, x.shape(), expected)) << cases[i].name << dtype;
      }
    };
    check(same_dtype, dtype);
    check(tests, bool_);
  }
}

TEST_P(Elementwise, EveryCast) {
  for (DType from : dtypes()) {
    Values samples = samples_of(from);
    Array x = array_of(samples, from);
    std::vector<Array> results;
    for (DType to : dtypes()) results.push_back(astype(x, to));
    eval(results);
    for (std::size_t i = 0; i < results.size(); ++i) {
      DType to = dtypes()[i];
      Values expected = samples;
      for (Exact& value : expected) value = cast_to(to, value, from);
      EXPECT_THAT(results[i], IsArray(to, x.shape(), expected)) << "from " << from;
    }
  }
}

// A driver that sees both steps may try to do the second in the narrower dtype.
TEST_P(Elementwise, WidenedIntegersKeepTheirValueWithinAKernel) {
  for (DType dtype : {int8, int32, uint32}) {
    SCOPED_TRACE(dtype);
    Values samples = samples_of(dtype);
    Array x = array_of(samples, dtype);
    auto check = [&](const Array& actual, Exact (*expected)(Exact)) {
      Values values = samples;
      for (Exact& value : values) value = expected(value);
      EXPECT_THAT(actual, HasValues(values));
    };
    check(astype(astype(x, int64), float32), [](Exact v) { return cast_to(float32, v, int64); });
    check(sign(astype(x, int64)), [](Exact v) { return std::clamp<Exact>(v, -1, 1); });
    check(abs(astype(x, int64)), [](Exact v) { return std::abs(v); });
    check(floor_divide(astype(x, int64), 2), [](Exact v) { return std::floor(v / 2); });
  }
}

TEST_P(Elementwise, RealFunctionsAreTheOnesNamed) {
  const std::vector<UnaryCase> cases = {
      {"sqrt", sqrt, sqrtl},
      {"exp", exp, expl},
      {"expm1", expm1, expm1l},
      {"log", log, logl},
      {"log1p", log1p, log1pl},
      {"log2", log2, log2l},
      {"log10", log10, log10l},
      {"sin", sin, sinl},
      {"cos", cos, cosl},
      {"tan", tan, tanl},
      {"asin", asin, asinl},
      {"acos", acos, acosl},
      {"atan", atan, atanl},
      {"sinh", sinh, sinhl},
      {"cosh", cosh, coshl},
      {"tanh", tanh, tanhl},
      {"asinh", asinh, asinhl},
      {"acosh", acosh, acoshl},
      {"atanh", atanh, atanhl},
      {"erf", erf, erfl},
      {"square", square, [](Exact x) { return x * x; }},
      {"reciprocal", reciprocal, [](Exact x) { return 1 / x; }},
  };
  Array x = array({0.375f, 1.25f});
  for (const UnaryCase& test : cases) {
    EXPECT_THAT(test.function(x), HasValuesNear({test.expected(0.375), test.expected(1.25)}))
        << test.name;
  }
  EXPECT_THAT(atan2(x, -1), HasValuesNear({atan2l(0.375, -1), atan2l(1.25, -1)}));
  EXPECT_THAT(pow(x, 1.5), HasValuesNear({powl(0.375, 1.5), powl(1.25, 1.5)}));
  EXPECT_THAT(pow(2, x), HasValuesNear({powl(2, 0.375), powl(2, 1.25)}));
}

TEST_P(Elementwise, CompositesNeitherOverflowNorLoseSigns) {
  EXPECT_THAT(hypot(array({3e30f, 3e-30f, 3.f}), array({4e30f, 4e-30f, 4.f})),
              HasValuesNear({5e30, 5e-30, 5}));
  EXPECT_THAT(logaddexp(array({1000.f, -1000.f, kInf, -kInf, -kInf, 1.f, kNaN}),
                        array({1000.f, -1001.f, kInf, -kInf, 2.f, 0.f, 0.f})),
              HasValuesNear({1000.693147, -999.686738, kInf, -kInf, 2, 1.3132617, kNaN}));
  // 1 / 0.1f rounds up to 10, but 0.1f goes into 1 only nine times.
  EXPECT_THAT(floor_divide(array({1.f}), 0.1f), HasValues({9}));
  EXPECT_THAT(signbit(array({6.f, -6.f}) % array({-3.f, 3.f})), HasValues({1, 0}));
  EXPECT_THAT(signbit(floor_divide(array({0.f, -0.f, -1.f}), -3)), HasValues({1, 0, 0}));
  // As in NumPy, though (a - a % b) / b rounds to 5227981.5.
  EXPECT_THAT(floor_divide(array({17252340.f}), 3.3f), HasValues({5227981}));
  EXPECT_THAT(signbit(sign(array({-0.f, 0.f, -2.f}))), HasValues({0, 0, 1}));
  EXPECT_THAT(signbit(array({Float16::from_bits(0xfe00)})), HasValues({1}));
}

TEST_P(Elementwise, FlooredDivisionKeepsASubnormalRemainder) {
  // Each dividend leaves 2^-147, which a device may flush, but every result is normal.
  Array divisor = array({-0x1.fffffep-124F});
  EXPECT_THAT(remainder(array({0x1p-123F, 0x1p117F}), divisor),
              HasValues({-0x1.fffffcp-124F, -0x1.fffffcp-124F}));
  EXPECT_THAT(floor_divide(array({0x1p-123F}), divisor), HasValues({-2}));
}

TEST_P(Elementwise, OperatorsAndLogic) {
  Array a = array({-7, 6});
  EXPECT_THAT(10 - -a * 2 + +a, HasValues({-11, 28}));
  EXPECT_THAT(a / 4, IsArray(float32, {2}, {-1.75, 1.5}));
  EXPECT_THAT(a % 4 + 9 % a, HasValues({-4, 5}));
  EXPECT_THAT(((~a & 12) | (1 << (a >> 1))) ^ 1, HasValues({5, 9}));
  EXPECT_THAT(pow(a, 2) + pow(a, 3), IsArray(int32, {2}, {-294, 252}));
  EXPECT_THAT((0 < a) & (a <= 6) & (6 == a) & (a != 0) & (a >= a) & !(a > 6), HasValues({0, 1}));

  Array p = array({false, false, true, true});
  Array q = array({false, true, false, true});
  EXPECT_THAT(p + q, IsArray(bool_, {4}, {0, 1, 1, 1}));
  EXPECT_THAT(p * q, IsArray(bool_, {4}, {0, 0, 0, 1}));
  EXPECT_THAT(~p ^ q, IsArray(bool_, {4}, {1, 0, 0, 1}));
  EXPECT_THAT(p << q, IsArray(int8, {4}, {0, 0, 1, 2}));
  Array r = array({0.f, kNaN, 0.f, 0.25f});
  EXPECT_THAT(logical_and(p, r), IsArray(bool_, {4}, {0, 0, 0, 1}));
  EXPECT_THAT(logical_or(p, r), HasValues({0, 1, 1, 1}));
  EXPECT_THAT(logical_xor(r, 256), HasValues({1, 0, 1, 0}));
}

TEST_P(Elementwise, WhereAndClip) {
  Array x = array({-5.f, 0.5f, kNaN, 9.f});
  EXPECT_THAT(where(x > 0, x, 0), IsArray(float32, {4}, {0, 0.5, 0, 9}));
  EXPECT_THAT(where(array({0, 256}), 1, 2), IsArray(int64, {2}, {2, 1}));
  EXPECT_THAT(where(array({{true}, {false}}), array({1, 2}), 0.5), HasValues({1, 2, 0.5, 0.5}));
  EXPECT_THAT(clip(x, 0, 1), HasValues({0, 0.5, kNaN, 1}));
  EXPECT_THAT(clip(x, {}, 1), HasValues({-5, 0.5, kNaN, 1}));
  EXPECT_THAT(clip(x, array({0.f, 1.f, 2.f, kNaN})), HasValues({0, 1, kNaN, kNaN}));
  EXPECT_THAT(clip(array_of({1, 200}, uint8), 5, 100), IsArray(uint8, {2}, {5, 100}));
}

TEST_P(Elementwise, OperandsBroadcastAtAnyLength) {
  EXPECT_THAT(counting({2, 1, 2}) * 10 + counting({3, 1}),
              IsArray(int32, {2, 3, 2}, {0, 10, 1, 11, 2, 12, 20, 30, 21, 31, 22, 32}));
  EXPECT_THAT(counting({0, 1}) + counting({3}), IsArray(int32, {0, 3}, {}));
  EXPECT_THAT(array(2) + array(3), IsArray(int32, {}, {5}));
  for (int length : {1, 3, 16, 255, 1021, 4099}) {
    std::vector<std::int32_t> host = random_integers(length + 1, length, 0, 256);
    Array bytes = array(host, {.dtype = uint8});
    Values expected;
    for (int i = 0; i < length; ++i) expected.push_back((host[i] + host[i + 1]) % 256);
    EXPECT_THAT(bytes(Slice(1, {})) + bytes(Slice({}, -1)), HasValues(expected)) << length;
  }
}

TEST(Promotion, OfTwoDTypes) {
  struct Row {
    DType a, b, result;
  };
  for (Row row : std::vector<Row>{{bool_, uint8, uint8},
                                  {bool_, float16, float16},
                                  {int8, int32, int32},
                                  {uint16, uint64, uint64},
                                  {int8, uint8, int16},
                                  {int32, uint16, int32},
                                  {int16, uint32, int64},
                                  {int64, uint32, int64},
                                  {int8, uint64, float32},
                                  {int16, float16, float16},
                                  {uint8, bfloat16, bfloat16},
                                  {int32, float16, float32},
                                  {int64, float32, float32},
                                  {uint64, float64, float64},
                                  {float16, bfloat16, float32},
                                  {bfloat16, float64, float64}}) {
    EXPECT_EQ(result_type(row.a, row.b), row.result) << row.a << " with " << row.b;
    EXPECT_EQ(result_type(row.b, row.a), row.result) << row.b << " with " << row.a;
  }
}

TEST_P(Elementwise, ScalarsAreWeak) {
  Array bytes = array_of({200}, uint8);
  EXPECT_THAT(bytes + std::int64_t{100}, IsArray(uint8, {1}, {44}));
  EXPECT_THAT(bytes + true, IsArray(uint8, {1}, {201}));
  EXPECT_THAT(bytes * 0.5, IsArray(float32, {1}, {100}));
  EXPECT_THAT(bytes / 400, IsArray(float32, {1}, {0.5}));
  EXPECT_THAT(bytes + array_of({-1}, int8), IsArray(int16, {1}, {199}));
  EXPECT_THAT(sqrt(bytes), HasDType(float32));
  EXPECT_THAT(array({true}) + 1, IsArray(int64, {1}, {2}));
  EXPECT_THAT(array_of({1}, float16) + 0.5, IsArray(float16, {1}, {1.5}));
  EXPECT_THAT(array_of({0}, uint64) + UINT64_MAX, HasValues({UINT64_MAX}));
  EXPECT_ERROR(bytes + 256, ValueError, "add:", "256", "uint8");
  EXPECT_ERROR(bytes > -1, ValueError, "greater:", "-1", "uint8");
}

TEST_P(Elementwise, BadOperandsAreRefusedAtTheCall) {
  Array x = counting({2, 3});
  Array flags = array({true});
  EXPECT_ERROR(x * counting({2}), ValueError, "multiply:", "(2, 3)", "(2,)");
  EXPECT_ERROR(where(flags, x, counting({4})), ValueError, "where:", "(2, 3)", "(4,)");
  EXPECT_ERROR(ones({1L << 40, 1}) + ones({1L << 40}), ValueError, "add:", "too large");
  EXPECT_ERROR(x & 1.5, TypeError, "bitwise_and:", "float32");
  EXPECT_ERROR(~ones({0}), TypeError, "bitwise_invert:", "float32");
  EXPECT_ERROR(x << astype(x, uint64), TypeError, "bitwise_left_shift:", "int32", "uint64");
  EXPECT_ERROR(flags - flags, TypeError, "subtract:", "bool");
  EXPECT_ERROR(-flags, TypeError, "negative:", "bool");
  EXPECT_ERROR(sign(flags), TypeError, "sign:", "bool");
  EXPECT_ERROR(pow(x, -1), ValueError, "pow:", "negative");
  EXPECT_ERROR(add(1, 2), TypeError, "add:", "array");
  EXPECT_THAT(x, HasValues({0, 1, 2, 3, 4, 5}));
}

PLAIT_FUSED_AND_UNFUSED_SUITE(Rounding);

TEST_P(Rounding, EachOperationOfAChainRounds) {
  std::vector<float> host = random_floats(999, 5, 1, 2);
  for (DType dtype : {float16, bfloat16, float32}) {
    auto rounded = [&](Exact value) { return cast_to(dtype, value, float64); };
    Values expected;
    for (float value : host) {
      Exact x = rounded(value);
      expected.push_back(rounded(rounded(rounded(x * x) + x) - 3));
    }
    Array x = array(host, {.dtype = dtype});
    EXPECT_THAT(x * x + x - 3, HasValues(expected)) << dtype;
  }
  Array special = array({kInf, kNaN, 1.f});
  EXPECT_THAT(special * 0, HasValues({kNaN, kNaN, 0}));
  EXPECT_THAT(special - special, HasValues({kNaN, kNaN, 0}));
  EXPECT_THAT(special + 1e8 - 1e8, HasValues({kInf, kNaN, 0}));
}

}  // namespace
}  // namespace plait::test
