// Masks, and the functions that pick and search for elements. The expected values are NumPy's.
#include <algorithm>
#include <cmath>
#include <limits>

#include "array/reference.h"
#include "support/launches.h"

namespace plait::test {
namespace {

using List = std::vector<int>;

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr float kInf = std::numeric_limits<float>::infinity();
constexpr float kDenormal = std::numeric_limits<float>::denorm_min();

PLAIT_DEVICE_SUITE(Masks);

TEST_P(Masks, PickElementsInRowMajorOrder) {
  Array x = counting({3, 4});
  EXPECT_THAT(x(x % 5 == 0), IsArray(int32, {3}, {0, 5, 10}));
  Array t = matrix_transpose(x);
  EXPECT_THAT(t(t > 6), IsArray(int32, {5}, {8, 9, 10, 7, 11}));
  EXPECT_THAT(x(x < 0), IsArray(int32, {0}, {}));
  EXPECT_THAT(x(1, array({true, false, false, true}), newaxis), IsArray(int32, {2, 1}, {4, 7}));
}

TEST_P(Masks, CoverSomeAxesBesideOtherEntries) {
  Array x = counting({2, 3, 2});
  Array two = array({false, true});
  Array three = array({true, false, true});
  EXPECT_THAT(x(two), IsArray(int32, {1, 3, 2}, {6, 7, 8, 9, 10, 11}));
  EXPECT_THAT(x(Slice(), x(0) % 5 == 0), IsArray(int32, {2, 2}, {0, 5, 6, 11}));
  EXPECT_THAT(x(List{1, 0}, three), IsArray(int32, {2, 2}, {6, 7, 4, 5}));
  EXPECT_THAT(x(two, three, 0), IsArray(int32, {2}, {6, 10}));
  EXPECT_THAT(x(0, Slice(), two), IsArray(int32, {1, 3}, {1, 3, 5}));
  EXPECT_THAT(x(zeros({0}, {.dtype = bool_})), HasShape({0, 3, 2}));
}

TEST_P(Masks, OneWithNoAxesAddsAnAxis) {
  Array x = counting({2});
  EXPECT_THAT(x(array(true)), IsArray(int32, {1, 2}, {0, 1}));
  EXPECT_THAT(x(Slice(), array(false)), HasShape({2, 0}));
  EXPECT_THAT(array(7)(array(true)), IsArray(int32, {1}, {7}));
  x.at(array(false)) = 5;
  x.at(array(true)) += array({10, 20});
  EXPECT_THAT(x, HasValues({10, 21}));
}

TEST_P(Masks, WritesTakeOneValueForAllPlacesOrOneForEach) {
  Array x = counting({3, 2});
  Array before = x;
  Array rows = array({true, false, true});
  x.at(x == 3) = -1;
  x.at(rows) = array({7, 8});
  EXPECT_THAT(x, HasValues({7, 8, 2, -1, 7, 8}));
  x.at(x > 7) = array({10, 20});
  x.at(rows, 0) = x(rows, 1) + 1;
  EXPECT_THAT(x, HasValues({11, 10, 2, -1, 21, 20}));
  x.at(Slice(), array({false, true})) = array({{4}, {5}, {6}});
  EXPECT_THAT(x, HasValues({11, 4, 2, 5, 21, 6}));
  EXPECT_THAT(before, HasValues({0, 1, 2, 3, 4, 5}));
}

TEST_P(Masks, EveryOperatorTakesThem) {
  Array x = counting({5});
  Array odd = stored(x % 2 == 1);
  x.at(odd) += 10;
  x.at(odd) <<= array({1, 2});
  x.at(odd) %= 10;
  x.at(odd) *= array({3, -1});
  EXPECT_THAT(x, HasValues({0, 6, 2, -2, 4}));
  EXPECT_ERROR(x.at(odd) /= 2, TypeError, "operator/=:", "float32");
}

TEST_P(Masks, OneThatIsBroadcastMayNameAnElementTwice) {
  Array x = zeros({2, 2}, {.dtype = int32});
  Array second = array({false, true});
  x.at(second, List{0, 0, 1}) = array({1, 2, 3});
  x.at(second, List{1, 1}) += 10;
  EXPECT_THAT(x, HasValues({0, 0, 2, 23}));
}

TEST_P(Masks, AWriteKeepsEveryBitOfTheOtherElements) {
  Array x = array({kDenormal, 1.f, -0.f});
  x.at(array({false, true, false})) = 2;
  EXPECT_THAT(x, HasValues({kDenormal, 2.f, 0.f}));
  EXPECT_THAT(signbit(x), HasValues({0, 0, 1}));
}

TEST_P(Masks, MistakesAreNamedAndChangeNothing) {
  Array x = counting({2, 3});
  EXPECT_ERROR(x(matrix_transpose(x) > 0), IndexError, "operator():", "mask of shape (3, 2)",
               "(2, 3)", "axis 0 has size 2");
  EXPECT_ERROR(x.at(array({true})) = 0, IndexError, "at:", "mask of shape (1,)");
  EXPECT_ERROR(x(0, x > 0), IndexError, "3 indices");
  EXPECT_ERROR(x.at(x > 2) = array({1, 2}), ValueError, "at:", "(2,)", "(3,)");
  EXPECT_ERROR(x(x(array({0, 5})) > 0), IndexError, "index 5");
  if (device() != Device("cpu")) {
    EXPECT_ERROR(x.at((x > 0).to("cpu")) = 0, ValueError, "cpu");
  }
  EXPECT_THAT(x, HasValues({0, 1, 2, 3, 4, 5}));
}

PLAIT_DEVICE_SUITE(Selections);

TEST_P(Selections, AMaskedReadStoresOnlyItsResult) {
  std::vector<float> data = random_floats(1 << 18, 1);
  Array x = stored(array(data));
  synchronize();
  reset_peak_bytes();
  std::int64_t in_use = stats().bytes_in_use;
  Array chosen = x(x > 0.5);
  EXPECT_EQ(launches_of([&] { eval(chosen); }), 0);
  // The result takes 4 bytes an element. Positions would take 4 more.
  EXPECT_LT(stats().peak_bytes - in_use, 6 * x.size());
  std::erase_if(data, [](float value) { return value <= 0.5; });
  EXPECT_THAT(chosen, HasValues(data));
}

TEST_P(Selections, AMaskedWriteOfOneValueStaysPending) {
  Array x = stored(counting({100, 3}));
  EXPECT_EQ(launches_of([&] {
              x.at(x < 10) = 0;
              x.at(x(Slice(), 0) > 200) += x(0) + 1;
            }),
            0);
  EXPECT_THAT(x(List{1, 50, 99}), HasValues({0, 0, 0, 150, 151, 152, 298, 299, 300}));
}

TEST_P(Selections, AMaskedWriteToOneRowCopiesNoOther) {
  Array x = stored(counting({100, 3}));
  std::int64_t copied = stats().bytes_copied;
  x.at(1, x(1) > 3) = 0;
  EXPECT_EQ(stats().bytes_copied, copied);
  EXPECT_THAT(x(Slice(0, 3)), HasValues({0, 1, 2, 3, 0, 0, 6, 7, 8}));
}

TEST_P(Selections, NonzeroGivesCoordinates) {
  std::vector<Array> found = nonzero(array({{{0.f, kNan}}, {{-0.f, 0.f}}, {{kDenormal, -1.f}}}));
  ASSERT_EQ(found.size(), 3);
  EXPECT_THAT(found[0], IsArray(int64, {3}, {0, 2, 2}));
  EXPECT_THAT(found[1], IsArray(int64, {3}, {0, 0, 0}));
  EXPECT_THAT(found[2], IsArray(int64, {3}, {1, 0, 1}));
  EXPECT_THAT(nonzero(array({false, true}))[0], IsArray(int64, {1}, {1}));
  EXPECT_THAT(nonzero(zeros({2, 0}))[1], IsArray(int64, {0}, {}));
  EXPECT_ERROR(nonzero(array(1)), ValueError, "nonzero:", "at least one axis");
}

TEST_P(Selections, PartitionsKeepTheOrderOfBothGroups) {
  Array x = array({{5, 2, 7, 4}, {1, 3, 6, 9}});
  PartitionResult rows = stable_partition(x, x % 2 == 0);
  EXPECT_THAT(rows.values, IsArray(int32, {2, 4}, {2, 4, 5, 7, 6, 1, 3, 9}));
  EXPECT_THAT(rows.counts, IsArray(int64, {2}, {2, 1}));
  PartitionResult columns = stable_partition(x, array({{false}, {true}}), 0);
  EXPECT_THAT(columns.values, HasValues({1, 3, 6, 9, 5, 2, 7, 4}));
  EXPECT_THAT(columns.counts, IsArray(int64, {4}, {1, 1, 1, 1}));
  EXPECT_THAT(stable_partition(x, array(true)).counts, HasValues({4, 4}));
  EXPECT_THAT(stable_partition(zeros({2, 0}), array(true)).counts, IsArray(int64, {2}, {0, 0}));
  EXPECT_ERROR(stable_partition(x, x), TypeError, "stable_partition:", "bool, not int32");
  EXPECT_ERROR(stable_partition(x, array({true, false})), ValueError, "(2,)", "(2, 4)");
}

TEST_P(Selections, APartitionTakesNoMemoryUntilItIsUsedAndFillsNone) {
  Array x = stored(counting({6}));
  std::int64_t in_use = stats().bytes_in_use;
  auto [values, counts] = stable_partition(x, x > 3);
  EXPECT_EQ(stats().bytes_in_use, in_use);
  // The scan, and the scatter.
  EXPECT_THAT(explain(values), testing::HasSubstr("Step 1 of 2"));
  EXPECT_THAT(values, HasValues({4, 5, 0, 1, 2, 3}));
}

TEST_P(Selections, RunsEndAtEveryNanAndDenormalButNotAtTheSignOfZero) {
  auto [values, counts] = run_length_encode(array({{-0.f, 0.f, kDenormal}, {kNan, kNan, 0.f}}));
  EXPECT_THAT(values, HasValues({0.f, kDenormal, kNan, kNan, 0.f}));
  EXPECT_THAT(signbit(values(0)), HasValues({1}));
  EXPECT_THAT(counts, IsArray(int64, {5}, {2, 1, 1, 1, 1}));
  EXPECT_THAT(run_length_encode(zeros({0})).counts, IsArray(int64, {0}, {}));
}

TEST_P(Selections, UniqueGivesValuesPlacesAndCounts) {
  Array x = array({{kNan, 2.f, 0.f}, {-0.f, kNan, 2.f}});
  UniqueAllResult all = unique_all(x);
  EXPECT_THAT(all.values, IsArray(float32, {4}, {0.f, 2.f, kNan, kNan}));
  EXPECT_THAT(all.indices, IsArray(int64, {4}, {2, 1, 0, 4}));
  EXPECT_THAT(all.inverse_indices, IsArray(int64, {2, 3}, {2, 1, 0, 0, 3, 1}));
  EXPECT_THAT(all.counts, IsArray(int64, {4}, {2, 2, 1, 1}));
  EXPECT_THAT(unique_values(x), HasValues({0.f, 2.f, kNan, kNan}));
  EXPECT_THAT(unique_counts(array({true, false, true})).counts, HasValues({1, 2}));
  EXPECT_THAT(unique_inverse(array(7)).inverse_indices, IsArray(int64, {}, {0}));
  EXPECT_THAT(unique_all(zeros({0, 2})).inverse_indices, IsArray(int64, {0, 2}, {}));
}

TEST_P(Selections, DiffJoinsItsEndsFirst) {
  Array x = array({{1, 4, 9}, {2, 2, 0}});
  EXPECT_THAT(diff(x), IsArray(int32, {2, 2}, {3, 5, 0, -2}));
  EXPECT_THAT(diff(x, -1, {.n = 2, .prepend = 0}), IsArray(int32, {2, 2}, {2, 2, -2, -2}));
  EXPECT_THAT(diff(x, 0, {.append = array({{.5f, 1.f, 1.f}})}),
              IsArray(float32, {2, 3}, {1, -2, -9, -1.5, -1, 1}));
  EXPECT_THAT(diff(x > 1), IsArray(bool_, {2, 2}, {1, 0, 0, 1}));
  EXPECT_THAT(diff(x, 1, {.n = INT64_MAX}), HasShape({2, 0}));
  EXPECT_EQ(launches_of([&] { eval(diff(x, 1, {.prepend = 0, .append = 1})); }), 1);
  EXPECT_ERROR(diff(x, 0, {.n = -1}), ValueError, "diff:", "-1");
  EXPECT_ERROR(diff(x, 0, {.prepend = x(0)}), ValueError, "diff:", "prepend of shape (3,)");
  EXPECT_ERROR(diff(array(1)), ValueError, "diff:", "axis");
}

PLAIT_DEVICE_SUITE(Searches);

TEST_P(Searches, ValuesGoBeforeOrAfterTheirEquals) {
  Array sorted = array({-kInf, -0.f, 0.f, kDenormal, 2.f, -kNan, kNan});
  Array values = array({{0.f, kDenormal}, {kInf, kNan}});
  EXPECT_THAT(searchsorted(sorted, values), IsArray(int64, {2, 2}, {1, 3, 5, 5}));
  EXPECT_THAT(searchsorted(sorted, values, {.side = Side::right}), HasValues({3, 4, 5, 7}));
  EXPECT_THAT(searchsorted(array({3, 1, 2}), 2.5, {.sorter = array({1, 2, 0})}),
              IsArray(int64, {}, {2}));
  EXPECT_THAT(searchsorted(zeros({0}), values), HasValues({0, 0, 0, 0}));
}

TEST_P(Searches, EachLineHasItsOwnValues) {
  Array sorted = array({{1, 10}, {2, 20}, {3, 30}});
  EXPECT_THAT(searchsorted(sorted, array({{3}, {15}}), {.axis = 0}),
              IsArray(int64, {2, 2}, {2, 0, 3, 1}));
  EXPECT_ERROR(searchsorted(sorted, array({1, 2})), ValueError, "searchsorted:", "(2,)", "(3, 2)");
  EXPECT_ERROR(searchsorted(sorted(0), 1, {.sorter = array({0})}), ValueError, "sorter");
  EXPECT_ERROR(searchsorted(sorted(0), 20, {.sorter = array({0, 2})}).item<int>(), IndexError,
               "searchsorted:", "index 2");
}

TEST_P(Searches, SignedAndUnsignedIntegersCompareExactly) {
  Array big = array(std::vector<std::uint64_t>{0, INT64_MAX - 1, INT64_MAX, UINT64_MAX});
  Array small = array(std::vector<std::int64_t>{-1, INT64_MAX});
  EXPECT_THAT(searchsorted(big, small), HasValues({0, 2}));
  EXPECT_THAT(searchsorted(small, big), HasValues({1, 1, 1, 2}));
  EXPECT_THAT(isin(big, small), HasValues({0, 0, 1, 0}));
}

TEST_P(Searches, ASearchOfAMillionEdgesIsOneKernelForEveryLengthNearby) {
  Array values = stored(arange(100, {.dtype = int32}) * 9001);
  Array edges = stored(arange(1000000, {.dtype = int32}));
  EXPECT_EQ(launches_of([&] { eval(searchsorted(edges, values)); }), 1);
  Array fewer = stored(arange(777777, {.dtype = int32}));
  std::int64_t compiles = stats().compiles;
  Array places = stored(searchsorted(fewer, values));
  EXPECT_EQ(stats().compiles, compiles);
  EXPECT_THAT(places(List{0, 50, 99}), HasValues({0, 450050, 777777}));
}

TEST_P(Searches, IsInFindsNoNanAmongFewCandidatesOrMany) {
  for (int padding : {0, 40}) {
    Array x = concat({array({kNan, -0.f, kDenormal, 3.f, 9.f}), full({padding}, 5.f)});
    Array candidates = concat({array({3.f, kNan, 0.f}), full({padding}, 4.f)});
    EXPECT_THAT(stored(isin(x, candidates))(Slice(0, 5)), HasValues({0, 1, 0, 1, 0}));
  }
  EXPECT_THAT(isin(array({{1}, {2}}), 2, {.invert = true}), IsArray(bool_, {2, 1}, {1, 0}));
  EXPECT_THAT(isin(1, zeros({0})), IsArray(bool_, {}, {0}));
  EXPECT_ERROR(isin(1, 2), TypeError, "isin:", "must be an array");
}

TEST_P(Searches, AMergeTakesFromTheFirstOnTies) {
  Array merged = stored(merge(array({-1.f, -0.f, kNan}), array({0.f, 2.f})));
  EXPECT_THAT(merged, HasValues({-1.f, 0.f, 0.f, 2.f, kNan}));
  EXPECT_THAT(signbit(merged), HasValues({1, 1, 0, 0, 0}));
  EXPECT_THAT(merge(array({{5, 9}, {1, 8}}), array({{2.5f, 0.f}}), 0, {.descending = true}),
              IsArray(float32, {3, 2}, {5, 9, 2.5, 8, 1, 0}));
  EXPECT_THAT(merge(zeros({0}), array({1, 2})), IsArray(float32, {2}, {1, 2}));
  EXPECT_ERROR(merge(zeros({2, 3}), zeros({3, 3})), ValueError, "merge:", "(2, 3)", "(3, 3)");
}

TEST_P(Searches, LongMergesAgreeWithTheStandardLibrary) {
  std::vector<std::int32_t> a = random_integers(3000, 1, 0, 500);
  std::vector<std::int32_t> b = random_integers(1111, 2, 200, 300);
  std::sort(a.begin(), a.end());
  std::sort(b.begin(), b.end());
  std::vector<std::int32_t> expected(a.size() + b.size());
  std::merge(a.begin(), a.end(), b.begin(), b.end(), expected.begin());
  EXPECT_THAT(merge(array(a), array(b)), HasValues(expected));
}

}  // namespace
}  // namespace plait::test
