// The engine's lock, and its behaviour while the process exits.
#include "core/engine_lock.h"

#include <chrono>
#include <mutex>
#include <thread>

namespace plait {
namespace {

// A pause, not a block: a static destructor may be waiting to join the paused thread.
constexpr std::chrono::seconds kExitPause{2};

struct State {
  std::recursive_mutex mutex;
  std::thread::id exiting;
  std::chrono::steady_clock::time_point resume;
};

State& state() {
  static auto* const kState = new State;  // Never destroyed: global arrays outlive statics.
  return *kState;
}

}  // namespace

EngineLock::EngineLock() {
  State& s = state();
  s.mutex.lock();
  if (s.exiting == std::thread::id() || s.exiting == std::this_thread::get_id()) return;
  auto resume = s.resume;
  s.mutex.unlock();
  std::this_thread::sleep_until(resume);
  s.mutex.lock();
}

EngineLock::~EngineLock() { state().mutex.unlock(); }

void pause_other_threads_for_exit() {
  State& s = state();
  std::lock_guard lock(s.mutex);
  s.exiting = std::this_thread::get_id();
  s.resume = std::chrono::steady_clock::now() + kExitPause;
}

}  // namespace plait
