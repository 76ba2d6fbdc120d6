// Which barriers lowering leaves alone, and the subgroup operations that it leaves to the device.
#include "backends/webgpu/queue.h"
#include "backends/webgpu/wgpu_library.h"
#include "backends/webgpu/wgsl.h"
#include "ir/driver_fixture.h"
#include "ir/lower/passes.h"

namespace plait::webgpu {
namespace {

using ir::Builder;
using ir::Space;
using ir::Value;

TEST(BarrierLowering, LeavesProvablyUniformCodeAlone) {
  auto is_changed = [](const std::function<Value(Builder&)>& bound) {
    Builder builder("rounds", 64);
    ir::StorageId to = builder.declare({Space::output});
    Value thread = builder.local_id();
    Value zero = builder.integer(uint32, 0);
    Value rounds = bound(builder);
    builder.if_(rounds == 9, [&] { builder.emit({.kind = ir::Kind::return_}); });
    builder.for_(zero, rounds, 1, [&](Value) {
      builder.for_(zero, thread, 1, [&](Value i) { builder.store(to, thread, i); });
      builder.barrier();
    });
    builder.if_(thread == 0, [&] { builder.emit({.kind = ir::Kind::return_}); });
    builder.store(to, thread, zero);
    ir::Program program = builder.finish();
    return ir::converge_at_barriers(program).code != program.code;
  };
  auto load = [](Builder& builder, Space space, Value index) {
    return builder.load(builder.declare({space}), uint32, index);
  };
  EXPECT_FALSE(is_changed([](Builder& b) { return b.argument(uint32) + b.group_id(); }));
  EXPECT_FALSE(is_changed([&](Builder& b) { return load(b, Space::input, b.group_id()); }));
  EXPECT_TRUE(is_changed([&](Builder& b) { return load(b, Space::input, b.local_id()); }));
  EXPECT_TRUE(is_changed([&](Builder& b) { return load(b, Space::output, b.group_id()); }));
}

class WebgpuSubgroups : public test::DriverTest {};
INSTANTIATE_TEST_SUITE_P(, WebgpuSubgroups, testing::Values("webgpu"),
                         [](const auto& instance) { return instance.param; });

// The driver takes them only with 32 lanes, but their source can be tried with fewer.
TEST_P(WebgpuSubgroups, NativeOperationsWorkAtTheAdaptersOwnWidth) {
  constexpr std::uint32_t kThreads = 64;
  if (!abi::is_true(wgpu().AdapterHasFeature(wgpu().adapters[0].handle, abi::kSubgroup))) {
    GTEST_SKIP() << "it has no subgroups";
  }
  Builder builder("native", kThreads);
  ir::StorageId to = builder.declare({Space::output});
  Value i = builder.local_id();
  Value width = apply(ir::Op::population_count, {builder.ballot(i < kThreads)});
  builder.store(to, i, cast(width, uint64));
  builder.if_(i >= ir::kSubgroupSize, [&] {
    Value moved = builder.shuffle(cast(i, uint64) << 32, (i + 1) % width);
    builder.store(to, i, moved | cast(builder.ballot((i & 1) != 0), uint64));
  });
  Shader shader = emit_wgsl(ir::lower(builder.finish(), {.has_subgroups = true}), false);
  EXPECT_EQ(shader.source.find("Barrier"), std::string::npos);

  std::unique_ptr<Device> device = open_device(0, false);
  auto pipeline = device->create_pipeline("native", shader.source, shader.writable);
  Queue queue("webgpu", *device);
  Buffer output = queue.allocate(kThreads * sizeof(Bits));
  queue.dispatch(*pipeline, 1, std::array{1U, 0U}, std::array<const Buffer*, 1>{&output});
  std::vector<Bits> results(kThreads);
  queue.download(output, 0, results.data(), output.size());
  Bits lanes = results[0];
  ASSERT_GT(lanes, 0);
  if (!device->facts().target.has_subgroups && lanes == ir::kSubgroupSize) {
    GTEST_SKIP() << "its subgroups may be wider than a ballot shows";
  }
  EXPECT_EQ(lanes == ir::kSubgroupSize, device->facts().target.has_subgroups);
  for (Bits k = ir::kSubgroupSize; k < kThreads; ++k) {
    Bits neighbour = k / lanes * lanes + (k + 1) % lanes;
    EXPECT_EQ(results[k], neighbour << 32 | 0xaaaaaaaa >> (32 - lanes)) << k;
  }
}

}  // namespace
}  // namespace plait::webgpu
