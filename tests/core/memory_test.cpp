// The pool, over a device that only counts its bytes.
#include "core/memory.h"

#include <gtest/gtest.h>

#include <vector>

#include "backends/cpu/host_memory.h"
#include "plait/errors.h"

namespace plait {
namespace {

constexpr std::size_t kMiB = std::size_t{1} << 20;

// As on WebGPU, a freed block makes room only once the queued work has finished.
struct CountingMemory final : Memory {
  CountingMemory() : Memory("counting", SIZE_MAX) {}

  void upload(const void*, const Buffer&, std::size_t) override {}
  void download(const Buffer&, std::size_t, void*, std::size_t) override {}
  void copy(const Buffer&, const Buffer&, std::size_t) override {}
  void synchronize() override { freeing = 0; }
  void* allocate_block(std::size_t bytes) override {
    if (held + freeing + bytes > size) return nullptr;
    held += bytes;
    return this;
  }
  void free_block(void*, std::size_t bytes) noexcept override {
    held -= bytes;
    freeing += bytes;
  }

  std::size_t size = SIZE_MAX;
  std::size_t held = 0;
  std::size_t freeing = 0;
};

TEST(Pool, EmptiesItselfAndWaitsBeforeItGivesUp) {
  CountingMemory memory;
  memory.size = 16 * kMiB;
  Buffer kept = memory.allocate(4 * kMiB);
  memory.allocate(10 * kMiB);
  EXPECT_EQ(memory.held, 14 * kMiB);
  EXPECT_EQ(memory.allocate(12 * kMiB).size(), 12 * kMiB);
  EXPECT_THROW(memory.allocate(13 * kMiB), MemoryError);
  EXPECT_EQ(memory.held, 4 * kMiB);
}

TEST(Pool, ALimitCoversIdleBlocksToo) {
  CountingMemory memory;
  memory.allocate(100 * kMiB);
  memory.set_limit(16 * kMiB);
  Buffer kept = memory.allocate(4 * kMiB);
  for (std::size_t size = 1; size <= 12; ++size) {
    memory.allocate(size * kMiB);
    EXPECT_LE(memory.held, 16 * kMiB);
  }
  EXPECT_THROW(memory.allocate(13 * kMiB), MemoryError);
  memory.set_limit(std::nullopt);
  EXPECT_EQ(memory.allocate(13 * kMiB).size(), 13 * kMiB);
}

TEST(Pool, ChangingSizesLeaveItBounded) {
  CountingMemory memory;
  for (std::size_t size = 1000; size < 64 * kMiB; size += size / 50) memory.allocate(size);
  EXPECT_LE(memory.held, (256 + 64) * kMiB);
  memory.trim();
  EXPECT_EQ(memory.held, 0);
}

#ifdef __SANITIZE_ADDRESS__
TEST(Pool, ShowsAddressSanitizerItsSpareAndIdleBytes) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  cpu::ThreadPool threads(1);
  cpu::HostMemory memory(threads);
  Buffer buffer = memory.allocate(100);
  auto* bytes = static_cast<volatile char*>(buffer.block());
  bytes[99] = 1;
  EXPECT_DEATH(bytes[100] = 1, "use-after-poison");
  buffer = {};
  EXPECT_DEATH(bytes[0] = 1, "use-after-poison");
  memory.trim();
}
#endif

}  // namespace
}  // namespace plait
