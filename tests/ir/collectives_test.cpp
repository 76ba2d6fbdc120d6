// Reductions, scans and broadcasts among threads, under an operator that does not commute.
#include "ir/collectives.h"

#include <random>

#include "ir/driver_fixture.h"

namespace plait::test {
namespace {

using ir::Builder;
using ir::Space;
using ir::Value;
using ir::Values;
using Tuple = std::vector<Bits>;

// The first two elements are a map x -> a x + b, and maps compose. Of the others, the earlier and
// the later tuple's win in turn.
template <class T>
std::vector<T> compose(const std::vector<T>& f, const std::vector<T>& g) {
  std::vector<T> h = {g[0] * f[0], g[0] * f[1] + g[1]};
  for (std::size_t i = 2; i < f.size(); ++i) h.push_back(i % 2 == 0 ? f[i] : g[i]);
  return h;
}

Tuple fold(const std::vector<Tuple>& tuples, std::size_t begin, std::size_t end) {
  Tuple total = tuples[begin];
  for (std::size_t i = begin + 1; i < end; ++i) total = compose(total, tuples[i]);
  for (int i : {0, 1}) total[i] &= bit_mask(uint32);
  return total;
}

class Collectives : public DriverTest {
 protected:
  using Body = std::function<std::vector<Values>(Builder&, const Values&)>;
  static constexpr std::uint32_t kGroups = 2;

  // Gives each thread a random tuple, and returns each result of `body` for each thread.
  std::vector<std::vector<Tuple>> run_on(std::uint32_t size, const std::vector<DType>& dtypes,
                                         const Body& body) {
    std::size_t threads = std::size_t{size} * kGroups;
    std::mt19937_64 random(size);
    Column words{uint64, {}};
    inputs_.assign(threads, {});
    for (Tuple& tuple : inputs_) {
      for (DType dtype : dtypes) {
        // Odd factors forget nothing, and a clear bit in the exponent rules out NaN.
        Bits bits = (random() | (tuple.empty() ? 1 : 0)) & (dtype == bool_ ? 1 : bit_mask(dtype));
        if (is_floating(dtype)) bits &= ~(Bits{1} << (8 * itemsize(dtype) - 2));
        tuple.push_back(bits);
        words.bits.push_back(bits);
      }
    }

    Builder builder("collective", size);
    ir::StorageId from = builder.declare({Space::input});
    ir::StorageId to = builder.declare({Space::output});
    Value first = (builder.group_id() * size + builder.local_id()) * dtypes.size();
    auto place = [&](std::size_t slot, DType dtype) {
      return (first + slot) * (8 / itemsize(dtype));
    };
    Values mine;
    for (DType dtype : dtypes) mine.push_back(builder.load(from, dtype, place(mine.size(), dtype)));
    std::vector<Values> results = body(builder, mine);
    std::size_t count = words.bits.size();
    for (std::size_t r = 0; r < results.size(); ++r) {
      for (std::size_t i = 0; i < dtypes.size(); ++i) {
        builder.store(to, place(r * count + i, dtypes[i]), results[r][i]);
      }
    }
    Buffer input = upload(words);
    Buffer output = upload({uint64, std::vector<Bits>(results.size() * count)});
    run(builder.finish(), kGroups, {&input, &output});

    std::vector<Bits> bits = download(output, uint64, results.size() * count);
    std::vector<std::vector<Tuple>> tuples(results.size());
    for (std::size_t i = 0; i < bits.size(); i += dtypes.size()) {
      tuples[i / count].emplace_back(&bits[i], &bits[i] + dtypes.size());
    }
    return tuples;
  }

  // The calls follow each other in a loop, with no barrier between.
  void check_workgroup(std::uint32_t size, bool shuffles, const std::vector<DType>& dtypes) {
    if (size > static_cast<std::uint32_t>(driver().capabilities().max_group_size)) return;
    SCOPED_TRACE(testing::Message() << size << " threads, shuffles " << shuffles);
    Tuple identity(dtypes.size());
    identity[0] = 1;
    auto results = run_on(size, dtypes, [&](Builder& builder, const Values& mine) {
      ir::Workgroup group(builder, shuffles);
      Values none;
      for (DType dtype : dtypes) none.push_back(builder.constant(dtype, identity[none.size()]));
      std::vector kept(5, std::vector<ir::Variable>());
      for (auto& tuple : kept) tuple = std::vector<ir::Variable>(none.begin(), none.end());
      builder.for_(builder.integer(uint32, 0), 3, 1, [&](Value trip) {
        auto [before, total] = group.prefix(mine, none, compose<Value>);
        std::vector<Values> now = {group.reduce(mine, compose<Value>),
                                   group.scan(mine, compose<Value>), before, total,
                                   group.broadcast(mine, trip * size / 3)};
        for (std::size_t r = 0; r < now.size(); ++r) {
          for (std::size_t i = 0; i < mine.size(); ++i) kept[r][i].set(now[r][i]);
        }
      });
      std::vector<Values> last(kept.size());
      for (std::size_t r = 0; r < kept.size(); ++r) {
        for (const ir::Variable& variable : kept[r]) last[r].push_back(variable.get());
      }
      return last;
    });
    for (std::size_t first = 0; first < inputs_.size(); first += size) {
      Tuple total = fold(inputs_, first, first + size);
      Tuple before = identity;
      for (std::size_t t = first; t < first + size; ++t) {
        ASSERT_EQ(results[0][t], total) << t;
        ASSERT_EQ(results[2][t], before) << t;
        before = t == first ? inputs_[t] : fold({before, inputs_[t]}, 0, 2);
        ASSERT_EQ(results[1][t], before) << t;
        ASSERT_EQ(results[3][t], total) << t;
        ASSERT_EQ(results[4][t], inputs_[first + 2 * size / 3]) << t;
      }
    }
  }

