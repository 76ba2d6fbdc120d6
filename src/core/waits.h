// Waits and long work: when other threads may run meanwhile, and when Ctrl-C may stop them.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>

namespace plait {

/// How an interpreter with a lock of its own, such as Python's GIL, takes part.
///
/// A thread gives that lock up before it blocks on the engine's, and takes it back only after it
/// has let go of the engine's. So no thread that holds it ever waits for the engine.
struct InterpreterHooks {
  /// Gives up the interpreter's lock. Returns null if this thread does not hold it.
  void* (*release)();
  /// Takes it back, given what `release` returned.
  void (*restore)(void* released);
  /// Throws if this thread, which has released the lock, should stop what it is doing. It may hold
  /// the engine lock, so this must not call Plait or run the interpreter's code.
  void (*poll)();
};

/// `hooks` must never be destroyed.
void set_interpreter_hooks(const InterpreterHooks* hooks);

/// Lets the interpreter's other threads run, until this thread has neither a `LongWork` nor the
/// engine lock. That costs far more than a small operation, so short work should not do it.
class LongWork {
 public:
  /// Moving this much takes a tenth of a millisecond or so.
  static constexpr std::size_t kBytes = std::size_t{1} << 20;

  explicit LongWork(bool is_long = true);
  ~LongWork();
  LongWork(const LongWork&) = delete;
  LongWork& operator=(const LongWork&) = delete;

 private:
  bool is_long_;
};

/// Says what `checkpoint` and `wait_until` may do on this thread while it lives.
class WaitPolicy {
 public:
  enum Kind : std::uint8_t {
    /// The default: the work runs to its end.
    steadfast,
    /// They may throw. The caller must be able to discard all that the work has written so far.
    interruptible,
    /// Also, a wait lets other threads use the engine, unless this one has taken the lock twice.
    yielding,
  };

  explicit WaitPolicy(Kind kind);
  ~WaitPolicy();
  WaitPolicy(const WaitPolicy&) = delete;
  WaitPolicy& operator=(const WaitPolicy&) = delete;

 private:
  Kind before_;
};

/// For work of unknown length to call at least every few milliseconds. Once the work has proved
/// long it acts as `LongWork`, and throws whatever the interpreter's poll does, if the `WaitPolicy`
/// allows. It does nothing on a thread that has neither the engine lock nor a `LongWork`.
void checkpoint();

/// Calls `is_done`, always under the engine lock, until it is true. For the first `spin` it keeps
/// the processor; then it sleeps between calls, for a small share of the time so far.
void wait_until(const std::function<bool()>& is_done, std::chrono::microseconds spin);

}  // namespace plait
