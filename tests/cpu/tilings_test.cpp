// Every tiling that the CPU might choose for a step gives the same, exact, integers.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "backends/cpu/lower.h"
#include "cpu/random_programs.h"
#include "cpu/sketch.h"
#include "ir/builder.h"
#include "support/data.h"

namespace plait::test {
namespace {

using ir::Op;
using plan::axis_bit;
using std::int64_t;
using Kind = plan::Value::Kind;

// Short and long either way, and on both sides of a block and of a level of the tree.
constexpr std::pair<int64_t, int64_t> kShapes[] = {{2, 2},   {3, 1100},  {1100, 3}, {33, 70},
                                                   {64, 32}, {150, 100}, {2, 9001}};

Integers numbers(int64_t count, std::uint64_t seed, int low = -99, int high = 100) {
  std::vector<std::int32_t> narrow = random_integers(count, seed, low, high);
  return {narrow.begin(), narrow.end()};
}

void expect_on_every_tiling(Sketch& sketch, const Integers& expected, std::int32_t fault = 0) {
  static auto* const kExecutor = new cpu::Executor(3);
  for (int64_t lanes : {4, 128, 4096}) {
    for (const cpu::Tiling& tiling : cpu::candidate_tilings(sketch.step, lanes)) {
      for (const cpu::Dim& dim : tiling) {
        ASSERT_LT(static_cast<std::size_t>(dim.axis), sketch.step.extents.size());
        ASSERT_TRUE(dim.count >= 2 && dim.count <= sketch.step.extents[dim.axis]) << dim.count;
      }
      ASSERT_TRUE(sketch.run(*kExecutor, &tiling) == expected && sketch.fault == fault)
          << to_string(sketch.step) << to_string(cpu::lower(sketch.step, tiling));
    }
  }
}

ir::ReducerPtr sum() { return ir::simple_reducer(Op::add, int64); }

// Composes maps x -> a * x + b, which does not commute.
ir::ReducerPtr composition() {
  ir::Builder builder("compose");
  ir::Values v;
  for (int i = 0; i < 4; ++i) v.push_back(builder.argument(int64));
  ir::Program combine = builder.finish({v[0] * v[2], v[1] * v[2] + v[3]});
  return std::make_shared<ir::Reducer>(ir::Reducer{{int64, int64}, {1, 0}, combine, std::nullopt});
}

TEST(CpuTilings, OperandsMayBeTransposedReversedAndBroadcast) {
  for (auto [n, m] : kShapes) {
    Integers a = numbers(n * m, 1), b = numbers(n * m, 2), row = numbers(m, 3),
             column = numbers(n, 4);
    Sketch s({n, m}, {0, 1});
    int both = s.compute(Op::subtract, {s.load(a, {m, 1}), s.load(b, {1, n})});
    int outer = s.compute(Op::multiply, {s.load(row, {0, -1}, m - 1), s.load(column, {1, 0})});
    s.output(s.compute(Op::add, {s.compute(Op::add, {both, outer}), s.position({7, 3})}), {m, 1},
             n * m);
    Integers expected;
    for (int64_t i = 0; i < n; ++i) {
      for (int64_t j = 0; j < m; ++j) {
        expected.push_back(a[i * m + j] - b[j * n + i] + row[m - 1 - j] * column[i] + 7 * i +
                           3 * j);
      }
    }
    expect_on_every_tiling(s, expected);
  }
}

TEST(CpuTilings, TheChosenOneReadsWholeCacheLinesOfATransposedOperand) {
  for (int64_t n : {300, 1024, 1500}) {
    Integers a(n * n);
    Sketch s({n, n}, {0, 1});
    s.output(s.compute(Op::add, {s.load(a, {n, 1}), s.load(a, {1, n})}), {n, 1}, n * n);
    cpu::Tiling tiling = cpu::lower(s.step).tiling;
    ASSERT_EQ(tiling.size(), 2U) << n;
    for (const cpu::Dim& dim : tiling) EXPECT_GE(dim.count * 8, cpu::kCacheLine) << n;
  }
}

TEST(CpuTilings, AxesMayOutnumberTheDimensionsOfATile) {
  constexpr int kBits = 9;
  Sketch s({}, {});
  Sketch::Strides forward, backward;
  for (int axis = 0; axis < kBits; ++axis) {
    s.step.extents.push_back(2);
    s.step.rows.push_back(axis);
    forward.push_back(1 << (kBits - 1 - axis));
    backward.push_back(1 << axis);
  }
  Integers x = numbers(1 << kBits, 1), expected;
  s.output(s.load(x, backward), forward, 1 << kBits);
  for (int i = 0; i < 1 << kBits; ++i) {
    int reversed = 0;
    for (int bit = 0; bit < kBits; ++bit) reversed = reversed << 1 | (i >> bit & 1);
    expected.push_back(x[reversed]);
  }
  expect_on_every_tiling(s, expected);
}

TEST(CpuTilings, ShortAndLongAxesMayLieInAnyOrder) {
  constexpr std::array<int64_t, 4> kExtents = {70, 2, 37, 3};
  constexpr int64_t kSize = int64_t{70} * 2 * 37 * 3;
  const Integers x = numbers(kSize, 1);
  std::array<int, 4> fastest_first = {0, 1, 2, 3};
  do {
    Sketch::Strides strides(4, 0);
    for (int64_t stride = 1; int axis : fastest_first)
      strides[axis] = std::exchange(stride, stride * kExtents[axis]);
    Sketch s({70, 2, 37, 3}, {0, 1, 2, 3});
    s.output(s.load(x, strides), {222, 111, 3, 1}, kSize);
    Integers expected;
    for (int64_t i = 0; i < kSize; ++i) {
      expected.push_back(x[i / 222 * strides[0] + i / 111 % 2 * strides[1] +
                           i / 3 % 37 * strides[2] + i % 3 * strides[3]]);
    }
    expect_on_every_tiling(s, expected);
  } while (std::ranges::next_permutation(fastest_first).found);
}

TEST(CpuTilings, PositionsDivideWithAllTheirBits) {
  for (int64_t offset : {int64_t{5}, int64_t{1} << 40}) {
    Sketch s({70, 33}, {0, 1});
    s.output(s.add({.kind = Kind::position,
                    .dtype = int64,
                    .address = {.offset = offset, .strides = {1, 70}},
                    .divisor = 3,
                    .modulus = 11}),
             {33, 1}, 70 * 33);
    Integers expected;
    for (int i = 0; i < 70 * 33; ++i) expected.push_back((offset + i / 33 + i % 33 * 70) / 3 % 11);
    expect_on_every_tiling(s, expected);
  }
}

TEST(CpuTilings, PassesUseTheResultsOfEarlierOnes) {
  for (auto [n, m] : kShapes) {
    for (bool by_columns : {false, true}) {
      int64_t row = by_columns ? 1 : m, next = by_columns ? n : 1;
      Integers x = numbers(n * m, 1), expected(n * m);
      Sketch s({n, m}, {0}, {1});
      int value = s.load(x, {row, next});
      int gap = s.compute(
          Op::subtract, {value, s.reduce({ir::simple_reducer(Op::maximum, int64), {value}, {1}})});
      s.output(s.compute(Op::multiply, {gap, s.reduce({sum(), {gap}, {1}})}), {row, next}, n * m,
               axis_bit(1));
      for (int64_t i = 0; i < n; ++i) {
        int64_t peak = -100, total = 0;
        for (int64_t j = 0; j < m; ++j) peak = std::max(peak, x[i * row + j * next]);
        for (int64_t j = 0; j < m; ++j) total += x[i * row + j * next] - peak;
        for (int64_t j = 0; j < m; ++j)
          expected[i * row + j * next] = (x[i * row + j * next] - peak) * total;
      }
      expect_on_every_tiling(s, expected);
    }
  }
}

TEST(CpuTilings, TheFirstExtremeWinsOnALineOfTwoAxes) {
  for (auto [n, m] : kShapes) {
    for (bool reordered : {false, true}) {
      Integers x = numbers(n * 3 * m, 1), expected;
      Sketch s({n, 3, m}, {1}, reordered ? plan::AxisList{2, 0} : plan::AxisList{0, 2});
      s.step.line_reordered = reordered;
      auto argmax = ir::arg_reducer(Op::maximum, int64, int64);
      s.output(
          s.reduce({argmax, {s.load(x, {3 * m, m, 1}), s.position({m, 0, 1})}, s.step.line}, 1),
          {0, 1, 0}, 3);
      for (int64_t row = 0; row < 3; ++row) {
        Integers line;
        for (int64_t i = 0; i < n * m; ++i) line.push_back(x[(i / m * 3 + row) * m + i % m]);
        expected.push_back(std::max_element(line.begin(), line.end()) - line.begin());
      }
      expect_on_every_tiling(s, expected);
    }
  }
}

TEST(CpuTilings, AReducerThatDoesNotCommuteKeepsItsOrder) {
  for (auto [n, m] : {std::pair<int64_t, int64_t>{5, 7}, {3, 1100}, {700, 5}, {2, 20001}}) {
    for (bool serial : {false, true}) {
      Integers a = numbers(n * 2 * m, 1), b = numbers(n * 2 * m, 2), expected;
      for (int64_t& factor : a) factor |= 1;  // An odd factor forgets nothing.
      Sketch s({n, 2, m}, {0}, serial ? plan::AxisList{} : plan::AxisList{1, 2});
      s.output(
          s.reduce(
              {composition(), {s.load(a, {2 * m, m, 1}), s.load(b, {2 * m, m, 1})}, {1, 2}, serial},
              1),
          {1, 0, 0}, n);
      for (int64_t i = 0; i < n; ++i) {
        std::uint64_t x = 0;
        for (int64_t j = i * 2 * m; j < (i + 1) * 2 * m; ++j) x = x * a[j] + b[j];
        expected.push_back(static_cast<int64_t>(x));
      }
      expect_on_every_tiling(s, expected);
    }
  }
}

TEST(CpuTilings, SerialReductionsNest) {
  for (int64_t dims : {3, 40}) {
    constexpr int64_t kPoints = 150, kCentres = 7;
    Integers points = numbers(kPoints * dims, 1), centres = numbers(kCentres * dims, 2), expected;
    Sketch s({kPoints, kCentres, dims}, {0});
    int d = s.compute(Op::subtract, {s.load(points, {dims, 0, 1}), s.load(centres, {0, dims, 1})});
    int distance = s.reduce({sum(), {s.compute(Op::multiply, {d, d})}, {2}, true});
    auto argmin = ir::arg_reducer(Op::minimum, int64, int64);
    s.output(s.reduce({argmin, {distance, s.position({0, 1, 0})}, {1}, true}, 1), {1, 0, 0},
             kPoints);
    for (int64_t i = 0; i < kPoints; ++i) {
      Integers distances(kCentres);
      for (int64_t j = 0; j < kCentres * dims; ++j) {
        int64_t gap = points[i * dims + j % dims] - centres[j];
        distances[j / dims] += gap * gap;
      }
      expected.push_back(std::min_element(distances.begin(), distances.end()) - distances.begin());
    }
    expect_on_every_tiling(s, expected);
  }
}

TEST(CpuTilings, ATinyAxisIsBoundAgainInsideAndOutsideAWideReduction) {
  constexpr int64_t kBodies = 75;
  Integers p = numbers(kBodies * 3, 1), expected;
  Sketch s({kBodies, kBodies, 3}, {0}, {1}, axis_bit(2));
  int d = s.compute(Op::subtract, {s.load(p, {0, 3, 1}), s.load(p, {3, 0, 1})});
  int r = s.reduce({sum(), {s.compute(Op::multiply, {d, d})}, {2}, true});
  int force = s.reduce({sum(), {s.compute(Op::multiply, {d, r})}, {1}});
  s.output(s.compute(Op::subtract, {force, s.reduce({sum(), {force}, {2}, true})}), {3, 0, 1},
           kBodies * 3, axis_bit(2));
  for (int64_t i = 0; i < kBodies; ++i) {
    int64_t f[3] = {};
    for (int64_t j = 0; j < kBodies; ++j) {
      int64_t x = p[3 * j] - p[3 * i], y = p[3 * j + 1] - p[3 * i + 1],
              z = p[3 * j + 2] - p[3 * i + 2];
      for (int k = 0; k < 3; ++k) f[k] += (p[3 * j + k] - p[3 * i + k]) * (x * x + y * y + z * z);
    }
    for (int64_t component : f) expected.push_back(component - f[0] - f[1] - f[2]);
  }
  expect_on_every_tiling(s, expected);
}

// A score along the Collatz path from a start to an odd number no greater than a goal. It would
// never end for the zero or negative numbers that padding lanes hold.
std::shared_ptr<const ir::Program> collatz() {
  ir::Builder b("collatz");
  ir::Variable x(b.argument(int64));
  ir::Value goal = b.argument(int64);
  ir::Variable steps(b.integer(int64, 0));
  b.loop([&] {
    b.if_((x.get() & 1) == 0, [&] { x.set(x.get() / 2); },
          [&] {
            b.break_if((x.get() <= goal) & (x.get() > 0));
            x.set(3 * x.get() + 1);
          });
    b.for_(b.integer(int64, 0), x.get() & 3, 1,
           [&](ir::Value i) { steps.set(steps.get() + i + 1); });
  });
  return std::make_shared<ir::Program>(b.finish({steps.get()}));
}

TEST(CpuTilings, LanesBranchAndLoopOnTheirOwn) {
  Integers starts = numbers(37, 1, 1, 20), goals = numbers(5, 2, 1, 9), expected;
  Sketch s({37, 5}, {0, 1});
  s.output(s.add({.kind = Kind::call,
                  .dtype = int64,
                  .operands = {s.load(starts, {1, 0}), s.load(goals, {0, 1})},
                  .function = collatz()}),
           {5, 1}, 37 * 5);
  for (int i = 0; i < 37 * 5; ++i) {
    int64_t steps = 0;
    for (int64_t x = starts[i / 5]; x % 2 == 0 || x > goals[i % 5];) {
      x = x % 2 == 0 ? x / 2 : 3 * x + 1;
      steps += x % 4 * (x % 4 + 1) / 2;
    }
    expected.push_back(steps);
  }
  expect_on_every_tiling(s, expected);
}

TEST(CpuTilings, RandomFunctionsMatchOneElementAtATime) {
  Integers xs = numbers(37, 1, -20, 20), ys = numbers(3, 2, 0, 9);
  for (unsigned seed = 0; seed < 60; ++seed) {
    ir::Builder b("random");
    ir::Values arguments = {b.argument(int64), b.argument(int64), b.argument(int64)};
    auto function =
        std::make_shared<ir::Program>(b.finish({record_random_code(b, arguments, false, seed)}));
    Sketch s({37, 3}, {0, 1});
    s.output(s.add({.kind = Kind::call,
                    .dtype = int64,
                    .operands = {s.load(xs, {1, 0}), s.load(ys, {0, 1}), s.literal(seed % 5)},
                    .function = function}),
             {3, 1}, 37 * 3);
    Integers expected;
    for (int i = 0; i < 37 * 3; ++i) {
      const Bits given[] = {static_cast<Bits>(xs[i / 3]), static_cast<Bits>(ys[i % 3]), seed % 5};
      expected.push_back(static_cast<int64_t>(run_one_thread(*function, {.parameters = given})[0]));
    }
    SCOPED_TRACE(seed);
    expect_on_every_tiling(s, expected);
  }
}

TEST(CpuTilings, AReducerMayBranch) {
  ir::Builder b("larger");
  ir::Variable best(b.argument(int64));
  ir::Value next = b.argument(int64);
  b.if_(best.get() < next, [&] { best.set(next); });
  ir::Program larger = b.finish({best.get()});
  auto reducer =
      std::make_shared<ir::Reducer>(ir::Reducer{{int64}, {lowest_bits(int64)}, larger, larger});
  for (auto [n, m] : kShapes) {
    for (bool serial : {false, true}) {
      Integers x = numbers(n * m, 1, -99999, 0), expected;
      Sketch s({n, m}, {0}, serial ? plan::AxisList{} : plan::AxisList{1});
      s.output(s.reduce({reducer, {s.load(x, {m, 1})}, {1}, serial}), {1, 0}, n);
      for (int64_t i = 0; i < n; ++i)
        expected.push_back(*std::max_element(&x[i * m], &x[i * m] + m));
      expect_on_every_tiling(s, expected);
    }
  }
}

TEST(CpuTilings, ChecksSeeOnlyRealElements) {
  for (auto [n, m] : kShapes) {
    for (bool bad : {false, true}) {
      Integers table = numbers(9 * m, 1), indices = numbers(n, 2, 0, 9), expected;
      if (bad) indices.back() = 9;
      Sketch s({n, m}, {0, 1});
      s.scalars = {0};
      int index = s.load(indices, {1, 0});
      int valid = s.compute(Op::bit_and, {s.compute(Op::less_equal, {s.literal(0), index}),
                                          s.compute(Op::less, {index, s.literal(9)})});
      int safe = s.compute(Op::select, {valid, index, s.literal(0)});
      int checked = s.add({.kind = Kind::check,
                           .dtype = int64,
                           .operands = {safe, valid, s.literal(77, int32)},
                           .slot = 0});
      s.output(s.load(s.buffer(int64, table), {.strides = {0, 1}, .terms = {{checked, m, 9}}}),
               {m, 1}, n * m);
      for (int64_t i = 0; i < n * m; ++i) expected.push_back(table[indices[i / m] % 9 * m + i % m]);
      expect_on_every_tiling(s, expected, bad ? 77 : 0);
    }
  }
}

TEST(CpuTilings, ScattersKeepTheirOrderAndTheirGuard) {
  for (auto [n, m] : kShapes) {
    for (graph::Update update : {graph::Update::assign, graph::Update::add}) {
      for (int64_t step : {0, 1}) {  // An index for each row, or for each element.
        int64_t row = step == 0 ? 1 : m;
        Integers updates = numbers(n * m, 1), indices = numbers(n * m, 2, 0, 5),
                 expected = numbers(4 + m, 3);
        Sketch s({n, m}, {0, 1});
        int index = s.load(indices, {row, step});
        int guard = s.compute(Op::not_equal, {index, s.literal(2)});
        int value = s.load(updates, {m, 1});
        s.step.stores.push_back({.buffer = s.buffer(int64, expected),
                                 .address = {.strides = {0, 1}, .terms = {{index, 1, 5}}},
                                 .value = value,
                                 .guard = guard,
                                 .update = update});
        for (int64_t i = 0; i < n * m; ++i) {
          int64_t at = indices[i / m * row + i % m * step];
          int64_t& target = expected[at + i % m];
          if (at != 2) target = updates[i] + (update == graph::Update::add ? target : 0);
        }
        expect_on_every_tiling(s, expected);
      }
    }
  }
}

}  // namespace
}  // namespace plait::test
