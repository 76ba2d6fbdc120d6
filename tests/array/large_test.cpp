// Each family of algorithms past 2^32 elements, and the promises of repeatable bits. The checks run
// on the device. Only CUDA gets the full sizes.
#include <algorithm>
#include <functional>

#include "array/reference.h"
#include "plait/kernel.h"

namespace plait::test {
namespace {

using std::int64_t;

bool on_cuda() { return default_device().name().starts_with("cuda"); }

bool always(const Array& truths) { return all(truths).item<bool>(); }
int64_t number(const Array& x) { return x.item<int64_t>(); }

// Element (i, j) of a square is i % 100 + j % 101, so an address that wraps gives another value.
class LargeArrays : public DeviceTest {
 protected:
  static int64_t side() { return on_cuda() ? (1 << 16) + 32 : 288; }
  static int64_t count() { return side() * side(); }
  static Array row_terms() { return reshape(arange(side()) % 100, {side(), 1}); }
  static Array column_terms() { return arange(side()) % 101; }
  static Array square(DType dtype = uint8) {
    return stored(astype(row_terms() + column_terms(), dtype));
  }
  static Array line() { return reshape(square(), {count()}); }
  static Array value_at(const Array& places) {
    return floor_divide(places, side()) % 100 + places % side() % 101;
  }

