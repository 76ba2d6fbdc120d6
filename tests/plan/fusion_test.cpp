// What users see of the planner: launches, compiles and memory.
#include <random>

#include "support/launches.h"
#include "support/support.h"

namespace plait::test {
namespace {

using testing::HasSubstr;

PLAIT_DEVICE_SUITE(Fusion);

constexpr ReduceOptions kKeep{.keepdims = true};

Array random_array(const Shape& shape, std::uint64_t seed = 1) {
  std::int64_t size = 1;
  for (std::int64_t extent : shape) size *= extent;
  return array(random_floats(size, seed), shape);
}

Array softmax(const Array& x, int axis) {
  Array e = exp(x - max(x, axis, kKeep));
  return e / sum(e, axis, {.keepdims = true});
}

Array nearest_centre(const Array& points, const Array& centres) {
  Array d = points(Slice(), newaxis) - centres;
  return argmin(sum(d * d, 2), 1);
}

TEST_P(Fusion, SoftmaxIsOneLaunchAlongEitherAxis) {
  for (const Shape& shape : {Shape(300, 1000), Shape(300, 10), Shape(3, 5001)}) {
    Array x = random_array(shape);
    EXPECT_EQ(launches_for(softmax(x, 1)), 1) << shape;
    EXPECT_EQ(launches_for(softmax(x, 0)), 1) << shape;
  }
}

TEST_P(Fusion, LayerNormIsOneLaunchWhileItsPartsAreNamed) {
  Array x = random_array({64, 768});
  Array weight = random_array({768});
  Array bias = random_array({768});
  Array centre = mean(x, 1, {.keepdims = true});
  Array d = x - centre;
  Array spread = sqrt(mean(d * d, 1, {.keepdims = true}) + 1e-5);
  EXPECT_EQ(launches_for(d / spread * weight + bias), 1);
  EXPECT_EQ(launches_for((x - mean(x, 1, {.keepdims = true})) /
                         sqrt(var(x, 1, {.keepdims = true}) + 1e-5)),
            1);
}

TEST_P(Fusion, KMeansAssignmentIsOneLaunchAndStoresNoDistances) {
  for (auto [k, dims] : {std::pair(16, 16), std::pair(64, 3), std::pair(300, 100)}) {
    Array points = random_array({2000, dims});
    Array centres = random_array({k, dims}, 2);
    reset_peak_bytes();
    std::int64_t before = stats().bytes_in_use;
    EXPECT_EQ(launches_for(nearest_centre(points, centres)), 1) << k;
    std::int64_t distance_bytes = std::int64_t{2000} * k * 4;
    EXPECT_LT(stats().peak_bytes - before, distance_bytes / 4) << k;
  }
}

TEST_P(Fusion, AllPairsAreOneLaunch) {
  Array p = random_array({500, 3});
  Array d = p(newaxis) - p(Slice(), newaxis);
  Array r = sum(d * d, 2, {.keepdims = true}) + 0.01;
  EXPECT_EQ(launches_for(sum(d / (r * sqrt(r)), 1)), 1);
}

TEST_P(Fusion, ResultsOfOneArrayShareALaunch) {
  Array x = random_array({40, 500});
  EXPECT_EQ(launches_for(min(x, 1), max(x, 1)), 1);
  Array y = exp(x);
  EXPECT_EQ(launches_for(y, y + 1), 1);
}

TEST_P(Fusion, NewScalarsAndOffsetsCompileNothing) {
  Array x = random_array({64, 32});
  eval(x(1) * 0.5 + 2);
  std::int64_t before = stats().compiles;
  for (int i = 0; i < 64; ++i) eval(x(i) * i + 1.0 / (i + 1));
  EXPECT_EQ(stats().compiles, before);
}

TEST_P(Fusion, OneExpressionAtAThousandSizesCompilesFewKernels) {
  using Expression = Array (*)(const Array&, const Array&);
  Array pool = random_array({1 << 18});
  for (Expression expression : std::initializer_list<Expression>{
           [](const Array&x, const Array&row) { return tanh(x) * row - 3; },
           [](const Array&x, const Array&row) { return sum(abs(x - row), 1) * 3; },
           [](const Array&x, const Array&row) { return softmax(x * row, 1); }}) {
    std::mt19937 random(7);
    auto extent = [&](int bits) { return 1 + random() % (2U << random() % bits); };
    std::int64_t before = stats().compiles;
    for (int i = 0; i < 1000; ++i) {
      Shape shape(extent(6), extent(12));
      eval(expression(reshape(pool(Slice(0, shape[0] * shape[1])), shape),
                      pool(Slice(0, shape[1]))));
    }
    EXPECT_LE(stats().compiles - before, 30);
  }
}

TEST_P(Fusion, KMeansRunsAThousandStepsWithFlatCompilesAndMemory) {
  std::int64_t idle = stats().bytes_in_use;
  reset_peak_bytes();
  // Sixteen tight clusters, each of which holds one of the first sixteen points.
  constexpr int kPoints = 2048;
  constexpr int kDims = 8;
  std::vector<float> host = random_floats(std::int64_t{kPoints} * kDims, 3);
  Values expected(std::size_t{16} * kDims);
  for (std::size_t i = 0; i < host.size(); ++i) {
    std::size_t cluster = i / kDims % 16;
    host[i] += 10.F * static_cast<float>(cluster);
    expected[i % expected.size()] += host[i] / (kPoints / 16.0L);
  }
  Array points = array(host, {kPoints, kDims});

  Array centres = points(Slice(0, 16));
  std::int64_t compiles = 0;
  for (int step = 0; step < 1000; ++step) {
    if (step == 100) compiles = stats().compiles;
    Array d = points(Slice(), newaxis) - centres;
    Array nearest = argmin(sum(d * d, 2), 1);
    Array sums =
        scatter_nd(zeros_like(centres), nearest(Slice(), newaxis), points, {.op = Combine::add});
    Array counts = bincount(nearest, {.length = 16});
    centres = sums / maximum(counts, 1)(Slice(), newaxis);
  }
  EXPECT_EQ(stats().compiles, compiles);
  EXPECT_THAT(centres, HasValuesNear(expected, {.relative = 1e-5}));
  EXPECT_LT(stats().peak_bytes - idle, 3 * kPoints * kDims * 4);
}

TEST_P(Fusion, LoopStateIsStoredWhenOnlyItsSummaryIsRead) {
  Array x = stored(zeros({50}));
  std::int64_t before = stats().compiles;
  for (int step = 1; step <= 200; ++step) {
    x = x + 1;
    ASSERT_EQ(sum(x).item<float>(), 50.F * static_cast<float>(step));
  }
  EXPECT_LE(stats().compiles - before, 4);
}

TEST_P(Fusion, SmallScattersInALoopNeverCopyTheirTarget) {
  for (bool reads : {false, true}) {
    Array x = stored(ones({1 << 16}));
    Array seen = zeros({});
    std::int64_t before = stats().bytes_copied;
    for (int i = 0; i < 200; ++i) {
      x = scatter_nd(x, array({i}), 3.F);
      if (reads) seen = seen + x(i) + x(i + 1);
    }
    EXPECT_THAT(seen, HasValues({reads ? 800.L : 0.L}));
    EXPECT_THAT(sum(x), HasValues({(1 << 16) + 400}));
    EXPECT_EQ(stats().bytes_copied, before) << reads;
  }
}

TEST_P(Fusion, ExplainShowsThePlanAndRunsNothing) {
  Array y = softmax(random_array({10, 200}), 1);
  Stats before = stats();
  std::string text = explain(y);
  EXPECT_THAT(text, HasSubstr("Step 1 of 1"));
  EXPECT_THAT(text, HasSubstr("reduce maximum"));
  EXPECT_EQ(stats().launches, before.launches);
  EXPECT_EQ(stats().compiles, before.compiles);
  eval(y);
  EXPECT_THAT(explain(y), HasSubstr("evaluated"));
}

}  // namespace
}  // namespace plait::test
