// The CPU's scans and segment reductions against plain loops, across tiles, parts and threads.
#include <algorithm>
#include <bit>
#include <numeric>

#include "cpu/lines.h"
#include "ir/builder.h"
#include "ops/primitives.h"
#include "support/support.h"

namespace plait::test::host {
namespace {

using ir::Op;
using ops::Arrays;
using Integers = std::vector<int64_t>;

// Two accumulators on the host, or one and a zero.
using Pair = std::array<Bits, 2>;

struct Fold {
  ir::ReducerPtr reducer;
  Pair (*combine)(Pair, Pair);

  std::size_t size() const { return reducer->dtypes.size(); }
  Pair identity() const { return {reducer->identity[0], size() > 1 ? reducer->identity[1] : 0}; }
};

ir::ReducerPtr pair_reducer(DType first, DType second, Pair identity,
                            ir::Values (*combine)(ir::Value, ir::Value, ir::Value, ir::Value)) {
  ir::Builder builder("pair");
  ir::Values in;
  for (DType dtype : {first, second, first, second}) in.push_back(builder.argument(dtype));
  return std::make_shared<ir::Reducer>(
      ir::Reducer{{first, second},
                  {identity[0], identity[1]},
                  builder.finish(combine(in[0], in[1], in[2], in[3])),
                  std::nullopt});
}

Fold wrapping_sum() {
  return {ir::simple_reducer(Op::add, int32), [](Pair a, Pair b) {
            return Pair{(a[0] + b[0]) & bit_mask(int32), 0};
          }};
}

// Composes the maps x -> a x + b, which do not commute. Odd factors never forget an element.
Fold affine_maps() {
  auto compose = [](ir::Value a, ir::Value b, ir::Value c, ir::Value d) {
    return ir::Values{a * c, b * c + d};
  };
  return {pair_reducer(uint64, uint64, {1, 0}, compose), [](Pair a, Pair b) {
            return Pair{a[0] * b[0], a[1] * b[0] + b[1]};
          }};
}

std::vector<Fold> other_folds() {
  auto restart = [](ir::Value flag, ir::Value sum, ir::Value later_flag, ir::Value later) {
    return ir::Values{flag | later_flag, select(later_flag, later, sum + later)};
  };
  return {{pair_reducer(bool_, uint16, {0, 0}, restart),
           [](Pair a, Pair b) {
             return Pair{a[0] | b[0], b[0] != 0 ? b[1] : (a[1] + b[1]) & bit_mask(uint16)};
           }},
          {ir::simple_reducer(Op::multiply, uint64),
           [](Pair a, Pair b) {
             return Pair{a[0] * b[0], 0};
           }},
          {ir::simple_reducer(Op::maximum, uint32), [](Pair a, Pair b) { return std::max(a, b); }},
          {ir::simple_reducer(Op::minimum, uint8), [](Pair a, Pair b) { return std::min(a, b); }},
          {ir::simple_reducer(Op::minimum, int64), [](Pair a, Pair b) {
             return static_cast<int64_t>(a[0]) < static_cast<int64_t>(b[0]) ? a : b;
           }}};
}

std::vector<Pair> random_pairs(const Fold& fold, int64_t count) {
  std::vector<Pair> pairs(count);
  for (std::size_t i = 0; i < fold.size(); ++i) {
    DType dtype = fold.reducer->dtypes[i];
    Words words = random_words(count, dtype, i + 1);
    for (int64_t j = 0; j < count; ++j) pairs[j][i] = words[j] | (dtype == uint64 ? 1 : 0);
  }
  return pairs;
}

Words column(const std::vector<Pair>& pairs, std::size_t i) {
  Words words(pairs.size());
  for (std::size_t j = 0; j < pairs.size(); ++j) words[j] = pairs[j][i];
  return words;
}

void expect_folds(const Fold& fold, Lines lines, const std::vector<Pair>& elements,
                  const std::vector<Pair>& expected, const std::function<Arrays(Arrays)>& run) {
  for (Device device : {cpus()[0], cpus()[2]}) {
    Arrays operands;
    for (std::size_t i = 0; i < fold.size(); ++i)
      operands.push_back(
          upload(column(elements, i), fold.reducer->dtypes[i], lines.shape(), device));
    Arrays results = run(operands);
    for (std::size_t i = 0; i < fold.size(); ++i)
      EXPECT_TRUE(bits_of(results[i]) == column(expected, i)) << lines << ", accumulator " << i;
  }
}

void expect_scan(const Fold& fold, Lines lines, bool exclusive, bool reverse) {
  SCOPED_TRACE(testing::Message() << "exclusive " << exclusive << ", reverse " << reverse);
  std::vector<Pair> elements = random_pairs(fold, lines.size());
  std::vector<Pair> expected(lines.size());
  for (int64_t line = 0; line < lines.count(); ++line) {
    Pair total = fold.identity();
    for (int64_t i = 0; i < lines.length; ++i) {
      int64_t at = lines.at(line, reverse ? lines.length - 1 - i : i);
      Pair before = std::exchange(total, fold.combine(total, elements[at]));
      expected[at] = exclusive ? before : total;
    }
  }
  expect_folds(fold, lines, elements, expected, [&](const Arrays& operands) {
    return ops::scanned({fold.reducer, exclusive, reverse}, operands, 1, fold.reducer->dtypes);
  });
}

TEST(CpuScan, FoldsEachLayoutInOrder) {
  for (const Fold& fold : {wrapping_sum(), affine_maps()}) {
    for (Lines lines : kLayouts) {
      for (int form = 0; form < 4; ++form) expect_scan(fold, lines, form % 2 != 0, form / 2 != 0);
    }
  }
}

TEST(CpuScan, TakesAnyReducer) {
  for (const Fold& fold : other_folds()) {
    for (Lines lines : {Lines{1, 9 * kTile + 3, 1}, Lines{2, 700, 19}})
      expect_scan(fold, lines, true, false);
  }
}

Array running_sum(const Array& x, std::size_t axis, DType dtype) {
  return ops::scanned({ir::simple_reducer(Op::add, x.dtype())}, {x}, axis, {dtype})[0];
}

TEST(CpuScan, FloatSumsAreAccurateAndHaveTheSameBitsAtAnyThreadCount) {
  for (Lines lines : {Lines{1, 1'000'003, 1}, Lines{1, 150'001, 3}, Lines{1, 5000, 70}}) {
    std::vector<float> x = random_floats(lines.size(), 1);
    auto run = [&](Device device) {
      return running_sum(array(x, lines.shape(), {.device = device}), 1, float32)
          .to_vector<float>();
    };
    std::vector<float> first = run(cpus()[0]);
    double exact = 0;
    double worst = 0;
    for (int64_t i = 0; i < lines.length; ++i) {
      exact += x[lines.at(0, i)];
      worst = std::max(worst, std::abs(first[lines.at(0, i)] / exact - 1));
    }
    EXPECT_LT(worst, 1e-6) << lines;
    for (Device device : cpus()) EXPECT_TRUE(run(device) == first) << lines;
  }
}

TEST(CpuScan, KeepsNegativeZerosAndSpreadsNaN) {
  Array zeros = full({2 * kTile}, -0.0, {.dtype = float32, .device = cpus()[0]});
  EXPECT_TRUE(bits_of(running_sum(zeros, 0, float32)) == bits_of(zeros));
  Array x = array({1.f, 3.f, 2.f, NAN, 9.f}, {.device = cpus()[0]});
  EXPECT_THAT(ops::scanned({ir::simple_reducer(Op::maximum, float32)}, {x}, 0, {float32})[0],
              HasValues({1.f, 3.f, 3.f, NAN, NAN}));
}

TEST(CpuScan, LargeSumsOfOnesDoNotStall) {
  Array ones = plait::ones({1 << 25, 2}, {.device = cpus()[1]});
  EXPECT_THAT(stored(running_sum(ones, 0, float32))(-1), HasValues({1 << 25, 1 << 25}));
}

TEST(CpuPrimitives, ComputeFusedOperandsAndCastResults) {
  for (const Shape& shape : {Shape{3, 700, 5, 9}, Shape{11'000, 2, 3, 2}}) {
    Array base = stored(reshape(arange(element_count(shape), {.device = cpus()[1]}) % 13, shape));
    auto fused = [&] {
      return permute_dims(flip(base, 1) * base(0, Slice(), Slice(0, 1)), {2, 0, 3, 1}) -
             expand_dims(permute_dims(astype(sum(base, 3), int32), {2, 0, 1}), 2);
    };
    for (std::size_t axis = 0; axis < 4; ++axis) {
      Array plain = stored(fused());
      EXPECT_TRUE(bits_of(running_sum(fused(), axis, float16)) ==
                  bits_of(astype(stored(running_sum(plain, axis, int32)), float16)));
      EXPECT_TRUE(bits_of(ops::sorted({}, {fused()}, axis, {float64})[0]) ==
                  bits_of(astype(stored(ops::sorted({}, {plain}, axis)[0]), float64)));
    }
  }
}

// Mostly short, with runs of empty ones, some that span parts, and ends on those of tiles.
Integers skewed_offsets(int64_t length, std::uint64_t seed) {
  Integers offsets = {0, 0};
  for (Bits bits : random_bits(400, seed)) {
    int64_t end =
        offsets.back() + static_cast<int64_t>(bits >> 8) % (1 + (length >> (bits % 23 + 2)));
    if (bits % 31 == 0) end = round_up(end, std::bit_floor(static_cast<Bits>(length / 20 + 1)));
    offsets.insert(offsets.end(), bits % 37 == 0 ? 20 : 1, std::min(end, length));
  }
  offsets.push_back(length);
  return offsets;
}

void expect_segments(const Fold& fold, Lines lines, const Integers& offsets, DType offset_dtype) {
  std::vector<Pair> elements = random_pairs(fold, lines.size());
  Lines folds = lines.with(std::ssize(offsets) - 1);
  std::vector<Pair> expected(folds.size(), fold.identity());
  for (int64_t line = 0; line < lines.count(); ++line) {
    for (int64_t segment = 0; segment < folds.length; ++segment) {
      Pair& total = expected[folds.at(line, segment)];
      for (int64_t i = offsets[segment]; i < offsets[segment + 1]; ++i)
        total = fold.combine(total, elements[lines.at(line, i)]);
    }
  }
  expect_folds(fold, lines, elements, expected, [&](const Arrays& operands) {
    Array table = astype(array(offsets, {.device = operands[0].device()}), offset_dtype);
    return ops::segments_reduced({fold.reducer}, operands, 1, table, fold.reducer->dtypes);
  });
}

TEST(CpuSegments, FoldEachLayoutInOrder) {
  for (const Fold& fold : {wrapping_sum(), affine_maps()}) {
    for (Lines lines : kLayouts) {
      int64_t n = lines.length;
      expect_segments(fold, lines, {0, n}, int64);
      expect_segments(fold, lines, {0, 0, n / 50, n / 50, n - n / 3, n, n}, int32);
      if (lines.count() < 1500) expect_segments(fold, lines, skewed_offsets(n, n), int32);
    }
  }
}

TEST(CpuSegments, MayEndWithPartsOrOutnumberElements) {
  constexpr int64_t kPart = 8 * kTile;
  Integers crowded(3 * kTile, 5);
  crowded.front() = 0;
  crowded.back() = 40;
  Integers singles(2 * kTile + 1);
  std::iota(singles.begin(), singles.end(), 0);
  for (const Fold& fold : {wrapping_sum(), affine_maps()}) {
    expect_segments(fold, {1, 4 * kPart, 1}, {0, kPart, kPart, 3 * kPart, 4 * kPart}, int32);
    expect_segments(fold, {1, 3 * kPart, 1}, {0, kPart - 1, 2 * kPart + 1, 3 * kPart}, int64);
    expect_segments(fold, {2, 40, 1}, crowded, int32);
    expect_segments(fold, {1, 2 * kTile, 1}, singles, int32);
  }
}

TEST(CpuSegments, TakeAnyReducer) {
  for (const Fold& fold : other_folds()) {
    for (Lines lines : {Lines{1, 9 * kTile + 3, 1}, Lines{2, 700, 19}})
      expect_segments(fold, lines, skewed_offsets(lines.length, 3), int64);
  }
}

TEST(CpuSegments, FloatSumsDoNotStallAndHaveTheSameBitsAtAnyThreadCount) {
  auto sums = [](const Array& x, const Integers& offsets) {
    return ops::segments_reduced({ir::simple_reducer(Op::add, float32)}, {x}, 0,
                                 array(offsets, {.device = x.device()}), {float32})[0];
  };
  EXPECT_THAT(sums(ones({1 << 25}, {.device = cpus()[1]}), {0, 1 << 25}), HasValues({1 << 25}));
  std::vector<float> x = random_floats(700'001, 1);
  Integers offsets = skewed_offsets(std::ssize(x), 2);
  Words first = bits_of(sums(array(x, {.device = cpus()[0]}), offsets));
  for (Device device : cpus())
    EXPECT_TRUE(bits_of(sums(array(x, {.device = device}), offsets)) == first);
}

}  // namespace
}  // namespace plait::test::host
