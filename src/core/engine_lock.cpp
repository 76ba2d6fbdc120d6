// The engine's lock, and its behaviour under contention and while the process exits.
#include "core/engine_lock.h"

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "core/thread_state.h"

namespace plait {
namespace {

using Clock = std::chrono::steady_clock;

// A pause, not a block: a static destructor may be waiting to join the paused thread.
constexpr std::chrono::seconds kExitPause{2};
// Outlasts a small operation. Without it, two threads of an interpreter that had met once would go
// on handing both locks to each other at every call.
constexpr std::chrono::microseconds kSpin{20};
// The most that a thread stands back, after a long call, for a waiting one to wake.
constexpr std::chrono::milliseconds kHandOver{1};

struct State {
  std::mutex mutex;
  // The thread that has it. Locks nest several deep in every operation, and in a shared library
  // this is quicker to consult than a thread-local variable.
  std::atomic<std::thread::id> owner;
  ThreadState* owners_state = nullptr;
  std::atomic<int> waiting = 0;
  std::thread::id exiting;
  Clock::time_point resume;
};

inline State& state() {
  static auto* const kState = new State;  // Never destroyed: global arrays outlive statics.
  return *kState;
}

// A pointer has no destructor, so it still works in those of other thread-local objects.
using Actions = std::vector<std::function<void()>>;
constinit thread_local Actions* after_unlock = nullptr;

void contend(State& s) {
  for (Clock::time_point end = Clock::now() + kSpin; Clock::now() < end;) {
    if (s.mutex.try_lock()) return;
  }
  this_thread_state.become_long();
  ++s.waiting;
  s.mutex.lock();
  --s.waiting;
}

void pause_for_exit(State& s) {
  auto resume = s.resume;
  s.mutex.unlock();
  this_thread_state.become_long();
  std::this_thread::sleep_until(resume);
  s.mutex.lock();
}

[[gnu::noinline]] void lock(State& s, std::thread::id self) {
  if (!s.mutex.try_lock()) contend(s);
  if (s.exiting != std::thread::id() && s.exiting != self) pause_for_exit(s);
  s.owner.store(self, std::memory_order_relaxed);
  s.owners_state = &this_thread_state;
}

void unlock(State& s) {
  s.owner.store({}, std::memory_order_relaxed);
  s.mutex.unlock();
}

// A mutex is not fair: a thread that made long calls in a loop would shut the others out.
void unlock_and_stand_back(State& s) {
  int waiting = s.waiting;
  unlock(s);
  if (waiting == 0) return;
  Clock::time_point end = Clock::now() + kHandOver;
  while (s.waiting >= waiting && Clock::now() < end) std::this_thread::yield();
}

[[gnu::noinline]] void end_outermost_lock(State& s, ThreadState& thread) {
  thread.is_long ? unlock_and_stand_back(s) : unlock(s);
  thread.end_call_if_over();
  if (after_unlock == nullptr) return;
  std::unique_ptr<Actions> actions(std::exchange(after_unlock, nullptr));
  // An action may take the interpreter's lock and call Plait, which must then give that lock up.
  ThreadState outer = std::exchange(thread, {});
  for (const auto& action : *actions) action();
  thread = outer;
}

}  // namespace

EngineLock::EngineLock() { enter_engine(); }

EngineLock::~EngineLock() { leave_engine(); }

void enter_engine() {
  State& s = state();
  std::thread::id self = std::this_thread::get_id();
  if (s.owner.load(std::memory_order_relaxed) != self) lock(s, self);
  ++s.owners_state->locks;
}

void leave_engine() {
  State& s = state();
  if (--s.owners_state->locks == 0) end_outermost_lock(s, *s.owners_state);
}

void call_after_unlock(std::function<void()> action) {
  if (after_unlock == nullptr) after_unlock = new Actions;
  after_unlock->push_back(std::move(action));
}

void forget_waiting_threads() { state().waiting = 0; }

bool engine_is_wanted() { return state().waiting > 0; }

void sleep_unlocked(std::chrono::nanoseconds time) {
  unlock_and_stand_back(state());
  std::this_thread::sleep_for(time);
  lock(state(), std::this_thread::get_id());
}

void pause_other_threads_for_exit() {
  EngineLock lock;
  state().exiting = std::this_thread::get_id();
  state().resume = Clock::now() + kExitPause;
}

}  // namespace plait
