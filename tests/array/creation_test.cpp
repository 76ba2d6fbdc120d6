// Making arrays, reading them back and printing them.
#include <array>
#include <span>
#include <sstream>

#include "array/reference.h"

namespace plait::test {
namespace {

PLAIT_DEVICE_SUITE(Creation);

TEST_P(Creation, LiteralsKeepTheirShapeAndDType) {
  EXPECT_THAT(array(2.5f), IsArray(float32, {}, {2.5}));
  EXPECT_THAT(array({7}), IsArray(int32, {1}, {7}));
  EXPECT_THAT(array({true, false}), IsArray(bool_, {2}, {1, 0}));
  EXPECT_THAT(array({{2}, {0}, {2}}), IsArray(int32, {3, 1}, {2, 0, 2}));
  EXPECT_THAT(array({{{1u, 2u}}, {{3u, 4u}}}), IsArray(uint32, {2, 1, 2}, {1, 2, 3, 4}));
  EXPECT_THAT(array({{{{1}, {2}}}}), IsArray(int32, {1, 1, 2, 1}, {1, 2}));
  EXPECT_THAT(array({Float16(1.5), Float16(-2)}), IsArray(float16, {2}, {1.5, -2}));
  EXPECT_THAT(array({1.9, -1e9}, {.dtype = int8}), IsArray(int8, {2}, {1, -128}));
  EXPECT_ERROR(array({{1, 2}, {3}}), ValueError, "array:", "ragged", "axis 1");
  EXPECT_ERROR(array({{{1}, {2}}, {{3, 4}, {5, 6}}}), ValueError, "array:", "ragged", "axis 2");
}

TEST_P(Creation, HostDataIsCopied) {
  std::vector<std::int16_t> host = {1, 2, 3, 4, 5, 6};
  Array flat = array(host);
  Array matrix = array(host, {2, 3});
  Array part = array(std::span(host).subspan(1, 2));
  Array pointed = array(host.data() + 2, {2, 2});
  host.assign(6, 0);
  EXPECT_THAT(flat, IsArray(int16, {6}, {1, 2, 3, 4, 5, 6}));
  EXPECT_THAT(matrix, IsArray(int16, {2, 3}, {1, 2, 3, 4, 5, 6}));
  EXPECT_THAT(part, IsArray(int16, {2}, {2, 3}));
  EXPECT_THAT(pointed, IsArray(int16, {2, 2}, {3, 4, 5, 6}));
  EXPECT_THAT(array(std::array{1.f, 2.f}), IsArray(float32, {2}, {1, 2}));
  EXPECT_THAT(array(std::vector{true, false}), IsArray(bool_, {2}, {1, 0}));
  EXPECT_THAT(array(std::vector<float>(), {3, 0}), IsArray(float32, {3, 0}, {}));
  EXPECT_ERROR(array(host, {4, 2}), ValueError, "array:", "6 elements", "(4, 2)");
  EXPECT_ERROR(array(static_cast<const float*>(nullptr), {1}), ValueError, "array:", "null");
}

TEST_P(Creation, CopiesKeepEveryBit) {
  // Odd in length, and with subnormals and NaN payloads among the random patterns.
  std::vector<BFloat16> halves;
  for (auto word : random_bits(4099, 1)) halves.push_back(BFloat16::from_bits(word & 0xffff));
  std::vector<BFloat16> back = flip(stored(flip(array(halves)))).to_vector<BFloat16>();
  ASSERT_EQ(back.size(), halves.size());
  for (std::size_t i = 0; i < back.size(); ++i) ASSERT_EQ(back[i].bits(), halves[i].bits()) << i;
}

TEST_P(Creation, ReadingConvertsAsACastDoes) {
  Array x = array({-2.7f, 0.f, 3e9f, kNaN});
  EXPECT_EQ(x.to_vector<int>(), (std::vector{-2, 0, INT32_MAX, 0}));
  EXPECT_EQ(x.to_vector<std::uint8_t>(), (std::vector<std::uint8_t>{0, 0, 255, 0}));
  EXPECT_EQ(x.to_vector<bool>(), (std::vector{true, false, true, true}));
  EXPECT_EQ(array({{UINT64_MAX}}).item<float>(), 0x1p64f);
  // Just above a tie, by less than a double can tell.
  EXPECT_EQ(array(std::int64_t{0x4000'0040'0000'0001}).item<float>(), 0x1.000002p62f);
  EXPECT_ERROR(x.item<float>(), ValueError, "item:", "(4,)");
  EXPECT_ERROR(zeros({0}).item<float>(), ValueError, "item:", "(0,)");
}

TEST_P(Creation, FilledArraysOfEveryDType) {
  for (DType dtype : dtypes()) {
    EXPECT_THAT(zeros({3}, {.dtype = dtype}), IsArray(dtype, {3}, {0, 0, 0}));
    EXPECT_THAT(ones({1, 3}, {.dtype = dtype}), IsArray(dtype, {1, 3}, {1, 1, 1}));
    EXPECT_THAT(full({3}, 9, {.dtype = dtype}), HasValues(Values(3, dtype == bool_ ? 1 : 9)));
  }
  EXPECT_THAT(full({}, true), IsArray(bool_, {}, {1}));
  EXPECT_THAT(full({1}, -3), IsArray(int64, {1}, {-3}));
  EXPECT_THAT(full({1}, 0.1), IsArray(float32, {1}, {0.1f}));
  EXPECT_THAT(full({1}, UINT64_MAX, {.dtype = uint64}), HasValues({UINT64_MAX}));
  EXPECT_THAT(empty({2, 0}), IsArray(float32, {2, 0}, {}));

  Array model = counting({1, 2});
  EXPECT_THAT(zeros_like(model), IsArray(int32, {1, 2}, {0, 0}));
  EXPECT_THAT(ones_like(model, {.dtype = uint8}), IsArray(uint8, {1, 2}, {1, 1}));
  EXPECT_THAT(full_like(model, 2.9), IsArray(int32, {1, 2}, {2, 2}));
  EXPECT_THAT(empty_like(model), testing::AllOf(HasShape({1, 2}), HasDType(int32)));
}

TEST_P(Creation, BadShapesAndFillValuesAreRefused) {
  EXPECT_ERROR(zeros({2, -1}), ValueError, "zeros:", "(2, -1)", "negative");
  EXPECT_ERROR(ones({1L << 32, 1L << 32}), ValueError, "ones:", "too large");
  EXPECT_ERROR(ones({0, 1L << 62, 1L << 62}), ValueError, "ones:", "too large");
  EXPECT_ERROR(plait::empty(std::vector(33, 1)), ValueError, "empty:", "33 axes");
  EXPECT_THAT(ones(std::vector(32, 1)) + 1, HasValues({2}));
  EXPECT_ERROR(full({1}, 256, {.dtype = uint8}), ValueError, "full:", "256", "uint8");
  EXPECT_ERROR(full({1}, kNaN, {.dtype = int32}), ValueError, "full:", "nan", "int32");
  EXPECT_ERROR(full({1}, UINT64_MAX), ValueError, "full:", "18446744073709551615", "int64");
}

TEST_P(Creation, Arange) {
  EXPECT_THAT(arange(4), IsArray(int64, {4}, {0, 1, 2, 3}));
  EXPECT_THAT(arange(-1, 2), HasValues({-1, 0, 1}));
  EXPECT_THAT(arange(10, 0, -3), HasValues({10, 7, 4, 1}));
  EXPECT_THAT(arange(3, 3), IsArray(int64, {0}, {}));
  EXPECT_THAT(arange(5, 0), HasShape({0}));
  EXPECT_THAT(arange(250, 0, -200, {.dtype = uint8}), IsArray(uint8, {2}, {250, 50}));
  EXPECT_THAT(arange(INT64_MIN, INT64_MAX, INT64_MAX), HasValues({INT64_MIN, -1, INT64_MAX - 1}));
  EXPECT_THAT(arange(UINT64_MAX - 1, UINT64_MAX, {.dtype = uint64}), HasValues({UINT64_MAX - 1}));
  EXPECT_THAT(arange(2, 5, {.dtype = float16}), IsArray(float16, {3}, {2, 3, 4}));
  EXPECT_THAT(arange(1, 2, 0.25), IsArray(float32, {4}, {1, 1.25, 1.5, 1.75}));
  EXPECT_THAT(arange(0, 1, 0.3), HasValuesNear({0, 0.3, 0.6, 0.9}));
  EXPECT_ERROR(arange(0, 5, 0), ValueError, "arange:", "step");
  EXPECT_ERROR(arange(kInf), ValueError, "arange:", "finite");
  EXPECT_ERROR(arange(0, 1, 1e-300), ValueError, "arange:", "too long");
  EXPECT_ERROR(arange(300, {.dtype = uint8}), ValueError, "arange:", "299", "uint8");
  EXPECT_ERROR(arange(2.5, {.dtype = int32}), TypeError, "arange:", "int32");
}

TEST_P(Creation, LinspaceHitsBothEnds) {
  EXPECT_THAT(linspace(0, 1, 5), IsArray(float32, {5}, {0, 0.25, 0.5, 0.75, 1}));
  EXPECT_THAT(linspace(4, 0, 4, {.endpoint = false}), HasValues({4, 3, 2, 1}));
  EXPECT_THAT(linspace(2, 9, 1), HasValues({2}));
  EXPECT_THAT(linspace(2, 9, 0), HasShape({0}));
  std::vector<float> values = linspace(0.1, 7.3, 1001).to_vector<float>();
  EXPECT_EQ(values.front(), 0.1f);
  EXPECT_EQ(values.back(), 7.3f);
  EXPECT_ERROR(linspace(0, 1, -1), ValueError, "linspace:", "negative");
  EXPECT_ERROR(linspace(0, 1, 2, {.dtype = int32}), TypeError, "linspace:", "int32");
}

TEST_P(Creation, Eye) {
  EXPECT_THAT(eye(2), IsArray(float32, {2, 2}, {1, 0, 0, 1}));
  EXPECT_THAT(eye(2, {.k = 1}), IsArray(float32, {2, 2}, {0, 1, 0, 0}));
  EXPECT_THAT(eye(3, 2, {.k = -1, .dtype = int8}), IsArray(int8, {3, 2}, {0, 0, 1, 0, 0, 1}));
  EXPECT_THAT(eye(2, {.k = INT64_MIN}), HasValues({0, 0, 0, 0}));
  EXPECT_THAT(eye(0, 3), HasShape({0, 3}));
  EXPECT_ERROR(eye(-1), ValueError, "eye:", "negative");
}

// The expected texts are NumPy's.
PLAIT_DEVICE_SUITE(Printing);

TEST_P(Printing, IntegersAndBools) {
  EXPECT_EQ(to_string(array({{1, -20}, {300, 4}})), "[[  1 -20]\n [300   4]]");
  EXPECT_EQ(to_string(counting({2, 1, 2})), "[[[0 1]]\n\n [[2 3]]]");
  EXPECT_EQ(to_string(array({true, false})), "[ True False]");
  EXPECT_EQ(to_string(array({UINT64_MAX})), "[18446744073709551615]");
  EXPECT_EQ(to_string(array(true)), "True");
  EXPECT_EQ(to_string(zeros({2, 0})), "[]");
  std::ostringstream out;
  out << array(std::int8_t{65});
  EXPECT_EQ(out.str(), "65");
}

TEST_P(Printing, FloatsTakeTheFewestDigits) {
  EXPECT_EQ(to_string(array({1.f, -2.5f, 0.125f})), "[ 1.    -2.5    0.125]");
  EXPECT_EQ(to_string(array({0.1f, 1.f / 3})), "[0.1        0.33333334]");
  EXPECT_EQ(to_string(array({1e10f, 2.5f})), "[1.0e+10 2.5e+00]");
  EXPECT_EQ(to_string(array({1e-5f, 0.f})), "[1.e-05 0.e+00]");
  EXPECT_EQ(to_string(array({kNaN, -kInf, 1.5f})), "[ nan -inf  1.5]");
  EXPECT_EQ(to_string(array({Float16(0.1)})), "[0.1]");
  EXPECT_EQ(to_string(array(2.f)), "2.0");
  EXPECT_EQ(to_string(array(1e20f)), "1e+20");
  EXPECT_EQ(to_string(array({2e6f, 3.5e6f})), "[2.0e+06 3.5e+06]");
  if (!device().supports(float64)) return;
  EXPECT_EQ(to_string(array({1e-120, 20.0})), "[1.e-120 2.e+001]");
  EXPECT_EQ(to_string(array({0.1 + 0.2, 2.0 / 3})), "[0.3        0.66666667]");
  EXPECT_EQ(to_string(array(0.1 + 0.2)), "0.30000000000000004");
}

TEST_P(Printing, LongRowsWrap) {
  EXPECT_EQ(to_string(counting({26})),
            "[ 0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15 16 17 18 19 20 21 22 23\n 24 25]");
}

TEST_P(Printing, LongArraysShowAndReadOnlyTheirEnds) {
  EXPECT_EQ(to_string(counting({1001})), "[   0    1    2 ...  998  999 1000]");
  EXPECT_EQ(to_string(counting({501, 2})),
            "[[   0    1]\n [   2    3]\n [   4    5]\n ...\n"
            " [ 996  997]\n [ 998  999]\n [1000 1001]]");
  // No device could hold this one.
  EXPECT_EQ(to_string(broadcast_to(array({7}), {1L << 50})), "[7 7 7 ... 7 7 7]");
}

}  // namespace
}  // namespace plait::test
