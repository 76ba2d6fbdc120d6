// The example kernels, against references computed on the host.
#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels.h"
#include "support/support.h"

namespace plait::test {
namespace {

PLAIT_DEVICE_SUITE(KernelExamples);

Array matrix(const std::vector<float>& values, std::int64_t rows) {
  return reshape(array(values), {rows, -1});
}

TEST_P(KernelExamples, ConvertCastsAsArraysDo) {
  constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();
  Array x = array({-2.7F, 0.F, 0.5F, 300.F, 3e9F, kNaN});
  EXPECT_THAT(examples::convert(x, int32), IsArray(int32, {6}, {-2, 0, 0, 300, INT32_MAX, 0}));
  EXPECT_THAT(examples::convert(x, uint8), IsArray(uint8, {6}, {0, 0, 0, 255, 255, 0}));
  EXPECT_THAT(examples::convert(x, bool_), IsArray(bool_, {6}, {1, 0, 1, 1, 1, 1}));
  EXPECT_THAT(examples::convert(array({true, false}), float32), IsArray(float32, {2}, {1, 0}));
}

TEST_P(KernelExamples, ClampTakesEitherType) {
  EXPECT_THAT(examples::clamp(array({{-5, 2}, {9, 4}}), 0, 4),
              IsArray(int32, {2, 2}, {0, 2, 4, 4}));
  EXPECT_THAT(examples::clamp(array({-5.F, .25F, 9.F}), -.5, 1), HasValues({-.5F, .25F, 1}));
}

TEST_P(KernelExamples, CounterCountsEveryThread) {
  std::vector<float> x = random_floats(100'003, 1);
  auto above = std::count_if(x.begin(), x.end(), [](float value) { return value > .3F; });
  EXPECT_EQ(examples::count_above(array(x), .3F).item<std::int64_t>(), above);
}

TEST_P(KernelExamples, HistogramCountsAlignedAndOffsetBytes) {
  std::vector<std::int32_t> values = random_integers(50'021, 2, 0, 256);
  Array bytes = stored(astype(array(values), uint8));
  for (std::size_t first : {0, 3, 50'021}) {
    std::vector<std::int32_t> counts(256);
    for (std::size_t i = first; i < values.size(); ++i) ++counts[values[i]];
    EXPECT_THAT(examples::histogram(bytes(Slice(first, {}))), HasValues(counts)) << first;
  }
}

TEST_P(KernelExamples, OneTreeReductionAddsAndMultiplies) {
  std::vector<float> x = random_floats(70'001, 3, .999F, 1.001F);
  double total = 0;
  double product = 1;
  for (float value : x) {
    total += value;
    product *= value;
  }
  EXPECT_THAT(examples::tree_sum(array(x)), HasValuesNear({total}));
  EXPECT_THAT(examples::tree_product(array(x)), HasValuesNear({product}, {.relative = 1e-4}));
  EXPECT_THAT(examples::tree_product(zeros({0})), HasValues({1}));
}

TEST_P(KernelExamples, LocalArraySortsForTheMedian) {
  std::vector<float> x = random_floats(std::int64_t{301} * 9, 4);
  Array rows = matrix(x, 301);
  Values medians;
  for (auto row = x.begin(); row != x.end(); row += 9) {
    std::sort(row, row + 9);
    medians.push_back(row[4]);
  }
  EXPECT_THAT(examples::median_of_nine(rows), HasValues(medians));
}

TEST_P(KernelExamples, VectorsNormalize) {
  std::vector<float> x = random_floats(std::int64_t{77} * 4, 5, -1, 1);
  Values expected;
  for (auto v = x.begin(); v != x.end(); v += 4) {
    double length = std::hypot(std::hypot(v[0], v[1]), std::hypot(v[2], v[3]));
    for (int k = 0; k < 4; ++k) expected.push_back(v[k] / length);
  }
  EXPECT_THAT(examples::normalize(matrix(x, 77)), HasValuesNear(expected));
}

TEST_P(KernelExamples, TransposeHandlesPartTiles) {
  constexpr std::int64_t kRows = 70;
  constexpr std::int64_t kColumns = 45;
  std::vector<float> x = random_floats(kRows * kColumns, 6);
  Values expected;
  for (std::int64_t j = 0; j < kColumns; ++j) {
    for (std::int64_t i = 0; i < kRows; ++i) expected.push_back(x[i * kColumns + j]);
  }
  EXPECT_THAT(examples::transpose(matrix(x, kRows)), IsArray(float32, {kColumns, kRows}, expected));
}

TEST_P(KernelExamples, MatrixProductsAddInOrder) {
  constexpr std::int64_t kRows = 35;
  constexpr std::int64_t kInner = 50;
  constexpr std::int64_t kColumns = 19;
  std::vector<float> a = random_floats(kRows * kInner, 7, -1, 1);
  std::vector<float> b = random_floats(kInner * kColumns, 8, -1, 1);
  std::vector<float> c(kRows * kColumns);
  for (std::int64_t i = 0; i < kRows * kColumns; ++i) {
    for (std::int64_t k = 0; k < kInner; ++k) {
      c[i] += a[i / kColumns * kInner + k] * b[k * kColumns + i % kColumns];
    }
  }
  EXPECT_THAT(examples::naive_matmul(matrix(a, kRows), matrix(b, kInner)), HasValues(c));
  EXPECT_THAT(examples::tiled_matmul(matrix(a, kRows), matrix(b, kInner)), HasValues(c));
}

TEST_P(KernelExamples, MandelbrotReturnsEarly) {
  // Powers of two make the divisions exact.
  constexpr int kHeight = 4;
  constexpr int kWidth = 128;
  constexpr int kLimit = 60;
  Values expected;
  for (int pixel = 0; pixel < kHeight * kWidth; ++pixel) {
    int row = pixel / kWidth;
    float c_real = static_cast<float>(pixel % kWidth) * 3 / kWidth - 2;
    float c_imaginary = static_cast<float>(row) * 3 / kHeight - 1.5F;
    float x = 0;
    float y = 0;
    int step = 0;
    for (; step < kLimit; ++step) {
      y = 2 * std::exchange(x, x * x - y * y + c_real) * y + c_imaginary;
      if (x * x + y * y > 4) break;
    }
    expected.push_back(step);
  }
  EXPECT_THAT(examples::mandelbrot(kHeight, kWidth, kLimit), HasValues(expected));
}

}  // namespace
}  // namespace plait::test
