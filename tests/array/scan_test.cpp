// The cumulative functions, and the tiles behind scans and selections.
#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

#include "ir/builder.h"
#include "ops/primitives.h"
#include "support/support.h"

namespace plait::test {
namespace {

using Integers = std::vector<std::int32_t>;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

Array random_array(const Shape& shape) {
  return reshape(array(random_integers(element_count(shape), 7, -99, 100)), shape);
}

Integers sums_on_host(const Array& x, int axis, ScanOptions options) {
  Integers values = x.to_vector<std::int32_t>();
  std::int64_t length = x.shape()[axis];
  std::int64_t inner = 1;
  for (std::size_t i = axis + 1; i < x.shape().size(); ++i) inner *= x.shape()[i];
  for (std::int64_t line = 0; line < x.size() / length; ++line) {
    std::int32_t* first = values.data() + line / inner * length * inner + line % inner;
    std::int32_t total = 0;
    for (std::int64_t i = 0; i < length; ++i) {
      std::int32_t& value = first[(options.reverse ? length - 1 - i : i) * inner];
      total += value;
      value = options.exclusive ? total - value : total;
    }
  }
  return values;
}

void expect_sums(const Array& x, int axis, ScanOptions options = {}, DType dtype = int32) {
  Array sums = cumulative_sum(
      x, axis, {.dtype = dtype, .exclusive = options.exclusive, .reverse = options.reverse});
  Integers got = astype(sums, int32).to_vector<std::int32_t>();  // While `x` may be pending.
  EXPECT_TRUE(got == sums_on_host(x, axis, options)) << x.shape() << " along axis " << axis;
}

constexpr ScanOptions kBackwards = {.exclusive = true, .reverse = true};

PLAIT_DEVICE_SUITE(Cumulative);

TEST_P(Cumulative, SumsProductsAndExtremes) {
  Array x = array({3.f, -1.f, 4.f, 2.f});
  EXPECT_THAT(cumulative_sum(x), IsArray(float32, {4}, {3, 2, 6, 8}));
  EXPECT_THAT(cumulative_prod(x), HasValues({3, -3, -12, -24}));
  EXPECT_THAT(cumulative_min(x), HasValues({3, -1, -1, -1}));
  EXPECT_THAT(cumulative_max(x), HasValues({3, 3, 4, 4}));
}

TEST_P(Cumulative, ExclusiveAndReversed) {
  Array x = array({3.f, -1.f, 4.f, 2.f});
  EXPECT_THAT(cumulative_sum(x, 0, {.exclusive = true}), HasValues({0, 3, 2, 6}));
  EXPECT_THAT(cumulative_sum(x, 0, {.reverse = true}), HasValues({8, 5, 6, 2}));
  EXPECT_THAT(cumulative_max(x, 0, kBackwards), HasValues({4, 4, 2, -kInfinity}));
}

TEST_P(Cumulative, TheInitialValueIsWhereTheScanStarts) {
  Array x = array({{1.f, 2.f, 3.f}, {4.f, 5.f, 6.f}});
  EXPECT_THAT(cumulative_sum(x, 1, {.include_initial = true}),
              IsArray(float32, {2, 4}, {0, 1, 3, 6, 0, 4, 9, 15}));
  EXPECT_THAT(cumulative_prod(x, 0, {.include_initial = true, .reverse = true}),
              IsArray(float32, {3, 3}, {4, 10, 18, 4, 5, 6, 1, 1, 1}));
}

TEST_P(Cumulative, ExtremesAreNaNFromTheFirstNaNOn) {
  Array x = array({1.f, kNaN, 0.f, 2.f});
  EXPECT_THAT(cumulative_min(x), HasValues({1, kNaN, kNaN, kNaN}));
  EXPECT_THAT(cumulative_max(x), HasValues({1, kNaN, kNaN, kNaN}));
}

TEST_P(Cumulative, EmptyArraysAndScalars) {
  EXPECT_THAT(cumulative_sum(zeros({0, 3}), 1), HasShape({0, 3}));
  EXPECT_THAT(cumulative_sum(zeros({0, 3}), 1, {.include_initial = true}), HasShape({0, 4}));
  EXPECT_THAT(cumulative_prod(zeros({2, 0}), 1, {.include_initial = true}),
              IsArray(float32, {2, 1}, {1, 1}));
  EXPECT_THAT(cumulative_max(full({}, 2.5)), IsArray(float32, {1}, {2.5}));
}

TEST_P(Cumulative, NarrowDTypesWidenUnlessAskedNotTo) {
  Array x = astype(array({200, 100, 3}), uint8);
  EXPECT_THAT(cumulative_sum(x), IsArray(uint64, {3}, {200, 300, 303}));
  EXPECT_THAT(cumulative_sum(x, 0, {.dtype = uint8}), IsArray(uint8, {3}, {200, 44, 47}));
  EXPECT_THAT(cumulative_min(x, 0, {.exclusive = true}), IsArray(uint8, {3}, {255, 200, 100}));
  EXPECT_THAT(cumulative_sum(x < 150), IsArray(int64, {3}, {0, 1, 2}));
  EXPECT_THAT(cumulative_sum(x < 150, 0, {.dtype = bool_}), IsArray(bool_, {3}, {0, 1, 1}));
}

TEST_P(Cumulative, HalvesAccumulateInFloat32) {
  Array sums = cumulative_sum(ones({5000}, {.dtype = float16}));
  EXPECT_THAT(sums(-1), IsArray(float16, {}, {5000}));
}

TEST_P(Cumulative, ErrorsNameTheFunction) {
  Array x = zeros({2, 3});
  EXPECT_ERROR(cumulative_sum(x), ValueError, "cumulative_sum:", "(2, 3) needs an axis");
  EXPECT_ERROR(cumulative_min(x, 2), ValueError, "cumulative_min:", "axis 2");
  EXPECT_ERROR(cumulative_prod(x, 0, {.include_initial = true, .exclusive = true}), ValueError,
               "cumulative_prod:", "not both");
}

TEST_P(Cumulative, LinesOfManyTiles) {
  expect_sums(random_array({1300, 33}), 0, kBackwards);
  expect_sums(random_array({400, 3}), 1);
}

// These make dozens of kernels, which lavapipe and the check of CUDA source compile too slowly for
// the quick suite.
class ScanTiles : public DeviceTest {};
INSTANTIATE_TEST_SUITE_P(, ScanTiles, testing::Values(Target{"cuda"}, Target{"check"}),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Large, ScanTiles, testing::Values(Target{"cpu"}, Target{"webgpu"}),
                         testing::PrintToStringParamName());

TEST_P(ScanTiles, OneLine) {
  for (int length : {1, 2, 255, 257, 2049, 8959, 8960, 16385}) {
    expect_sums(random_array({length}), 0);
    expect_sums(random_array({length}), 0, kBackwards);
  }
}

TEST_P(ScanTiles, ManyTilesOfVectors) {
  Array x = random_array({280'003});
  expect_sums(x, 0);
  expect_sums(x(Slice(0, 70'000)), 0, kBackwards, int64);
}

TEST_P(ScanTiles, Rows) {
  for (const Shape& shape :
       {Shape{3, 9001}, {900, 2}, {3001, 5}, {70, 100}, {300, 256}, {700, 1}}) {
    expect_sums(random_array(shape), 1);
    expect_sums(random_array(shape), 1, kBackwards);
  }
}

TEST_P(ScanTiles, Columns) {
  for (const Shape& shape :
       {Shape{4001, 5}, {5, 4001}, {300, 43}, {290, 65}, {2400, 64}, {1, 70}}) {
    expect_sums(random_array(shape), 0);
    expect_sums(random_array(shape), 0, kBackwards);
  }
}

TEST_P(ScanTiles, AMiddleAxis) {
  for (const Shape& shape : {Shape{500, 5, 3}, {2, 3100, 3}, {3, 290, 70}, {9, 3, 70}}) {
    expect_sums(random_array(shape), 1);
  }
}

TEST_P(ScanTiles, TransposedAndStridedViews) {
  for (const Shape& shape : {Shape{5, 2001}, {300, 70}, {280, 264}}) {
    Array x = matrix_transpose(random_array(shape));
    expect_sums(x, 0);
    expect_sums(x, 1, kBackwards);
  }
  expect_sums(flip(random_array({40, 70}))(Slice(1, {}), Slice(1, {}, 3)), 1);
}

TEST_P(ScanTiles, ProducersWithLoops) {
  expect_sums(astype(sum(random_array({1500, 20}), 1), int32), 0);
  // A thread that read a whole tile's share of these would outrun lavapipe's limit on loops.
  Array a = random_array({9000, 1, 1});
  Array b = random_array({64, 64});
  expect_sums(astype(max(min(a ^ b, 2), 1), int32), 0);
}

TEST_P(ScanTiles, EveryDType) {
  for (DType dtype : dtypes()) {
    Array x = stored(astype(abs(random_array({70'000})), dtype));
    Integers expected = astype(x, int32).to_vector<std::int32_t>();
    Integers chosen = expected;
    std::erase(chosen, 0);
    EXPECT_TRUE(astype(ops::selected(x != 0, {x})[0], int32).to_vector<std::int32_t>() == chosen)
        << dtype;
    for (std::size_t i = 1; i < expected.size(); ++i) {
      if (i % 20 != 0) expected[i] = std::max(expected[i], expected[i - 1]);
    }
    Array greatest = cumulative_max(reshape(x, {-1, 20}), 1);
    EXPECT_TRUE(astype(greatest, int32).to_vector<std::int32_t>() == expected) << dtype;
  }
}

TEST_P(ScanTiles, WideTuples) {
  constexpr int kParts = 3;
  ir::Builder builder("sums");
  ir::Values sums;
  for (int i = 0; i < kParts; ++i) sums.push_back(builder.argument(int64));
  for (ir::Value& sum : sums) sum = sum + builder.argument(int64);
  std::vector<DType> wide(kParts, int64);
  auto reducer = std::make_shared<ir::Reducer>(
      ir::Reducer{wide, std::vector<Bits>(kParts), builder.finish(sums), {}});
  Array x = random_array({2000, 40});
  for (int axis : {0, 1}) {
    ops::Arrays results = ops::scanned({reducer}, {x, x * 2, x * 3}, axis, wide);
    Array total = astype(results[2] - results[1] + results[0], int32);
    EXPECT_TRUE(total.to_vector<std::int32_t>() == sums_on_host(x * 2, axis, {}));
  }
}

TEST_P(ScanTiles, SelectionsKeepTheirOrder) {
  for (int length : {1, 1023, 1025, 34'000, 70'001}) {
    Array x = random_array({length});
    Integers values = x.to_vector<std::int32_t>();
    for (int least : {-100, 0, 98, 100}) {
      Integers expected;
      Integers places;
      for (int i = 0; i < length; ++i) {
        if (values[i] < least) continue;
        expected.push_back(values[i]);
        places.push_back(i);
      }
      ops::Arrays chosen = ops::selected(x >= least, {x, ops::places_along(x, 0)});
      EXPECT_TRUE(chosen[0].to_vector<std::int32_t>() == expected) << length << ", " << least;
      EXPECT_TRUE(chosen[1].to_vector<std::int32_t>() == places) << length << ", " << least;
    }
  }
}

PLAIT_DEVICE_SUITE(ScansLarge);

TEST_P(ScansLarge, FewOfManyPositionsTakeLittleMemory) {
  if (device().name() == "check") GTEST_SKIP() << "too slow";
  constexpr std::int64_t kCount = 20'000'000;  // As int64, more than a baseline buffer holds.
  Array mask = stored(arange(kCount) % 7'000'000 == 3);
  reset_peak_bytes();
  std::int64_t before = stats().bytes_in_use;
  EXPECT_THAT(ops::selected(mask, {arange(kCount)})[0], HasValues({3, 7'000'003, 14'000'003}));
  EXPECT_LT(stats().peak_bytes - before, kCount);
}

TEST_P(ScansLarge, TreesOfSeveralLevels) {
  if (device().name() == "check") GTEST_SKIP() << "too slow";
  expect_sums(random_array({9'000'001}), 0);
  expect_sums(random_array({9'000'001})(Slice(1, {})), 0, kBackwards, int64);
  expect_sums(random_array({70'001, 100}), 0, kBackwards);
  expect_sums(random_array({3, 700'001, 3}), 1);
  Array x = random_array({9'000'001});
  Integers expected = x.to_vector<std::int32_t>();
  std::erase_if(expected, [](std::int32_t value) { return value <= 0; });
  EXPECT_TRUE(ops::selected(x > 0, {x})[0].to_vector<std::int32_t>() == expected);
}

TEST_P(ScansLarge, FloatSumsDoNotStall) {
  if (device().name() != "cuda") GTEST_SKIP() << "it takes 2 GiB in one buffer";
  EXPECT_THAT(cumulative_sum(ones({1 << 29}))(-1), HasValues({536870912}));
}

TEST_P(ScansLarge, FloatSumsAreAccurateAndRepeat) {
  if (device().name() == "check") GTEST_SKIP() << "too slow";
  constexpr int kCount = 1 << 24;
  // As in reductions, no sum rounds more than 1024 times in a row.
  EXPECT_THAT(cumulative_sum(full({kCount}, 0.1f))(-1),
              HasValuesNear({0.1f * kCount}, {1024 * 0x1p-24}));
  Array x = array(random_floats(kCount, 3));
  std::vector<float> first = cumulative_sum(x).to_vector<float>();
  for (int run = 0; run < 3; ++run) EXPECT_TRUE(cumulative_sum(x).to_vector<float>() == first);
}

TEST_P(ScansLarge, MoreElementsThan32BitsCount) {
  if (device().name() != "cuda") GTEST_SKIP() << "only CUDA has such buffers";
  constexpr std::int64_t kCount = (std::int64_t{1} << 32) + 5;
  Array x = ones({kCount}, {.dtype = uint8});
  EXPECT_THAT(cumulative_sum(x, 0, {.dtype = uint8})(Slice(-2, {})), HasValues({4, 5}));
  EXPECT_THAT(ops::selected(x > 0, {x})[0], HasShape({kCount}));
}

}  // namespace
}  // namespace plait::test
