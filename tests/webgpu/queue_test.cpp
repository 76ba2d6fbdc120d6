// When the queue submits and waits, seen from a device that only counts.
#include "backends/webgpu/queue.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "plait/errors.h"

namespace plait::webgpu {
namespace {

constexpr std::size_t kMiB = std::size_t{1} << 20;

struct CountedBindGroup final : BindGroup {
  explicit CountedBindGroup(std::shared_ptr<int> its_token) : token(std::move(its_token)) {}
  std::shared_ptr<int> token;
};

// It finishes no work until it is waited for.
struct CountingDevice final : Device {
  const DeviceFacts& facts() const override { return its_facts; }
  std::unique_ptr<GpuBuffer> create_buffer(Usage, std::size_t) override {
    return is_full ? nullptr : std::make_unique<GpuBuffer>();
  }
  std::unique_ptr<Pipeline> create_pipeline(const std::string&, const std::string&,
                                            const std::vector<bool>&) override {
    return std::make_unique<Pipeline>();
  }
  std::unique_ptr<BindGroup> create_bind_group(const Pipeline&, const GpuBuffer&, std::size_t,
                                               std::span<GpuBuffer* const>) override {
    ++bind_groups;
    return std::make_unique<CountedBindGroup>(token);
  }
  void dispatch(const Pipeline&, const BindGroup&, std::uint32_t, std::uint32_t x,
                std::uint32_t y) override {
    grid = {x, y};
  }
  void copy(const GpuBuffer&, std::size_t, const GpuBuffer&, std::size_t, std::size_t) override {}
  void write(const GpuBuffer&, std::size_t, const void*, std::size_t bytes) override {
    written.back() += bytes;
  }
  Submission submit() override {
    written.push_back(written.back());
    return ++submitted;
  }
  void wait(Submission submission) override { finished = std::max(finished, submission); }
  std::byte* map(const GpuBuffer&, std::size_t) override { return nullptr; }
  void unmap(const GpuBuffer&) override {}
  std::unique_ptr<QuerySet> create_query_set(std::uint32_t) override { return nullptr; }
  void write_timestamp(const QuerySet&, std::uint32_t) override {}
  void resolve_timestamps(const QuerySet&, std::uint32_t, const GpuBuffer&) override {}

  std::size_t unfinished_writes() const { return written.back() - written[finished]; }
  long living_bind_groups() const { return token.use_count() - 1; }

  DeviceFacts its_facts = {.max_binding_bytes = std::uint64_t{1} << 40, .uniform_alignment = 256};
  bool is_full = false;
  int bind_groups = 0;
  std::shared_ptr<int> token = std::make_shared<int>();  // Each bind group shares it.
  std::array<std::uint64_t, 2> grid = {};
  Submission submitted = 0;
  Submission finished = 0;
  std::vector<std::size_t> written = {0, 0};  // In all, up to each submission and up to now.
};

class WebgpuQueue : public testing::Test {
 protected:
  void launch(std::uint32_t groups) {
    queue.dispatch(pipeline, groups, std::array{groups}, std::array<const Buffer*, 1>{&buffer});
  }

  CountingDevice device;
  Pipeline pipeline;
  Queue queue{"webgpu", device};
  Buffer buffer = queue.allocate(kMiB);
};

TEST_F(WebgpuQueue, StartsAnIdleDeviceAtOnceAndThenBatches) {
  launch(1);
  EXPECT_EQ(device.submitted, 1);
  for (int i = 0; i < 1000; ++i) launch(1);
  EXPECT_LT(device.submitted, 30);
  EXPECT_EQ(device.bind_groups, 1);

  Submission before = device.submitted;
  launch(1 << 20);
  EXPECT_EQ(device.submitted, before + 1);
  queue.synchronize();
  EXPECT_EQ(device.finished, device.submitted);
  launch(1);
  EXPECT_EQ(device.submitted, before + 2);
}

TEST_F(WebgpuQueue, ALoopWritesItsArgumentsOnce) {
  auto step = [&] {
    for (std::uint32_t i = 0; i < 5; ++i) launch((1 << 20) + i);
  };
  step();
  std::size_t written = device.written.back();
  EXPECT_GT(written, 0);
  for (int i = 0; i < 100; ++i) step();
  EXPECT_EQ(device.written.back(), written);
}

TEST_F(WebgpuQueue, BoundsHowFarTheHostRunsAhead) {
  for (int i = 0; i < 1000; ++i) launch(1 << 20);
  EXPECT_LT(device.submitted - device.finished, 100);
  std::vector<std::byte> bytes(kMiB);
  for (int i = 0; i < 1000; ++i) queue.upload(bytes.data(), buffer, kMiB);
  EXPECT_LT(device.unfinished_writes(), 200 * kMiB);
}

TEST_F(WebgpuQueue, BoundsTheBindGroupsOfAllPipelinesTogether) {
  std::vector<Pipeline> pipelines(200);
  for (std::vector<Buffer> buffers; buffers.size() < 200;) {
    std::array<const Buffer*, 1> bound = {&buffers.emplace_back(queue.allocate(256))};
    for (const Pipeline& each : pipelines) queue.dispatch(each, 1, std::array{1U}, bound);
    ASSERT_LT(device.living_bind_groups(), 10'000);
  }
}

TEST_F(WebgpuQueue, PipelinesThatComeAndGoTakeOnlyTheirOwnBindGroups) {
  launch(1);
  for (int i = 0; i < 20'000; ++i) {
    Pipeline passing;
    queue.dispatch(passing, 1, std::array{1U}, std::array<const Buffer*, 1>{&buffer});
    queue.forget(passing);
  }
  EXPECT_EQ(device.living_bind_groups(), 1);
}

TEST_F(WebgpuQueue, KeepsGridsAndOffsetsWithinTheirLimits) {
  constexpr std::uint32_t kMost = (1U << 31) - 1;
  launch(kMost);
  EXPECT_LE(std::max(device.grid[0], device.grid[1]), 65535);
  EXPECT_GE(device.grid[0] * device.grid[1], kMost);
  EXPECT_LE(queue.max_buffer_bytes(), kMost);
}

TEST_F(WebgpuQueue, AFullDeviceIsAMemoryErrorUntilItHasRoom) {
  device.is_full = true;
  EXPECT_THROW(queue.allocate(kMiB), MemoryError);
  device.is_full = false;
  EXPECT_GE(queue.allocate(kMiB).capacity(), kMiB);
}

}  // namespace
}  // namespace plait::webgpu
