// Arguments at the edges: temporaries, huge numbers, and dtypes that do not match.
#include <algorithm>
#include <optional>

#include "array/reference.h"

namespace plait::test {
namespace {

PLAIT_FUSED_AND_UNFUSED_SUITE(Arguments);

TEST_P(Arguments, AnOperandOwnsATemporary) {
  Array x = array({1, 5});
  std::optional<Operand> low;
  low = x * 0 + 2;
  std::optional<Operand> copy = low;
  EXPECT_THAT(clip(x, low), HasValues({2, 5}));
  low = 0;
  EXPECT_THAT(clip(x, copy), HasValues({2, 5}));
}

TEST_P(Arguments, AnOperandOfAVariableForcesNoCopy) {
  Array x = stored(arange(1000));
  Operand borrowed = x;
  std::int64_t before = stats().bytes_copied;
  x.at(0) = 7;
  EXPECT_EQ(add(borrowed, 1)(0).item<int>(), 8);
  EXPECT_EQ(stats().bytes_copied, before);
}

TEST_P(Arguments, SumAndProdConvertFirst) {
  Array x = array({1.75f, 2.75f, 100.f, 100.f});
  EXPECT_THAT(sum(x, 0, {.dtype = int32, .keepdims = true}), IsArray(int32, {1}, {203}));
  EXPECT_THAT(sum(x, 0, {.dtype = int8}), IsArray(int8, {}, {-53}));
  EXPECT_THAT(prod(x, 0, {.dtype = uint8}), IsArray(uint8, {}, {20000 % 256}));
  EXPECT_THAT(sum(array({1, -1}), 0, {.dtype = bool_}), IsArray(bool_, {}, {1}));
  EXPECT_THAT(prod(array({1, 0}), 0, {.dtype = bool_}), IsArray(bool_, {}, {0}));
  EXPECT_THAT(sum(array({2049, -2048}), 0, {.dtype = float16}), IsArray(float16, {}, {0}));
  EXPECT_THAT(sum(array({2048, 1, 1}), 0, {.dtype = float16}), IsArray(float16, {}, {2050}));
  if (!device().supports(float64)) {
    EXPECT_ERROR(sum(x, 0, {.dtype = float64}), TypeError, "sum:", "float64");
  }
}

TEST_P(Arguments, JoinsPromoteInAnyOrder) {
  auto expect = [](std::vector<DType> order, DType common) {
    std::sort(order.begin(), order.end());
    do {
      std::vector<Array> parts;
      parts.reserve(order.size());
      for (DType dtype : order) parts.push_back(ones({1}, {.dtype = dtype}));
      EXPECT_THAT(concat(parts), HasDType(common));
      EXPECT_THAT(stack(parts), HasDType(common));
    } while (std::next_permutation(order.begin(), order.end()));
  };
  expect({float16, int16, uint16}, float16);
  expect({bfloat16, int8, uint32}, float32);
  expect({bool_, int8, uint16}, int32);
}

TEST_P(Arguments, ConcatWithoutAnAxisFlattens) {
  EXPECT_THAT(concat({array({{1, 2}, {3, 4}}), array(5)}, std::nullopt),
              IsArray(int32, {5}, {1, 2, 3, 4, 5}));
}

TEST_P(Arguments, ClipKeepsTheDType) {
  Array bytes = array_of({0, 200, 255}, uint8);
  EXPECT_THAT(clip(bytes, -1, 300), IsArray(uint8, {3}, {0, 200, 255}));
  EXPECT_THAT(clip(bytes, array({-1, 300, 0}), array({256, 256, 9})),
              IsArray(uint8, {3}, {0, 255, 9}));
  EXPECT_THAT(clip(array_of({-128, 127}, int8), INT64_MIN, UINT64_MAX),
              IsArray(int8, {2}, {-128, 127}));
  EXPECT_THAT(clip(array({-3}), {}, array({UINT64_MAX})), IsArray(int32, {1}, {-3}));
  EXPECT_THAT(clip(array_of({1, 4}, float16), array(2.f)), IsArray(float16, {2}, {2, 4}));
  EXPECT_ERROR(clip(bytes, -1, 9.5), TypeError, "clip:", "uint8", "real");
  EXPECT_ERROR(clip(bytes, array(1.f)), TypeError, "clip:", "uint8", "real");
  EXPECT_ERROR(clip(bytes > 0, 2), TypeError, "clip:", "bool", "integer");
}

TEST_P(Arguments, HugeUnsignedIntegersDoNotCountFromTheEnd) {
  Array x = array({1, 2, 3});
  EXPECT_THAT(x(Slice(0, SIZE_MAX)), HasValues({1, 2, 3}));
  EXPECT_THAT(x(Slice(0, {}, SIZE_MAX)), HasValues({1}));
  EXPECT_THAT(x(Slice(0, 2, {})), HasValues({1, 2}));
  EXPECT_THAT(eye(1, {.k = SIZE_MAX}), HasValues({0}));
  EXPECT_ERROR(reshape(x, {SIZE_MAX}), ValueError, "reshape:", "too large");
  EXPECT_ERROR(x.shape(SIZE_MAX), ValueError, "shape:", "out of range");
  EXPECT_ERROR(take(x, x, SIZE_MAX), ValueError, "take:", "out of range");
}

TEST_P(Arguments, ReadingMoreThanTheHostHoldsIsAMemoryError) {
  EXPECT_ERROR(zeros({1LL << 40}).to_vector<float>(), MemoryError, "");
  EXPECT_ERROR(broadcast_to(array({1.F}), {1LL << 40}).to_vector<float>(), MemoryError, "host");
  EXPECT_ERROR(zeros({1LL << 58}).to_vector<double>(), MemoryError, "");
}

TEST_P(Arguments, RangesMaySpanTheirDType) {
  EXPECT_THAT(linspace(-3e38, 3e38, 2), HasValues({-3e38f, 3e38f}));
  EXPECT_THAT(linspace(-3e38, 3e38, 3), HasValues({-3e38f, 0, 3e38f}));
  EXPECT_THAT(arange(1., 2., 1e300), HasValues({1}));
  EXPECT_THAT(arange(0., 1e-300, 1e300), HasValues({0}));
  EXPECT_THAT(arange(-3e38, 2.5e38, 1e38),
              HasValuesNear({-3e38, -2e38, -1e38, 0, 1e38, 2e38}, {.absolute = 1e32}));
  EXPECT_TRUE(all(isfinite(arange(-3e38, 3e38, 1e38))).item<bool>());
  EXPECT_ERROR(linspace(0, 1e300, 3), ValueError, "linspace:", "float32");
  EXPECT_ERROR(arange(0, 1e300, 1e299), ValueError, "arange:", "float32");
  if (device().supports(float64)) {
    EXPECT_THAT(linspace(-1e308, 1e308, 3, {.dtype = float64}), HasValues({-1e308, 0, 1e308}));
    EXPECT_THAT(arange(-1e308, 1e308, 1e308, {.dtype = float64}), HasValues({-1e308, 0}));
  }
}

TEST_P(Arguments, AssignmentIgnoresLeadingOnesAndRefusesScalarsThatDoNotFit) {
  Array m = zeros({2, 3}, {.dtype = uint8});
  m.at(0) = array({{7, 8, 9}});
  m.at(1, 1) = array({{4}});
  m.at(1, 2) = 2.9;
  EXPECT_ERROR(m.at(0) = ones({1, 2, 3}), ValueError, "at:", "(1, 2, 3)");
  EXPECT_ERROR(m.at(0) = 300, ValueError, "at:", "300");
  EXPECT_ERROR(m.at(0) = kNaN, ValueError, "at:", "uint8");
  EXPECT_THAT(m, HasValues({7, 8, 9, 0, 4, 2}));
}

TEST_P(Arguments, BincountTakesBoolAndNamesANegativeValue) {
  EXPECT_THAT(bincount(array({true, false, true})), IsArray(int64, {2}, {1, 2}));
  EXPECT_ERROR(bincount(array({-1})), IndexError, "bincount:", "-1 is negative");
  EXPECT_THAT(bincount(array({-1}), {.mode = IndexMode::drop}), HasShape({0}));
}

TEST_P(Arguments, VarianceFollowsARampFarFromZero) {
  constexpr int kCount = 100000;
  Array ramp = stored(linspace(1e6, 1e6 + 4, kCount));
  long double total = 0;
  long double squares = 0;
  for (long double value : values_of(ramp)) {
    total += value - 1e6;
    squares += (value - 1e6) * (value - 1e6);
  }
  long double expected = (squares - total * total / kCount) / kCount;
  EXPECT_THAT(var(ramp), HasValuesNear({expected}, {.relative = 1e-4}));
  EXPECT_THAT(var(stack({ramp, -ramp}, 1), 0),
              HasValuesNear({expected, expected}, {.relative = 1e-4}));
}

}  // namespace
}  // namespace plait::test
