// Seeded random programs give the same results as a naive array on the host.
//
// A failure prints its program and seed. PLAIT_TEST_SEED=n runs that program alone.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>
#include <random>
#include <string>
#include <utility>

#include "array/mirrored.h"
#include "core/types.h"
#include "support/devices.h"

namespace plait::test {
namespace {

constexpr int kQuickPrograms = 60;
constexpr int kLargePrograms = 600;

// On both sides of the widths of vectors, subgroups, workgroups and tiles.
constexpr std::array kExtents = {1, 2, 2, 3, 3, 4, 4, 5, 8, 16, 33, 64, 65, 300, 1024, 5000, 20001};
constexpr std::array kSizeLimits = {100, 3000, 3000, 25000, 25000, 100000};
constexpr std::array kDTypes = {float32, float32, float32, float32, int32,    int32,   int64, uint8,
                                int8,    int16,   uint32,  float16, bfloat16, float64, bool_};
constexpr int kMaxRank = 5;

// Draws are always made in statements of their own, or in braces, since compilers differ in the
// order that they evaluate arguments.
class RandomProgram {
 public:
  explicit RandomProgram(std::uint64_t seed) : bits_(seed), size_limit_(one_of(kSizeLimits)) {}

  void run() {
    Integers shape = new_shape(1 + below(4), size_limit_);
    keep(input(one_of(kDTypes), shape));
    for (int steps = 4 + below(12); steps > 0;) {
      try {
        step();
        --steps;
      } catch (const Inexact&) {
        continue;
      }
    }
    if (one_in(2)) evaluate_some();
    for (std::int64_t i : permutation(live_count())) check(live_[i]);
  }

  const std::string& listing() const { return listing_; }

 private:
  int below(std::int64_t limit) { return static_cast<int>(bits_() % limit); }
  bool one_in(int odds) { return below(odds) == 0; }
  template <class T, std::size_t N>
  T one_of(const std::array<T, N>& choices) {
    return choices[below(N)];
  }
  int live_count() const { return static_cast<int>(live_.size()); }

  Integers permutation(int count) {
    Integers order(count);
    std::iota(order.begin(), order.end(), 0);
    for (int i = count; i > 1; --i) std::swap(order[i - 1], order[below(i)]);
    return order;
  }

  std::int64_t new_extent(std::int64_t limit) {
    std::int64_t extent = one_of(kExtents);
    return extent <= std::max<std::int64_t>(limit, 1) ? extent : new_extent(limit);
  }

  Integers new_shape(int rank, std::int64_t limit) {
    Integers shape(rank, 1);
    for (std::int64_t axis : permutation(rank)) {
      std::int64_t room = limit / product(shape);
      shape[axis] = new_extent(room);
      if (one_in(2)) shape[axis] = std::max(shape[axis], new_extent(room));
    }
    return shape;
  }

  Range new_range(std::int64_t extent, std::int64_t count) {
    std::int64_t widest = count > 1 ? (extent - 1) / (count - 1) : 1;
    std::int64_t step = one_in(2) ? 1 : 1 + below(std::min<std::int64_t>(widest, 7));
    std::int64_t first = below(extent - (count - 1) * step);
    return one_in(4) ? Range{first + (count - 1) * step, count, -step} : Range{first, count, step};
  }

  std::vector<Range> new_ranges(const Integers& shape) {
    std::vector<Range> ranges;
    for (std::int64_t extent : shape) {
      std::array<std::int64_t, 5> counts = {extent, extent, std::max<std::int64_t>(extent - 1, 1),
                                            1 + below(extent), new_extent(extent)};
      ranges.push_back(new_range(extent, one_of(counts)));
    }
    return ranges;
  }

  Mirrored data(DType dtype, const Integers& shape, std::int64_t low, std::int64_t high) {
    return upload(generate(dtype, shape, [&](const Integers&) { return low + below(high - low); }));
  }

  static DType supported(DType dtype) { return default_device().supports(dtype) ? dtype : float32; }

  Mirrored input(DType wanted, const Integers& shape) {
    DType dtype = supported(wanted);
    if (one_in(10)) return constant(dtype, shape, below(dtype == bool_ ? 2 : 5));
    if (one_in(10) && !is_half(dtype)) return cast(counting(shape), dtype);
    // Narrow data has ties; wide data has its extremes in few places.
    int reach = one_in(2) || is_half(dtype) ? 4 : 120;
    if (dtype == bool_) return data(dtype, shape, 0, 2);
    return data(dtype, shape, is_unsigned_integer(dtype) ? 0 : -reach, reach);
  }

