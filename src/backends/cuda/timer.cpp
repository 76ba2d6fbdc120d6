// Puts a pair of events around each command, and reads those that have happened.
#include "backends/cuda/timer.h"

#include <cmath>
#include <deque>
#include <utility>
#include <vector>

#include "backends/cuda/waits.h"

namespace plait::cuda {
namespace {

// More than the driver itself lets the host run ahead.
constexpr std::size_t kMaxPending = 4096;
// Asking after every command would add to the cost of a small launch.
constexpr std::size_t kCollectAt = 64;
constexpr unsigned kEventWithTiming = 0;

class EventTimer final : public trace::Timer {
 public:
  EventTimer(const Memory& memory, const Stream& stream)
      : Timer(memory), stream_(stream), api_(stream.api) {}

  void measure(Pending command, const std::function<void()>& work) override {
    Stream::Scope scope(stream_);
    if (pending_.size() >= kMaxPending) wait_for_event(stream_, pending_.front().end.get());
    if (pending_.size() >= kCollectAt) collect();
    Timed timed{std::move(command), spare_event(), spare_event()};
    record(timed.begin);
    work();
    record(timed.end);
    pending_.push_back(std::move(timed));
  }

  void finish() override {
    if (pending_.empty()) return;
    Stream::Scope scope(stream_);
    wait_for_event(stream_, pending_.back().end.get());
    collect();
  }

 private:
  using Event = std::unique_ptr<void, int (*)(Handle)>;

  struct Timed {
    Pending command;
    Event begin;
    Event end;
  };

  Event spare_event() {
    if (spare_.empty()) {
      Handle event = nullptr;
      api_.check(api_.create_event(&event, kEventWithTiming), "creating an event");
      return {event, api_.destroy_event};
    }
    Event event = std::move(spare_.back());
    spare_.pop_back();
    return event;
  }

  void record(const Event& event) const {
    api_.check(api_.record_event(event.get(), stream_.handle), "timing a kernel");
  }

  std::int64_t nanoseconds_between(const Event& first, const Event& second) const {
    float milliseconds = 0;
    api_.check(api_.time_between_events(&milliseconds, first.get(), second.get()),
               "timing a kernel");
    return std::llround(static_cast<double>(milliseconds) * 1e6);
  }

  // The driver gives float32 differences, which are precise only between neighbours.
  void collect() {
    while (!pending_.empty() && has_happened(stream_, pending_.front().end.get())) {
      Timed timed = std::move(pending_.front());
      pending_.pop_front();
      std::int64_t begin = latest_time_ + (latest_ ? nanoseconds_between(latest_, timed.begin) : 0);
      latest_time_ = begin + nanoseconds_between(timed.begin, timed.end);
      std::swap(latest_, timed.end);
      spare_.push_back(std::move(timed.begin));
      if (timed.end) spare_.push_back(std::move(timed.end));
      report(timed.command, begin, latest_time_);
    }
  }

  const Stream& stream_;
  const DriverApi& api_;
  std::deque<Timed> pending_;
  std::vector<Event> spare_;
  Event latest_{nullptr, api_.destroy_event};  // The end of the last command that was reported.
  std::int64_t latest_time_ = 0;
};

}  // namespace

std::unique_ptr<trace::Timer> make_timer(const Memory& memory, const Stream& stream) {
  if (!trace::enabled()) return nullptr;
  return std::make_unique<EventTimer>(memory, stream);
}

}  // namespace plait::cuda
