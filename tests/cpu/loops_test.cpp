// The SIMD loops, on each instruction set that this processor has.
#include "backends/cpu/loops/loops.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numbers>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "core/bits.h"
#include "support/data.h"

namespace plait::test {
namespace {

using ir::Op;
using Elements = std::vector<Bits>;
using Real = long double;

// The parameter is the set of Highway's targets to leave out.
class CpuLoops : public testing::TestWithParam<std::int64_t> {
  void SetUp() override { hwy::DisableTargets(GetParam()); }
  void TearDown() override { hwy::DisableTargets(0); }
};

std::string name_of(const testing::TestParamInfo<std::int64_t>& instance) {
  return std::array{"best", "without_avx512", "baseline"}[instance.index];
}

INSTANTIATE_TEST_SUITE_P(, CpuLoops, testing::Values(0, HWY_AVX3, HWY_AVX3 | HWY_AVX2 | HWY_NEON),
                         name_of);

// A third operand is `a` again.
Elements run(cpu::MapLoop loop, DType from, DType to, const Elements& a, const Elements& b) {
  std::int64_t blocks = ceil_div(static_cast<std::int64_t>(a.size()), cpu::kBlock);
  std::size_t in = itemsize(from), out = itemsize(to);
  std::vector<std::byte> first(blocks * cpu::kBlock * in), second(first),
      results(blocks * cpu::kBlock * out);
  for (std::size_t i = 0; i < a.size(); ++i) {
    std::memcpy(&first[i * in], &a[i], in);
    std::memcpy(&second[i * in], &b[i], in);
  }
  std::size_t step = cpu::kBlock * in;
  loop(results.data(), {{first.data(), second.data(), first.data()}, {step, step, step}}, blocks);
  Elements elements(a.size());
  for (std::size_t i = 0; i < a.size(); ++i) std::memcpy(&elements[i], &results[i * out], out);
  return elements;
}

Real exact(DType dtype, Bits bits) {
  if (is_floating(dtype)) return real_from_bits(dtype, bits);
  return is_signed_integer(dtype) ? Real(integer_from_bits(dtype, bits)) : Real(bits);
}

// Special values, and the edges of the functions' ranges.
Elements edges(DType dtype) {
  Elements list = {lowest_bits(dtype), highest_bits(dtype), lowest_bits(dtype) + 1,
                   highest_bits(dtype) - 1, 1};
  if (!is_floating(dtype)) {
    for (int n : {0, -1, 2, -2, 7, 8, -9, 15, 16, 31, 32, 63, 64})
      list.push_back(bits_from_integer(dtype, n));
    return list;
  }
  for (double x : {0.0,    0.5,    1.0,    1.5,   2.0,   2.5,     3.0,         88.6,
                   89.3,   103.0,  709.7,  710.4, 744.0, 65504.0, 65520.0,     0x1p31,
                   0x1p32, 0x1p63, 0x1p64, 2e19,  3e38,  1e308,   std::nan("")}) {
    list.push_back(bits_from_real(dtype, x));
    list.push_back(bits_from_real(dtype, -x));
  }
  Bits last_exponent =
      bits_from_real(dtype, std::log(real_from_bits(dtype, highest_bits(dtype) - 1)));
  list.insert(list.end(), {last_exponent - 1, last_exponent, last_exponent + 1});
  return list;
}

// Every pair of edges, then random numbers: of any size, and of everyday sizes.
std::pair<Elements, Elements> operands(DType dtype) {
  constexpr int kRandom = 3000;
  Elements a, b, special = edges(dtype);
  for (Bits x : special) {
    a.insert(a.end(), special.size(), x);
    b.insert(b.end(), special.begin(), special.end());
  }
  for (Elements* list : {&a, &b}) {
    for (Bits bits : random_bits(kRandom, list == &a ? 1 : 2)) {
      list->push_back(dtype == bool_ ? bits & 1 : bits & bit_mask(dtype));
      auto number = static_cast<std::int64_t>(bits);
      list->push_back(
          is_floating(dtype)
              ? bits_from_real(dtype, std::ldexp(number, static_cast<int>(bits % 24) - 68))
              : bits_from_integer(dtype, number >> (bits % 64)));
    }
  }
  // Where sines and cosines cancel, and logarithms do.
  for (int i = 1; is_floating(dtype) && i < kRandom; ++i) {
    a.push_back(bits_from_real(dtype, static_cast<double>(i * std::numbers::pi_v<Real> / 2)));
    a.push_back(bits_from_real(dtype, 1) + i - kRandom / 2);
    b.insert(b.end(), 2, bits_from_real(dtype, std::ldexp(i, i % 32 - 12)));
  }
  return {a, b};
}

Real ulp_error(DType dtype, Bits bits, Real expected) {
  Real got = exact(dtype, bits);
  Real rounded = exact(dtype, bits_from_real(dtype, static_cast<double>(expected)));
  if (std::isnan(got) && std::isnan(expected)) return 0;
  if (got == rounded) return std::signbit(got) == std::signbit(rounded) ? 0 : INFINITY;
  int digits = dtype == float32 ? 23 : 52, least = dtype == float32 ? -126 : -1022;
  Real error = std::ldexp(std::abs(got - expected), digits - std::max(std::ilogb(rounded), least));
  return std::isfinite(error) && std::isfinite(rounded) ? error : INFINITY;
}

struct Reference {
  Op op;
  Real (*function)(Real, Real);
  int ulps;
};

#define UNARY(name, ulps)                                     \
  {                                                           \
    Op::name, [](Real x, Real) { return std::name(x); }, ulps \
  }
#define BINARY(name, ulps)                                         \
  {                                                                \
    Op::name, [](Real x, Real y) { return std::name(x, y); }, ulps \
  }

Real least(Real x, Real y) { return std::isnan(x) || x < y || (x == y && std::signbit(x)) ? x : y; }

// glibc's long double pow is wrong at (-inf, -2^63).
Real power(Real x, Real y) {
  return std::isinf(x) ? std::pow(static_cast<double>(x), static_cast<double>(y)) : std::pow(x, y);
}

const Reference kReferences[] = {
    UNARY(exp, 4),           UNARY(expm1, 4),
    UNARY(log, 4),           UNARY(log1p, 4),
    UNARY(log2, 4),          UNARY(log10, 4),
    UNARY(sin, 4),           UNARY(cos, 4),
    UNARY(tan, 4),           UNARY(asin, 4),
    UNARY(acos, 4),          UNARY(atan, 4),
    UNARY(sinh, 4),          UNARY(cosh, 4),
    UNARY(tanh, 4),          UNARY(asinh, 4),
    UNARY(acosh, 4),         UNARY(atanh, 4),
    UNARY(erf, 4),           {Op::pow, power, 4},
    BINARY(atan2, 4),        BINARY(fmod, 0),
    UNARY(sqrt, 1),          UNARY(abs, 0),
    UNARY(floor, 0),         UNARY(ceil, 0),
    UNARY(trunc, 0),         {Op::round, [](Real x, Real) { return std::nearbyint(x); }, 0},
    {Op::minimum, least, 0}, {Op::maximum, [](Real x, Real y) { return -least(-x, -y); }, 0}};

cpu::MapLoop loop_for(Op op, DType dtype) {
  cpu::MapLoop loop = cpu::arithmetic_loop(op, dtype);
  return loop != nullptr ? loop : cpu::maths_loop(op, dtype);
}

TEST_P(CpuLoops, FloatFunctionsAreAccurateOverTheirWholeRange) {
  for (DType dtype : {float32, float64}) {
    auto [a, b] = operands(dtype);
    for (const Reference& reference : kReferences) {
      Elements got = run(loop_for(reference.op, dtype), dtype, dtype, a, b);
      for (std::size_t i = 0; i < a.size(); ++i) {
        Real x = exact(dtype, a[i]), y = exact(dtype, b[i]), expected = reference.function(x, y);
        if (ulp_error(dtype, got[i], expected) <= reference.ulps) continue;
        ADD_FAILURE() << dtype << ' ' << ir::info(reference.op).name << '(' << x << ", " << y
                      << ") is " << exact(dtype, got[i]) << ", not " << expected;
        break;
      }
    }
  }
}

TEST_P(CpuLoops, AResultDoesNotDependOnItsNeighbours) {
  for (DType dtype : {float32, float64}) {
    Elements a = operands(dtype).first, b = operands(dtype).second;
    // Sorted, each vector holds numbers of one size, and may take a short cut that a mix cannot.
    std::vector<std::size_t> order(a.size());
    for (std::size_t i = 0; i < order.size(); ++i) order[i] = i;
    std::sort(order.begin(), order.end(),
              [&](std::size_t i, std::size_t j) { return a[i] < a[j]; });
    Elements sorted_a, sorted_b;
    for (std::size_t i : order) sorted_a.push_back(a[i]), sorted_b.push_back(b[i]);
    for (const Reference& reference : kReferences) {
      cpu::MapLoop loop = loop_for(reference.op, dtype);
      Elements mixed = run(loop, dtype, dtype, a, b),
               sorted = run(loop, dtype, dtype, sorted_a, sorted_b);
      std::size_t same = 0;
      while (same < order.size() && sorted[same] == mixed[order[same]]) ++same;
      EXPECT_EQ(same, order.size()) << dtype << ' ' << ir::info(reference.op).name;
    }
  }
}

TEST_P(CpuLoops, FusedMultiplyAddRoundsOnce) {
  for (DType dtype : {float32, float64}) {
    // With x = 1 + e, x * (e - 1) + x is e + e * e. A rounded product loses the second term.
    double e = dtype == float32 ? 0x1p-20 : 0x1p-40;
    Elements got = run(loop_for(Op::fma, dtype), dtype, dtype, {bits_from_real(dtype, 1 + e)},
                       {bits_from_real(dtype, e - 1)});
    EXPECT_EQ(real_from_bits(dtype, got[0]), e + e * e) << dtype;
  }
}

TEST_P(CpuLoops, ASelectionHeedsTheOneLaneOfABlockThatDiffers) {
  for (DType dtype : {uint8, uint16, uint32, uint64}) {
    std::size_t width = itemsize(dtype);
    std::vector<std::byte> a(cpu::kBlock * width, std::byte{7}), b(a.size(), std::byte{9});
    for (int most : {0, 1}) {
      for (std::int64_t odd = 0; odd <= cpu::kBlock; ++odd) {  // The last leaves them all alike.
        std::vector<std::byte> conditions, expected, got(a.size());
        for (std::int64_t lane = 0; lane < cpu::kBlock; ++lane) {
          bool holds = (lane == odd) != (most == 1);
          conditions.push_back(static_cast<std::byte>(holds));
          expected.insert(expected.end(), width, holds ? a[0] : b[0]);
        }
        loop_for(Op::select, dtype)(got.data(), {{conditions.data(), a.data(), b.data()}, {}}, 1);
        ASSERT_TRUE(got == expected) << dtype << ' ' << most << ' ' << odd;
      }
    }
  }
}

TEST_P(CpuLoops, WordsGiveTheirHighProductsAndCountsOfBits) {
  Elements a = {0, 1, 0xFFFFFFFF, 0x80000000, 0x00F0000F},
           b = {7, 0xFFFFFFFF, 0xFFFFFFFF, 6, 0x1000};
  auto apply = [&](Op op) { return run(loop_for(op, uint32), uint32, uint32, a, b); };
  EXPECT_EQ(apply(Op::multiply_high), (Elements{0, 0, 0xFFFFFFFE, 3, 0xF}));
  EXPECT_EQ(apply(Op::population_count), (Elements{0, 1, 32, 1, 8}));
  EXPECT_EQ(apply(Op::count_leading_zeros), (Elements{32, 31, 0, 0, 8}));
}

// The nearest of a floating dtype's values, by rounding at the right place in a long double.
Bits nearest(DType dtype, Real x) {
  if (x == 0 || !std::isfinite(x)) return bits_from_real(dtype, static_cast<double>(x));
  int digits = dtype == float16 ? 10 : dtype == bfloat16 ? 7 : dtype == float32 ? 23 : 52;
  int lowest = dtype == float16 ? -14 : dtype == float64 ? -1022 : -126;
  int place = std::max(std::ilogb(x), lowest) - digits;
  return bits_from_real(
      dtype, static_cast<double>(std::ldexp(std::nearbyint(std::ldexp(x, -place)), place)));
}

Bits cast_of(DType from, DType to, Bits bits) {
  Real x = exact(from, bits);
  if (to == bool_) return x != 0 ? 1 : 0;
  if (is_floating(to)) return nearest(to, x);
  if (!is_floating(from)) return bits_from_integer(to, integer_from_bits(from, bits));
  x = std::isnan(x)
          ? 0
          : std::clamp(std::trunc(x), exact(to, lowest_bits(to)), exact(to, highest_bits(to)));
  return x < 0 ? bits_from_integer(to, static_cast<std::int64_t>(x)) : static_cast<Bits>(x);
}

Elements cast_sources(DType dtype) {
  Elements list = dtype == bool_ ? Elements{0, 1} : operands(dtype).first;
  if (is_half(dtype)) {
    for (Bits bits = 0; bits <= 0xFFFF; ++bits) list.push_back(bits);
  }
  // Beside the ties of both halves, where rounding twice goes wrong.
  for (int exponent = 12; exponent < bit_width(dtype) - 1; ++exponent) {
    for (int digits : {8, 11}) {
      std::int64_t tie = (std::int64_t{1} << exponent) + (std::int64_t{1} << (exponent - digits));
      for (std::int64_t n : {tie - 1, tie, tie + 1, -tie - 1, -tie + 1}) {
        list.push_back(is_floating(dtype) ? bits_from_real(dtype, std::ldexp(n, -exponent))
                                          : bits_from_integer(dtype, n));
      }
    }
  }
  return list;
}

TEST_P(CpuLoops, CastsRoundOnceAndSaturate) {
  for (int source = 0; source < kDTypeCount; ++source) {
    auto from = static_cast<DType>(source);
    Elements a = cast_sources(from);
    for (int target = 0; target < kDTypeCount; ++target) {
      auto to = static_cast<DType>(target);
      if (is_half(from) && to != float32) continue;
      Elements got = run(cpu::cast_loop(from, to), from, to, a, a);
      for (std::size_t i = 0; i < a.size(); ++i) {
        Bits expected = cast_of(from, to, a[i]);
        if (got[i] == expected ||
            (std::isnan(exact(to, got[i])) && std::isnan(exact(to, expected))))
          continue;
        FAIL() << from << ' ' << exact(from, a[i]) << " to " << to << " is " << exact(to, got[i]);
      }
    }
  }
}

Bits integer_result(Op op, DType dtype, Bits a, Bits b) {
  auto wide = [&](Bits bits) { return static_cast<__int128_t>(exact(dtype, bits)); };
  __int128_t x = wide(a), y = wide(b);
  bool shifts_out = y < 0 || y >= bit_width(dtype);
  switch (op) {
    case Op::abs: return x < 0 ? -x : x;
    case Op::multiply: return a * b;
    case Op::divide: return y == 0 ? 0 : x / y;
    case Op::fmod: return y == 0 ? 0 : x % y;
    case Op::minimum: return std::min(x, y);
    case Op::shift_left: return shifts_out ? 0 : a << y;
    default: return x >> (shifts_out ? 127 : y);
  }
}

TEST_P(CpuLoops, IntegersNeverTrapAndAlwaysWrap) {
  for (DType dtype : {int8, int16, int32, int64, uint8, uint16, uint32, uint64}) {
    auto [a, b] = operands(dtype);
    for (Op op : {Op::abs, Op::multiply, Op::divide, Op::fmod, Op::minimum, Op::shift_left,
                  Op::shift_right}) {
      Elements got = run(loop_for(op, dtype), dtype, dtype, a, b);
      for (std::size_t i = 0; i < a.size(); ++i) {
        ASSERT_EQ(got[i], integer_result(op, dtype, a[i], b[i]) & bit_mask(dtype))
            << dtype << ' ' << ir::info(op).name << ' ' << exact(dtype, a[i]) << ' '
            << exact(dtype, b[i]);
      }
    }
  }
}

TEST_P(CpuLoops, CopiesTransposeAtEveryWidth) {
  constexpr std::int64_t kRows = 37, kColumns = 19;
  std::vector<std::uint64_t> source = random_bits(kRows * kColumns, 1), target(source.size());
  const auto* from = reinterpret_cast<const std::byte*>(source.data());
  auto* to = reinterpret_cast<std::byte*>(target.data());
  for (DType dtype : {uint8, uint16, uint32, uint64}) {
    std::size_t width = itemsize(dtype);
    cpu::move_loop(cpu::Move::copy, dtype)(to, from, nullptr, {kColumns, kRows, 1, 0},
                                           {kRows, 1, kColumns, 0});
    for (std::int64_t i = 0; i < kRows * kColumns; ++i) {
      std::int64_t moved = i % kColumns * kRows + i / kColumns;
      ASSERT_EQ(std::memcmp(to + moved * width, from + i * width, width), 0) << dtype << ' ' << i;
    }
  }
}

template <class T>
std::byte* bytes(T* data) {
  return reinterpret_cast<std::byte*>(data);
}

TEST_P(CpuLoops, TheFirstExtremeOrNanWinsAndPaddingDoesNot) {
  constexpr int kLanes = 70;
  std::vector<std::int32_t> indices(3 * cpu::kBlock);
  std::iota(indices.begin(), indices.end(), 0);
  for (float peak : {5.F, std::nanf("")}) {
    for (int first = 0; first < kLanes; ++first) {
      std::vector<float> x = random_floats(kLanes, 1);
      x[first] = x[kLanes - 1] = peak;
      x.resize(indices.size(), std::nanf(""));
      float best = -INFINITY;
      std::int32_t index = 0;
      std::byte* totals[] = {bytes(&best), bytes(&index)};
      const std::byte* in[] = {bytes(x.data()), bytes(indices.data())};
      cpu::extreme_loops(Op::maximum, float32, int32).absorb(totals, in, kLanes);
      ASSERT_EQ(index, first);
      ASSERT_EQ(std::isnan(best), std::isnan(peak));
    }
  }
}

TEST_P(CpuLoops, MomentsOfTilesDoNotCancel) {
  constexpr int kLanes = 70;
  std::vector<float> ones(3 * cpu::kBlock, 1), zeros(ones.size()), x(ones.size(), std::nanf(""));
  float count = 0, mean = 0, squares = 0;
  std::byte* totals[] = {bytes(&count), bytes(&mean), bytes(&squares)};
  const std::byte* in[] = {bytes(ones.data()), bytes(x.data()), bytes(zeros.data())};
  for (int tile = 0; tile < 2; ++tile) {
    std::iota(x.begin(), x.begin() + kLanes, 1e6F + static_cast<float>(tile * kLanes));
    cpu::moments_loops(float32).absorb(totals, in, kLanes);
  }
  EXPECT_EQ(count, 140);
  EXPECT_EQ(mean, 1e6F + 69.5F);
  EXPECT_FLOAT_EQ(squares / count, (140.F * 140 - 1) / 12);
}

TEST_P(CpuLoops, EveryOperationOfAGraphHasALoop) {
  for (int row = static_cast<int>(Op::select); row <= static_cast<int>(Op::erf); ++row) {
    for (int type = 0; type < kDTypeCount; ++type) {
      auto op = static_cast<Op>(row);
      auto dtype = static_cast<DType>(type);
      if (!ir::accepts(op, dtype) || ir::widens_halves(op, dtype)) continue;
      EXPECT_NE(loop_for(op, dtype), nullptr) << dtype << ' ' << ir::info(op).name;
    }
  }
}

}  // namespace
}  // namespace plait::test
