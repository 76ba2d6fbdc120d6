// Waits and long work, seen from an interpreter that only counts.
#include "core/waits.h"

#include <gtest/gtest.h>

#include <atomic>
#include <thread>

#include "backends/cpu/thread_pool.h"
#include "core/engine_lock.h"
#include "plait/plait.h"

namespace plait {
namespace {

using std::chrono::microseconds;
using Clock = std::chrono::steady_clock;

struct Interrupt {};

class Waits : public testing::Test {
 protected:
  void SetUp() override {
    static constexpr InterpreterHooks kHooks = {
        .release = []() -> void* { return ++releases, &releases; },
        .restore = [](void*) { ++restores; },
        .poll =
            [] {
              if (interrupted) throw Interrupt();
            }};
    releases = restores = 0;
    interrupted = false;
    set_interpreter_hooks(&kHooks);
  }
  void TearDown() override { set_interpreter_hooks(nullptr); }

  // These belong to the thread that runs the test.
  static inline thread_local int releases = 0;
  static inline thread_local int restores = 0;
  static inline thread_local bool interrupted = false;
};

TEST_F(Waits, SmallCachedWorkKeepsTheInterpreter) {
  Array x = array({1.f, 2.f, 3.f}, {.device = "cpu"});
  for (int warm = 0; warm < 2; ++warm) {
    releases = 0;
    EXPECT_EQ(sum(x * x).item<float>(), 14);
    EXPECT_EQ(releases > 0, warm == 0);
  }
}

TEST_F(Waits, TheInterpreterComesBackOnlyAfterTheEngineLockHasGone) {
  {
    EngineLock lock;
    { LongWork work; }
    { LongWork work; }
    EXPECT_EQ(releases, 1);
    EXPECT_EQ(restores, 0);
  }
  EXPECT_EQ(restores, 1);
}

TEST_F(Waits, ADeleterThatCallsPlaitDuringLongWorkStartsACallOfItsOwn) {
  {
    LongWork outer;
    {
      EngineLock lock;
      call_after_unlock([] { LongWork inner; });
    }
    EXPECT_EQ(releases, 2);
    EXPECT_EQ(restores, 1);
  }
  EXPECT_EQ(restores, 2);
}

TEST_F(Waits, AYieldingWaitLetsAnotherThreadIn) {
  bool has_been_in = false;
  std::thread other;
  {
    EngineLock lock;
    other = std::thread([&] {
      EngineLock its_lock;
      has_been_in = true;
    });
    WaitPolicy policy(WaitPolicy::yielding);
    wait_until([&] { return has_been_in; }, std::chrono::hours(1));
  }
  other.join();
  EXPECT_EQ(releases, 1);
}

TEST_F(Waits, ANestedOrSteadfastWaitKeepsTheLockAndRunsToItsEnd) {
  auto wait_a_while = [] {
    Clock::time_point end = Clock::now() + std::chrono::milliseconds(100);
    wait_until([&] { return Clock::now() > end; }, microseconds(0));
  };
  std::atomic<bool> has_been_in = false;
  std::thread other;
  {
    EngineLock lock;
    other = std::thread([&] {
      EngineLock its_lock;
      has_been_in = true;
    });
    interrupted = true;
    EXPECT_NO_THROW(wait_a_while());
    interrupted = false;
    EngineLock again;
    WaitPolicy policy(WaitPolicy::yielding);
    wait_a_while();
    EXPECT_FALSE(has_been_in);
  }
  other.join();
}

TEST_F(Waits, AnInterruptEndsTheWorkersTasksAndThePoolWorksOn) {
  cpu::ThreadPool pool(3);
  std::atomic<int> done = 0;
  EngineLock lock;
  WaitPolicy policy(WaitPolicy::interruptible);
  interrupted = true;
  auto endless = [](std::int64_t, int) {
    for (;; std::this_thread::yield()) cpu::ThreadPool::checkpoint();
  };
  EXPECT_THROW(pool.run(8, endless), Interrupt);
  interrupted = false;
  pool.run(100, [&](std::int64_t, int) { ++done; });
  EXPECT_EQ(done, 100);
}

}  // namespace
}  // namespace plait