  // Part of a live array in exactly this shape if one is large enough, or else a new input.
  Mirrored operand(DType dtype, const Integers& shape) {
    const Mirrored& source = live_[below(live_count())];
    if (source.host.shape == shape && !one_in(4)) return cast(source, dtype);
    bool covers = source.host.shape.size() == shape.size() &&
                  std::equal(shape.begin(), shape.end(), source.host.shape.begin(),
                             [](std::int64_t part, std::int64_t whole) { return part <= whole; });
    if (covers && !one_in(4)) {
      std::vector<Range> ranges;
      for (std::size_t i = 0; i < shape.size(); ++i) {
        ranges.push_back(new_range(source.host.shape[i], shape[i]));
      }
      return cast(slice(source, ranges), dtype);
    }
    if (!one_in(4)) return input(dtype, shape);
    Integers axes = permutation(static_cast<int>(shape.size()));
    Integers stored_shape(shape.size());
    for (std::size_t i = 0; i < shape.size(); ++i) stored_shape[axes[i]] = shape[i];
    return permute(input(dtype, stored_shape), axes);
  }

  // The same, in any shape that broadcasts to this one.
  Mirrored broadcast_operand(DType dtype, Integers shape) {
    if (one_in(4)) shape.erase(shape.begin(), shape.begin() + below(std::ssize(shape) + 1));
    for (std::int64_t& extent : shape) extent = one_in(4) ? 1 : extent;
    return operand(dtype, shape);
  }

  // Indices for axes of which the shortest has this extent.
  Mirrored indices(const Integers& shape, std::int64_t extent, IndexMode mode) {
    DType dtype = one_in(2) ? int32 : int64;
    if (mode != IndexMode::raise && one_in(2)) return operand(dtype, shape);
    std::int64_t reach = mode == IndexMode::raise ? extent : 2 * extent + 1;
    return data(dtype, shape, -reach, reach);
  }

  static Mirrored numeric(const Mirrored& x) { return x.host.dtype == bool_ ? cast(x, int32) : x; }

  Mirrored reshaped(const Mirrored& x) {
    Integers shape;
    std::int64_t left = product(x.host.shape);
    for (int rank = below(4); rank > 0; --rank) {
      bool reuses = x.host.ndim() > 0 && one_in(2);
      shape.push_back(
          std::gcd(left, reuses ? x.host.shape[below(x.host.ndim())] : one_of(kExtents)));
      left /= shape.back();
    }
    shape.insert(shape.begin() + below(std::ssize(shape) + 1), left);
    return reshape(x, shape);
  }

  // `x` repeated along a new axis.
  Mirrored expanded(const Mirrored& x) {
    if (x.host.ndim() >= kMaxRank) return reshaped(x);
    Integers shape = x.host.shape;
    int axis = below(x.host.ndim() + 1);
    shape.insert(shape.begin() + axis, 1);
    Mirrored narrow = reshape(x, shape);
    shape[axis] = new_extent(2 * size_limit_ / product(shape));
    return broadcast(narrow, shape);
  }

  Mirrored mapped(const Mirrored& x) {
    Mirrored other = broadcast_operand(x.host.dtype, x.host.shape);
    if (x.host.dtype == bool_ || one_in(6)) {
      return choose(broadcast_operand(bool_, x.host.shape), x, other);
    }
    return combine(static_cast<Binary>(one_in(2) ? below(3) : below(7)), x, other);
  }

  Mirrored reduced_keeping_axes(const Mirrored& x, Integers& axes) {
    axes = permutation(x.host.ndim());
    axes.resize(one_in(3) ? 1 + below(x.host.ndim()) : 1);
    std::sort(axes.begin(), axes.end());
    auto op = one_in(3) ? Reduction::sum : static_cast<Reduction>(below(10));
    return reduce(op, is_unsigned_integer(x.host.dtype) ? cast(x, int32) : x, axes);
  }

  Mirrored reduced(const Mirrored& x) {
    Integers axes;
    Mirrored result = reduced_keeping_axes(x, axes);
    if (one_in(4)) return result;
    Integers shape = x.host.shape;
    for (std::size_t i = axes.size(); i-- > 0;) shape.erase(shape.begin() + axes[i]);
    return reshape(result, shape);
  }

  // Reduces and broadcasts back, as softmax does, often twice over the same axes.
  Mirrored normalised(const Mirrored& x) {
    Integers axes;
    Mirrored summary = cast(reduced_keeping_axes(x, axes), x.host.dtype);
    Mirrored centred = combine(Binary::subtract, x, summary);
    if (one_in(2) || is_unsigned_integer(x.host.dtype)) return centred;
    Reduction second = one_in(2) ? Reduction::sum : Reduction::max;
    return combine(Binary::add, centred, cast(reduce(second, centred, axes), x.host.dtype));
  }

  Mirrored joined(const Mirrored& x) {
    Integers shape = x.host.shape;
    int axis = below(x.host.ndim());
    shape[axis] = new_extent(size_limit_ * shape[axis] / product(shape));
    return concat(x, operand(x.host.dtype, shape), axis);
  }

  Mirrored gathered(const Mirrored& x) {
    int axis = below(x.host.ndim());
    std::int64_t extent = x.host.shape[axis];
    auto mode = static_cast<IndexMode>(below(4));
    int rank = x.host.ndim() < kMaxRank ? below(3) : 1;
    Integers shape = new_shape(rank, size_limit_ * extent / product(x.host.shape));
    return take(x, indices(shape, extent, mode), axis, mode);
  }

