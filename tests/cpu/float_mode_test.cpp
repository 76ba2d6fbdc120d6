// Results do not depend on the caller's floating-point mode, which is left as it was.
#include <gtest/gtest.h>

#include <bit>
#include <cfenv>
#include <cstdint>
#include <limits>
#include <thread>
#include <utility>
#include <vector>

#include "cpu/sketch.h"
#include "plait/plait.h"
#include "support/data.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace plait::test {
namespace {

constexpr float kTiny = 1e-20f;  // Its square is subnormal.

void flush_subnormals() {
#if defined(__x86_64__)
  _mm_setcsr(_mm_getcsr() | 0x8040);  // FTZ and DAZ.
#elif defined(__aarch64__)
  std::uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  asm volatile("msr fpcr, %0" : : "r"(mode | 1 << 24));  // FZ.
#endif
}

void round_upward() { std::fesetround(FE_UPWARD); }

// Bits that tell the modes apart.
std::pair<std::uint32_t, std::uint32_t> probe_mode() {
  volatile float tiny = kTiny;
  return {std::bit_cast<std::uint32_t>(tiny * tiny), std::bit_cast<std::uint32_t>(1 + tiny)};
}

// Runs `work` on a new thread in each unusual mode.
template <class Work>
void in_other_modes(const Work& work) {
  for (auto* set_mode : {flush_subnormals, round_upward}) {
    std::thread([&] {
      set_mode();
      auto before = probe_mode();
      work();
      EXPECT_EQ(probe_mode(), before);
    }).join();
  }
}

TEST(CpuFloatMode, ReachesNeitherTheCallersTasksNorTheWorkers) {
  for (std::int64_t size : {100, 1 << 22}) {
    std::vector<float> x = random_floats(size, 1);
    for (std::int64_t i = 0; i < size; i += 2) x[i] = kTiny;
    Sketch s({size}, {0});
    int value = s.load(s.buffer(float32, x), {.strides = {1}});
    s.output(s.compute(ir::Op::multiply, {value, value}), {1}, size);
    cpu::Executor alone(1);
    auto expected = s.run(alone);
    in_other_modes([&] {
      cpu::Executor executor(4);  // Its workers start in this thread's mode.
      EXPECT_TRUE(s.run(executor) == expected) << size;
    });
  }
}

TEST(CpuFloatMode, DoesNotReachScatterSums) {
  constexpr float kLeast = std::numeric_limits<float>::denorm_min();
  Array target = array({0.f, 1.f}).to("cpu");
  Array slots = array({0, 1, 0, 1, 0, 1, 0, 1}).to("cpu");
  Array updates = array(std::vector(8, kLeast)).to("cpu");
  std::vector<std::vector<float>> results;
  in_other_modes([&] {
    results.push_back(scatter_nd(target, slots, updates, {.op = Combine::add}).to_vector<float>());
  });
  for (const auto& sums : results) EXPECT_EQ(sums, (std::vector{4 * kLeast, 1.f}));
}

}  // namespace
}  // namespace plait::test
