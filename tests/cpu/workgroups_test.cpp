// What is particular to the interpreter of kernels: batches, masks, ramps, threads and monitors.
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <vector>

#include "backends/cpu/executor.h"
#include "backends/cpu/workgroups/interpreter.h"
#include "core/counters.h"
#include "cpu/random_programs.h"
#include "ir/builder.h"
#include "ir/reference.h"

namespace plait::test {
namespace {

using ir::AtomicOp;
using ir::Space;
using ir::Value;
using Elements = std::vector<Bits>;
using Shape3 = SmallVector<std::uint32_t, 3>;

struct Data {
  DType dtype;
  Elements elements;
};

// The buffers after a launch.
std::vector<Elements> launch(const ir::Program& kernel, std::uint32_t groups,
                             const std::vector<Data>& arguments, const Elements& parameters = {},
                             int threads = 1) {
  cpu::Executor executor(threads);
  std::vector<Buffer> buffers;
  std::vector<const Buffer*> bound;
  buffers.reserve(arguments.size());
  auto element = [&](std::size_t buffer, std::size_t i) {
    return static_cast<std::byte*>(buffers[buffer].block()) + i * itemsize(arguments[buffer].dtype);
  };
  for (const Data& data : arguments) {
    buffers.push_back(executor.memory().allocate(data.elements.size() * itemsize(data.dtype)));
    for (std::size_t i = 0; i < data.elements.size(); ++i)
      std::memcpy(element(bound.size(), i), &data.elements[i], itemsize(data.dtype));
    bound.push_back(&buffers.back());
  }
  executor.prepare(kernel)->run(groups, bound, parameters);
  std::vector<Elements> after;
  for (const Data& data : arguments) {
    Elements elements(data.elements.size());
    for (std::size_t i = 0; i < elements.size(); ++i)
      std::memcpy(&elements[i], element(after.size(), i), itemsize(data.dtype));
    after.push_back(elements);
  }
  return after;
}

Value global_id(ir::Builder& b) { return b.group_id() * b.program().group_size + b.local_id(); }

void run_directly(const cpu::Interpreter& interpreter, const std::vector<std::byte*>& buffers,
                  std::uint32_t first, std::uint32_t last, cpu::Monitor* monitor = nullptr) {
  struct alignas(cpu::kCacheLine) Line {
    std::byte bytes[cpu::kCacheLine];
  };
  std::vector<Line> workspace(interpreter.workspace_bytes() / sizeof(Line));
  interpreter.run({buffers, {}}, first, last, workspace[0].bytes, monitor);
}

TEST(CpuWorkgroups, RandomKernelsMatchOneThreadAtATime) {
  const std::pair<Shape3, std::uint32_t> kLaunches[] = {{{1}, 70},   {{5}, 9},       {{64}, 3},
                                                        {{4, 8}, 3}, {{2, 3, 7}, 2}, {{400}, 3}};
  for (unsigned seed = 0; seed < 150; ++seed) {
    auto [shape, groups] = kLaunches[seed % std::size(kLaunches)];
    std::uint32_t size = std::accumulate(shape.begin(), shape.end(), 1U, std::multiplies());
    ir::Builder b("random", size);
    b.set_group_shape(shape);
    ir::StorageId in = b.declare({Space::input}), out = b.declare({Space::output});
    Value id = global_id(b);
    ir::Values inputs = {id,
                         b.group_id(),
                         cast(b.local_id() % shape.back(), int32),
                         cast(b.local_id() / shape.back(), int32),
                         b.argument(int32),
                         b.load(in, int32, id)};
    b.store(out, id, record_random_code(b, inputs, true, seed));
    ir::Program kernel = b.finish();

    const Elements parameters = {seed % 7};
    std::vector<Elements> storage = {random_values(int32, std::size_t{groups} * size, seed),
                                     Elements(std::size_t{groups} * size, 77),
                                     Elements(kernel.storage[2].length)};
    Elements got =
        launch(kernel, groups, {{int32, storage[0]}, {int64, storage[1]}}, parameters)[1];
    for (std::uint32_t i = 0; i < groups * size; ++i)
      run_one_thread(kernel, {i / size, i % size, parameters, &storage});
    ASSERT_EQ(got, storage[1]) << "seed " << seed << '\n' << cpu::Executor(1).source(kernel);
  }
}

TEST(CpuWorkgroups, LinearAddressesMoveTheRightElements) {
  constexpr int kGroups = 7, kOffset = 70;
  for (auto choice : {std::pair{5, int16}, {8, uint32}, {48, uint8}, {32, int64}}) {
    const int row = choice.first;
    const DType dtype = choice.second;
    const int size = 2 * 4 * row, count = kGroups * size;
    // The steps of the group and of its three axes. The first three reach each element once.
    const int steps[][4] = {
        {size, 4 * row, row, 1}, {1, 7, -14, 56}, {size, 4, 1, 8}, {0, 0, 0, 1}, {3, 0, 1, 0},
        {-1, 2, 0, -1}};
    for (int variant = 0; variant < 6 * 3 * 2; ++variant) {
      ir::Builder b("move", size);
      b.set_group_shape({2, 4, static_cast<std::uint32_t>(row)});
      Value local = b.local_id();
      const Value ids[] = {b.group_id(), local / (4 * row), local / row % 4, local % row};
      auto address = [&](const int* along) {
        Value sum = b.integer(int32, kOffset);
        for (int axis = 0; axis < 4; ++axis) sum = sum + cast(ids[axis], int32) * along[axis];
        return sum;
      };
      b.if_(variant % 2 == 0 ? b.integer(bool_, 1) : (local + ids[0]) % 90 < 50, [&] {
        Value loaded = b.load(b.declare({Space::input}), dtype, address(steps[variant / 6]));
        b.store(b.declare({Space::output}), address(steps[variant / 2 % 3]), loaded);
      });
      ir::Program kernel = b.finish();

      std::vector<Elements> storage = {random_values(dtype, count + kOffset, 1),
                                       Elements(count + kOffset)};
      Elements got = launch(kernel, kGroups, {{dtype, storage[0]}, {dtype, storage[1]}})[1];
      for (std::uint32_t i = 0; i < static_cast<std::uint32_t>(count); ++i)
        run_one_thread(kernel, {i / size, i % size, {}, &storage});
      ASSERT_EQ(got, storage[1]) << "rows of " << row << ", variant " << variant;
    }
  }
}

TEST(CpuWorkgroups, NoAccessPassesTheEndOfABuffer) {
  auto page = static_cast<std::size_t>(getpagesize());
  void* pages = mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(pages, MAP_FAILED);
  std::byte* end = static_cast<std::byte*>(pages) + page;
  ASSERT_EQ(mprotect(end, page, PROT_NONE), 0);
  // Lanes are left over by a branch, by an odd group size, and by a short batch.
  for (std::uint32_t size : {64, 15, 1}) {
    constexpr std::uint32_t kCount = 45;
    ir::Builder b("edge", size);
    ir::StorageId in = b.declare({Space::input}), out = b.declare({Space::output});
    Value id = global_id(b);
    b.if_(id < kCount, [&] {
      b.store(out, id, b.load(in, int32, id) + 1);
      b.atomic(AtomicOp::add, out, id, cast(id, int32));
    });
    cpu::Interpreter interpreter(b.finish(), false);
    auto* last = reinterpret_cast<std::int32_t*>(end) - kCount;
    std::vector<std::int32_t> other(kCount, 1);
    std::fill_n(last, kCount, 0);
    std::vector<std::byte*> buffers = {reinterpret_cast<std::byte*>(other.data()),
                                       reinterpret_cast<std::byte*>(last)};
    run_directly(interpreter, buffers, 0, ceil_div(kCount, size));
    run_directly(interpreter, {buffers[1], buffers[0]}, 0, ceil_div(kCount, size));
    for (std::uint32_t i = 0; i < kCount; ++i) EXPECT_EQ(other[i], 3 + 2 * i);
  }
  munmap(pages, 2 * page);
}

TEST(CpuWorkgroups, GroupsOfABatchHaveTheirOwnSharedArrays) {
  constexpr std::uint32_t kSize = 6, kGroups = 200;
  ir::Builder b("reverse", kSize);
  ir::StorageId out = b.declare({Space::output});
  ir::StorageId tile = b.declare({Space::shared, uint32, kSize});
  b.store(tile, b.local_id(), global_id(b));
  b.barrier();
  Value mirrored = b.load(tile, uint32, kSize - 1 - b.local_id());
  b.store(out, global_id(b), mirrored * 10000 + b.load(tile, uint32, b.integer(uint8, 2)));
  ir::Program kernel = b.finish();
  ASSERT_GT(cpu::Interpreter(kernel, false).batch_size(), 1);

  Elements got = launch(kernel, kGroups, {{uint32, Elements(std::size_t{kSize} * kGroups)}})[0];
  for (std::uint32_t i = 0; i < got.size(); ++i) {
    std::uint32_t start = i / kSize * kSize;
    ASSERT_EQ(got[i], (start + kSize - 1 - i % kSize) * 10000 + start + 2);
  }
}

TEST(CpuWorkgroups, GroupsThatWaitForALockDoNotShareLanes) {
  ir::Builder b("lock", 1);
  ir::StorageId words = b.declare({Space::output});
  Value zero = b.integer(uint32, 0), one = b.integer(uint32, 1);
  b.loop([&] { b.break_if(b.compare_exchange(words, zero, zero, one) == 0); });
  b.store(words, one, b.load(words, uint32, one) + 1);
  b.atomic(AtomicOp::store, words, zero, zero);
  ir::Program kernel = b.finish();
  ASSERT_EQ(cpu::Interpreter(kernel, false).batch_size(), 1);
  EXPECT_EQ(launch(kernel, 50, {{uint32, {0, 0}}})[0], (Elements{0, 50}));
}

TEST(CpuWorkgroups, HostThreadsLoseNoUpdate) {
  constexpr std::uint32_t kGroups = 1500, kCount = kGroups * 128;
  const std::pair<AtomicOp, ir::Op> kOps[] = {
      {AtomicOp::add, ir::Op::add},         {AtomicOp::minimum, ir::Op::minimum},
      {AtomicOp::maximum, ir::Op::maximum}, {AtomicOp::bit_and, ir::Op::bit_and},
      {AtomicOp::bit_or, ir::Op::bit_or},   {AtomicOp::bit_xor, ir::Op::bit_xor}};
  for (auto [atomic, op] : kOps) {
    for (DType dtype : {int8, uint32, float64}) {
      if (!ir::accepts(op, dtype)) continue;
      // Early groups update few elements, and the rest reach beyond any thread's own totals.
      constexpr std::uint32_t kPeriod = 37, kFar = 40'000;
      ir::Builder b("accumulate", 128);
      Value id = global_id(b);
      Value index = select(b.group_id() < 1000, id % kPeriod, id * 7 % kFar);
      b.atomic(atomic, b.declare({Space::output}), index,
               cast(cast(id % 1001, int32) - 300, dtype));

      Elements before(kFar, bits_from_integer(dtype, 90)), expected = before;
      for (std::uint32_t i = 0; i < kCount; ++i) {
        Bits& element = expected[i / 128 < 1000 ? i % kPeriod : i * 7 % kFar];
        element =
            reference(op, dtype, element, bits_from_integer(dtype, std::int64_t{i} % 1001 - 300));
      }
      EXPECT_TRUE(launch(b.finish(), kGroups, {{dtype, before}}, {}, 3)[0] == expected)
          << ir::info(op).name << " of " << dtype;
    }
  }
}

TEST(CpuWorkgroups, HostThreadsRoundEachTermOfASum) {
  ir::Builder b("absorbed", 128);
  b.atomic(AtomicOp::add, b.declare({Space::output}), b.local_id() % 2, b.real(float32, 0.5));
  auto single = [](double x) { return bits_from_real(float32, x); };
  EXPECT_EQ(launch(b.finish(), 5001, {{float32, {single(0x1p24), single(0)}}}, {}, 3)[0],
            (Elements{single(0x1p24), single(5001 * 32)}));
}

TEST(CpuWorkgroups, ACounterGivesEachThreadItsOwnTicket) {
  constexpr std::uint32_t kGroups = 4000, kTickets = kGroups * 96 / 3;
  ir::Builder b("append", 96);
  ir::StorageId counter = b.declare({Space::output}), list = b.declare({Space::output});
  Value id = global_id(b);
  b.if_(id % 3 == 0, [&] {
    Value one = b.integer(uint32, 1);
    b.store(list, b.atomic(AtomicOp::fetch_add, counter, one, one), id / 3);
  });
  std::uint64_t launches = counters().launches;
  auto after = launch(b.finish(), kGroups, {{uint32, {9, 0}}, {uint32, Elements(kTickets)}}, {}, 3);
  EXPECT_EQ(counters().launches, launches + 1);
  EXPECT_EQ(after[0], (Elements{9, kTickets}));
  Elements expected(kTickets);
  std::iota(expected.begin(), expected.end(), 0);
  std::sort(after[1].begin(), after[1].end());
  EXPECT_TRUE(after[1] == expected);
}

TEST(CpuWorkgroups, AShortLaunchOfLongLoopsRunsEachGroupOnce) {
  constexpr std::uint32_t kGroups = 13, kSize = 256;
  ir::Builder b("long", kSize);
  ir::StorageId out = b.declare({Space::output});
  Value id = global_id(b);
  b.for_(b.integer(uint32, 0), b.argument(uint32), 1,
         [&](Value i) { b.store(out, id, b.load(out, uint32, id) + i); });
  ir::Program kernel = b.finish();
  for (Bits trips : {1, 2000}) {
    Elements before(std::size_t{kGroups} * kSize, 1);
    EXPECT_EQ(launch(kernel, kGroups, {{uint32, before}}, {trips}, 3)[0],
              Elements(before.size(), 1 + trips * (trips - 1) / 2));
  }
}

// Writes down what it sees, with a dot for each thread that is not active.
class Recorder final : public cpu::Monitor {
 public:
  void begin_group(std::uint32_t group) override { text += "group " + std::to_string(group) + ';'; }
  void access(const ir::Instruction& instruction, std::span<const std::uint8_t> active,
              std::span<const std::int64_t> indices) override {
    add(instruction.kind == ir::Kind::load ? "load" : "store", active, indices);
    if (active[0] != 0 && indices[0] < 0) throw std::out_of_range("below the start");
  }
  void in_range(const ir::Instruction& /*instruction*/, std::span<const std::uint8_t> active,
                std::span<const std::int64_t> indices,
                std::span<const std::int64_t> extents) override {
    add("index", active, indices);
    add("extent", active, extents);
  }
  void converge(const ir::Instruction& /*instruction*/,
                std::span<const std::uint8_t> active) override {
    add("barrier", active, std::vector<std::int64_t>(active.size()));
  }

