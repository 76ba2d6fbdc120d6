// Maps, scans and reductions of operands that have other orders in memory, against loops on the
// host. Extents are odd, so that the last box along each axis overlaps the one before it.
#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include "ir/builder.h"
#include "ops/primitives.h"
#include "support/support.h"

namespace plait::test {
namespace {

using Host = std::vector<std::uint32_t>;

// Small random integers, on the host in row-major order. On the device, `order` lists the axes from
// the slowest to the fastest.
struct Operand {
  Operand(const Shape& shape, const std::vector<int>& order, DType dtype, std::uint64_t seed = 1) {
    Shape base;
    std::vector<int> back(order.size());
    for (std::size_t i = 0; i < order.size(); ++i) {
      base.push_back(shape[order[i]]);
      back[order[i]] = static_cast<int>(i);
    }
    std::vector<std::int32_t> in_memory = random_integers(element_count(shape), seed, 0, 9);
    x = permute_dims(stored(astype(array(in_memory, base), dtype)), back);
    std::vector<std::int64_t> at(shape.size());
    while (host.size() < in_memory.size()) {
      std::int64_t position = 0;
      for (int axis : order) position = position * shape[axis] + at[axis];
      host.push_back(in_memory[position]);
      for (std::size_t axis = at.size(); axis-- > 0 && ++at[axis] == shape[axis];) at[axis] = 0;
    }
  }

  Host host;
  Array x;
};

// Calls `visit` with each position and the one before it in its line, or -1, in that order.
template <class Visit>
void along(const Shape& shape, int axis, bool reverse, const Visit& visit) {
  std::int64_t inner = 1;
  for (std::size_t i = axis + 1; i < shape.size(); ++i) inner *= shape[i];
  std::int64_t count = element_count(shape);
  for (std::int64_t i = 0; i < count; ++i) {
    std::int64_t position = reverse ? count - 1 - i : i;
    bool is_first = i / inner % shape[axis] == 0;
    visit(position, is_first ? -1 : position + (reverse ? inner : -inner));
  }
}

// Calls `visit` with the number of each element's result, and its position, in row-major order.
template <class Visit>
void by_results(const Shape& shape, const std::vector<int>& reduced, const Visit& visit) {
  for (std::int64_t position = 0, count = element_count(shape); position < count; ++position) {
    std::int64_t result = 0;
    std::int64_t stride = 1;
    std::int64_t rest = position;
    for (auto axis = static_cast<int>(shape.size()); axis-- > 0; rest /= shape[axis]) {
      if (std::ranges::count(reduced, axis) > 0) continue;
      result += rest % shape[axis] * stride;
      stride *= shape[axis];
    }
    visit(result, position);
  }
}

class Boxes : public DeviceTest {
 protected:
  // WebGPU leaves narrow results to other methods, and its baseline has less shared memory.
  static Array in_boxes(const Array& y) {
    if (device().name() == "check" || device().name() == "cuda") {
      EXPECT_THAT(explain(y), testing::HasSubstr("in boxes"));
    }
    return stored(y);
  }

  static Host on_host(const Array& y) { return astype(y, uint32).to_vector<std::uint32_t>(); }

