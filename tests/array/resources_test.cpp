// Sizes, depths, threads and lifetimes at which other array libraries broke.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <fstream>
#include <latch>
#include <thread>

#include "array/reference.h"
#include "ops/access.h"

namespace plait::test {
namespace {

constexpr std::int64_t kMiB = 1 << 20;

Backend& backend_of(Device device) { return ops::Access::backend(device); }

// Whether one array of the default device can be this large. If not, it must say so.
bool holds(std::int64_t bytes) {
  if (std::cmp_less_equal(bytes, backend_of(default_device()).memory().max_buffer_bytes())) {
    return true;
  }
  EXPECT_ERROR(stored(zeros({bytes}, {.dtype = uint8})), MemoryError, default_device().name());
  return false;
}

template <class T>
std::int64_t count_of(T value, const Array& x) {
  std::vector<T> values = x.to_vector<T>();
  return std::count(values.begin(), values.end(), value);
}

PLAIT_FUSED_AND_UNFUSED_SUITE(Resources);

TEST_P(Resources, LargeCountsPass32Bits) {
  constexpr std::int64_t kCount = (1L << 31) + 5;
  if (!holds(kCount)) return;
  Array x = stored(ones({kCount}, {.dtype = uint8}));
  EXPECT_THAT(sum(x), HasValues({2147483653}));
  x.at(-2) = 0;
  EXPECT_THAT(argmin(x), HasValues({kCount - 2}));
}

TEST_P(Resources, LargeOffsetsPass32Bits) {
  if (!holds(2049 * kMiB)) return;
  Array table = stored(broadcast_to(astype(counting({2049, 1}) % 251, uint8), {2049, kMiB}));
  EXPECT_EQ(count_of<std::uint8_t>(40, take(table, array({2048}), 0)), kMiB);
  EXPECT_EQ(count_of<std::uint8_t>(41, table(2048) + 1), kMiB);
}

TEST_P(Resources, LargeLaunchesReachEveryElement) {
  constexpr std::int64_t kCount = (1 << 27) + 3;
  if (!holds(kCount)) return;
  Array x = stored(full({kCount}, 6, {.dtype = uint8}));
  EXPECT_EQ(count_of<std::uint8_t>(7, x + 1), kCount);
}

TEST_P(Resources, LargeSumsDoNotStall) {
  if (!holds(256 * kMiB)) return;
  Array x = stored(ones({1 << 25, 2}));
  EXPECT_THAT(sum(x, 0), HasValues({33554432, 33554432}));
  EXPECT_THAT(stored(cumulative_sum(x, 0))(-1), HasValues({33554432, 33554432}));
}

// Two terms are summed in a kernel's loop, and nine go to the device's matrix product.
TEST_P(Resources, LargeBatchesOfProductsReachEveryMatrix) {
  constexpr int kBatch = 70'000;
  for (int inner : {2, 9}) {
    Array left =
        stored(astype(broadcast_to(counting({kBatch, 1, 1}), {kBatch, 9, inner}), float32));
    std::vector<float> expected;
    for (int i = 0; i < kBatch; ++i)
      expected.insert(expected.end(), 81, static_cast<float>(i * inner));
    EXPECT_TRUE(matmul(left, stored(ones({kBatch, inner, 9}))).to_vector<float>() == expected)
        << inner;
  }
}

TEST_P(Resources, TooManyBuffers) {
  std::vector<Array> parts;
  Values joined;
  Array total = zeros({3});
  for (int k = 1; k <= 40; ++k) {
    parts.push_back(stored(full({3}, k, {.dtype = float32})));
    joined.insert(joined.end(), 3, k);
    total = total + parts.back();
  }
  EXPECT_THAT(total, HasValues({820, 820, 820}));
  EXPECT_THAT(concat(parts), HasValues(joined));
}

TEST_P(Resources, ScalarsAreNotBakedIn) {
  Array x = array({1.f, 2.f});
  std::int64_t before = stats().compiles;
  Array y;
  for (int t = 1; t <= 10000; ++t) {
    y = x * t;
    eval(y);
  }
  EXPECT_THAT(y, HasValues({10000, 20000}));
  EXPECT_LE(stats().compiles - before, 3);
}

void check_deep_graph(int depth) {
  auto chain = [&] {
    Array x = array({0});
    for (int i = 0; i < depth; ++i) x = x + 1;
    return x;
  };
  chain();  // Dropped unread.
  EXPECT_EQ(chain().item<int>(), depth);
}

TEST_P(Resources, DeepGraphs) { check_deep_graph(fused() ? 100'000 : 3000); }
TEST_P(Resources, LargeDeepGraphs) { check_deep_graph(1'000'000); }

void check_small_writes(std::int64_t length, int steps) {
  Array x = stored(ones({length}));
  Array s = zeros({});
  std::int64_t before = stats().bytes_copied;
  for (int i = 0; i < steps; ++i) {
    s = s + x(i);
    x.at(i) = 0;
  }
  EXPECT_EQ(s.item<int>(), steps);
  EXPECT_EQ(count_of(0.f, x), steps);
  EXPECT_EQ(stats().bytes_copied, before);
}

TEST_P(Resources, SmallWritesDoNotCopy) { check_small_writes(kMiB, 500); }
TEST_P(Resources, LargeArraysTakeSmallWritesWithoutCopying) {
  check_small_writes(16 * kMiB, 10'000);
}

void check_pinned_temporaries(std::int64_t bytes, int uploads) {
  std::vector<float> host(bytes / 4, 1);
  reset_peak_bytes();
  std::int64_t before = stats().bytes_in_use;
  Array total = zeros({host.size()});
  for (int i = 0; i < uploads; ++i) total = total + array(host);
  EXPECT_EQ(count_of(static_cast<float>(uploads), total), bytes / 4);
  EXPECT_LE(stats().peak_bytes - before, 8 * bytes);
}

TEST_P(Resources, LargeTemporariesAreNotPinned) { check_pinned_temporaries(64 * kMiB, 200); }

TEST_P(Resources, ThreadsShareLazyArrays) {
  constexpr int kThreads = 16;
  for (int round = 0; round < 4; ++round) {
    Array shared = (counting({100, 100}) + round) * 2;
    const Array totals = sum(shared, 1);
    const Array running = cumulative_sum(totals);
    std::latch start(kThreads);
    std::vector<std::thread> threads;
    threads.reserve(kThreads);
    for (int id = 0; id < kThreads; ++id) {
      threads.emplace_back([&, id, own = shared] {
        start.arrive_and_wait();
        Array mine = own;
        if (id % 2 == 0) mine.at(0, 0) = -id;
        EXPECT_EQ(totals(id).item<int>(), 20000 * id + 9900 + 200 * round);
        EXPECT_EQ(mine(0, 0).item<int>(), id % 2 == 0 ? -id : 2 * round);
        EXPECT_EQ(running(id).item<int>(), (id + 1) * (10000 * id + 9900 + 200 * round));
        EXPECT_EQ(max(own + id).item<int>(), 19998 + 2 * round + id);
        if (id % 4 == 0) trim_memory();
        if (id % 4 == 1) synchronize();
      });
    }
    shared = {};  // The last handle goes on one of the threads.
    for (std::thread& thread : threads) thread.join();
  }
}

TEST_P(Resources, AnImpossibleAllocationLosesNothing) {
  Array x = counting({3});
  Array pending = x * 2;
  EXPECT_ERROR(eval(pending, broadcast_to(x, {1L << 50, 3}) + 1), MemoryError);
  EXPECT_THAT(pending + x, HasValues({0, 3, 6}));
}

// The rest run in a process of their own.

// Keeps a device that uses the host's memory from taking all of it.
void limit_address_space(std::int64_t extra_bytes) {
  std::int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  auto bytes = static_cast<rlim_t>(pages * sysconf(_SC_PAGESIZE) + extra_bytes);
  rlimit limit = {bytes, bytes};
  if (setrlimit(RLIMIT_AS, &limit) != 0) std::abort();
}

bool routines_work() {
  Array roots = linalg::cholesky(eye(64) * 4);
  return sum(matmul(roots, roots)).item<float>() == 256 &&
         real(fft::rfft(ones({64})))(0).item<float>() == 64;
}

bool recovers_from_full_memory() {
  constexpr std::int64_t kCount = 16 * kMiB;
  auto block = [](int value) { return stored(full({kCount}, value, {.dtype = int32})); };
  auto is_right = [](const Array& x, int value) { return all(x == value).item<bool>(); };
  Array first = block(7);
  if (!is_right(first, 7)) return false;
  const bool is_gpu = backend_of(default_device()).info().is_gpu;
  if (!is_gpu) limit_address_space(1000 * kMiB);
  try {
    std::vector<Array> held;
    while (true) held.push_back(block(1));
  } catch (const MemoryError&) {
    // The pool has all the memory now, and the device's libraries need some for their code.
    return (!is_gpu || routines_work()) && is_right(first, 7) && is_right(block(9), 9);
  }
}

TEST_P(Resources, LargeAllocationsFailAndThenSucceed) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(std::exit(recovers_from_full_memory() ? 0 : 1), testing::ExitedWithCode(0), "");
}

// An exit that hangs is ended by an alarm, and so fails.
constexpr unsigned kPatienceSeconds = 120;

TEST(Fork, WaitsUntilNoThreadIsInsideTheEngine) {
  const Array x = ones({1 << 18}, {.dtype = int32, .device = "cpu"});
  auto is_right = [&] { return sum(stored(x * 3)).item<int>() == 3 << 18; };
  ASSERT_TRUE(is_right());
  std::jthread worker([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) EXPECT_TRUE(is_right());
  });
  for (int run = 0; run < 10; ++run) {
    pid_t child = fork();
    if (child == 0) {
      alarm(kPatienceSeconds);
      _exit(is_right() ? 0 : 1);
    }
    int status = -1;
    ASSERT_EQ(waitpid(child, &status, 0), child);
    ASSERT_EQ(status, 0);
  }
}

// Constructed before any device is opened, and so destroyed after their exit handlers have run.
Array global_array;

[[noreturn]] void exit_while_working() {
  alarm(kPatienceSeconds);
  global_array = stored(counting({1000})) + 1;
  static std::atomic<int> rounds = 0;
  std::thread([x = global_array]() mutable {
    while (true) {
      x = flip(x) * 3 + max(x);
      eval(x);
      ++rounds;
    }
  }).detach();
  while (rounds < 3) std::this_thread::yield();
  std::exit(0);
}

// The driver has run one kernel, and meets the other only as the process ends.
[[noreturn]] void exit_with_a_new_kernel_queued() {
  alarm(kPatienceSeconds);
  Array x = counting({1000});
  bool is_right = sum(x).item<int>() == 499500;
  eval(sin(x));
  std::exit(is_right ? 0 : 1);
}

void check_exits(int runs) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  for (int run = 0; run < runs; ++run) {
    EXPECT_EXIT(exit_while_working(), testing::ExitedWithCode(0), "");
    EXPECT_EXIT(exit_with_a_new_kernel_queued(), testing::ExitedWithCode(0), "");
  }
}

TEST_P(Resources, ExitIsCleanWithWorkQueued) { check_exits(2); }
TEST_P(Resources, LargeNumbersOfExitsAreClean) { check_exits(100); }

}  // namespace
}  // namespace plait::test
