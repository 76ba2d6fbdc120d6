// Gathers, scatters and counts, and what a bad index does.
#include "array/reference.h"
#include "core/types.h"

namespace plait::test {
namespace {

PLAIT_FUSED_AND_UNFUSED_SUITE(Gather);

TEST_P(Gather, TakeReplacesAnAxisByTheIndices) {
  Array x = counting({2, 3});
  EXPECT_THAT(take(x, array({1, -2}), 0), IsArray(int32, {2, 3}, {3, 4, 5, 0, 1, 2}));
  EXPECT_THAT(take(x, array({{2}, {0}}), -1), IsArray(int32, {2, 2, 1}, {2, 0, 5, 3}));
  EXPECT_THAT(take(x, array(1), 1), IsArray(int32, {2}, {1, 4}));
  EXPECT_THAT(take(x(1) * 10, array({1, 1, 0}) + 1) + 1, HasValues({51, 51, 41}));
  EXPECT_THAT(take(matrix_transpose(x), array({2}), 0), HasValues({2, 5}));
  EXPECT_THAT(take(x(0), take(x(0), array({2, 0}))), HasValues({2, 0}));
  EXPECT_THAT(take(x, counting({0}), 1), HasShape({2, 0}));
}

TEST_P(Gather, EveryDTypeOfElementAndOfIndex) {
  for (DType dtype : dtypes()) {
    Values values = samples_of(dtype);
    EXPECT_THAT(take(array_of(values, dtype), array({-1, 0, 1})),
                IsArray(dtype, {3}, {values.back(), values[0], values[1]}));
    if (!is_integer(dtype)) continue;
    // The axis is longer than a narrow index can count, and the largest indices are out of range.
    Values expected = values;
    for (Exact& index : expected) {
      if (index < 0) index += 70000;
      index = index < 0 || index >= 70000 ? 0 : index + 1;
    }
    EXPECT_THAT(take(counting({70000}) + 1, array_of(values, dtype), 0, {.mode = IndexMode::drop}),
                HasValues(expected))
        << dtype;
  }
}

TEST_P(Gather, Modes) {
  Array x = array({10, 20, 30});
  Array far = array({INT64_MIN, -4L, -3L, -1L, 3L, 7L, 1L << 32, INT64_MAX});
  auto with = [&](const Array& indices, IndexMode mode) { return take(x, indices, 0, {mode}); };
  EXPECT_THAT(with(far, IndexMode::drop), HasValues({0, 0, 10, 30, 0, 0, 0, 0}));
  EXPECT_THAT(with(far, IndexMode::clip), HasValues({10, 10, 10, 30, 30, 30, 30, 30}));
  EXPECT_THAT(with(far, IndexMode::wrap), HasValues({20, 30, 10, 30, 10, 20, 20, 20}));
  EXPECT_THAT(with(array({UINT64_MAX}), IndexMode::clip), HasValues({30}));
  EXPECT_THAT(with(array({UINT64_MAX}), IndexMode::wrap), HasValues({10}));
  EXPECT_ERROR(values_of(with(array({1L << 32}), IndexMode::raise)), IndexError, "take:");
  EXPECT_ERROR(values_of(with(array({UINT64_MAX}), IndexMode::raise)), IndexError, "take:");
}

TEST_P(Gather, ByCoordinates) {
  Array x = counting({2, 3, 2});
  EXPECT_THAT(gather_nd(x, array({{1, 2, 0}, {0, -1, 1}})), IsArray(int32, {2}, {10, 5}));
  EXPECT_THAT(gather_nd(x, array({{{1, 0}}, {{0, 1}}})), IsArray(int32, {2, 1, 2}, {6, 7, 2, 3}));
  EXPECT_THAT(gather_nd(x(0), array({2, 0})), IsArray(int32, {2, 2}, {4, 5, 0, 1}));
  EXPECT_THAT(gather_nd(x, array({{2}, {0}}), {.batch_dims = 1}),
              IsArray(int32, {2, 2}, {4, 5, 6, 7}));
  EXPECT_THAT(gather_nd(x, array({{{0, 1}, {2, 0}}, {{1, 1}, {0, 0}}}), {.batch_dims = 1}),
              IsArray(int32, {2, 2}, {1, 4, 9, 6}));
  EXPECT_THAT(gather_nd(x, array({{0, 3, 0}, {1, 0, 0}}), {.mode = IndexMode::drop}),
              HasValues({0, 6}));
}

TEST_P(Gather, AnEmptyAxisHasNoValidIndex) {
  Array x = zeros({0, 2});
  Array one = array({0});
  EXPECT_ERROR(take(x, one, 0), IndexError, "take:", "axis 0 of size 0");
  EXPECT_ERROR(gather_nd(x, one, {.mode = IndexMode::wrap}), IndexError, "gather_nd:", "size 0");
  EXPECT_ERROR(scatter_nd(x, one, 1), IndexError, "scatter_nd:", "size 0");
  EXPECT_THAT(take(x, one, 0, {.mode = IndexMode::drop}), IsArray(float32, {1, 2}, {0, 0}));
  EXPECT_THAT(scatter_nd(x, one, 1, {.mode = IndexMode::drop}), HasShape({0, 2}));
  EXPECT_THAT(take(x, counting({0}), 0), HasShape({0, 2}));
  EXPECT_THAT(take(x, one, 1), HasShape({0, 1}));
}

TEST_P(Gather, BadArgumentsAreRefusedAtTheCall) {
  Array x = counting({2, 3});
  EXPECT_ERROR(take(x, array({0})), ValueError, "take:", "needs an axis");
  EXPECT_ERROR(take(x, array({0}), 2), ValueError, "take:", "axis 2");
  EXPECT_ERROR(take(x, array({0.f}), 0), TypeError, "take:", "float32");
  EXPECT_ERROR(gather_nd(x, array({true})), TypeError, "gather_nd:", "bool");
  EXPECT_ERROR(gather_nd(x, array(0)), ValueError, "gather_nd:", "at least one axis");
  EXPECT_ERROR(gather_nd(x, counting({1, 3})), ValueError, "gather_nd:", "(1, 3)", "(2, 3)");
  EXPECT_ERROR(gather_nd(x, counting({3, 1}), {.batch_dims = 1}), ValueError, "batch", "(3, 1)");
  EXPECT_ERROR(gather_nd(x, counting({2, 1}), {.batch_dims = -1}), ValueError, "batch");
}

TEST_P(Gather, ABadIndexSpoilsExactlyTheResultsThatUsedIt) {
  Array x = array({10, 20, 30});
  Array indices = array({0, 5});
  Array bad = take(x, indices);
  Array good = take(x, array({2, 1}));
  Array beside = indices + 1;
  eval(bad, good, beside);
  Array later = sum(bad) + good;
  Array written = array({1, 2, 3});
  written.at(Slice(0, 2)) = bad;

  EXPECT_THAT(good, HasValues({30, 20}));
  for (int read = 0; read < 2; ++read) {
    EXPECT_ERROR(values_of(bad), IndexError, "take:", "index 5", "axis 0 of size 3");
  }
  EXPECT_ERROR(values_of(later), IndexError, "take:", "index 5");
  EXPECT_ERROR(values_of(written), IndexError, "take:", "index 5");
  EXPECT_ERROR(to_string(bad * 0), IndexError, "take:");
  EXPECT_THAT(beside, HasValues({1, 6}));
  EXPECT_THAT(x + 1, HasValues({11, 21, 31}));
  EXPECT_THAT(take(x, indices % 3), HasValues({10, 30}));
}

TEST_P(Gather, ABadIndexIsRememberedThroughManyLaterChecks) {
  Array x = array({10, 20, 30});
  Array bad = stored(take(x, array({-4, 0})));
  Array valid = array({1, 2});
  Array good;
  for (int i = 0; i < 1100; ++i) good = stored(take(x, valid));
  EXPECT_THAT(good, HasValues({20, 30}));
  EXPECT_ERROR(values_of(bad), IndexError, "index -4");
}

PLAIT_FUSED_AND_UNFUSED_SUITE(Scatter);

constexpr ScatterOptions kAdd = {.op = Combine::add};

TEST_P(Scatter, ElementsSlicesAndBroadcastUpdates) {
  Array x = counting({3, 2});
  EXPECT_THAT(scatter_nd(x, array({{0, 1}, {-1, 0}}), array({8, 9})),
              HasValues({0, 8, 2, 3, 9, 5}));
  EXPECT_THAT(scatter_nd(x, array({2, 0}), array({{6, 7}, {8, 9}})), HasValues({8, 9, 2, 3, 6, 7}));
  EXPECT_THAT(scatter_nd(x, array({1, 1}), array({10, 20}), kAdd), HasValues({0, 1, 22, 43, 4, 5}));
  EXPECT_THAT(scatter_nd(x + 1, array({{{0}}, {{2}}}), 0) * 2, HasValues({0, 0, 6, 8, 0, 0}));
  EXPECT_THAT(scatter_nd(x, counting({0}), 7), HasValues({0, 1, 2, 3, 4, 5}));
  EXPECT_THAT(scatter_nd(x(0), x(0), flip(x(0))), HasValues({1, 0}));
  EXPECT_THAT(x, HasValues({0, 1, 2, 3, 4, 5}));
}

TEST_P(Scatter, UpdatesCollideEvenWhereNoIndexIsRead) {
  Array same = zeros({5000}, {.dtype = int32});
  EXPECT_THAT(scatter_nd(counting({1}), same, 1, kAdd), HasValues({5000}));
  EXPECT_THAT(scatter_nd(counting({2}), same, 1, kAdd), HasValues({5000, 1}));
  EXPECT_THAT(scatter_nd(counting({1}), same, counting({5000})), HasValues({4999}));
}

TEST_P(Scatter, EveryDTypeWithManyDuplicates) {
  constexpr int kSlots = 37;
  std::vector<std::int32_t> indices = random_integers(3001, 1, 0, kSlots - 2);
  std::vector<std::int32_t> updates = random_integers(3001, 2, 0, 100);
  for (DType dtype : dtypes()) {
    Values last(kSlots, 1);
    Values sums(kSlots, 1);
    for (std::size_t i = 0; i < indices.size(); ++i) {
      last[indices[i]] = cast_to(dtype, updates[i], int32);
      sums[indices[i]] += last[indices[i]];
    }
    for (Exact& value : sums) value = cast_to(dtype, value, int64);
    Array target = array_of(Values(kSlots, 1), dtype);
    Array values = array(updates, {.dtype = dtype});
    EXPECT_THAT(scatter_nd(target, array(indices), values), IsArray(dtype, {kSlots}, last));
    EXPECT_THAT(scatter_nd(target, array(indices), values, kAdd), IsArray(dtype, {kSlots}, sums));
  }
}

TEST_P(Scatter, TheLastDuplicateWinsAsAWholeSlice) {
  // Both far more updates than rows, and far fewer.
  for (int rows : {5, 50000}) {
    constexpr int kWidth = 7;
    std::vector<std::int32_t> indices = random_integers(2000, 3, 0, 5);
    Values expected(static_cast<std::size_t>(rows) * kWidth, -1);
    for (int i = 0; i < 2000 * kWidth; ++i) expected[indices[i / kWidth] * kWidth + i % kWidth] = i;
    EXPECT_THAT(scatter_nd(full({rows, kWidth}, -1), array(indices), counting({2000, kWidth})),
                HasValues(expected));
  }
}

TEST_P(Scatter, Modes) {
  Array x = zeros({3});
  Array indices = array({-5, 1, 3});
  Array updates = array({1.f, 2.f, 4.f});
  auto with = [&](Combine op, IndexMode mode) {
    return scatter_nd(x, indices, updates, {op, mode});
  };
  EXPECT_THAT(with(Combine::add, IndexMode::drop), HasValues({0, 2, 0}));
  EXPECT_THAT(with(Combine::add, IndexMode::clip), HasValues({1, 2, 4}));
  EXPECT_THAT(with(Combine::add, IndexMode::wrap), HasValues({4, 3, 0}));
  EXPECT_THAT(with(Combine::assign, IndexMode::drop), HasValues({0, 2, 0}));
  EXPECT_THAT(with(Combine::assign, IndexMode::wrap), HasValues({4, 2, 0}));
  EXPECT_ERROR(values_of(with(Combine::add, IndexMode::raise)), IndexError,
               "scatter_nd:", "size 3");
  EXPECT_THAT(x, HasValues({0, 0, 0}));
}

TEST_P(Scatter, BadArgumentsAreRefusedAtTheCall) {
  EXPECT_ERROR(scatter_nd(zeros({8, 5}), counting({4, 1}), zeros({4, 3})), ValueError,
               "scatter_nd: updates of shape (4, 3) do not fit indices (4, 1) into a target of "
               "shape (8, 5); expected (4, 5)");
  Array x = counting({3});
  EXPECT_ERROR(scatter_nd(x, counting({1, 2}), 0), ValueError, "scatter_nd:", "(1, 2)", "(3,)");
  EXPECT_ERROR(scatter_nd(x, ones({1}), 0), TypeError, "scatter_nd:", "float32");
  EXPECT_ERROR(scatter_nd(x, x, 0.5, kAdd), TypeError, "scatter_nd:", "float32", "int32");
  EXPECT_ERROR(scatter_nd(x, x, 1L << 31), ValueError, "scatter_nd:", "2147483648", "int32");
}

PLAIT_FUSED_AND_UNFUSED_SUITE(Bincount);

TEST_P(Bincount, CountsFewBinsAndMany) {
  for (int bins : {1, 19, 70001}) {
    std::vector<std::int32_t> host = random_integers(100003, bins, 0, bins);
    Values expected(bins, 0);
    for (int value : host) ++expected[value];
    EXPECT_THAT(bincount(array(host), {.length = bins}), IsArray(int64, {bins}, expected));
  }
}

TEST_P(Bincount, TheLengthDefaultsToWhatTheValuesNeed) {
  EXPECT_THAT(bincount(array({{3, 0}, {3, 1}})), IsArray(int64, {4}, {1, 1, 0, 2}));
  EXPECT_THAT(bincount(array_of({255}, uint8)), HasShape({256}));
  EXPECT_THAT(bincount(counting({0})), IsArray(int64, {0}, {}));
  EXPECT_THAT(bincount(counting({0}), {.length = 2}), HasValues({0, 0}));
}

TEST_P(Bincount, Weights) {
  Array x = array({1, 0, 1});
  EXPECT_THAT(bincount(x, {.weights = array({0.5f, 2.f, 0.25f})}),
              IsArray(float32, {2}, {2, 0.75}));
  EXPECT_THAT(bincount(x, {.weights = x + 1, .length = 3}), IsArray(float32, {3}, {1, 4, 0}));
  EXPECT_THAT(bincount(array(std::vector(5000, 0)), {.weights = ones({5000}, {.dtype = float16})}),
              IsArray(float16, {1}, {5000}));
}

TEST_P(Bincount, ValuesWithoutABin) {
  Array x = array({-1, 0, 4});
  auto with = [&](IndexMode mode) { return bincount(x, {.length = 3, .mode = mode}); };
  EXPECT_THAT(with(IndexMode::drop), HasValues({1, 0, 0}));
  EXPECT_THAT(with(IndexMode::clip), HasValues({2, 0, 1}));
  EXPECT_THAT(with(IndexMode::wrap), HasValues({1, 1, 1}));
  EXPECT_ERROR(values_of(bincount(x)), IndexError, "bincount:", "index -1");
  EXPECT_ERROR(values_of(bincount(array({3}), {.length = 3})), IndexError, "bincount:", "index 3");
  EXPECT_ERROR(bincount(array({-2})), IndexError, "bincount:");
  EXPECT_ERROR(bincount(array({UINT64_MAX})), ValueError, "bincount:", "too large");
  EXPECT_ERROR(bincount(x, {.length = -1}), ValueError, "bincount:", "negative");
  EXPECT_ERROR(bincount(x, {.weights = ones({2})}), ValueError, "bincount:", "(2,)", "(3,)");
  EXPECT_ERROR(bincount(ones({2})), TypeError, "bincount:", "float32");
}

}  // namespace
}  // namespace plait::test