  // Otherwise each one takes barriers, which a software driver is slow to compile.
  bool shuffles_are_fast() const { return driver().capabilities().fast_shuffles; }

  std::vector<DType> every_dtype() const {
    std::vector<DType> all = dtypes();
    all.insert(all.begin(), {uint32, uint32, bool_});
    return all;
  }

  std::vector<Tuple> inputs_;
};

INSTANTIATE_TEST_SUITE_P(, Collectives, testing::Values("cpu", "webgpu", "cuda", "check"),
                         [](const auto& instance) { return instance.param; });

TEST_P(Collectives, WorkgroupsOfAnySizeKeepOrderInMemory) {
  for (std::uint32_t size : {1, 2, 26, 64, 1023}) {
    check_workgroup(size, size % ir::kSubgroupSize != 0, {uint32, uint32});
  }
}

TEST_P(Collectives, WideTuplesOfEveryDtypePassThroughMemory) {
  check_workgroup(3, false, every_dtype());
  check_workgroup(256, false, {uint32, uint32, bool_, int64});  // A 64-bit word goes in two parts.
}

TEST_P(Collectives, WholeSubgroupsKeepOrderWithShuffles) {
  for (std::uint32_t size : {32, 96, 160, 256, 736, 1024}) {
    if (shuffles_are_fast() || size == 96) check_workgroup(size, true, {uint32, uint32});
  }
}

TEST_P(Collectives, SubgroupsShuffleReduceAndScanEveryDtype) {
  constexpr std::size_t kLanes = ir::kSubgroupSize;
  auto types = shuffles_are_fast() ? every_dtype() : std::vector{uint32, uint32, bool_, int16};
  auto results = run_on(2 * kLanes, types, [](Builder& builder, const Values& mine) {
    return std::vector{ir::subgroup_shuffle(mine, builder.local_id() * 7 % kLanes),
                       ir::subgroup_reduce(mine, compose<Value>),
                       ir::subgroup_scan(mine, compose<Value>)};
  });
  for (std::size_t t = 0; t < inputs_.size(); ++t) {
    std::size_t first = t / kLanes * kLanes;
    ASSERT_EQ(results[0][t], inputs_[first + t * 7 % kLanes]) << t;
    ASSERT_EQ(results[1][t], fold(inputs_, first, first + kLanes)) << t;
    ASSERT_EQ(results[2][t], fold(inputs_, first, t + 1)) << t;
  }
}

TEST_P(Collectives, ExclusiveScansWithShufflesHaveTheBitsOfInclusiveOnes) {
  constexpr std::uint32_t kSize = 256;
  auto results = run_on(kSize, {uint32}, [](Builder& builder, const Values& mine) {
    ir::Workgroup group(builder, true);
    auto add = [](const Values& a, const Values& b) { return Values{a[0] + b[0]}; };
    Values terms = {cast(mine[0], float32)};
    Values before = group.exclusive_scan(terms, {builder.real(float32, 0)}, add);
    return std::vector<Values>{{bitcast(group.scan(terms, add)[0], uint32)},
                               {bitcast(before[0], uint32)}};
  });
  for (std::size_t t = 1; t < kSize; ++t) ASSERT_EQ(results[1][t], results[0][t - 1]) << t;
}

TEST(CollectiveMemory, CallsShareAtMostFourKiB) {
  auto bytes = [](std::uint32_t size, bool shuffles, const std::vector<DType>& dtypes) {
    Builder builder("lean", size);
    ir::Workgroup group(builder, shuffles);
    Values mine;
    for (DType dtype : dtypes) mine.push_back(builder.argument(dtype));
    auto first = [](const Values& a, const Values&) { return a; };
    group.scan(group.reduce(mine, first), first);
    std::size_t total = 0;
    for (const ir::Storage& array : builder.program().storage) {
      total += array.length * itemsize(array.dtype);
    }
    return total;
  };
  EXPECT_EQ(bytes(32, true, {int64}), 0);
  EXPECT_EQ(bytes(256, true, {float32}), 8 * 4);
  EXPECT_EQ(bytes(256, false, {bool_, int8, float16}), 256 * 4);
  EXPECT_EQ(bytes(256, false, std::vector(16, int64)), 4096);
  EXPECT_EQ(bytes(1024, false, {int64, float32}), 4096);
}

}  // namespace
}  // namespace plait::test