  static void expect_sums(const Array& x, const Host& host, int axis, ScanOptions options = {}) {
    Host sums(host.size());
    along(x.shape(), axis, options.reverse, [&](std::int64_t at, std::int64_t before) {
      sums[at] = before < 0 ? 0 : sums[before];
      if (!options.exclusive) sums[at] += host[at];
      if (options.exclusive && before >= 0) sums[at] += host[before];
      if (x.dtype() == uint8) sums[at] %= 256;
    });
    Array y = cumulative_sum(
        x, axis, {.dtype = x.dtype(), .exclusive = options.exclusive, .reverse = options.reverse});
    EXPECT_TRUE(on_host(in_boxes(y)) == sums) << x.dtype() << x.shape() << " along " << axis;
  }
};
PLAIT_INSTANTIATE_SUITE(Boxes, false);

using BoxesLarge = Boxes;
PLAIT_INSTANTIATE_SUITE(BoxesLarge, false);

constexpr ScanOptions kBackwards = {.exclusive = true, .reverse = true};

TEST_P(Boxes, ShortLinesAreScannedWithinABox) {
  Operand a({1009, 7, 3, 53}, {2, 3, 1, 0}, uint8);
  expect_sums(a.x, a.host, 1, kBackwards);
}

TEST_P(Boxes, LongLinesLookBack) {
  Operand a({3, 70'001, 5}, {2, 1, 0}, int32);
  expect_sums(a.x, a.host, 1);
}

// Lines lie within a box, with a thread or a team each, or cross boxes, in one workgroup or many.
TEST_P(BoxesLarge, EveryAxisIsScannedBothWays) {
  for (const Shape& shape : {Shape{67, 3, 41, 131}, {1201, 3, 2, 151}, {5, 2, 21'001, 5}}) {
    Operand a(shape, {1, 3, 2, 0}, shape[0] == 67 ? float32 : uint8);
    for (int axis = 0; axis < 4; ++axis) {
      expect_sums(a.x, a.host, axis, {.exclusive = axis % 2 == 0});
      expect_sums(a.x, a.host, axis, {.exclusive = axis % 2 == 1, .reverse = true});
    }
  }
}

TEST_P(BoxesLarge, AThreadCarriesItsLinesFromBoxToBox) {
  Operand a({301, 11, 131, 3}, {1, 3, 2, 0}, int32);
  expect_sums(a.x, a.host, 1);
  expect_sums(a.x, a.host, 1, kBackwards);
}

TEST_P(BoxesLarge, HalvesAccumulateInFloat32) {
  Array x = permute_dims(stored(ones({3, 60'001, 7}, {.dtype = float16})), {2, 1, 0});
  Array sums = in_boxes(cumulative_sum(x, 1));
  EXPECT_THAT(sums(Slice(), Slice(4999, {}, 5000), Slice())(6, Slice(0, 3), 2),
              HasValues({5000, 10000, 15000}));
}

TEST_P(BoxesLarge, ScannedOperandsHaveThreeOrders) {
  Shape shape = {13, 331, 3, 83};
  Operand a(shape, {0, 1, 2, 3}, int32);
  Operand b(shape, {3, 2, 1, 0}, int32, 2);
  Operand c(shape, {2, 3, 0, 1}, int32, 3);
  Host both = b.host;
  for (std::size_t i = 0; i < both.size(); ++i) both[i] += 2 * c.host[i];
  expect_sums(b.x + 2 * c.x, both, 1, kBackwards);
  for (std::size_t i = 0; i < both.size(); ++i) both[i] += a.host[i];
  expect_sums(a.x + b.x + 2 * c.x, both, 3);
}

TEST_P(BoxesLarge, OperatorsNeedNotCommute) {
  // Composes the maps v -> scale * v + shift.
  ir::Builder builder("affine");
  ir::Values p;
  for (int i = 0; i < 4; ++i) p.push_back(builder.argument(uint32));
  std::vector<DType> pair = {uint32, uint32};
  auto reducer = std::make_shared<ir::Reducer>(
      ir::Reducer{pair, {1, 0}, builder.finish({p[0] * p[2], p[1] * p[2] + p[3]}), {}});
  Operand a({7, 30'011, 5}, {2, 1, 0}, uint32);
  for (auto [axis, reverse] : {std::pair(0, true), {1, false}, {1, true}}) {
    Host expected(a.host.size());
    along(a.x.shape(), axis, reverse, [&](std::int64_t at, std::int64_t before) {
      expected[at] = (before < 0 ? 0 : expected[before]) * (2 * a.host[at] + 1) + a.host[at];
    });
    Array shifts =
        ops::scanned({.reducer = reducer, .reverse = reverse}, {2 * a.x + 1, a.x}, axis, pair)[1];
    EXPECT_TRUE(on_host(in_boxes(shifts)) == expected) << axis << reverse;
  }
}

TEST_P(BoxesLarge, FloatSumsAreAccurateAndRepeat) {
  constexpr int kLength = 200'003;
  auto sums = [](const Array& x) {
    return in_boxes(cumulative_sum(permute_dims(x, {2, 1, 0}), 1));
  };
  Array tenths = stored(full({3, kLength, 2}, 0.1f));
  EXPECT_THAT(sums(tenths)(1, -1, 2), HasValuesNear({0.1f * kLength}, {256 * 0x1p-24}));
  Array x = array(random_floats(tenths.size(), 3), tenths.shape());
  std::vector<float> first = sums(x).to_vector<float>();
  for (int run = 0; run < 3; ++run) EXPECT_TRUE(sums(x).to_vector<float>() == first);
}

TEST_P(Boxes, ReducedOperandsHaveTwoOrders) {
  Shape shape = {3, 601, 587};
  Operand a(shape, {0, 1, 2}, int32);
  Operand b(shape, {0, 2, 1}, int32, 2);
  for (const std::vector<int>& axes : {std::vector{0, 1, 2}, {0, 1}}) {
    Array y = in_boxes(sum(a.x * b.x, axes) + 1);
    Host expected(y.size(), 1);
    by_results(shape, axes, [&](auto to, auto at) { expected[to] += a.host[at] * b.host[at]; });
    EXPECT_TRUE(on_host(y) == expected) << y.shape();
  }
}

TEST_P(BoxesLarge, TheFirstPeakWinsAcrossBoxes) {
  Shape shape = {1031, 1033};
  Operand a(shape, {0, 1}, int32);
  Operand b(shape, {1, 0}, int32, 2);
  Host peaks(shape[0]);
  Host expected(shape[0]);
  by_results(shape, {1}, [&](std::int64_t to, std::int64_t at) {
    if (a.host[at] * b.host[at] <= peaks[to]) return;
    peaks[to] = a.host[at] * b.host[at];
    expected[to] = at % shape[1];
  });
  EXPECT_TRUE(on_host(in_boxes(argmax(a.x * b.x, 1))) == expected);
}

TEST_P(BoxesLarge, BytesAreReducedOverSeveralAxes) {
  Operand a({11, 257, 55, 7}, {0, 1, 2, 3}, uint8);
  Host expected(55);
  by_results(a.x.shape(), {0, 1, 3}, [&](auto to, auto at) { expected[to] += a.host[at]; });
  EXPECT_TRUE(on_host(in_boxes(sum(a.x, {0, 1, 3}, {.dtype = int32}))) == expected);
}

TEST_P(Boxes, ShortFloatSumsAddInIndexOrder) {
  Operand a({9, 211, 3, 191}, {3, 1, 2, 0}, float32);
  std::vector<float> expected(std::size_t{211} * 191);
  by_results(a.x.shape(), {0, 2}, [&](std::int64_t to, std::int64_t at) {
    volatile float term = static_cast<float>(a.host[at]) * 0.1f;
    expected[to] += term;
  });
  EXPECT_TRUE(in_boxes(sum(a.x * 0.1f, {0, 2})).to_vector<float>() == expected);
}

TEST_P(Boxes, ABroadcastOperandIsReadInItsOwnOrder) {
  Operand a({71, 51, 301}, {0, 1, 2}, int32);
  Operand b({71, 1, 301}, {2, 1, 0}, int32, 2);
  Host expected = a.host;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    expected[i] += 16 * b.host[i / 301 / 51 * 301 + i % 301];
  }
  EXPECT_TRUE(on_host(in_boxes(a.x + 16 * b.x)) == expected);
}

}  // namespace
}  // namespace plait::test