  // How many rows or columns have this term, and the last of them.
  static int64_t how_many(int term, int period) { return (side() - term + period - 1) / period; }
  static int64_t last_with(int term, int period) {
    return term + (how_many(term, period) - 1) * period;
  }
  static int64_t sum_of_terms(int period) {
    int64_t total = 0;
    for (int term = 0; term < period; ++term) total += term * how_many(term, period);
    return total;
  }
};
PLAIT_INSTANTIATE_SUITE(LargeArrays, false);

TEST_P(LargeArrays, MapsAndViews) {
  Array x = line();
  EXPECT_EQ(number(x(-1)), (side() - 1) % 100 + (side() - 1) % 101);
  EXPECT_TRUE(always(stored(x + 1) == value_at(arange(count())) + 1));
  EXPECT_TRUE(always(stored(flip(x)) == value_at(count() - 1 - arange(count()))));
  Array turned = stored(matrix_transpose(reshape(x, {side(), side()})));
  EXPECT_TRUE(always(turned == matrix_transpose(row_terms() + column_terms())));
  EXPECT_THAT(stored(concat({x, x(Slice(0, 3))}))(Slice(count(), {})), HasValues({0, 1, 2}));
}

TEST_P(LargeArrays, PermutationsOfShortAxes) {
  Array x = line();
  auto turned = [](const Array& flat) {
    return permute_dims(reshape(flat, {-1, 4, 8, 3}), {0, 3, 2, 1});
  };
  EXPECT_TRUE(always(stored(turned(x)) == turned(value_at(arange(count())))));
}

TEST_P(LargeArrays, Transfers) {
  Array on_host = line().to("cpu");
  EXPECT_EQ(number(on_host(-1)), (side() - 1) % 100 + (side() - 1) % 101);
  EXPECT_TRUE(always(on_host.to(device()) == value_at(arange(count()))));
}

TEST_P(LargeArrays, OperatorsThatDoNotCommute) {
  auto last_not_zero = [](auto earlier, auto later) { return where(later != 0, later, earlier); };
  Array x = line();
  x.at(Slice(-2, {})) = array<std::uint8_t>({255, 0});
  EXPECT_EQ(number(reduce(x, 0, std::uint8_t{0}, last_not_zero)), 255);
  Array filled = stored(scan(x, 0, std::uint8_t{0}, last_not_zero));
  Array later = x(Slice(1, {}));  // No two zeros are neighbours.
  EXPECT_TRUE(always(filled(Slice(1, {})) == where(later != 0, later, x(Slice({}, -1)))));
}

TEST_P(LargeArrays, Reductions) {
  Array x = square();
  EXPECT_EQ(number(sum(x)), side() * (sum_of_terms(100) + sum_of_terms(101)));
  auto total = [&](int axis) { return stored(sum(x, axis, {.dtype = int64, .keepdims = true})); };
  EXPECT_TRUE(always(total(0) == side() * column_terms() + sum_of_terms(100)));
  EXPECT_TRUE(always(total(1) == side() * row_terms() + sum_of_terms(101)));
  EXPECT_TRUE(always(stored(x - min(x, 1, {.keepdims = true})) == column_terms()));
  Array evens = arange(0, count(), 2);
  EXPECT_TRUE(
      always(stored(max(reshape(x, {-1, 2}), 1)) == maximum(value_at(evens), value_at(evens + 1))));
  x.at(-1, -2) = 255;
  EXPECT_EQ(number(argmax(x)), count() - 2);
}

TEST_P(LargeArrays, GathersAndSearches) {
  Array places = (arange(count()) * 7 + 5) % count();
  EXPECT_TRUE(always(stored(take(line(), places)) == value_at(places)));
  int64_t run = count() / 200 + 1;
  Array sorted = stored(astype(floor_divide(arange(count()), run), uint8));
  EXPECT_TRUE(always(searchsorted(sorted, astype(arange(201), uint8)) ==
                     minimum(arange(201) * run, count())));
}

TEST_P(LargeArrays, Scatters) {
  Values counts(200);
  Values last_places(200);
  for (int row = 0; row < 100; ++row) {
    for (int column = 0; column < 101; ++column) {
      counts[row + column] += static_cast<Exact>(how_many(row, 100) * how_many(column, 101));
      auto place = static_cast<Exact>(last_with(row, 100) * side() + last_with(column, 101));
      last_places[row + column] = std::max(last_places[row + column], place);
    }
  }
  Array x = line();
  EXPECT_THAT(bincount(x, {.length = 200}), HasValues(counts));
  EXPECT_THAT(scatter_nd(zeros({200}, {.dtype = int64}), x, arange(count())),
              HasValues(last_places));

  Array odd = astype(reshape(x, {side(), side()}) % 2, float16);
  Array sums = scatter_nd(zeros({100, side()}, {.dtype = float16}), row_terms(), odd,
                          {.op = Combine::add, .deterministic = true});
  Array terms = reshape(arange(100), {100, 1});
  EXPECT_TRUE(
      always(sums == floor_divide(side() + 99 - terms, 100) * ((terms + column_terms()) % 2)));
}

TEST_P(LargeArrays, ScansAndSegments) {
  auto sums_match = [](const Array& x, int axis) {
    Array sums = stored(cumulative_sum(x, axis, {.dtype = uint8}));
    return always(diff(sums, axis, {.prepend = 0}) == x);
  };
  Array x = square();
  Array flat = reshape(x, {count()});
  EXPECT_TRUE(sums_match(flat, 0));
  EXPECT_TRUE(sums_match(x, 0));
  EXPECT_TRUE(sums_match(x, 1));
  EXPECT_TRUE(sums_match(reshape(x, {-1, 16}), 1));
  EXPECT_TRUE(sums_match(reshape(x, {16, -1}), 0));
  Segments rows{arange(side() + 1) * side()};
  EXPECT_TRUE(
      always(segment_reduce(flat, rows, {.op = Combine::max}) == arange(side()) % 100 + 100));
  Array peaks = reshape(segment_scan(flat, rows, {.op = Combine::max}), {side(), side()});
  EXPECT_TRUE(always(peaks == row_terms() + minimum(arange(side()), 100)));
}

TEST_P(LargeArrays, Selections) {
  Array x = line();
  Array chosen = x(x != 0);
  ASSERT_THAT(chosen, HasShape({count() - how_many(0, 100) * how_many(0, 101)}));
  EXPECT_TRUE(always(chosen(Slice(-side(), {})) == (side() - 1) % 100 + column_terms()));
  x.at(-3) = 255;
  EXPECT_EQ(number(nonzero(x == 255)[0]), count() - 3);
}

TEST_P(LargeArrays, SortsAndTopK) {
  Array x = square();
  for (int64_t length : {int64_t{16}, side(), count()}) {
    Array lines = reshape(x, {-1, length});
    Array sorted = stored(sort(lines));
    EXPECT_TRUE(always(sorted(Slice(), Slice(1, {})) >= sorted(Slice(), Slice({}, -1)))) << length;
    EXPECT_TRUE(always(sum(sorted, 1) == sum(lines, 1))) << length;
  }
  TopKResult best = top_k(x, 2);
  EXPECT_TRUE(always(best.values == row_terms() + 100));
  EXPECT_TRUE(always(best.indices == array({100, 201})));
}

TEST_P(LargeArrays, Products) {
  for (DType dtype : {float16, uint8}) {
    Array left = astype(concat({row_terms(), ones_like(row_terms())}, 1), dtype);
    Array right = astype(stack({ones_like(column_terms()), column_terms()}), dtype);
    Array x = stored(matmul(left, right));
    EXPECT_TRUE(always(x == row_terms() + column_terms())) << dtype;
    Array picked = arange(side() - 16, side());
    Array picker = astype(reshape(arange(side()), {side(), 1}) == picked, dtype);
    EXPECT_TRUE(always(matmul(x, picker) == row_terms() + picked % 101)) << dtype;
  }
}

TEST_P(LargeArrays, FourierTransforms) {
  Array lines = reshape(square(float32), {-1, 64});
  Array terms = fft::rfft(lines);
  EXPECT_TRUE(always(abs(real(terms(Slice(), 0)) - sum(lines, 1)) < 0.1));
  Array signs = 1 - 2 * (arange(64) % 2);
  EXPECT_TRUE(always(abs(real(terms(Slice(), 32)) - sum(lines * signs, 1)) < 0.1));
}

TEST_P(LargeArrays, Factorisations) {
  Array roots = astype(reshape(arange(count() / 1024) % 7 + 1, {-1, 1, 1}), float32) * eye(32);
  EXPECT_TRUE(always(abs(linalg::cholesky(roots * roots) - roots) < 1e-5));
}

TEST_P(LargeArrays, RandomDraws) {
  Array x = stored(random::Generator(1).integers(0, 256, {count()}, {.dtype = uint8}));
  int64_t period = on_cuda() ? int64_t{1} << 32 : 1 << 16;
  Array tail = x(Slice(period, {}));
  EXPECT_NEAR(mean(tail).item<float>(), 127.5, 3);
  EXPECT_LT(mean(astype(tail == x(Slice(0, count() - period)), float32)).item<float>(), 0.01);
}

PLAIT_DEVICE_SUITE(LargeRepeats);

TEST_P(LargeRepeats, AHundredRunsGiveTheSameBits) {
  if (device().name() == "check") GTEST_SKIP() << "its threads always run in one order";
  const int64_t side = on_cuda() ? 4096 : 512;
  const int64_t count = side * side;
  random::Generator draws(5);
  // Of many magnitudes, so that any other order of a sum rounds differently.
  const Array x = stored(draws.standard_normal({count}) * exp(3 * draws.standard_normal({count})));
  const Array square = reshape(x, {side, side});
  const Array places = stored(draws.integers(0, 1000, {count}));
  const Segments segments{stored(concat(
      {array<int64_t>({0}), sort(draws.integers(0, count, {99})), array<int64_t>({count})}))};
  const std::pair<const char*, std::function<Array()>> promises[] = {
      {"sum", [&] { return sum(x); }},
      {"column sums", [&] { return sum(square, 0); }},
      {"var", [&] { return var(square, 1); }},
      {"cumulative_sum", [&] { return cumulative_sum(x); }},
      {"column scans", [&] { return cumulative_sum(square, 0); }},
      {"segment_reduce", [&] { return segment_reduce(x, segments); }},
      {"segment_scan", [&] { return segment_scan(x, segments); }},
      {"scatter",
       [&] {
         return scatter_nd(zeros({1000}), places, x, {.op = Combine::add, .deterministic = true});
       }},
      {"assignment", [&] { return scatter_nd(zeros({1000}), places, x); }},
      {"softmax", [&] { return softmax(square / 1000, 1); }},
      {"matmul",
       [&] {
         return matmul(reshape(x, {64, -1}), reshape(x, {-1, 64}));
       }},
      {"fft", [&] { return real(fft::rfft(x)); }}};
  for (const auto& [name, compute] : promises) {
    const Array first = stored(compute());
    int same = 1;
    for (int run = 1; run < 100; ++run) same += always(stored(compute()) == first) ? 1 : 0;
    EXPECT_EQ(same, 100) << name;
  }
}

}  // namespace
}  // namespace plait::test
