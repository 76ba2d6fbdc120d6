// Records what the host and the devices do, if PLAIT_TRACE names a file. Use under the engine lock.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "core/backend.h"
#include "core/trace_file.h"

namespace plait::trace {

/// The first call opens the file. Throws FileError if it cannot.
bool enabled();

/// Shows its lifetime on the calling thread's track, unless an exception ends it.
class Span {
 public:
  /// Its name is the two texts together. It does nothing if tracing is off.
  Span(const char* category, std::string_view what, std::string_view whose, std::int64_t bytes = 0);
  ~Span();
  Span(const Span&) = delete;
  Span& operator=(const Span&) = delete;

 private:
  std::optional<Event> event_;
  std::int64_t begin_ = 0;
  int exceptions_ = 0;
};

/// Calls `work`, which runs or queues one command on `device`, and shows on the device's track when
/// it ran. A device that has no `Timer` is waited for before and after. Tracing must be on.
void on_device(Backend& device, Event event, const std::function<void()>& work);

/// `Memory::synchronize`, shown on the calling thread's track.
void wait_for(Backend& device);

/// Times the commands of a device by the device's own clock, without waiting for them.
class Timer {
 public:
  /// A command whose times are not known yet.
  struct Pending {
    Event event;
    int track = 0;
    std::int64_t queued = 0;  // On the host's clock.
  };

  /// While it lives, it serves the device that has `memory`.
  explicit Timer(const Memory& memory);
  virtual ~Timer();
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;

  /// Calls `work` between two timestamps. It must keep the number of unreported commands bounded.
  virtual void measure(Pending command, const std::function<void()>& work) = 0;
  /// Waits for the measured commands, and reports them all.
  virtual void finish() = 0;

 protected:
  /// Commands come in order, with times in nanoseconds from any one origin.
  void report(const Pending& command, std::int64_t begin, std::int64_t end);

 private:
  const Memory& memory_;
  std::optional<std::int64_t> to_host_time_;
};

/// Waits for the devices' timers, and writes out all that has been recorded.
void flush();

}  // namespace plait::trace
