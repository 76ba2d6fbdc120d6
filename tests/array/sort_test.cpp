// sort, argsort and sort_by_key on long lines, against std::stable_sort, bit for bit.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "core/bits.h"
#include "graph/make.h"
#include "ops/access.h"
#include "ops/primitives.h"
#include "support/support.h"

namespace plait::test {
namespace {

using Elements = std::vector<Bits>;

// Longer than any workgroup sorts alone, and no multiple of a tile.
constexpr std::int64_t kLong = 17011;

Array reinterpreted(const Array& x, DType dtype) {
  if (x.dtype() == bool_ || dtype == bool_ || x.dtype() == dtype) return astype(x, dtype);
  graph::NodeRef node = ops::ref_of("test", x);
  return ops::admitted(graph::map(ir::Op::bitcast, dtype, {&node, 1}));
}

Array with_bits(DType dtype, const Elements& elements, const Shape& shape) {
  return stored(reinterpreted(astype(array(elements, shape), unsigned_like(dtype)), dtype));
}

Elements bits_of(const Array& x) {
  return reinterpreted(x, unsigned_like(x.dtype())).to_vector<Bits>();
}

// Any bits at all, with many repeats and many of the patterns that need care.
Elements awkward_elements(DType dtype, std::int64_t count, std::uint64_t seed) {
  Bits ones = dtype == bool_ ? 1 : bit_mask(dtype);
  Bits sign = ones - ones / 2;
  const Elements special = {0,
                            sign,
                            1,
                            sign + 1,
                            ones,
                            ones / 2,
                            highest_bits(dtype),
                            lowest_bits(dtype),
                            highest_bits(dtype) + 1};
  Elements elements = random_bits(count, seed);
  std::vector<std::int32_t> choices = random_integers(count, seed + 1, 0, 40);
  for (std::size_t i = 0; i < elements.size(); ++i) {
    if (std::cmp_less(choices[i], special.size())) elements[i] = special[choices[i]];
    if (choices[i] >= 30) elements[i] = elements[i / 2];
    elements[i] &= ones;
  }
  return elements;
}

bool sorts_before(DType dtype, Bits a, Bits b) {
  if (is_signed_integer(dtype)) return integer_from_bits(dtype, a) < integer_from_bits(dtype, b);
  if (!is_floating(dtype)) return a < b;
  double x = real_from_bits(dtype, a);
  double y = real_from_bits(dtype, b);
  return std::isnan(y) ? !std::isnan(x) : x < y;
}

// Where each element of a stable sort of some keys comes from.
class Reference {
 public:
  Reference(const Array& keys, std::size_t axis, bool descending)
      : length_(keys.shape()[axis]), sources_(keys.size()) {
    for (std::size_t i = axis + 1; i < keys.shape().size(); ++i) inner_ *= keys.shape()[i];
    Elements elements = bits_of(keys);
    DType dtype = keys.dtype();
    std::vector<std::size_t> line(length_);
    for (std::size_t number = 0; number < elements.size() / length_; ++number) {
      std::size_t first = number / inner_ * length_ * inner_ + number % inner_;
      for (std::size_t j = 0; j < length_; ++j) line[j] = first + j * inner_;
      std::stable_sort(line.begin(), line.end(), [&](std::size_t a, std::size_t b) {
        return sorts_before(dtype, elements[descending ? b : a], elements[descending ? a : b]);
      });
      for (std::size_t j = 0; j < length_; ++j) sources_[first + j * inner_] = line[j];
    }
  }

  Elements rearranged(const Array& x) const {
    Elements elements = bits_of(x);
    Elements result;
    for (std::size_t source : sources_) result.push_back(elements[source]);
    return result;
  }

  Elements places() const {
    Elements result;
    for (std::size_t source : sources_) result.push_back(source / inner_ % length_);
    return result;
  }

