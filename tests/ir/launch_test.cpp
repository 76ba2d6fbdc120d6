// Control flow, the size of launches, and their order among transfers.
#include <algorithm>
#include <numeric>

#include "ir/driver_fixture.h"

namespace plait::test {
namespace {

using ir::Builder;
using ir::Space;
using ir::StorageId;
using ir::Value;

PLAIT_DRIVER_SUITE(KernelLaunches);

// total[0] = total[0] * 3 + term[0] + parameter, which tells every order of launches apart.
ir::Program accumulate() {
  Builder builder("accumulate");
  StorageId term = builder.declare({Space::input});
  StorageId total = builder.declare({Space::output});
  Value first = builder.integer(int32, 0);
  builder.store(total, first,
                builder.load(total, uint32, first) * 3 + builder.load(term, uint32, first) +
                    builder.argument(uint32));
  return builder.finish();
}

TEST_P(KernelLaunches, EachGroupRunsOnceHoweverManyThereAre) {
  Builder builder("visit");
  builder.atomic(ir::AtomicOp::add, builder.declare({Space::output}), builder.group_id(),
                 builder.integer(uint32, 1));
  auto kernel = compile(builder.finish());
  for (std::uint32_t groups : {1, 65535, 65536, 65537, 200003}) {
    std::vector<Bits> expected(groups + 10);
    Buffer visits = upload({uint32, expected});
    driver().launch(*kernel, groups, std::array<const Buffer*, 1>{&visits}, {});
    std::fill_n(expected.begin(), groups, 1);
    EXPECT_TRUE(download(visits, uint32, expected.size()) == expected) << groups;
  }
}

TEST_P(KernelLaunches, BarriersWorkUnderLoopsAndBranchesOnParameters) {
  constexpr std::uint32_t kThreads = 256;
  Builder builder("rotate", kThreads);
  StorageId to = builder.declare({Space::output});
  StorageId ring = builder.declare({Space::shared, uint32, kThreads});
  Value lane = builder.local_id();
  ir::Variable held(lane);
  Value turns = builder.argument(int64) + cast(builder.group_id(), int64);
  builder.for_(builder.integer(int64, 0), turns, 1, [&](Value turn) {
    builder.if_(
        turn % 3 != 0,
        [&] {
          builder.store(ring, lane, held.get());
          builder.barrier();
          held.set(builder.load(ring, uint32, (lane + 1) % kThreads));
          builder.barrier();
        },
        [&] { held.set(held.get() + 1000); });
  });
  builder.store(to, builder.group_id() * kThreads + lane, held.get());
  Buffer output = memory().allocate(std::size_t{2} * kThreads * 4);
  run(builder.finish(), 2, {&output}, {6});
  std::vector<Bits> expected(std::size_t{2} * kThreads);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    expected[i] = (i + 4) % kThreads + (i < kThreads ? 2000 : 3000);
  }
  EXPECT_EQ(download(output, uint32, expected.size()), expected);
}

TEST_P(KernelLaunches, VariablesInNestedLoopsStartAfresh) {
  std::vector<Column> results = map({{int64, {0, 1, 5, 40}}}, [](const ir::Values& x) {
    Builder& builder = x[0].builder();
    Value zero = builder.integer(int64, 0);
    ir::Variable total(zero);
    builder.for_(zero, x[0], 1, [&](Value i) {
      ir::Variable inner(zero);
      builder.for_(zero, i, 1, [&](Value) { inner.set(inner.get() + (std::int64_t{1} << 31)); });
      total.set(total.get() + inner.get());
    });
    return ir::Values{total.get()};
  });
  EXPECT_EQ(results[0].bits, (std::vector<Bits>{0, 0, Bits{10} << 31, Bits{780} << 31}));
}

TEST_P(KernelLaunches, BindAsManyBuffersAsPromisedAndMayLeaveSomeUnused) {
  int count = std::min(driver().capabilities().max_buffers, 40);
  for (int step : {1, 3}) {
    Builder builder("sum");
    Value first = builder.integer(int32, 0);
    Value total = first;
    Buffer term = upload({int32, {5}});
    Bits expected = 0;
    for (int i = 1; i < count; ++i) {
      StorageId input = builder.declare({Space::input});
      if (i % step != 0) continue;
      total = total + builder.load(input, int32, first) * i;
      expected += Bits{5} * i;
    }
    builder.store(builder.declare({Space::output}), first, total);
    Buffer output = memory().allocate(4);
    std::vector<const Buffer*> buffers(count - 1, &term);
    buffers.push_back(&output);
    run(builder.finish(), 1, buffers);
    EXPECT_EQ(download(output, int32, 1)[0], expected);
  }
}

TEST_P(KernelLaunches, UploadsIntoReusedBlocksWaitTheirTurn) {
  auto kernel = compile(accumulate());
  Buffer total = upload({uint32, {0}});
  std::uint32_t expected = 0;
  for (std::uint32_t i = 0; i < 600; ++i) {
    Buffer term = upload({uint32, {i}});  // The same block each time.
    Buffer copied = memory().allocate(4);
    memory().copy(term, copied, 4);
    // Some runs of launches are longer than any batch.
    for (std::uint32_t k = 0; k < (i % 100 == 0 ? 700 : 2); ++k) {
      driver().launch(*kernel, 1, std::array<const Buffer*, 2>{k % 2 ? &term : &copied, &total},
                      std::array<Bits, 1>{k});
      expected = expected * 3 + i + k;
    }
  }
  EXPECT_EQ(download(total, uint32, 1)[0], expected);
}

TEST_P(KernelLaunches, QueuedWorkOutlivesItsKernelAndItsBlocks) {
  Buffer total = upload({uint32, {0}});
  for (Bits i = 1; i <= 4; ++i) {
    {
      Buffer term = upload({uint32, {i}});
      run(accumulate(), 1, {&term, &total}, {0});
    }
    memory().trim();
  }
  EXPECT_EQ(download(total, uint32, 1)[0], ((1 * 3 + 2) * 3 + 3) * 3 + 4);
}

TEST_P(KernelLaunches, TransfersNeedNoAlignment) {
  for (std::size_t size : {1, 7, 4099, (1 << 20) + 1, (13 << 20) + 2}) {
    std::vector<std::uint8_t> bytes(size);
    for (std::size_t i = 0; i < size; ++i) bytes[i] = static_cast<std::uint8_t>((i + size) % 251);
    Buffer uploaded = memory().allocate(size);
    Buffer copied = memory().allocate(size);
    memory().upload(bytes.data(), uploaded, size);
    memory().copy(uploaded, copied, size);
    for (std::size_t offset : {std::size_t{0}, size / 3, size - 1, size}) {
      std::vector<std::uint8_t> read(size - offset + 1, 0xff);
      memory().download(copied, offset, read.data(), size - offset);
      EXPECT_TRUE(std::equal(bytes.begin() + offset, bytes.end(), read.begin()))
          << size << " from " << offset;
      EXPECT_EQ(read.back(), 0xff);
    }
  }
}

}  // namespace
}  // namespace plait::test
