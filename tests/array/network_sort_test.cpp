// top_k, and the sort of short lines, against std::stable_sort. On GPUs both are sorting networks.
#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/types.h"
#include "support/support.h"

namespace plait::test {
namespace {

PLAIT_DEVICE_SUITE(ShortSort);
PLAIT_DEVICE_SUITE(TopKOf);

constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();
constexpr float kInfinity = std::numeric_limits<float>::infinity();

// With ties, and for floats with zeros and NaNs of both signs and infinities.
Array awkward(const Shape& shape, DType dtype = float32, int spread = 1000) {
  std::int64_t size = zeros(shape).size();
  std::vector<std::int32_t> integers = random_integers(size, size, -spread, spread);
  if (!is_floating(dtype)) {
    std::vector<std::uint64_t> bits = random_bits(2 * std::int64_t{spread}, 1);
    bits[0] = 0;
    bits[1] = ~bits[0];
    std::vector<std::uint64_t> chosen;
    for (int i : integers) chosen.push_back(dtype == bool_ ? i & 1 : bits[i + spread]);
    return stored(array(chosen, shape, {.dtype = dtype}));
  }
  const std::vector<float> special = {0.F, -0.F, kNaN, -kNaN, kInfinity, -kInfinity};
  std::vector<float> reals;
  for (int i : integers) {
    int rank = i + spread;
    reals.push_back(rank < std::ssize(special) ? special[rank] : static_cast<float>(i) / 7);
  }
  return stored(array(reals, shape, {.dtype = dtype}));
}

// The first `k` of each line of a stable sort, in row-major order.
struct Expected {
  Expected(const Array& x, int axis, bool descending, std::int64_t k) {
    Values all = values_of(x);
    std::int64_t length = x.shape()[axis];
    std::int64_t inner = 1;
    for (int i = axis + 1; i < x.ndim(); ++i) inner *= x.shape()[i];
    values.resize(x.size() / length * k);
    places.resize(values.size());
    std::vector<std::int64_t> order(length);
    for (std::int64_t line = 0; line < x.size() / length; ++line) {
      const long double* first = &all[line / inner * length * inner + line % inner];
      std::iota(order.begin(), order.end(), 0);
      std::stable_sort(order.begin(), order.end(), [&](std::int64_t i, std::int64_t j) {
        long double a = first[(descending ? j : i) * inner];
        long double b = first[(descending ? i : j) * inner];
        return a < b || (std::isnan(b) && !std::isnan(a));
      });
      for (std::int64_t i = 0; i < k; ++i) {
        std::int64_t position = (line / inner * k + i) * inner + line % inner;
        values[position] = first[order[i] * inner];
        places[position] = static_cast<long double>(order[i]);
      }
    }
  }