 private:
  std::size_t length_;
  std::size_t inner_ = 1;
  std::vector<std::size_t> sources_;
};

testing::AssertionResult has_bits(const Array& x, const Elements& expected) {
  Elements actual = bits_of(stored(x));
  if (actual == expected) return testing::AssertionSuccess();
  if (actual.size() != expected.size()) return testing::AssertionFailure() << "another size";
  auto [got, wanted] = std::mismatch(actual.begin(), actual.end(), expected.begin());
  return testing::AssertionFailure() << x.dtype() << " element " << got - actual.begin()
                                     << " has bits " << *got << ", not " << *wanted;
}

void expect_sorts(const Array& x, std::size_t axis, bool descending = false) {
  SCOPED_TRACE(testing::Message() << x.dtype() << ' ' << x.shape() << " along " << axis);
  Reference reference(x, axis, descending);
  EXPECT_TRUE(has_bits(sort(x, axis, {.descending = descending}), reference.rearranged(x)));
  EXPECT_TRUE(has_bits(argsort(x, axis, {.descending = descending}), reference.places()));
}

Array awkward(DType dtype, const Shape& shape, std::uint64_t seed = 1) {
  std::int64_t count =
      std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
  return with_bits(dtype, awkward_elements(dtype, count, seed), shape);
}

void expect_sorts_by_key(DType key_dtype, DType value_dtype, std::int64_t length = kLong) {
  Array keys = awkward(key_dtype, {length});
  Array values = awkward(value_dtype, {length}, 3);
  Reference reference(keys, 0, false);
  SortByKeyResult sorted = sort_by_key(keys, values);
  EXPECT_TRUE(has_bits(sorted.keys, reference.rearranged(keys)));
  EXPECT_TRUE(has_bits(sorted.values, reference.rearranged(values)));
}

// lavapipe takes seconds to compile one sort, so most cases are in the Large tests.
PLAIT_DEVICE_SUITE(Sort);

TEST_P(Sort, PutsNaNsLastAndKeepsZerosInOrder) {
  Array x = array({5.f, -NAN, -INFINITY, NAN, 0.f, -0.f});
  EXPECT_THAT(argsort(x), IsArray(int64, {6}, {2, 4, 5, 0, 1, 3}));
  EXPECT_THAT(argsort(x, 0, {.descending = true}), HasValues({1, 3, 0, 4, 5, 2}));
}

TEST_P(Sort, TakesEmptyArraysAndSingleElements) {
  EXPECT_THAT(sort(zeros({0, 4}), 0), IsArray(float32, {0, 4}, {}));
  EXPECT_THAT(argsort(zeros({0, 4})), IsArray(int64, {0, 4}, {}));
  EXPECT_THAT(argsort(array({{3}, {1}})), IsArray(int64, {2, 1}, {0, 0}));
}

TEST_P(Sort, NamesTheFunctionInErrors) {
  EXPECT_ERROR(sort(zeros({3}), 1), ValueError, "sort:", "axis 1");
  EXPECT_ERROR(argsort(array(1.f)), ValueError, "argsort:", "rank 0");
  EXPECT_ERROR(sort_by_key(zeros({3}), zeros({4})), ValueError, "sort_by_key:", "(3,)", "(4,)");
  EXPECT_ERROR(sort_by_key(zeros({3}), Array()), ValueError, "sort_by_key:", "no value");
}

TEST_P(Sort, KeepsEveryBitOfFloats) {
  Array x = awkward(float32, {kLong});
  EXPECT_TRUE(has_bits(sort(x, 0, {.descending = true}), Reference(x, 0, true).rearranged(x)));
}

TEST_P(Sort, MovesValuesOfAnotherWidth) { expect_sorts_by_key(int8, uint64); }

TEST_P(Sort, BroadcastsKeysWithValues) {
  SortByKeyResult sorted = sort_by_key(array({2, 0, 1}), array({{1.f, 2.f, 3.f}, {4.f, 5.f, 6.f}}));
  EXPECT_THAT(sorted.keys, IsArray(int32, {2, 3}, {0, 1, 2, 0, 1, 2}));
  EXPECT_THAT(sorted.values, IsArray(float32, {2, 3}, {2, 3, 1, 5, 6, 4}));
}

TEST_P(Sort, SortsLinesAlongAMiddleAxisOfAView) {
  Array x = flip(awkward(uint8, {2, kLong, 2}), 1);
  EXPECT_TRUE(has_bits(argsort(x, 1), Reference(x, 1, false).places()));
}

TEST_P(Sort, SortsManyLinesSideBySide) {
  Array x = awkward(uint8, {9001, 19});
  EXPECT_TRUE(has_bits(argsort(x, 0), Reference(x, 0, false).places()));
}

TEST_P(Sort, SortsWhatACostlyProducerGives) {
  Array table = awkward(uint8, {100});
  Array indices = array(random_integers(kLong, 2, 0, 100), {kLong});
  Reference reference(take(table, indices), 0, false);
  EXPECT_TRUE(has_bits(argsort(take(table, indices)), reference.places()));
}

TEST_P(Sort, SortsFewKeyBitsWithTwoPayloads) {
  Array keys = stored(awkward(uint32, {kLong}) % (1 << 9));
  Array values = awkward(float32, {kLong}, 3);
  Reference reference(keys, 0, false);
  ops::Arrays sorted = ops::sorted({.key_bits = 9}, {keys, values, ops::places_along(keys, 0)}, 0,
                                   {uint32, float32, int64});
  EXPECT_TRUE(has_bits(sorted[0], reference.rearranged(keys)));
  EXPECT_TRUE(has_bits(sorted[1], reference.rearranged(values)));
  EXPECT_TRUE(has_bits(sorted[2], reference.places()));
}

TEST_P(Sort, LargeEveryDTypeInBothDirections) {
  for (DType dtype : dtypes()) {
    for (bool descending : {false, true}) expect_sorts(awkward(dtype, {kLong}), 0, descending);
  }
}

TEST_P(Sort, LargeEveryDTypeOfValues) {
  for (DType dtype : dtypes()) expect_sorts_by_key(int16, dtype);
  expect_sorts_by_key(int64, bool_);
}

// On WebGPU large tiles store whole words where they can.
TEST_P(Sort, LargeRunsOfNarrowElements) {
  expect_sorts_by_key(float16, bool_, 700001);
  expect_sorts_by_key(int8, bfloat16, 700003);
}

// Results that nothing refers to are not computed, but the keys still decide the order.
TEST_P(Sort, LargeKeepsOnlyOneResult) {
  Array keys = awkward(int32, {kLong});
  Array values = awkward(float16, {kLong}, 3);
  Reference reference(keys, 0, false);
  Array only_keys = sort_by_key(keys, values).keys;
  Array only_values = sort_by_key(keys, values).values;
  EXPECT_TRUE(has_bits(only_keys, reference.rearranged(keys)));
  EXPECT_TRUE(has_bits(only_values, reference.rearranged(values)));
}

// Operands may bind all the buffers that a kernel has, and loop for each element.
TEST_P(Sort, LargeProducers) {
  std::vector<Array> terms;
  for (int i = 0; i < 9; ++i) terms.push_back(awkward(int16, {kLong}, i));
  auto total = [&] { return std::accumulate(terms.begin() + 1, terms.end(), terms[0]); };
  Reference reference(stored(total()), 0, false);
  SortByKeyResult sorted = sort_by_key(total(), terms[0] ^ terms[1]);
  EXPECT_TRUE(has_bits(sorted.values, reference.rearranged(terms[0] ^ terms[1])));

  Array rows = awkward(int16, {kLong, 40});
  Elements places = Reference(stored(max(rows, 1)), 0, false).places();
  EXPECT_TRUE(has_bits(argsort(max(rows, 1)), places));
}

// These reach each size of tile, with lines that end at, just before and just past one.
TEST_P(Sort, LargeLengthsAroundTiles) {
  for (std::int64_t length : {24575, 24576, 24577, 200003, 1400001}) {
    expect_sorts(awkward(float32, {length}), 0);
  }
  expect_sorts(awkward(uint8, {3300011}), 0);
  expect_sorts(awkward(int64, {300007}), 0, true);
}

TEST_P(Sort, LargeBatchesAlongEachAxis) {
  expect_sorts(awkward(int16, {150, 9000}), 1);
  expect_sorts(awkward(int16, {20001, 37}), 0);
  expect_sorts(awkward(float32, {3, kLong, 3}), 1);
  expect_sorts(awkward(int64, {2, 9001, 9}), 1);
  expect_sorts(matrix_transpose(awkward(float32, {kLong, 11})), 1);
  expect_sorts(matrix_transpose(awkward(uint8, {11, kLong})), 0);
}

TEST_P(Sort, LargeSortedReversedAndEqualKeys) {
  Array rising = stored(arange(200003, {.dtype = float32}));
  expect_sorts(rising, 0);
  expect_sorts(flip(rising), 0);
  expect_sorts(stored(ones_like(rising)), 0);
}

TEST_P(Sort, LargeStaysWithinItsDocumentedScratchMemory) {
  constexpr std::int64_t kCount = 1 << 22;
  Array x = stored(arange(kCount, {.dtype = uint32}) * 7919);
  synchronize();
  auto before = static_cast<std::int64_t>(stats().bytes_in_use);
  reset_peak_bytes();
  eval(sort(x));
  // The result and the copies of the keys, and a byte for each element to hold all else.
  std::int64_t copies = GetParam().device == "cpu" ? 2 : 1;
  EXPECT_LE(static_cast<std::int64_t>(stats().peak_bytes) - before, (4 + 4 * copies + 1) * kCount);
}

// Counts that need more than 30 bits, and places that need more than 32.
TEST_P(Sort, LargeCountsOnCuda) {
  if (GetParam().device != "cuda") GTEST_SKIP() << "It takes a GPU with wide indices.";
  for (std::int64_t quarter : {(std::int64_t{1} << 28) + 3, (std::int64_t{1} << 30) + 3}) {
    auto places = [&] { return arange(4 * quarter); };
    Array sorted = sort(stored(astype(3 - places() % 4, uint8)));
    EXPECT_TRUE(all(sorted == floor_divide(places(), quarter)).item<bool>());
  }
}

}  // namespace
}  // namespace plait::test
