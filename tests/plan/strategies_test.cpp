// Shapes that reach each schedule of the algorithms, against loops on the host. The inputs are
// small integers, so that every order of addition gives the exact answer.
#include <cmath>

#include "support/support.h"

namespace plait::test {
namespace {

PLAIT_DEVICE_SUITE(Strategies);

using Host = std::vector<std::int32_t>;

// An array of rank 3, on the host too. Functions of it work along its middle axis.
struct Block {
  Block(const Shape& extents, DType dtype, std::uint64_t seed = 1)
      : shape(extents),
        host(random_integers(shape[0] * shape[1] * shape[2], seed, 0, 12)),
        x(stored(astype(array(host, shape), dtype))) {}

  // Calls `visit` with the elements of each line along the middle axis, and their positions.
  template <class Visit>
  void for_each_line(const Visit& visit) const {
    Host line(shape[1]);
    for (std::int64_t outer = 0; outer < shape[0]; ++outer) {
      for (std::int64_t inner = 0; inner < shape[2]; ++inner) {
        std::int64_t first = outer * shape[1] * shape[2] + inner;
        for (std::int64_t i = 0; i < shape[1]; ++i) line[i] = host[first + i * shape[2]];
        visit(line, first);
      }
    }
  }

  Shape shape;
  Host host;
  Array x;
};

std::int64_t total_of(const Host& line) {
  std::int64_t total = 0;
  for (std::int32_t element : line) total += element;
  return total;
}

// Whole, ragged and unaligned lines; along and across memory; split and not; short and unrolled.
const std::vector<Shape> kShapes = {
    {1, 1 << 20, 1}, {1, 300007, 1}, {3, 70001, 1},  {700, 512, 1},  {257, 65, 1},   {5, 8192, 1},
    {3, 12000, 1},   {1, 4099, 256}, {1, 1001, 333}, {1, 220001, 5}, {220001, 5, 1}, {66000, 16, 1},
    {900, 64, 1},    {6, 100, 36},   {1, 70, 16000}, {257, 4097, 1}, {1, 700, 1501}};

TEST_P(Strategies, SumsAndArgmaxAlongEveryKindOfLine) {
  for (const Shape& shape : kShapes) {
    Block block(shape, float32);
    Host sums;
    Host peaks;
    block.for_each_line([&](const Host& line, std::int64_t) {
      sums.push_back(static_cast<std::int32_t>(total_of(line)));
      peaks.push_back(
          static_cast<std::int32_t>(std::max_element(line.begin(), line.end()) - line.begin()));
    });
    EXPECT_THAT(sum(block.x, 1), HasValues(sums)) << shape;
    EXPECT_THAT(argmax(block.x, 1), HasValues(peaks)) << shape;
  }
}

TEST_P(Strategies, ArgmaxFindsALonePeakInTheLastTileOrTheRemainder) {
  for (std::int64_t length : {300007, 1 << 18}) {
    for (std::int64_t peak : {length - 1, length - 5, length / 2}) {
      Array x = stored(astype(arange(length) >= peak, float32));
      EXPECT_THAT(argmax(x), HasValues({static_cast<long double>(peak)}));
    }
  }
  // Rows of 1001 in a pitch of 1004: the remainder of the first row precedes the tiles of the
  // second.
  Array grid = stored(reshape(astype(arange(3 * 1004) >= 1000, float32), {3, 1004}));
  EXPECT_THAT(argmax(grid(Slice(), Slice(0, 1001))), HasValues({1000}));
  EXPECT_THAT(argmax(matrix_transpose(grid)), HasValues({1}));
}

TEST_P(Strategies, RowsAreReducedAndBroadcastBackTwice) {
  for (const Shape& shape : kShapes) {
    Block block(shape, int32);
    Host expected(block.host.size());
    block.for_each_line([&](const Host& line, std::int64_t first) {
      std::int32_t peak = *std::max_element(line.begin(), line.end());
      std::int64_t total = total_of(line) - peak * shape[1];
      for (std::int64_t i = 0; i < shape[1]; ++i) {
        expected[first + i * shape[2]] = static_cast<std::int32_t>(line[i] - peak - total);
      }
    });
    Array d = block.x - max(block.x, 1, {.keepdims = true});
    Array y = d - astype(sum(d, 1, {.keepdims = true}), int32);
    EXPECT_TRUE(y.to_vector<std::int32_t>() == expected) << shape;
  }
}

TEST_P(Strategies, StencilsTakeSeveralRowsAtOnce) {
  for (const Shape& shape : {Shape(1, 1029, 1031), Shape(3, 346, 1026), Shape(1, 1029, 1028)}) {
    Block block(shape, int32);
    Host expected;
    for (std::int64_t row = 0; row < shape[0] * shape[1]; ++row) {
      if (row % shape[1] == 0 || row % shape[1] == shape[1] - 1) continue;
      for (std::int64_t i = row * shape[2] + 1; i < (row + 1) * shape[2] - 1; ++i) {
        expected.push_back(block.host[i - shape[2]] + 2 * block.host[i + shape[2]] +
                           3 * block.host[i - 1] - block.host[i + 1]);
      }
    }
    auto at = [&](int down, int right) {
      return block.x(Slice(), Slice(down, shape[1] - 2 + down), Slice(right, shape[2] - 2 + right));
    };
    Array y = at(0, 1) + 2 * at(2, 1) + 3 * at(1, 0) - at(1, 2);
    if (device().name() != "cpu") {
      EXPECT_THAT(explain(y), testing::HasSubstr("8 rows a thread"));
    }
    EXPECT_TRUE(y.to_vector<std::int32_t>() == expected) << shape;
  }
}

TEST_P(Strategies, TransposesOfEveryWidthAndAlignment) {
  for (DType dtype : {uint8, float16, float32, int64}) {
    for (const Shape& shape : {Shape(1, 1040, 1024), Shape(2, 1001, 531), Shape(3, 120002, 3)}) {
      Block block(shape, dtype);
      Host expected;
      block.for_each_line([&](const Host& line, std::int64_t) {
        for (std::int32_t element : line) expected.push_back(element + 1);
      });
      Array y = stored(matrix_transpose(block.x) + 1);
      EXPECT_TRUE(astype(y, int32).to_vector<std::int32_t>() == expected) << dtype << shape;
    }
  }
}

// The elements of `permute_dims(x, order)`, for a row-major `x` of rank 4.
Host permuted(const Host& host, const Shape& shape, const std::vector<int>& order) {
  std::vector<std::int64_t> strides = {shape[1] * shape[2] * shape[3], shape[2] * shape[3],
                                       shape[3], 1};
  Host elements(host.size());
  for (std::size_t i = 0; i < host.size(); ++i) {
    std::int64_t position = 0;
    auto rest = static_cast<std::int64_t>(i);
    for (int axis = 3; axis >= 0; rest /= shape[order[axis--]]) {
      position += rest % shape[order[axis]] * strides[order[axis]];
    }
    elements[i] = host[position];
  }
  return elements;
}

TEST_P(Strategies, OperandsInThreeOrdersMeetInBoxes) {
  const std::vector<int> reversed = {3, 2, 1, 0};
  const std::vector<int> swapped = {2, 3, 0, 1};
  for (auto [dtype, n] :
       {std::pair(uint8, Shape(5, 331, 3, 213)), {int64, Shape(67, 2, 7, 1123)}}) {
    Host host = random_integers(n[0] * n[1] * n[2] * n[3], 1, 0, 80);
    auto as = [&, type = dtype](const Shape& shape) {
      return stored(astype(array(host, shape), type));
    };
    Shape second(n[3], n[2], n[1], n[0]);
    Shape third(n[2], n[3], n[0], n[1]);
    Host expected = permuted(host, second, reversed);
    Host more = permuted(host, third, swapped);
    for (std::size_t i = 0; i < host.size(); ++i)
      expected[i] += host[host.size() - 1 - i] + more[i];
    Array y = flip(as(n)) + permute_dims(as(second), reversed) + permute_dims(as(third), swapped);
    EXPECT_TRUE(astype(stored(y), int32).to_vector<std::int32_t>() == expected) << dtype;
  }
}

TEST_P(Strategies, ReductionsOfPermutedRowsKeepTheirPlaces) {
  for (std::int64_t length : {9, 70}) {
    Block block({length == 9 ? 401 : 51, length, 301}, int32);
    Host sums(block.shape[0] * block.shape[2]);
    block.for_each_line([&](const Host& line, std::int64_t first) {
      sums[first % 301 * block.shape[0] + first / (301 * length)] =
          static_cast<std::int32_t>(total_of(line));
    });
    EXPECT_THAT(sum(permute_dims(block.x, {2, 1, 0}), 1), HasValues(sums)) << length;
  }
}

// Equal peaks abound, so only a merge that minds their places finds the first.
TEST_P(Strategies, LinesOfSeveralAxesAreWalkedInAnyOrder) {
  for (const Shape& shape : {Shape(2051, 18, 34), Shape(6, 401, 453)}) {
    Block block(shape, uint8);
    Array turned = stored(permute_dims(block.x, {2, 1, 0}));
    Array inner = block.x(Slice(), Slice(1, {}), Slice(1, {}));
    Array twice = inner + permute_dims(turned, {2, 1, 0})(Slice(), Slice(1, {}), Slice(1, {}));
    Host host;
    Host columns(shape[2] - 1);
    for (std::int64_t i = 0; i < std::ssize(block.host); ++i) {
      if (i / shape[2] % shape[1] == 0 || i % shape[2] == 0) continue;
      host.push_back(block.host[i]);
      columns[i % shape[2] - 1] += block.host[i];
    }
    auto peak = static_cast<long double>(std::ranges::max_element(host) - host.begin());
    auto total = static_cast<long double>(total_of(host));
    EXPECT_THAT(sum(inner, {0, 1}), HasValues(columns)) << shape;
    EXPECT_THAT(sum(inner), HasValues({total})) << shape;
    EXPECT_THAT(argmax(inner), HasValues({peak})) << shape;
    EXPECT_THAT(sum(twice), HasValues({2 * total})) << shape;
    EXPECT_THAT(argmax(twice), HasValues({peak})) << shape;
  }
}

TEST_P(Strategies, ManyShortLinesAreScannedSideBySide) {
  for (auto [dtype, shape] :
       {std::pair(int32, Shape(2, 2, 541'001)), {int64, Shape(8'500, 3, 64)}}) {
    Block block(shape, dtype);
    Host sums(block.host.size());
    block.for_each_line([&](const Host& line, std::int64_t first) {
      std::int32_t total = 0;
      for (std::size_t i = line.size(); i-- > 0; total += line[i]) {
        sums[first + i * block.shape[2]] = total;
      }
    });
    // Stored with the lines outermost, the other two axes merge.
    Array swapped = permute_dims(stored(permute_dims(block.x, {1, 0, 2})), {1, 0, 2});
    for (const Array& x : {block.x, swapped}) {
      Array y = cumulative_sum(x, 1, {.dtype = dtype, .exclusive = true, .reverse = true});
      EXPECT_TRUE(astype(stored(y), int32).to_vector<std::int32_t>() == sums) << dtype;
    }
  }
}

TEST_P(Strategies, QuotientsThatShareADivisorRoundAsAnyDo) {
  constexpr std::int64_t kRows = 512;
  constexpr std::int64_t kColumns = 256;
  // Floats of every exponent, or else near 1, with some that are special.
  auto floats = [](std::int64_t count, std::int64_t run) {
    const std::vector<float> special = {0.f, -0.f, 1e-45f, 3e38f, INFINITY, 0x1.fffffep0f, -3.f};
    Host digits = random_integers(count, count, 0, (1 << 23) - 1);
    std::vector<float> values;
    for (std::int64_t i = 0; i < count; ++i) {
      auto exponent = static_cast<int>(i / run % 2 == 0 ? i % 5 : i / 8 * 37 % 277 - 150);
      values.push_back(i % 61 == 0 ? special[i / 61 % special.size()]
                                   : std::ldexp(1 + digits[i] * 0x1p-23f, exponent));
    }
    return values;
  };
  std::vector<float> top = floats(kRows * kColumns, kColumns);
  std::vector<float> bottom = floats(kRows, 2);
  std::vector<float> got =
      (array(top, {kRows, kColumns}) / array(bottom, {kRows, 1})).to_vector<float>();
  std::vector<float> alone(top.size());
  for (std::size_t i = 0; i < top.size(); ++i) alone[i] = bottom[i / kColumns];
  alone = (array(top) / array(alone)).to_vector<float>();
  // It may flush denormals, so it is held only to its own quotients.
  bool is_webgpu = default_device().name().starts_with("webgpu");
  for (std::size_t i = 0; i < top.size(); ++i) {
    float wanted = is_webgpu ? alone[i] : top[i] / bottom[i / kColumns];
    ASSERT_TRUE(std::isnan(wanted)
                    ? std::isnan(got[i])
                    : got[i] == wanted && std::signbit(got[i]) == std::signbit(wanted))
        << top[i] << " / " << bottom[i / kColumns] << " gave " << got[i];
  }
}

TEST_P(Strategies, MapsAtEveryOffsetLeaveTheirNeighboursAlone) {
  for (DType dtype : {uint8, int16, float32}) {
    Block block({1, 9000, 1}, dtype);
    Array flat = reshape(block.x, {-1});
    for (int offset : {0, 1, 2, 4, 16}) {
      Array y = stored(zeros({9000}, {.dtype = dtype}));
      y.at(Slice(offset, offset + 8203)) = flat(Slice(16, 16 + 8203));
      Host expected(9000);
      std::copy_n(block.host.begin() + 16, 8203, expected.begin() + offset);
      EXPECT_THAT(y, HasValues(expected)) << dtype << offset;
    }
  }
}

TEST_P(Strategies, NestedReductionsFindTheNearestCentre) {
  for (const Shape& shape : {Shape(2001, 40, 16), Shape(45000, 8, 3), Shape(300, 130, 70)}) {
    auto [count, k, dims] = std::tuple(shape[0], shape[1], shape[2]);
    Block points({count, 1, dims}, float32);
    Block centres({1, k, dims}, float32, 2);
    Host expected;
    for (std::int64_t p = 0; p < count; ++p) {
      Host distances(k);
      for (std::int64_t i = 0; i < k * dims; ++i) {
        std::int32_t d = points.host[p * dims + i % dims] - centres.host[i];
        distances[i / dims] += d * d;
      }
      expected.push_back(static_cast<std::int32_t>(
          std::min_element(distances.begin(), distances.end()) - distances.begin()));
    }
    Array d = points.x - centres.x;
    EXPECT_THAT(argmin(sum(d * d, 2), 1), HasValues(expected)) << shape;
  }
}

TEST_P(Strategies, AllPairsShareATinyAxis) {
  constexpr std::int64_t kBodies = 701;
  Block p({1, kBodies, 3}, float32);
  Values expected(kBodies * 3);
  for (std::int64_t i = 0; i < kBodies * 3; i += 3) {
    for (std::int64_t j = 0; j < kBodies * 3; j += 3) {
      auto d = [&](int c) { return p.host[j + c] - p.host[i + c]; };
      double r = std::sqrt(d(0) * d(0) + d(1) * d(1) + d(2) * d(2) + 1);
      for (int c = 0; c < 3; ++c) expected[i + c] += d(c) / r;
    }
  }
  Array d = p.x - permute_dims(p.x, {1, 0, 2});
  EXPECT_THAT(sum(d / sqrt(sum(d * d, 2, {.keepdims = true}) + 1), 1),
              HasValuesNear(expected, {.absolute = 1e-3}));
}

// Few places and many, so that both kinds of table and both ways of adding are used.
TEST_P(Strategies, ScattersIntoSmallAndLargeTargets) {
  constexpr std::int64_t kUpdates = 30001;
  for (std::int64_t width : {1, 4}) {
    for (std::int32_t places : {5, 20000, 400000}) {
      Block updates({kUpdates, width, 1}, float32);
      Host where = random_integers(kUpdates, 5, 0, places);
      for (std::size_t i = 3; i < where.size(); i += 3) where[i] = where[i / 2];
      Host last(places * width);
      Host sums(places * width);
      for (std::int64_t i = 0; i < kUpdates * width; ++i) {
        last[where[i / width] * width + i % width] = updates.host[i];
        sums[where[i / width] * width + i % width] += updates.host[i];
      }
      Array target = zeros({places, width, 1});
      EXPECT_THAT(scatter_nd(target, array(where), updates.x), HasValues(last)) << places;
      EXPECT_THAT(scatter_nd(target, array(where), updates.x, {.op = Combine::add}),
                  HasValues(sums))
          << places;
    }
  }
}

}  // namespace
}  // namespace plait::test
