// The bound on the kernels in memory, on each driver.
#include "kernels/kernel_cache.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "cpu/host_driver.h"
#include "ir/driver_fixture.h"
#include "plait/errors.h"

namespace plait::test {
namespace {

PLAIT_DRIVER_SUITE(KernelCaches);

constexpr std::size_t kOverhead = kernels::KernelCache::kOverheadBytes;

// Mixes `term` into each element, `times` times, in a way that depends on the order of kernels.
ir::Program mix(std::uint32_t term, int times = 1) {
  ir::Builder builder("mix", kGroupSize);
  ir::StorageId array = builder.declare({ir::Space::output});
  ir::Value x = builder.load(array, uint32, thread_id(builder));
  for (int i = 0; i < times; ++i) x = (x ^ thread_id(builder)) * 3 + term;
  builder.store(array, thread_id(builder), x);
  return builder.finish();
}

TEST_P(KernelCaches, DropOldKernelsAndLoseNoneOfTheirLaunches) {
  constexpr std::uint32_t kKernels = 8;
  kernels::KernelCache cache(driver(), 3 * (kOverhead + compile(mix(1))->code_bytes));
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
  ir::Program large = mix(1, 2000);
  kernels::KernelCache cache(driver(), kOverhead + compile(large)->code_bytes);
  for (std::uint32_t term : {1, 2}) cache.find_or_compile(mix(term));
  EXPECT_TRUE(cache.contains(mix(1)));
  cache.find_or_compile(large);
  EXPECT_FALSE(cache.contains(mix(1)) || cache.contains(mix(2)));
}

TEST_P(KernelCaches, ChargeEvenTheSmallestKernel) {
  kernels::KernelCache cache(driver(), 2 * kOverhead);
  for (std::uint32_t term : {1, 2}) cache.find_or_compile(mix(term));
  EXPECT_FALSE(cache.contains(mix(1)));
}

// All but compiling. Its kernels never run.
struct IdleDriver : kernels::Driver {
  const BackendInfo& info() const override { return host->info(); }
  Memory& memory() override { return host->memory(); }
  const kernels::Capabilities& capabilities() const override { return host->capabilities(); }
  std::string source(const ir::Program& program) const override { return host->source(program); }
  void launch(kernels::Kernel&, std::uint32_t, std::span<const Buffer* const>,
              std::span<const Bits>) override {}

  std::unique_ptr<kernels::Driver> host = open_host_driver();
};

// It has room for two kernels at a time.
struct CrampedDriver final : IdleDriver {
  struct Kernel final : kernels::Kernel {
    explicit Kernel(std::shared_ptr<int> its_room)
        : kernels::Kernel(1), room(std::move(its_room)) {}
    std::shared_ptr<int> room;
  };

  std::unique_ptr<kernels::Kernel> compile(const ir::Program&) override {
    if (room.use_count() > 2) throw MemoryError("no room for code");
    return std::make_unique<Kernel>(room);
  }

  std::shared_ptr<int> room = std::make_shared<int>();
};

TEST(KernelCache, GivesUpIdleKernelsWhenTheDeviceHasNoRoomForAnother) {
  CrampedDriver driver;
  kernels::KernelCache cache(driver);
  auto first = cache.find_or_compile(mix(1));
  cache.find_or_compile(mix(2));
  auto third = cache.find_or_compile(mix(3));
  EXPECT_FALSE(cache.contains(mix(2)));
  EXPECT_THROW(cache.find_or_compile(mix(4)), MemoryError);
  EXPECT_EQ(cache.find_or_compile(mix(1)), first);
  EXPECT_EQ(cache.find_or_compile(mix(3)), third);
}

// The sanitizers replace glibc's heap.
#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

// Each compile frees blocks between others that stay, where malloc keeps their pages.
struct UntidyDriver final : IdleDriver {
  static constexpr std::size_t kBlocks = 64;
  static constexpr std::size_t kBlockBytes = 64 << 10;  // Too small for a mapping of its own.

  std::unique_ptr<kernels::Kernel> compile(const ir::Program& program) override {
    std::unique_ptr<kernels::Kernel> kernel = host->compile(program);
    std::array<std::string, kBlocks> scratch;
    for (std::size_t i = 0; i < kBlocks; ++i) {
      scratch[i].assign(kBlockBytes, 'x');
      holes[i] = &scratch[i][kBlockBytes / 2];
      kept.emplace_back(kBlockBytes, 'x');
    }
    return kernel;
  }

  std::size_t resident_holes() const {
    return std::ranges::count_if(holes, [](char* hole) {
      char* page = hole - reinterpret_cast<std::uintptr_t>(hole) % sysconf(_SC_PAGESIZE);
      unsigned char flags = 0;
      return mincore(page, 1, &flags) == 0 && (flags & 1) != 0;
    });
  }

  std::array<char*, kBlocks> holes = {};  // Of the latest compile.
  std::vector<std::string> kept;
};

TEST(KernelCache, TrimsTheHeapOnlyOnceItHasDroppedAKernel) {
  UntidyDriver driver;
  kernels::KernelCache cache(driver, kOverhead);
  cache.find_or_compile(mix(1));
  EXPECT_GT(driver.resident_holes(), UntidyDriver::kBlocks / 2);
  cache.find_or_compile(mix(2));
  EXPECT_LT(driver.resident_holes(), UntidyDriver::kBlocks / 2);
}

#endif

}  // namespace
}  // namespace plait::test
