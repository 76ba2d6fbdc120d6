// Threads that work together: atomics, barriers and collectives.
#include <algorithm>
#include <functional>
#include <numeric>

#include "ops/access.h"
#include "plait/kernel.h"
#include "plan/executor.h"
#include "support/support.h"

namespace plait::test {
namespace {

using namespace kernel;

PLAIT_DEVICE_SUITE(KernelThreads);

// Composes maps `x * first + second`, which does not commute.
const auto kCompose = [](auto f, auto g) {
  return std::tuple{std::get<0>(f) * std::get<0>(g),
                    std::get<1>(f) * std::get<0>(g) + std::get<1>(g)};
};

bool has_64_bit_atomics(Device device) {
  return static_cast<plan::Executor&>(ops::Access::backend(device))
      .kernel_limits()
      .has_64_bit_atomics;
}

TEST_P(KernelThreads, AtomicsCombineInGlobalAndSharedMemory) {
  Kernel combine("combine", types<std::int8_t, std::int32_t, std::int64_t, Float16, float>,
                 []<class T>(Atomic<T> out) {
                   Shared<T> shared(3);
                   Int t = local_id();
                   if_(t < 3, [&] { shared[t] = 0; });
                   barrier();
                   Value<T> mine = cast<T>(t % 8 - 3);
                   atomic_add(shared[0], mine);
                   atomic_min(shared[1], mine);
                   atomic_max(shared[2], mine);
                   barrier();
                   if_(t == 0, [&] {
                     atomic_add(out[0], shared[0]);
                     atomic_min(out[1], shared[1] * cast<T>(group_id()));
                     atomic_max(out[2], shared[2] * cast<T>(group_id()));
                   });
                 });
  for (DType dtype : {int8, int32, int64, float16, float32}) {
    Array out = zeros({3}, {.dtype = dtype});
    if (dtype == int64 && !has_64_bit_atomics(device())) {
      EXPECT_ERROR(combine({.groups = 3}, out), TypeError, "no 64-bit atomics", "int64", "webgpu");
      continue;
    }
    combine({.groups = 3, .group_size = 64}, out);
    EXPECT_THAT(out, HasValues({96, -6, 8})) << dtype;
  }
}

TEST_P(KernelThreads, BitsExchangesAndOldValues) {
  Kernel mix("mix", [](Atomic<int> words, Out<int> slots, Out<int> seen) {
    Int i = global_id();
    atomic_or(words[0], 1 << (i % 20));
    atomic_and(words[1], ~(1 << (i % 20)));
    atomic_xor(words[2], i);
    slots[atomic_add(words[3], 1)] = i;
    seen[i] = atomic_exchange(words[4], i + 1);
    Var old = words[5];
    while_([] { return true; },
           [&] {
             Int found = atomic_compare_exchange(words[5], old, old + 3);
             if_(found == old, [] { break_(); });
             old = found;
           });
    words[6] = 7;
  });
  Array words = array({0, -1, 0, 0, 0, 0, 0});
  Array slots = empty({301}, {.dtype = int32});
  Array seen = empty({301}, {.dtype = int32});
  mix({.threads = 301}, words, slots, seen);
  std::vector<int> got = words.to_vector<int>();
  EXPECT_THAT(got, testing::ElementsAre(0xfffff, ~0xfffff, 300, 301, testing::_, 903, 7));
  std::vector<int> every(302);
  std::iota(every.begin(), every.end(), 0);
  std::vector<int> exchanged = seen.to_vector<int>();
  exchanged.push_back(got[4]);
  EXPECT_TRUE(std::is_permutation(every.begin(), every.end(), exchanged.begin()));
  EXPECT_TRUE(std::is_permutation(every.begin(), every.end() - 1, slots.to_vector<int>().begin()));
}

TEST_P(KernelThreads, ABarrierOrdersArgumentsToo) {
  Kernel rotate("rotate", [](Out<int> x) {
    Int first = group_id() * group_size();
    x[global_id()] = global_id();
    barrier();
    Int neighbour = x[first + (local_id() + 1) % group_size()];
    barrier();
    x[global_id()] = neighbour;
  });
  Array x = empty({2, 100}, {.dtype = int32});
  rotate({.groups = 2, .group_size = 100}, x);
  EXPECT_THAT(x(Slice(), Slice(98, {})), HasValues({99, 0, 199, 100}));
}

TEST_P(KernelThreads, SubgroupsHaveThirtyTwoLanesAndMayPartWays) {
  Kernel lanes("lanes", [](Out<unsigned> out) {
    Int t = local_id();
    if_(subgroup_id() == 1, [] { return_(); });
    auto mine = cast<unsigned>(t);
    out(0, t) = subgroup_shuffle(mine, lane_id() + 1);
    out(1, t) = subgroup_ballot(t % 3 == 0);
    out(2, t) = subgroup_scan(mine, std::plus{});
    out(3, t) = subgroup_exclusive_scan(mine, 0, std::plus{});
    for_(0, subgroup_id() + 1, [&](Int) { out(4, t) += subgroup_reduce(mine, std::plus{}); });
  });
  Array out = zeros({5, 96}, {.dtype = uint32});
  lanes({.groups = 1, .group_size = 96}, out);
  EXPECT_THAT(out(Slice(), 31), HasValues({0, 0x49249249, 496, 465, 496}));
  EXPECT_THAT(out(Slice(), 40), HasValues({0, 0, 0, 0, 0}));
  EXPECT_THAT(out(Slice(), 64), HasValues({65, 0x24924924, 64, 0, 3 * 2544}));
}

TEST_P(KernelThreads, WorkgroupCollectivesKeepTheOrder) {
  Kernel fold("fold", [](In<unsigned> x, Out<unsigned> out) {
    Int i = global_id();
    std::tuple mine{x[i] | 1, x[i]};
    out(0, i) = std::get<1>(group_scan(mine, kCompose));
    out(1, i) = std::get<1>(group_exclusive_scan(mine, {1, 0}, kCompose));
    out(2, i) = std::get<1>(group_reduce(mine, kCompose));
    out(3, i) = group_broadcast(x[i], -1);
    out(4, i) = group_reduce(x[i], Maximum{});
  });
  for (std::size_t size : {1, 45, 256}) {
    std::vector<unsigned> x;
    for (std::uint64_t bits : random_bits(2 * size, size)) x.push_back(bits);
    std::vector<unsigned> expected(5 * x.size());
    for (std::size_t first : {std::size_t{0}, size}) {
      unsigned total = 0;
      for (std::size_t i = first; i < first + size; ++i) {
        expected[x.size() + i] = total;
        expected[i] = total = total * (x[i] | 1) + x[i];
      }
      std::fill_n(&expected[2 * x.size() + first], size, total);
      std::fill_n(&expected[3 * x.size() + first], size, x[first + size - 1]);
      std::fill_n(&expected[4 * x.size() + first], size,
                  *std::max_element(&x[first], &x[first] + size));
    }
    Array out = empty({5, x.size()}, {.dtype = uint32});
    fold({.groups = 2, .group_size = size}, array(x), out);
    EXPECT_THAT(out, HasValues(expected)) << size;
  }
}

TEST_P(KernelThreads, PartGroupsCannotWorkTogether) {
  Array x = array({0});
  Kernel wait("wait", [](Out<int>) { barrier(); });
  EXPECT_ERROR(wait({.threads = 300}, x), ValueError, "barrier at together_test.cpp",
               "give groups");
  Kernel vote("vote", [](Out<int>) { subgroup_ballot(true); });
  EXPECT_ERROR(vote({.groups = 1, .group_size = 48}, x), ValueError, "multiple of 32");
  Kernel leave("leave", [](Out<int>) {
    for_(0, 2, [](Int i) {
      group_reduce(i, [](Int a, Int) {
        break_();
        return a;
      });
    });
  });
  EXPECT_ERROR(leave({.groups = 1}, x), KernelError, "break_");
  Kernel count("count", [](Out<int>) {
    Var calls = 0;
    group_reduce(local_id(), [&](Int a, Int b) {
      ++calls;
      return a + b;
    });
  });
  EXPECT_ERROR(count({.groups = 1}, x), KernelError, "assigns to an outer Var");
}

}  // namespace
}  // namespace plait::test
