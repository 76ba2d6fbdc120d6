// Views, joins and writes.
#include <algorithm>

#include "array/reference.h"

namespace plait::test {
namespace {

PLAIT_FUSED_AND_UNFUSED_SUITE(Views);

TEST_P(Views, SlicesFollowPython) {
  Array x = counting({6});
  EXPECT_THAT(x(Slice(1, 4)), HasValues({1, 2, 3}));
  EXPECT_THAT(x(Slice(-2, {})), HasValues({4, 5}));
  EXPECT_THAT(x(Slice({}, -4)), HasValues({0, 1}));
  EXPECT_THAT(x(Slice(-99, 99, 4)), HasValues({0, 4}));
  EXPECT_THAT(x(Slice({}, {}, -1)), HasValues({5, 4, 3, 2, 1, 0}));
  EXPECT_THAT(x(Slice(99, -99, -2)), HasValues({5, 3, 1}));
  EXPECT_THAT(x(Slice(4, 0, -2)), HasValues({4, 2}));
  EXPECT_THAT(x(Slice(2, {}, INT64_MAX)), HasValues({2}));
  EXPECT_THAT(x(Slice(INT64_MAX, INT64_MIN, INT64_MIN)), HasValues({5}));
  EXPECT_THAT(x(Slice(4, 2)), HasShape({0}));
  EXPECT_THAT(x(Slice(2, 4, -1)), HasShape({0}));
  EXPECT_THAT(x(Slice(-99, {}, -1)), HasShape({0}));
  EXPECT_THAT(zeros({0})(Slice({}, {}, -1)), HasShape({0}));
}

TEST_P(Views, IntegersNewAxesAndAnEllipsis) {
  Array x = counting({2, 3, 4});
  EXPECT_THAT(x(1, -1, std::size_t{2}), IsArray(int32, {}, {22}));
  EXPECT_THAT(x(1, 0), IsArray(int32, {4}, {12, 13, 14, 15}));
  EXPECT_THAT(x(ellipsis, 1), IsArray(int32, {2, 3}, {1, 5, 9, 13, 17, 21}));
  EXPECT_THAT(x(0, ellipsis, Slice(1, {}), newaxis, 3), IsArray(int32, {2, 1}, {7, 11}));
  EXPECT_THAT(x(), HasShape({2, 3, 4}));
  EXPECT_THAT(x(std::vector<Index>{newaxis, 1, 2}), IsArray(int32, {1, 4}, {20, 21, 22, 23}));
}

TEST_P(Views, BadIndicesAreRefusedAtTheCall) {
  Array x = counting({2, 3});
  EXPECT_ERROR(x(0, 3), IndexError, "index 3", "axis 1 of size 3");
  EXPECT_ERROR(x(-3), IndexError, "index -3", "axis 0 of size 2");
  EXPECT_ERROR(x(SIZE_MAX), IndexError, "out of range");
  EXPECT_ERROR(x(0, 0, 0), IndexError, "too many", "(2, 3)");
  EXPECT_ERROR(x(ellipsis, ellipsis), IndexError, "one ellipsis");
  EXPECT_ERROR(x(Slice(0, 1, 0)), ValueError, "step of 0");
  EXPECT_ERROR(x(std::vector<Index>(31, newaxis)), ValueError, "33 axes");
}

TEST_P(Views, AxesMoveAppearAndGo) {
  Array x = counting({2, 1, 3});
  EXPECT_THAT(permute_dims(x, {2, 0, 1}), IsArray(int32, {3, 2, 1}, {0, 3, 1, 4, 2, 5}));
  EXPECT_THAT(matrix_transpose(x), IsArray(int32, {2, 3, 1}, {0, 1, 2, 3, 4, 5}));
  EXPECT_THAT(moveaxis(x, 0, -1), IsArray(int32, {1, 3, 2}, {0, 3, 1, 4, 2, 5}));
  EXPECT_THAT(moveaxis(zeros({2, 3, 4, 5}), {0, 3}, {2, 0}), HasShape({5, 3, 2, 4}));
  EXPECT_THAT(expand_dims(x, {0, -1}), HasShape({1, 2, 1, 3, 1}));
  EXPECT_THAT(squeeze(x, 1), HasShape({2, 3}));
  EXPECT_THAT(squeeze(zeros({1, 2, 1}), all_axes), HasShape({2}));
  EXPECT_THAT(flip(x, -1), HasValues({2, 1, 0, 5, 4, 3}));
  EXPECT_THAT(flip(x), HasValues({5, 4, 3, 2, 1, 0}));
  EXPECT_THAT(flip(zeros({0, 2})), HasShape({0, 2}));

  EXPECT_ERROR(permute_dims(x, {0, 1}), ValueError, "permute_dims:", "(2, 1, 3)");
  EXPECT_ERROR(permute_dims(x, {0, 2, -1}), ValueError, "permute_dims:", "axis 2 is repeated");
  EXPECT_ERROR(matrix_transpose(x(0, 0)), ValueError, "matrix_transpose:", "(3,)");
  EXPECT_ERROR(moveaxis(x, {0, 1}, 2), ValueError, "moveaxis:");
  EXPECT_ERROR(expand_dims(x, 4), ValueError, "expand_dims:", "axis 4");
  EXPECT_ERROR(squeeze(x, 0), ValueError, "squeeze:", "axis 0", "(2, 1, 3)");
  EXPECT_ERROR(flip(x, -4), ValueError, "flip:", "axis -4");
}

TEST_P(Views, ReshapeKeepsRowMajorOrder) {
  Array x = counting({2, 3});
  EXPECT_THAT(reshape(x, {-1, 2}), IsArray(int32, {3, 2}, {0, 1, 2, 3, 4, 5}));
  EXPECT_THAT(reshape(matrix_transpose(x), {2, 3}), HasValues({0, 3, 1, 4, 2, 5}));
  EXPECT_THAT(reshape(broadcast_to(x(0), {2, 3}), -1) + 1, HasValues({1, 2, 3, 1, 2, 3}));
  EXPECT_THAT(reshape(zeros({0, 4}), {2, -1}), HasShape({2, 0}));
  EXPECT_ERROR(reshape(x, {4, -1}), ValueError, "reshape:", "(2, 3)", "(4, -1)");
  EXPECT_ERROR(reshape(x, {-1, -1}), ValueError, "reshape:", "more than one");
  EXPECT_ERROR(reshape(x, {-2, -3}), ValueError, "reshape:", "negative");
  EXPECT_ERROR(reshape(zeros({0}), {0, -1}), ValueError, "reshape:", "-1");
}

TEST_P(Views, Broadcasting) {
  Array column = counting({2, 1});
  EXPECT_THAT(broadcast_to(column, {2, 2, 2}), HasValues({0, 0, 1, 1, 0, 0, 1, 1}));
  EXPECT_THAT(broadcast_to(column, {2, 0}), HasShape({2, 0}));
  std::vector<Array> both = broadcast_arrays({column, array({5.f, 6.f})});
  EXPECT_THAT(both[0], IsArray(int32, {2, 2}, {0, 0, 1, 1}));
  EXPECT_THAT(both[1], IsArray(float32, {2, 2}, {5, 6, 5, 6}));
  EXPECT_EQ(broadcast_shapes({{3, 1}, {}, {2, 1, 0}}), Shape(2, 3, 0));
  EXPECT_ERROR(broadcast_to(column, {3, 2}), ValueError, "broadcast_to:", "(2, 1)", "(3, 2)");
  EXPECT_ERROR(broadcast_to(column, {2}), ValueError, "broadcast_to:");
  EXPECT_ERROR(broadcast_shapes({{1L << 40, 1}, {1L << 40}}), ValueError, "too large");
}

// Slices, permutes and reshapes in a random order, beside the same on a list of the elements.
TEST_P(Views, ChainsOfViewsKeepTrackOfTheirElements) {
  std::vector<std::uint64_t> dice = random_bits(1000, 3);
  auto roll = [&](std::int64_t sides) {
    auto value = static_cast<std::int64_t>(dice.back() % sides);
    dice.pop_back();
    return value;
  };
  for (int chain = 0; chain < 8; ++chain) {
    Array x = counting({6, 5, 12});
    Values expected = values_of(x);
    if (chain % 2 == 1) x = x * 1;  // Views of pending work, too.
    for (int round = 0; round < 3; ++round) {
      Shape old = x.shape();
      std::int64_t first = roll(std::min<std::int64_t>(old[1], 2));
      std::int64_t step = 1 + roll(2);
      x = permute_dims(x(Slice(), Slice(first, {}, step), Slice({}, {}, -1)), {2, 0, 1});
      Values moved;
      for (std::int64_t i = 0; i < x.size(); ++i) {
        Coordinates at = coordinates_of(i, x.shape());
        moved.push_back(
            expected[(at[1] * old[1] + first + at[2] * step) * old[2] + old[2] - 1 - at[0]]);
      }
      expected = moved;
      if (roll(2) == 0) x = reshape(x, {x.shape(2), x.shape(0), x.shape(1)});
    }
    EXPECT_THAT(x, HasValues(expected)) << chain;
  }
}

TEST_P(Views, AContiguousCopyLetsGoOfItsSource) {
  std::int64_t before = stats().bytes_in_use;
  Array column = ascontiguousarray(counting({3, 1 << 16})(Slice(), 1));
  eval(column);
  EXPECT_LT(stats().bytes_in_use - before, 1 << 16);
  EXPECT_THAT(column, HasValues({1, 65537, 131073}));
}

TEST_P(Views, ConcatAndStack) {
  Array a = counting({2, 2});
  Array b = array({{8.5f}, {9.5f}});
  EXPECT_THAT(concat({a, a + 4}), IsArray(int32, {4, 2}, {0, 1, 2, 3, 4, 5, 6, 7}));
  EXPECT_THAT(concat({a, zeros({2, 0}), b}, -1), IsArray(float32, {2, 3}, {0, 1, 8.5, 2, 3, 9.5}));
  EXPECT_THAT(concat({a}), HasValues({0, 1, 2, 3}));
  EXPECT_THAT(concat({zeros({0, 2}), zeros({0, 3})}, 1), HasShape({0, 5}));
  EXPECT_THAT(stack({a(0), a(1)}, 1), IsArray(int32, {2, 2}, {0, 2, 1, 3}));
  EXPECT_THAT(stack({array(true), array(false)}), IsArray(bool_, {2}, {1, 0}));
  EXPECT_ERROR(concat({}), ValueError, "concat:", "at least one");
  EXPECT_ERROR(concat({a, b}), ValueError, "concat:", "(2, 2)", "(2, 1)");
  EXPECT_ERROR(concat({a, a(0)}), ValueError, "concat:", "(2,)");
  EXPECT_ERROR(concat({a, a}, 2), ValueError, "concat:", "axis 2");
  EXPECT_ERROR(stack({a, b}), ValueError, "stack:", "(2, 2)", "(2, 1)");
}

PLAIT_FUSED_AND_UNFUSED_SUITE(Writes);

TEST_P(Writes, ReachOnlyTheNamedElementsOfEveryDType) {
  for (DType dtype : dtypes()) {
    Array x = array_of({1, 0, 0, 0, 1, 0, 1}, dtype);
    x.at(Slice(1, 5, 2)) = 1;
    x.at(4) = 0;
    EXPECT_THAT(x, IsArray(dtype, {7}, {1, 1, 0, 1, 0, 0, 1}));
  }
}

TEST_P(Writes, BroadcastAndConvertTheirValues) {
  Array x = counting({2, 3});
  x.at(Slice(), Slice({}, {}, -2)) = array({10.9f, 20.9f});
  EXPECT_THAT(x, IsArray(int32, {2, 3}, {20, 1, 10, 20, 4, 10}));
  x.at(Slice(0, 0)) = 7;
  x.at(ellipsis, 1) = array(-1);
  EXPECT_THAT(x, HasValues({20, -1, 10, 20, -1, 10}));
  x.at() = 3;
  EXPECT_THAT(x, HasValues(Values(6, 3)));
}

TEST_P(Writes, ChangeNoOtherArray) {
  Array x = counting({4});
  Array copy = x;
  Array view = x(Slice(0, 2));
  Array pending = x * 10;
  x.at(0) = 9;
  view.at(1) = 8;
  EXPECT_THAT(x, HasValues({9, 1, 2, 3}));
  EXPECT_THAT(copy, HasValues({0, 1, 2, 3}));
  EXPECT_THAT(view, HasValues({0, 8}));
  EXPECT_THAT(pending, HasValues({0, 10, 20, 30}));

  Array repeated = broadcast_to(array({1, 2}), {2, 2});
  repeated.at(0, 0) = 5;
  EXPECT_THAT(repeated, HasValues({5, 2, 1, 2}));
}

TEST_P(Writes, ThatOverlapReadTheOldValues) {
  Array x = counting({2, 2});
  x.at(ellipsis) = matrix_transpose(x);
  EXPECT_THAT(x, HasValues({0, 2, 1, 3}));
  x.at(Slice({}, {}, -1)) = x;
  EXPECT_THAT(x, HasValues({1, 3, 0, 2}));
  x += matrix_transpose(x);
  EXPECT_THAT(x, HasValues({2, 3, 3, 4}));
}

TEST_P(Writes, EveryCompoundOperator) {
  Array x = array(std::vector(9, 13));
  x.at(0) += 2;
  x.at(1) -= 2;
  x.at(2) *= 2;
  x.at(3) %= -5;
  x.at(4) &= 6;
  x.at(5) |= 6;
  x.at(6) ^= 6;
  x.at(7) <<= 2;
  x.at(8) >>= 2;
  EXPECT_THAT(x, HasValues({15, 11, 26, -2, 4, 15, 11, 52, 3}));

  Array y = array({13});
  EXPECT_THAT(((y += 2) -= 1) *= 3, HasValues({42}));
  EXPECT_THAT((((y %= 25) |= 6) &= 29) ^= 3, HasValues({22}));
  EXPECT_THAT((y <<= 3) >>= 1, HasValues({88}));

  Array z = array({8.f, 8.f});
  z /= 2;
  z.at(1) /= 8;
  EXPECT_THAT(z, HasValues({4, 0.5}));
}

TEST_P(Writes, KeepTheDTypeAndShapeOrChangeNothing) {
  Array x = array_of({100, 1}, int8);
  x += array({100, 1});
  EXPECT_THAT(x, IsArray(int8, {2}, {-56, 2}));
  EXPECT_ERROR(x += 0.5, TypeError, "operator+=:", "float32", "int8");
  EXPECT_ERROR(x.at(0) /= 2, TypeError, "operator/=:", "float32", "int8");
  EXPECT_ERROR(x += counting({3, 2}), ValueError, "operator+=:", "(3, 2)", "(2,)");
  EXPECT_ERROR(x.at(0) = x, ValueError, "at:", "(2,)", "()");
  EXPECT_ERROR(x.at(0) = 128, ValueError, "at:", "128", "int8");
  EXPECT_ERROR(x.at(2) = 0, IndexError, "at:", "index 2");
  EXPECT_THAT(x, IsArray(int8, {2}, {-56, 2}));
}

TEST_P(Writes, CopyOnlyWhatIsShared) {
  Array x = counting({1 << 18});
  std::int64_t before = stats().bytes_copied;
  x.at(5) = -1;
  x.at(Slice(6, 8)) += 100;
  EXPECT_THAT(x(Slice(4, 9)), HasValues({4, -1, 106, 107, 8}));
  EXPECT_EQ(stats().bytes_copied, before);

  Array kept = x;
  x.at(5) = -2;
  EXPECT_EQ(x(5).item<int>(), -2);
  EXPECT_EQ(kept(5).item<int>(), -1);
  EXPECT_EQ(stats().bytes_copied, before + x.size() * 4);
}

}  // namespace
}  // namespace plait::test