  Mirrored scattered(const Mirrored& x) {
    const Integers& extents = x.host.shape;
    int depth = 1 + below(std::min(x.host.ndim(), 3));
    ScatterOptions options = {static_cast<Combine>(below(2)), static_cast<IndexMode>(below(4))};
    Integers shape(extents.begin() + depth, extents.end());
    shape.insert(shape.begin(), new_extent(size_limit_ / product(shape)));
    std::int64_t shortest = *std::min_element(extents.begin(), extents.begin() + depth);
    Mirrored places = indices({shape[0], depth}, shortest, options.mode);
    return scatter(x, places, broadcast_operand(x.host.dtype, shape), options);
  }

  Mirrored derived(const Mirrored& x) {
    if (x.host.ndim() == 0) return mapped(expanded(x));
    switch (below(18)) {
      case 0:
      case 1: return slice(x, new_ranges(x.host.shape));
      case 2: return permute(x, permutation(x.host.ndim()));
      case 3: return reshaped(x);
      case 4: return expanded(x);
      case 5: return cast(x, supported(one_of(kDTypes)));
      case 6: return joined(x);
      case 7: return gathered(x);
      case 8: return scattered(numeric(x));
      case 9:
      case 10: return reduced(x);
      case 11: return reduced(mapped(expanded(x)));
      case 12: return reduced(reduced_after_expanding(x));
      case 13:
      case 14: return normalised(numeric(x));
      default: return mapped(x);
    }
  }

  // With a second reduction after it, this is the form of the k-means assignment.
  Mirrored reduced_after_expanding(const Mirrored& x) {
    Integers axes;
    return reduced_keeping_axes(mapped(expanded(x)), axes);
  }

  void write_to(Mirrored& target) {
    std::vector<Range> ranges = new_ranges(target.host.shape);
    Integers shape;
    for (const Range& range : ranges) shape.push_back(range.count);
    Mirrored values = broadcast_operand(target.host.dtype, shape);
    Combine op = target.host.dtype != bool_ && one_in(2) ? Combine::add : Combine::assign;
    note(write(target, ranges, values, op));
  }

  void evaluate_some() {
    std::vector<Array> arrays;
    std::string names;
    for (const Mirrored& x : live_) {
      if (one_in(2)) continue;
      arrays.push_back(x.array);
      names += " " + x.text;
    }
    note("eval" + names);
    eval(arrays);
  }

  void step() {
    int chosen = one_in(3) ? below(live_count()) : live_count() - 1;
    switch (below(16)) {
      case 0: return evaluate_some();
      case 1: return check(live_[chosen]);
      case 2:
      case 3: return write_to(live_[chosen]);
      default: keep(derived(live_[chosen]));
    }
    // The planner treats a node differently once no variable names it.
    if (one_in(3)) return;
    note("drop " + live_[chosen].text);
    live_.erase(live_.begin() + chosen);
  }

  void keep(Mirrored x) {
    std::string name = fmt::format("x{}", names_used_++);
    note(fmt::format("{} = {}", name, x.text));
    x.text = name;
    live_.push_back(std::move(x));
  }

  void check(const Mirrored& x) {
    note("read " + x.text);
    ASSERT_EQ(x.array.dtype(), x.host.dtype) << x.text;
    ASSERT_EQ(x.array.shape(), Shape(x.host.shape)) << x.text;
    Integers actual = x.array.to_vector<std::int64_t>();
    auto [got, expected] = std::mismatch(actual.begin(), actual.end(), x.host.elements.begin());
    if (got == actual.end()) return;
    FAIL() << fmt::format("element {} of {} is {}, not {}", got - actual.begin(), x.text, *got,
                          *expected);
  }

  void note(const std::string& statement) { listing_ += "  " + statement + "\n"; }

  std::mt19937_64 bits_;
  std::int64_t size_limit_;
  std::vector<Mirrored> live_;
  int names_used_ = 0;
  std::string listing_;
};

int failure_count() {
  return testing::UnitTest::GetInstance()->current_test_info()->result()->total_part_count();
}

void run_programs(int first, int count) {
  if (const char* only = std::getenv("PLAIT_TEST_SEED")) {
    first = std::stoi(only);
    count = 1;
  }
  for (int seed = first; seed < first + count; ++seed) {
    int earlier_failures = failure_count();
    RandomProgram program(seed);
    EXPECT_NO_THROW(program.run());
    EXPECT_EQ(failure_count(), earlier_failures) << "seed " << seed << ":\n" << program.listing();
  }
}

PLAIT_DEVICE_SUITE(RandomPrograms);
PLAIT_FUSED_AND_UNFUSED_SUITE(RandomProgramsLarge);

TEST_P(RandomPrograms, MatchTheHost) { run_programs(0, kQuickPrograms); }

TEST_P(RandomProgramsLarge, MatchTheHost) { run_programs(kQuickPrograms, kLargePrograms); }

}  // namespace
}  // namespace plait::test