  std::string text;

 private:
  void add(const char* event, std::span<const std::uint8_t> active,
           std::span<const std::int64_t> numbers) {
    text += event;
    for (std::size_t i = 0; i < active.size(); ++i)
      text += active[i] != 0 ? ' ' + std::to_string(numbers[i]) : " .";
    text += ';';
  }
};

TEST(CpuWorkgroups, AMonitorSeesEachAccessBeforeItHappens) {
  ir::Builder b("watched", 3);
  ir::StorageId out = b.declare({Space::output}), own = b.declare({Space::local, int8, 4});
  Value local = cast(b.local_id(), int8);
  b.store(own, b.integer(int32, 2), local);
  b.if_(local != 1, [&] {
    b.emit({.kind = ir::Kind::in_range}, {cast(local, int64), b.integer(int64, 9)});
    b.barrier();
  });
  b.store(out, local + 5 - cast(b.group_id(), int8), b.load(own, int8, b.integer(int32, 2)) + 1);

  Recorder recorder;
  std::vector<std::byte> bytes(4);
  EXPECT_THROW(
      run_directly(cpu::Interpreter(b.finish(), true), {bytes.data() + 1}, 5, 8, &recorder),
      std::out_of_range);
  std::string common = "store 2 2 2;index 0 . 2;extent 9 . 9;barrier 0 . 0;load 2 2 2;";
  EXPECT_EQ(recorder.text, "group 5;" + common + "store 0 1 2;group 6;" + common + "store -1 0 1;");
  EXPECT_EQ(bytes, (std::vector{std::byte{0}, std::byte{1}, std::byte{2}, std::byte{3}}));
}

}  // namespace
}  // namespace plait::test
