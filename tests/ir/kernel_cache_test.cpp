// The bound on the kernels in memory, on each driver.
#include "kernels/kernel_cache.h"

#include <array>

#include "ir/driver_fixture.h"

namespace plait::test {
namespace {

PLAIT_DRIVER_SUITE(KernelCaches);

// Mixes `term` into each element, `times` times, in a way that depends on the order of kernels.
ir::Program mix(std::uint32_t term, int times = 1) {
  ir::Builder builder("mix", kGroupSize);
  ir::StorageId array = builder.declare({ir::Space::output});
  ir::Value x = builder.load(array, uint32, thread_id(builder));
  for (int i = 0; i < times; ++i) x = (x ^ thread_id(builder)) * 3 + term;
  builder.store(array, thread_id(builder), x);
  return builder.finish();
}

TEST_P(KernelCaches, DropKernelsWhoseLaunchesAreStillQueued) {
  constexpr std::uint32_t kKernels = 8;
  kernels::KernelCache cache(driver(), 3 * compile(mix(1))->code_bytes);
  Column expected{uint32, std::vector<Bits>(kGroupSize)};
  Buffer array = upload(expected);
  std::array<const Buffer*, 1> buffers = {&array};
  for (std::uint32_t i = 0; i < 2 * kKernels; ++i) {
    std::uint32_t term = 1 + i % kKernels;
    EXPECT_FALSE(cache.contains(mix(term)));
    driver().launch(*cache.find_or_compile(mix(term)), 1, buffers, {});
    for (Bits thread = 0; Bits & x : expected.bits)
      x = ((x ^ thread++) * 3 + term) & bit_mask(uint32);
  }
  EXPECT_TRUE(cache.contains(mix(kKernels - 1)));
  EXPECT_EQ(download(array, uint32, kGroupSize), expected.bits);
}

TEST_P(KernelCaches, HoldFewerKernelsIfTheyAreLarge) {
  ir::Program large = mix(1, 400);
  kernels::KernelCache cache(driver(), compile(large)->code_bytes);
  for (std::uint32_t term : {1, 2}) cache.find_or_compile(mix(term));
  EXPECT_TRUE(cache.contains(mix(1)));
  cache.find_or_compile(large);
  EXPECT_FALSE(cache.contains(mix(1)) || cache.contains(mix(2)));
}

}  // namespace
}  // namespace plait::test
