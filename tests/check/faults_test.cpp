// Bounds, unwritten memory and divergence, and what a report leaves behind.
#include <numeric>

#include "backends/check/memory.h"
#include "check/planted.h"
#include "core/engine_lock.h"
#include "core/waits.h"

namespace plait::test {
namespace {

using ir::AtomicOp;
using ir::Kind;
using ir::Value;

PLAIT_PLANTED_SUITE(PlantedBounds);

TEST_P(PlantedBounds, ReadPastTheEndNamesTheKernelThreadAndLine) {
  Planted k;
  const int number = __LINE__ + 1;
  k.use(k.load(k.input, int32, k.id + 1));
  EXPECT_ERROR(launch(k), KernelError,
               "kernel \"planted\": out-of-bounds access: thread 63 of group 1 reads element 128 "
               "of buffer 3 at faults_test.cpp:" +
                   std::to_string(number) + ", but the length is 128. Correct the index");
}

TEST_P(PlantedBounds, TheLimitIsTheSizeAndNotTheCapacity) {
  data = memory().allocate(7);
  expect_report(
      [](Planted& k) {
        k.if_(k.id < (k.repaired ? 3 : 4),
              [&] { k.store(k.data, k.id, k.integer(int16, 1), line(1)); });
      },
      {"thread 3 of group 0 writes element 3 of the data at planted.cpp:1", "the length is 3"});
}

TEST_P(PlantedBounds, NegativeAndHugeIndices) {
  expect_report(
      [](Planted& k) {
        k.atomic(AtomicOp::add, k.data, k.repaired ? k.id : k.id - 1, k.id, line(1));
      },
      {"thread 0 of group 0 atomically updates element -1 of the data at planted.cpp:1"});
  // Its offset in bytes wraps round to 0.
  expect_report(
      [](Planted& k) {
        k.use(k.load(k.input, int32, k.integer(int64, k.repaired ? 0 : 1L << 62), line(2)));
      },
      {"element 4611686018427387904 of buffer 3 at planted.cpp:2"});
}

TEST_P(PlantedBounds, AnEmptyBufferHasNoElement) {
  input = memory().allocate(0);
  expect_report(
      [](Planted& k) {
        k.if_(k.id < (k.repaired ? 0 : 1), [&] { k.use(k.load(k.input, int32, k.id, line(1))); });
      },
      {"thread 0 of group 0 reads element 0", "the length is 0"});
}

TEST_P(PlantedBounds, VectorsMustFitAndBeAligned) {
  input = upload({int32, std::vector<Bits>(10)});
  auto load_from = [](int faulty) {
    return [faulty](Planted& k) {
      Value first = select(k.id == 70, k.number(k.repaired ? 4 : faulty), 0);
      k.use(k.load(k.input, int32, first, 4, line(1))[0]);
    };
  };
  expect_report(load_from(8), {"out-of-bounds", "thread 6 of group 1 reads element 10"});
  expect_report(load_from(2), {"misaligned", "thread 6 of group 1 reads element 2", "vector of 4"});
}

TEST_P(PlantedBounds, SharedAndLocalArrays) {
  expect_report(
      [](Planted& k) { k.store(k.shared, k.thread + (k.repaired ? 0 : 1), k.id, line(1)); },
      {"thread 63 of group 0 writes element 64 of shared array 1 at planted.cpp:1", "is 64"});
  expect_report(
      [](Planted& k) { k.store(k.local, k.thread % (k.repaired ? 4 : 5), k.id, line(2)); },
      {"thread 4 of group 0 writes element 4 of local array 1 at planted.cpp:2", "is 4"});
}

TEST_P(PlantedBounds, AnIndexBeyondItsAxisThoughWithinTheBuffer) {
  for (int shift : {-1, 1}) {
    expect_report(
        [&](Planted& k) {
          Value column = cast(k.thread % 8 + (k.repaired ? 0 : shift), int64);
          k.emit({.kind = Kind::in_range, .immediate = 1, .line = line(1)},
                 {column, k.integer(int64, 8)});
          k.use(k.load(k.data, int32, column + 8, line(1)));
        },
        {shift < 0 ? "thread 0 of group 0 uses index -1" : "thread 7 of group 0 uses index 8",
         "on axis 1 of the data at planted.cpp:1, but the extent is 8"});
  }
}

TEST_P(PlantedBounds, ThreadsAndGroupsHaveCoordinates) {
  Planted k;
  k.set_group_shape({2, 4, 8});
  for (int axis = 0; axis < 3; ++axis) k.declare_parameter(uint32);
  k.if_(k.id == 64 + 32 + 2 * 8 + 5, [&] { k.store(k.data, k.id * 2, k.id); });
  EXPECT_ERROR(launch(k, {1, 2, 1}), KernelError, "thread (1, 2, 5) of group (0, 1, 0) writes");
}

PLAIT_PLANTED_SUITE(PlantedGaps);

TEST_P(PlantedGaps, OneUnwrittenByteOfAnInput) {
  input = unwritten();
  memory().upload(std::array<char, kThreads * 4>{}.data(), input, 4 * 101 + 3);
  expect_report(
      [](Planted& k) {
        k.if_(k.id < (k.repaired ? 101 : 102),
              [&] { k.use(k.load(k.input, int32, k.id, line(1))); });
      },
      {"read of unwritten memory: thread 37 of group 1 reads element 101 of buffer 3 at "
       "planted.cpp:1"});
}

TEST_P(PlantedGaps, ABlockFromThePoolHoldsUnwrittenJunk) {
  const void* block = data.block();
  data = {};
  data = unwritten();
  ASSERT_EQ(data.block(), block);
  EXPECT_NE(check::Block::of(data).data()[5], std::byte{0});
  expect_report(
      [](Planted& k) {
        if (k.repaired) k.store(k.data, k.id, k.id);
        k.atomic(AtomicOp::add, k.data, k.id, k.id, line(1));
      },
      {"unwritten", "thread 0 of group 0 atomically updates element 0 of the data"});
}

TEST_P(PlantedGaps, CopiesKeepGapsAndReportsNameTheKernelThatLeftThem) {
  data = unwritten();
  Planted fill;
  fill.if_(fill.id != 70, [&] { fill.store(fill.data, fill.id, fill.id); });
  launch(fill);
  memory().copy(data, input, kThreads * 4);
  EXPECT_EQ(download(input, int32, 70).back(), 69);
  EXPECT_ERROR(download(input, int32, 71), KernelError, "the host reads element 70",
               "first written as the data of kernel \"planted\"");
  expect_report(
      [](Planted& k) {
        k.in_thread(0,
                    [&] { k.use(k.load(k.input, int32, k.number(k.repaired ? 72 : 68), 4)[0]); });
      },
      {"thread 0 of group 0 reads element 70", "first written as the data of kernel"});
  EXPECT_ERROR(download(unwritten(), int32, 1), KernelError, "the host reads byte 0");
}

TEST_P(PlantedGaps, EachGroupHasFreshSharedMemory) {
  expect_report(
      [](Planted& k) {
        k.if_(k.id != (k.repaired ? -1 : 69), [&] { k.store(k.shared, k.thread, k.id); });
        k.barrier();
        k.use(k.load(k.shared, int32, 63 - k.thread, line(1)));
      },
      {"unwritten", "thread 58 of group 1 reads element 5 of shared array 1 at planted.cpp:1"});
}

TEST_P(PlantedGaps, EachThreadHasFreshLocalMemory) {
  expect_report(
      [](Planted& k) {
        k.if_(k.id != (k.repaired ? -1 : 69), [&] { k.store(k.local, k.number(2), k.id); });
        k.use(k.load(k.local, int32, k.number(2), line(1)));
      },
      {"unwritten", "thread 5 of group 1 reads element 2 of local array 1 at planted.cpp:1"});
}

PLAIT_PLANTED_SUITE(PlantedDivergence);

TEST_P(PlantedDivergence, BarrierInABranch) {
  expect_report(
      [](Planted& k) {
        k.if_(k.id < (k.repaired ? 64 : 96), [&] { k.barrier(ir::Fence::shared, line(1)); });
      },
      {"divergent barrier: thread 0 of group 1 reaches the barrier at planted.cpp:1, but thread 32 "
       "does not; only 32 of the group's 64 threads do"});
}

TEST_P(PlantedDivergence, BarrierAfterSomeHaveReturned) {
  expect_report(
      [](Planted& k) {
        k.if_(k.id >= (k.repaired ? 64 : 127), [&] { k.emit({.kind = Kind::return_}); });
        k.barrier(ir::Fence::shared, line(1));
      },
      {"thread 0 of group 1 reaches the barrier at planted.cpp:1, but thread 63 does not"});
}

TEST_P(PlantedDivergence, BarrierInALoopOfUnequalLength) {
  expect_report(
      [](Planted& k) {
        k.for_(k.thread, k.repaired ? 128 : 100, 64,
               [&](Value) { k.barrier(ir::Fence::shared, line(1)); });
      },
      {"planted.cpp:1, but thread 36 does not"});
}

TEST_P(PlantedDivergence, SubgroupOperationsNeedTheirSubgroupOnly) {
  for (bool shuffles : {true, false}) {
    expect_report(
        [&](Planted& k) {
          k.if_(k.thread >= (k.repaired ? 32 : 40), [&] {
            k.use(shuffles ? k.shuffle(k.id, k.integer(uint32, 9), line(1))
                           : k.ballot(k.id > 50, line(1)));
          });
        },
        {shuffles ? "divergent shuffle" : "divergent ballot", "thread 40 of group 0",
         "planted.cpp:1, but thread 32 does not; only 24 of the subgroup's 32"});
  }
}

PLAIT_PLANTED_SUITE(AfterAReport);

TEST_P(AfterAReport, ContentsAndGapsAreAsTheyWere) {
  // Several pages of the undo log: written ones, one with both kinds of byte, and unwritten ones.
  constexpr int kLength = 5000;
  constexpr int kWritten = 1300;
  std::vector<std::int32_t> before(kWritten);
  std::iota(before.begin(), before.end(), 1);
  data = memory().allocate(std::size_t{kLength} * 4);
  memory().upload(before.data(), data, before.size() * 4);
  for (bool races : {false, true}) {
    Planted k;
    k.for_(k.id, kLength, kThreads, [&](Value i) { k.store(k.data, i, -i); });
    k.if_(k.id == 127, [&] { k.store(k.data, k.number(races ? 0 : kLength), k.id); });
    EXPECT_ERROR(launch(k), KernelError, races ? "data race" : "out-of-bounds");
    EXPECT_EQ(download(data, int32, kWritten), std::vector<Bits>(before.begin(), before.end()));
    for (std::size_t gap : {kWritten, 3000, kLength - 1}) {
      std::int32_t value = 0;
      EXPECT_ERROR(memory().download(data, gap * 4, &value, 4), KernelError, "unwritten") << gap;
    }
  }
}

TEST_P(AfterAReport, AnEndlessKernelCanBeInterruptedAndChangesNothing) {
  struct Interrupt {};
  static int interpreter = 0;
  static constexpr InterpreterHooks kHooks = {.release = []() -> void* { return &interpreter; },
                                              .restore = [](void*) {},
                                              .poll = [] { throw Interrupt(); }};
  Planted k;
  k.loop([&] { k.store(k.data, k.id, k.number(7)); });
  set_interpreter_hooks(&kHooks);
  {
    EngineLock lock;
    WaitPolicy policy(WaitPolicy::interruptible);
    EXPECT_THROW(launch(k), Interrupt);
  }
  set_interpreter_hooks(nullptr);
  EXPECT_EQ(download(data, int32, kThreads), std::vector<Bits>(kThreads));
}

TEST_P(AfterAReport, OverlappingArgumentsAreUntouched) {
  Planted k;
  k.store(k.data, k.id, k.load(k.input, int32, k.id) + 1);
  Buffer sink = unwritten();
  EXPECT_ERROR(run(k.finish(), 2, {&data, &sink, &data}), KernelError,
               "the data is written, and is the same memory as buffer 3");
  EXPECT_EQ(download(data, int32, kThreads), std::vector<Bits>(kThreads));
}

}  // namespace
}  // namespace plait::test
