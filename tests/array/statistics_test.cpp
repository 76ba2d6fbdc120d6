// Statistics, norms and histograms, mostly where a plain formula would fail.
#include <algorithm>
#include <cmath>

#include "array/reference.h"
#include "support/launches.h"
#include "support/slow_to_compile.h"

namespace plait::test {
namespace {

using linalg::vector_norm;
using enum QuantileMethod;

PLAIT_SLOW_TO_COMPILE_SUITE(Statistics, false);
PLAIT_SLOW_TO_COMPILE_SUITE(Quantiles, false);
PLAIT_DEVICE_SUITE(Histograms);

TEST_P(Statistics, MeanAndVarianceTakeADType) {
  Array halves = array_of({-1000, 1000}, float16);
  EXPECT_THAT(var(halves, 0, {.dtype = float32}), IsArray(float32, {}, {1e6}));
  EXPECT_THAT(plait::std(halves), IsArray(float16, {}, {1000}));
  EXPECT_THAT(mean(array({1e6F, -1e6F, 3.F}), 0, {float16}), IsArray(float16, {}, {1}));
  EXPECT_ERROR(mean(halves, 0, {int32}), TypeError, "mean:", "floating");
  Array large = array({(1 << 30) + 1, (1 << 30) + 3});
  if (device().supports(float64)) {
    EXPECT_THAT(mean(large, 0, {float64}), IsArray(float64, {}, {(1 << 30) + 2}));
    EXPECT_THAT(nanstd(large, 0, {.dtype = float64}), HasValues({1}));
  } else {
    EXPECT_ERROR(nanvar(large, 0, {.dtype = float64}), TypeError, "nanvar:", "float64");
  }
}

TEST_P(Statistics, VarianceOfHugeIntegersDoesNotCancel) {
  EXPECT_THAT(plait::std(array({1'700'000'001, 1'700'000'007})), HasValues({3}));
  EXPECT_THAT(var(array_of({0x1p60L + 7, 0x1p60L + 1}, int64)), HasValues({9}));
  EXPECT_THAT(var(array({INT32_MAX, INT32_MIN})), HasValues({0x1p62}));
}

TEST_P(Statistics, CountsWhatIsNotZero) {
  Array x = array({{0.F, -0.F, kNaN}, {0.5F, -1.F, 0.F}});
  EXPECT_THAT(count_nonzero(x, 1, {true}), IsArray(int64, {2, 1}, {1, 2}));
  EXPECT_THAT(vector_norm(x, 1, {.ord = 0}), IsArray(float32, {2}, {1, 2}));
}

TEST_P(Statistics, LogSumExpHasTheWholeRange) {
  Array x = array({{1000.F, 1000.F},
                   {-3e38F, -3e38F},
                   {-3e38F, 3e38F},
                   {31.9F, 32.1F},
                   {-kInf, 1e-20F},
                   {-kInf, -kInf},
                   {kInf, kInf},
                   {kInf, -kInf},
                   {kInf, kNaN},
                   {-64.F, -63.5F}});
  auto pair = [](double a, double b) { return b + std::log1p(std::exp(a - b)); };
  ArrayMatcher is_right = HasValuesNear({pair(1000, 1000), -3e38F, 3e38F, pair(31.9F, 32.1F),
                                         1e-20F, -kInf, kInf, kInf, kNaN, pair(-64, -63.5)},
                                        {2e-7});
  EXPECT_THAT(logsumexp(x, 1), is_right);
  // Long lines take another route.
  EXPECT_THAT(logsumexp(stored(concat({x, full({10, 9000}, -kInf)}, 1)), 1), is_right);
  EXPECT_THAT(logsumexp(zeros({0, 2}), 0), HasValues({-kInf, -kInf}));
}

TEST_P(Statistics, LogSumExpOfLongRisingLinesIsAccurate) {
  for (float step : {1e-6F, 1e-3F, 0.7F}) {
    std::vector<float> values;
    for (int i = 0; i < 100001; ++i) values.push_back(static_cast<float>(i - 100000) * step);
    Exact total = 0;
    for (float value : values) total += std::exp(Exact{value});
    EXPECT_THAT(logsumexp(array(values)), HasValuesNear({std::log(total)}, {3e-7, 2e-7})) << step;
  }
}

TEST_P(Statistics, NormsNeitherOverflowNorUnderflow) {
  Values sides;
  Values lengths;
  // Each pair straddles, or lies within, one of the ranges that are summed apart.
  for (int exponent : {-120, -60, -50, -49, -26, -24, 0, 38, 39, 60, 120}) {
    for (int side : {3, -4}) sides.push_back(std::ldexp(side, exponent));
    lengths.push_back(std::ldexp(5, exponent));
  }
  for (DType dtype : {float32, bfloat16}) {
    EXPECT_THAT(vector_norm(array_of(sides, dtype, {lengths.size(), 2}), 1),
                IsArray(dtype, lengths.size(), lengths));
  }
  EXPECT_THAT(vector_norm(array_of({3072, 4096}, float16)), IsArray(float16, {}, {5120}));
  Array cubes = array({{3e30F, 4e30F, 5e30F}, {3e-30F, -4e-30F, 5e-30F}, {0.F, 0.F, 0.F}});
  EXPECT_THAT(vector_norm(cubes, 1, {.ord = 3}), HasValuesNear({6e30, 6e-30, 0}));
  EXPECT_THAT(vector_norm(1 / cubes(Slice(0, 2)), 1, {.ord = -3}),
              HasValuesNear({1 / 6e30, 1 / 6e-30}));
  if (!device().supports(float64)) return;
  EXPECT_THAT(vector_norm(array({{3e300, 4e300}, {3e-300, 4e-300}}), 1),
              HasValuesNear({5e300, 5e-300}, {1e-15}));
}

TEST_P(Statistics, NormsOfEveryOrder) {
  Array x = array({{1.F, -4.F}, {kInf, 1.F}, {kInf, kNaN}});
  auto norm = [&](double ord) { return vector_norm(x, -1, {.ord = ord}); };
  EXPECT_THAT(norm(1), HasValues({5, kInf, kNaN}));
  EXPECT_THAT(norm(2), HasValuesNear({std::sqrt(17.), kInf, kNaN}));
  EXPECT_THAT(norm(0.5), HasValuesNear({9, kInf, kNaN}));
  EXPECT_THAT(norm(-1), HasValuesNear({0.8, 1, kNaN}));
  EXPECT_THAT(norm(kInf), HasValues({4, kInf, kNaN}));
  EXPECT_THAT(vector_norm(zeros({2}), 0, {.ord = 1e300}), HasValues({0}));
  EXPECT_THAT(norm(-kInf), HasValues({1, 1, kNaN}));
  EXPECT_THAT(vector_norm(array_of({-128}, int8), 0, {.ord = kInf}), HasValues({128}));
  EXPECT_THAT(vector_norm(zeros({0}), 0, {.ord = kInf}), HasValues({0}));
  EXPECT_ERROR(vector_norm(zeros({0}), 0, {.ord = -kInf}), ValueError, "vector_norm:", "empty");
  EXPECT_ERROR(norm(kNaN), ValueError, "vector_norm:", "NaN");
}

TEST_P(Statistics, SkipsNaN) {
  Array x = array({{kNaN, 2.F, 6.F}, {kNaN, kNaN, kNaN}, {kNaN, -kInf, kNaN}, {kNaN, kNaN, kInf}});
  EXPECT_THAT(nansum(x, 1), HasValues({8, 0, -kInf, kInf}));
  EXPECT_THAT(nanprod(x, 1), HasValues({12, 1, -kInf, kInf}));
  EXPECT_THAT(nanmean(x, 1), HasValues({4, kNaN, -kInf, kInf}));
  EXPECT_THAT(nanvar(x, 1, {.correction = 1}), HasValues({8, kNaN, kNaN, kNaN}));
  EXPECT_THAT(nanvar(x, 1, {.correction = -2}), HasValues({2, kNaN, kNaN, kNaN}));
  EXPECT_THAT(nanstd(x, 1), HasValues({2, kNaN, kNaN, kNaN}));
  EXPECT_THAT(nanmin(x, 1), HasValues({2, kNaN, -kInf, kInf}));
  EXPECT_THAT(nanmax(x, 1), HasValues({6, kNaN, -kInf, kInf}));
  EXPECT_THAT(nanargmin(x, 1), IsArray(int64, {4}, {1, -1, 1, 2}));
  EXPECT_THAT(nanargmax(x, 1), HasValues({2, -1, 1, 2}));
  EXPECT_THAT(nanmedian(x, 1), HasValues({4, kNaN, -kInf, kInf}));
  EXPECT_THAT(nanmean(zeros({0})), HasValues({kNaN}));
  EXPECT_THAT(nanvar(zeros({0})), HasValues({kNaN}));
  EXPECT_ERROR(nanmax(zeros({0})), ValueError, "nanmax:", "empty");
  EXPECT_ERROR(nanargmin(x, 2), ValueError, "nanargmin:", "axis 2");
}

TEST_P(Statistics, NaNSkippingVarianceDoesNotCancel) {
  std::vector<float> values;
  for (int i = 0; i < 40000; ++i) {
    values.push_back(i % 4 == 0 ? kNaN : 1e7F + static_cast<float>(i % 4));
  }
  EXPECT_THAT(nanvar(array(values)), HasValuesNear({2. / 3}, {1e-5}));
  EXPECT_THAT(nanvar(array(values, {50, 4, 200}), {0, 2}),
              HasValuesNear(Values(4, 2. / 3), {1e-5}));
}

TEST_P(Statistics, EachReductionIsOneStep) {
  Array x = array(random_floats(300 * 200, 1), {300, 200});
  std::int64_t plain = launches_for(sum(x, 1));
  EXPECT_EQ(launches_for(logsumexp(x, 1)), plain);
  EXPECT_EQ(launches_for(logsumexp(x)), launches_for(sum(x)));
  EXPECT_EQ(launches_for(vector_norm(x, 1)), plain);
  EXPECT_EQ(launches_for(nanmean(x, 1)), plain);
  EXPECT_EQ(launches_for(nanstd(x, 1)), plain);
  EXPECT_EQ(launches_for(nanmax(x, 1)), plain);
  EXPECT_EQ(launches_for(nanargmax(x, 1)), plain);
}

TEST_P(Quantiles, FollowEachMethod) {
  Array x = array({40, 10, 30, 0, 20});
  Array q = array({0.F, 0.125F, 0.375F, 0.4375F, 0.5F, 1.F});
  EXPECT_THAT(quantile(x, q), IsArray(float32, {6}, {0, 5, 15, 17.5, 20, 40}));
  EXPECT_THAT(quantile(x, q, 0, {lower}), IsArray(int32, {6}, {0, 0, 10, 10, 20, 40}));
  EXPECT_THAT(quantile(x, q, 0, {higher}), HasValues({0, 10, 20, 20, 20, 40}));
  EXPECT_THAT(quantile(x, q, 0, {nearest}), HasValues({0, 0, 20, 20, 20, 40}));
  EXPECT_THAT(quantile(x, q, 0, {midpoint}), HasValues({0, 5, 15, 15, 20, 40}));
}

TEST_P(Quantiles, RoundPositionsAsAProductOfDoubles) {
  for (int last : {10, 100, 10000}) {
    Array x = counting({last + 1});
    for (double q : {0.3, 0.7, 0.07, 0.29, 1e-4, 1e-300, -0., 1 - 0x1p-53}) {
      EXPECT_THAT(quantile(x, q, 0, {lower}), HasValues({std::floor(last * q)})) << q;
      EXPECT_THAT(quantile(x, q, 0, {higher}), HasValues({std::ceil(last * q)})) << q;
    }
  }
  EXPECT_THAT(quantile(counting({101}), array({0.7F}), 0, {lower}), HasValues({70}));
}

TEST_P(Quantiles, LargeCountsHaveExactPositions) {
  constexpr int kLast = (1 << 24) + 3;
  Array x = arange(kLast + 1, {int32});
  EXPECT_THAT(quantile(x, array({0.75F, 1.F}), 0, {higher}), HasValues({(3 << 22) + 3, kLast}));
  Array centred = astype(x - (1 << 23), float32);
  EXPECT_THAT(nanmedian(centred), HasValues({1.5}));
}

TEST_P(Quantiles, ReduceSeveralAxesAndPutThoseOfQFirst) {
  Array x = counting({2, 3, 2});
  EXPECT_THAT(median(x, {2, 0}), IsArray(float32, {3}, {3.5, 5.5, 7.5}));
  EXPECT_THAT(quantile(x, array({{0}, {1}}), {0, 2}, {lower, true}),
              IsArray(int32, {2, 1, 1, 3, 1}, {0, 2, 4, 7, 9, 11}));
  EXPECT_THAT(median(zeros({0, 2}), 0), HasValues({kNaN, kNaN}));
  EXPECT_THAT(median(zeros({0, 2}), 1), HasShape({0}));
}

TEST_P(Quantiles, MindInfinitiesAndNaN) {
  Array x = array({{-3e38F, 3e38F}, {3e38F, 3e38F}, {-kInf, 1.F}, {kInf, kInf}, {kNaN, 1.F}});
  EXPECT_THAT(median(x, 1), HasValues({0, 3e38F, -kInf, kInf, kNaN}));
  EXPECT_THAT(quantile(x, 0.75, 1), HasValuesNear({1.5e38, 3e38F, -kInf, kInf, kNaN}));
  EXPECT_THAT(nanquantile(x, 1, 1), HasValues({3e38F, 3e38F, 1, kInf, 1}));
  EXPECT_THAT(quantile(array_of({0x1p62L + 1, 0}, int64), 1, 0, {nearest}),
              HasValues({0x1p62L + 1}));
}

TEST_P(Quantiles, RefuseWhatIsNoShare) {
  Array x = counting({5});
  EXPECT_ERROR(quantile(x, 50), ValueError, "quantile: q must be from 0 to 1, not 50");
  EXPECT_ERROR(nanquantile(x, kNaN), ValueError, "nanquantile:", "nan");
  EXPECT_ERROR(values_of(quantile(x, array({0.5F, -0.1F}))), IndexError, "quantile:", "0 to 1");
  EXPECT_ERROR(quantile(zeros({0}), 0.5, 0, {lower}), ValueError, "quantile:", "empty");
}

// The counts by a search on the host, where every comparison is exact.
Values counts_between(const Array& x, const Values& ends) {
  Values counts(ends.size() - 1, 0);
  for (Exact value : values_of(x)) {
    if (std::isnan(value) || value < ends.front() || value > ends.back()) continue;
    counts[std::upper_bound(ends.begin(), ends.end() - 1, value) - ends.begin() - 1] += 1;
  }
  return counts;
}

TEST_P(Histograms, AgreeWithTheirEdgesOnBothSidesOfEach) {
  struct Case {
    double first, last;
    int bins;
  };
  // The last two are too narrow and too wide for an estimate.
  for (auto [first, last, bins] :
       {Case{-0.3, 0.9, 7}, {1e-3, 1e5, 1000}, {1e6, 1e6 + 1, 15}, {-3e38, 3e38, 15}}) {
    HistogramOptions options{.range = {{first, last}}};
    std::vector values = {kNaN, kInf, -kInf};
    for (float edge : histogram(zeros({0}), bins, options).edges.to_vector<float>()) {
      values.insert(values.end(), {std::nextafter(edge, -kInf), edge, std::nextafter(edge, kInf)});
    }
    Array x = array(values);
    auto [counts, edges] = histogram(x, bins, options);
    EXPECT_THAT(counts, HasValues(counts_between(x, values_of(edges)))) << first;
  }
}

// Counts the ends of the dtype, and the integers around each edge.
void check_even_bins(DType dtype, double first, double step, int bins) {
  SCOPED_TRACE(testing::Message() << to_string(dtype) << " from " << first << " by " << step);
  Values edges;
  Values values = {least_of(dtype), greatest_of(dtype)};
  for (int i = 0; i <= bins; ++i) {
    edges.push_back(first + i * step);
    for (int offset : {-1, 0, 1}) {
      values.push_back(std::clamp(std::floor(edges.back()) + offset, values[0], values[1]));
    }
  }
  Array x = array_of(values, dtype);
  EXPECT_THAT(histogram(x, bins, {.range = {{first, first + bins * step}}}).counts,
              HasValues(counts_between(x, edges)));
}

TEST_P(Histograms, DivideIntegersThatFloat32CannotTellApart) {
  check_even_bins(int64, 1.7e9, 60, 10);
  check_even_bins(int64, -1.7e9, 0.25, 10);
  check_even_bins(int64, -0x1p64, 0x1p62, 8);
  check_even_bins(int64, 0x1p60, 512, 10);  // Too narrow for an estimate.
  auto [counts, edges] = histogram(arange(600, {int64}) + 1'700'000'001, 3);
  EXPECT_THAT(counts, HasValues({200, 200, 200}));
  EXPECT_THAT(edges, IsArray(float32, {4}, {1.7e9, 1.7e9 + 256, 1.7e9 + 384, 1.7e9 + 640}));
}

TEST_P(Histograms, LargeSweepOfIntegerTypesAndRanges) {
  for (DType dtype : {bool_, int8, int16, int32, int64, uint8, uint16, uint32, uint64}) {
    for (double step : {0x1p-10, 0.75, 3., 0x1p12, 3 * 0x1p26, 0x1p60}) {
      for (double steps : {-0x1p50, -1e6, -64., -32.5, 0., 0.25, 83., 1e6, 0x1p50}) {
        check_even_bins(dtype, steps * step, step, 64);
      }
    }
  }
}

TEST_P(Histograms, TakeEdgesOfAnyDType) {
  Array x = array({-1, 0, 1, 1, 1 << 24, (1 << 24) + 1});
  auto [counts, edges] = histogram(x, array({0.F, 1.F, 1.F, 0x1p24F}));
  EXPECT_THAT(counts, IsArray(int64, {3}, {1, 0, 3}));
  EXPECT_THAT(edges, IsArray(float32, {4}, {0, 1, 1, 0x1p24}));
  EXPECT_THAT(histogram(x, array_of({0, 0x1p24 + 1, 0x1p63}, uint64)).counts, HasValues({4, 1}));
  Array reals = array({0x1p24F, 0x1p24F + 2, 0x1p24F + 4, kNaN});
  EXPECT_THAT(histogram(reals, array({0, (1 << 24) + 1, (1 << 24) + 3})).counts, HasValues({1, 1}));
}

TEST_P(Histograms, FindTheirOwnRange) {
  auto [counts, edges] =
      histogram(array_of({1, 2, 2, 5}, float16, {2, 2}), 2, {.weights = array({{1, 2}, {3, 4}})});
  EXPECT_THAT(counts, IsArray(float32, {2}, {6, 4}));
  EXPECT_THAT(edges, IsArray(float16, {3}, {1, 3, 5}));
  EXPECT_THAT(histogram(zeros({0}), 2).edges, HasValues({0, 0.5, 1}));
  EXPECT_THAT(histogram(zeros({0}), 2).counts, HasValues({0, 0}));
  EXPECT_THAT(histogram(array({7.F, 7.F}), 2).edges, HasValues({6.5, 7, 7.5}));
  EXPECT_FALSE(signbit(histogram(array({-0.F, 1.F}), 2).edges(0)).item<bool>());
  EXPECT_THAT(histogram(array({1e20F, 1e20F}), 2).counts, HasValues({0, 2}));
}

TEST_P(Histograms, WithARangeTakeNoMoreThanABincount) {
  Array x = array(random_floats(5000, 1));
  Array places = array(random_integers(5000, 2, 0, 10));
  EXPECT_EQ(launches_for(histogram(x * 2, 10, {.range = {{0, 2}}}).counts),
            launches_for(bincount(places, {.length = 10})));
}

TEST_P(Histograms, RefuseBadBins) {
  Array x = array({1.F, 2.F});
  EXPECT_ERROR(histogram(x, 0), ValueError, "histogram:", "at least 1");
  EXPECT_ERROR(histogram(x, std::int64_t{1} << 57), MemoryError, "histogram:");
  EXPECT_ERROR(histogram(x, 2, {.range = {{1, 0}}}), ValueError, "histogram:", "decreases");
  EXPECT_ERROR(histogram(x, 2, {.range = {{0, 1e39}}}), ValueError, "not finite in float32");
  EXPECT_ERROR(histogram(array({1.F, kNaN})), ValueError, "histogram:", "not finite");
  EXPECT_ERROR(histogram(x, 99, {.range = {{1e6, 1e6 + 1}}}), ValueError, "too few values");
  EXPECT_ERROR(histogram(x, 2, {.weights = ones({3})}), ValueError, "histogram: weights");
  EXPECT_ERROR(histogram(x, ones({1})), ValueError, "histogram:", "(1,)");
  EXPECT_ERROR(histogram(x, x, {.range = {{0, 1}}}), ValueError, "histogram:", "not both");
  EXPECT_ERROR(values_of(histogram(x, flip(x)).counts), IndexError, "histogram:", "decrease");
}

}  // namespace
}  // namespace plait::test
