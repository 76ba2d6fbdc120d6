// Puts a pair of timestamps around each command, and reads them back a sheet at a time.
#include "backends/webgpu/timer.h"

#include <array>
#include <cmath>
#include <cstring>
#include <list>
#include <optional>
#include <utility>
#include <vector>

#include "core/fail.h"

namespace plait::webgpu {
namespace {

constexpr std::uint32_t kStampsPerSheet = 512;
constexpr std::size_t kStampBytes = sizeof(std::uint64_t);

class QueryTimer final : public trace::Timer {
 public:
  QueryTimer(Queue& queue, Device& device) : Timer(queue), queue_(queue), device_(device) {}

  void measure(Pending command, const std::function<void()>& work) override {
    if (!open_.empty() && open_.front().stamps() == kStampsPerSheet) send();
    collect();
    if (open_.empty()) open_.push_back(make_sheet());
    Sheet& sheet = open_.front();
    queue_.in_one_submission([&] {
      device_.write_timestamp(*sheet.queries, sheet.stamps());
      work();
      device_.write_timestamp(*sheet.queries, sheet.stamps() + 1);
      sheet.commands.push_back(std::move(command));
    });
  }

  void finish() override {
    if (!open_.empty() && open_.front().stamps() > 0) send();
    if (!sent_.empty()) queue_.wait(sent_.back().submission);
    collect();
  }

 private:
  struct Sheet {
    std::unique_ptr<QuerySet> queries;
    std::unique_ptr<GpuBuffer> resolved;
    std::unique_ptr<GpuBuffer> readable;
    std::vector<Pending> commands = {};
    Submission submission = 0;

    std::uint32_t stamps() const { return static_cast<std::uint32_t>(2 * commands.size()); }
  };

  Sheet make_sheet() {
    Sheet sheet{device_.create_query_set(kStampsPerSheet),
                device_.create_buffer(Usage::queries, kStampsPerSheet * kStampBytes),
                device_.create_buffer(Usage::download, kStampsPerSheet * kStampBytes)};
    if (!sheet.resolved || !sheet.readable) {
      fail<MemoryError>("PLAIT_TRACE: {} is out of memory", device_.facts().description);
    }
    return sheet;
  }

  // Each sent sheet is a submission, and the queue bounds those.
  void send() {
    Sheet& sheet = open_.front();
    device_.resolve_timestamps(*sheet.queries, sheet.stamps(), *sheet.resolved);
    device_.copy(*sheet.resolved, 0, *sheet.readable, 0, sheet.stamps() * kStampBytes);
    sheet.submission = queue_.submit_without_waiting();
    sent_.splice(sent_.end(), open_, open_.begin());
  }

  void collect() {
    while (!sent_.empty() && queue_.has_finished(sent_.front().submission)) {
      Sheet& sheet = sent_.front();
      std::array<std::uint64_t, kStampsPerSheet> ticks{};
      std::size_t bytes = sheet.stamps() * kStampBytes;
      std::memcpy(ticks.data(), device_.map(*sheet.readable, bytes), bytes);
      device_.unmap(*sheet.readable);
      for (std::size_t i = 0; i < sheet.commands.size(); ++i) {
        std::int64_t begin = nanoseconds(ticks[2 * i]);
        report(sheet.commands[i], begin, nanoseconds(ticks[2 * i + 1]));
      }
      sheet.commands.clear();
      open_.splice(open_.end(), sent_, sent_.begin());
    }
  }

  std::int64_t nanoseconds(std::uint64_t tick) {
    if (!first_tick_) first_tick_ = tick;
    auto ticks = static_cast<std::int64_t>(tick - *first_tick_);
    return std::llround(static_cast<double>(ticks) * device_.facts().nanoseconds_per_tick);
  }

  Queue& queue_;
  Device& device_;
  std::list<Sheet> open_;  // The first is being filled, and the others are empty.
  std::list<Sheet> sent_;
  std::optional<std::uint64_t> first_tick_;
};

}  // namespace

std::unique_ptr<trace::Timer> make_timer(Queue& queue, Device& device) {
  if (!trace::enabled() || device.facts().nanoseconds_per_tick == 0) return nullptr;
  return std::make_unique<QueryTimer>(queue, device);
}

}  // namespace plait::webgpu