  Values values;
  Values places;
};

void expect_sorts(const Array& x, int axis, bool descending = false) {
  SCOPED_TRACE(testing::Message() << x.dtype() << x.shape() << " along " << axis);
  Expected expected(x, axis, descending, x.shape()[axis]);
  EXPECT_THAT(sort(x, axis, {descending}), IsArray(x.dtype(), x.shape(), expected.values));
  EXPECT_THAT(argsort(x, axis, {descending}), IsArray(int64, x.shape(), expected.places));
}

void expect_top(const Array& x, std::int64_t k, int axis, bool largest = true) {
  SCOPED_TRACE(testing::Message() << k << " of " << x.dtype() << x.shape() << " along " << axis);
  TopKResult top = top_k(x, k, axis, {largest});
  eval(top.values, top.indices);
  Expected expected(x, axis, largest, k);
  Shape shape = x.shape();
  shape[axis] = k;
  EXPECT_THAT(top.values, IsArray(x.dtype(), shape, expected.values));
  EXPECT_THAT(top.indices, IsArray(int64, shape, expected.places));
}

std::vector<std::uint32_t> bits_of(const Array& x) {
  std::vector<std::uint32_t> bits;
  for (float value : x.to_vector<float>()) bits.push_back(std::bit_cast<std::uint32_t>(value));
  return bits;
}

Array from_bits(const std::vector<std::uint32_t>& bits) {
  std::vector<float> values;
  values.reserve(bits.size());
  for (std::uint32_t word : bits) values.push_back(std::bit_cast<float>(word));
  return array(values);
}

// NaNs with payloads, zeros, the least denormals, and infinity.
Array odd_floats() {
  return from_bits({0xFFC00001, 0x80000000, 1, 0x7F800001, 0, 0x80000001, 0x80000000, 0x7F800000});
}

TEST_P(ShortSort, SortsEveryLength) {
  for (int length : {1, 2, 5, 8, 9, 33, 100, 512, 513, 1024}) {
    expect_sorts(awkward({3, length}, float32, length + 5), 1);
  }
}

TEST_P(ShortSort, SortsLinesOfSeveralWorkgroupsAlongAnyAxis) {
  Array x = awkward({9, 20, 7}, float32, 10);
  for (int axis : {0, 1}) expect_sorts(x, axis, true);
}

TEST_P(ShortSort, SortsNarrowAndWideKeys) {
  expect_sorts(awkward({3, 50}, float16, 20), 1, true);
  expect_sorts(awkward({3, 50}, int64, 20), 1);
}

TEST_P(ShortSort, LargeEveryDType) {
  for (DType dtype : dtypes()) expect_sorts(awkward({3, 50}, dtype, 20), 1, itemsize(dtype) != 4);
}

TEST_P(ShortSort, KeepsEveryBitAndTheOrderOfEquals) {
  EXPECT_THAT(bits_of(sort(odd_floats())),
              testing::ElementsAre(0x80000001, 0x80000000, 0, 0x80000000, 1, 0x7F800000, 0xFFC00001,
                                   0x7F800001));
  EXPECT_THAT(bits_of(sort(odd_floats(), 0, {.descending = true})),
              testing::ElementsAre(0xFFC00001, 0x7F800001, 0x7F800000, 1, 0x80000000, 0, 0x80000000,
                                   0x80000001));
}

TEST_P(ShortSort, MovesAComputedPayload) {
  SortByKeyResult out = sort_by_key(-array({{1, 3, 1}, {2, 2, 5}}), array({1.F, 2.F, 3.F}) * 2);
  eval(out.keys, out.values);
  EXPECT_THAT(out.keys, HasValues({-3, -1, -1, -5, -2, -2}));
  EXPECT_THAT(out.values, HasValues({4, 2, 6, 6, 2, 4}));
}

// A thread computes several keys, whose loops together could pass lavapipe's limit.
TEST_P(ShortSort, LargeLoopsBehindEachKey) {
  Array x = stored(array(random_integers(2048, 1, 1, 1000), {2048, 1, 1, 1}));
  Array y = stored(array(random_integers(4 * 60 * 63, 2, 0, 1000), {4, 60, 63}));
  auto keys = [&] { return max(min(max(x ^ y, 3), 2), 1); };
  EXPECT_THAT(explain(sort(keys())), testing::HasSubstr("Step 2 of 2"));
  EXPECT_THAT(sort(keys()), HasValues(Expected(keys(), 0, false, 2048).values));
}

// From 2^20 elements on, each class of lengths has an unrolled network.
TEST_P(ShortSort, LargeBatches) {
  for (int length : {2, 5, 64, 1000, 4096}) {
    expect_sorts(awkward({(1 << 20) / length + 1, length}), 1, length == 64);
  }
  expect_sorts(awkward({300, 3500}), 0);
  expect_sorts(awkward({3500, 300}, int64), 1);
  expect_sorts(awkward({3500, 300}, float16), 1, true);
}

TEST_P(TopKOf, GivesTheBestFirstAndTiesToTheLowestIndex) {
  Array x = array({3.F, 7.F, kNaN, 7.F, -1.F, 3.F});
  TopKResult largest = top_k(x, 4);
  EXPECT_THAT(largest.values, HasValues({kNaN, 7.F, 7.F, 3.F}));
  EXPECT_THAT(largest.indices, IsArray(int64, {4}, {2, 1, 3, 0}));
  EXPECT_THAT(top_k(x, 2, 0, {.largest = false}).indices, HasValues({4, 0}));
}

TEST_P(TopKOf, KeepsEveryBit) {
  EXPECT_THAT(bits_of(top_k(odd_floats(), 6).values),
              testing::ElementsAre(0xFFC00001, 0x7F800001, 0x7F800000, 1, 0x80000000, 0));
}

TEST_P(TopKOf, TakesNothingAndTakesFromNoLines) {
  EXPECT_THAT(top_k(ones({2, 3}), 0).indices, IsArray(int64, {2, 0}, {}));
  EXPECT_THAT(top_k(ones({2, 0}), 0).values, IsArray(float32, {2, 0}, {}));
  EXPECT_THAT(top_k(ones({0, 3}), 2).values, IsArray(float32, {0, 2}, {}));
}

TEST_P(TopKOf, RefusesBadArguments) {
  EXPECT_ERROR(top_k(ones({2, 3}), 4), ValueError, "top_k:", "k is 4", "0 to 3", "(2, 3)");
  EXPECT_ERROR(top_k(ones({2, 3}), -1), ValueError, "top_k:", "k is -1");
  EXPECT_ERROR(top_k(ones({2, 3}), 1, 2), ValueError, "top_k:", "axis 2");
  EXPECT_ERROR(top_k(array(1.F), 1), ValueError, "top_k:");
}

TEST_P(TopKOf, TakesAnyKFromShortLines) {
  Array x = awkward({7, 300}, float32, 100);
  for (int k : {1, 2, 8, 9, 100, 299, 300}) expect_top(x, k, 1);
}

TEST_P(TopKOf, TakesAnyKFromLongLines) {
  Array x = awkward({2, 9001});
  for (int k : {128, 129}) expect_top(x, k, 1);
}

TEST_P(TopKOf, LargePartsOfLongLines) {
  Array x = awkward({2, 9001});
  for (int k : {1, 4500, 4501, 9001}) expect_top(x, k, 1);
  expect_top(awkward({9001, 3}), 300, 0, false);
}

TEST_P(TopKOf, WorksAlongAnyAxisAndOnViews) {
  Array x = awkward({2, 4200, 3});
  for (int axis : {0, 1}) expect_top(x, 2, axis, false);
  expect_top(flip(permute_dims(x, {2, 0, 1})), 5, 2);
}

TEST_P(TopKOf, WorksOnWideKeys) { expect_top(awkward({8200}, int64), 6, 0); }

TEST_P(TopKOf, LargeEveryDType) {
  for (DType dtype : dtypes()) {
    Array x = awkward({8201}, dtype);
    for (int k : {6, 600}) expect_top(x, k, 0, itemsize(dtype) != 2);
  }
}

TEST_P(TopKOf, FindsWinnersThatShareAChunkOrAreAllEqual) {
  std::vector<float> rising(4500);
  std::iota(rising.begin(), rising.end(), 0.F);
  expect_top(array(rising), 20, 0);
  expect_top(array(rising), 20, 0, false);
  expect_top(array(std::vector<float>(4500, -kInfinity)), 20, 0);
}

// The worst key is also that of the padding.
TEST_P(TopKOf, LargeLinesOfTheWorstKey) {
  Array x = stored(full({(1 << 20) + 1}, kNaN));
  x.at(-1) = 1;
  for (int k : {20, 300, 20000}) expect_top(x, k, 0, false);
}

TEST_P(TopKOf, FindsNearestNeighboursWithoutStoringDistances) {
  Array queries = stored(array(random_integers(33 * 3, 1, 0, 50), {33, 1, 3}));
  Array points = stored(array(random_integers(4100 * 3, 2, 0, 50), {4100, 3}));
  auto distances = [&] { return sum(square(queries - points), -1); };
  reset_peak_bytes();
  std::int64_t before = stats().bytes_in_use;
  Array nearest = stored(top_k(distances(), 4, 1, {.largest = false}).indices);
  // A quarter of the distances. The CPU's tiles take more than that of so few.
  if (GetParam().device != "cpu") {
    EXPECT_LT(stats().peak_bytes - before, 33 * 4100);
  }
  EXPECT_THAT(nearest, HasValues(Expected(distances(), 1, false, 4).places));
}

TEST_P(TopKOf, LargeBatchesOfShortLines) {
  expect_top(awkward({1 << 17, 8}), 2, 1);
  expect_top(awkward({1 << 14, 64}), 8, 1);
}

TEST_P(TopKOf, LargeBatchesOfLongLines) {
  expect_top(awkward({2100, 1000}), 8, 1);
  expect_top(awkward({1000, 2100}), 3, 0);
  expect_top(awkward({140, 1 << 14}, float32, 1 << 20), 400, 1);
}

TEST_P(TopKOf, LargeSingleLine) {
  Array line = awkward({(1 << 21) + 1}, float32, 1 << 20);
  for (int k : {10, 1000, 5000, 1 << 20}) expect_top(line, k, 0);
}

TEST_P(TopKOf, LargePlacesOnCuda) {
  if (GetParam().device != "cuda") GTEST_SKIP() << "It takes a GPU with wide indices.";
  constexpr std::int64_t kLength = (std::int64_t{1} << 32) + 1000;
  for (int k : {3, 300}) {
    Array rising = astype(arange(kLength) >= kLength - 2, float32);
    EXPECT_THAT(top_k(rising, k).indices(Slice(0, 3)), HasValues({kLength - 2, kLength - 1, 0}));
  }
}

}  // namespace
}  // namespace plait::test
