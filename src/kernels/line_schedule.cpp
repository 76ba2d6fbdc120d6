// A thread, a subgroup, a workgroup or many workgroups for each row, by shape.
#include "kernels/line_schedule.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "kernels/tiling.h"
#include "plan/loop_work.h"

namespace plait::kernels {
namespace {

using plan::Step;

static_assert(plan::kMaxPlannedIterations < kMaxLoopIterations / 2);

constexpr int kBytesInFlight = 64;
// Along memory, an ordered pass merges its teams on each trip, so its trips are longer. But threads
// take consecutive tiles, so past a sector each, or a few tiles, a subgroup's loads are scattered.
constexpr int kOrderedBytesInFlight = 128;
constexpr int kMaxOrderedChunks = 4;
// A team need only be large enough to read this much adjacent memory at once.
constexpr std::int64_t kTeamBytes = 1024;
// Of one value. Two or three are alive between passes.
constexpr int kMaxResidentElements = 32;

// A multiprocessor runs 8 workgroups at once. Several waves of them hide the ragged end.
constexpr std::int64_t kGroupsPerMultiprocessor = 32;
// Splitting costs a launch, so it waits until the rows leave the device this short of groups.
constexpr std::int64_t kSplitShortfall = 8;

// A thread should do enough of the line to make the merge of the lanes cheap,
constexpr std::int64_t kTripsPerLane = 2;
// and more to pay for a split,
constexpr std::int64_t kTripsPerSplit = 4;
// but not so much that its running sum loses accuracy.
constexpr std::int64_t kMaxTrips = 512;

constexpr int kSubgroupBits = 5;
static_assert(1 << kSubgroupBits == ir::kSubgroupSize);

// With lanes apart, 32 neighbouring rows fill a subgroup; 8 still fill memory transactions.
constexpr int kApartLaneBits = 3;
constexpr int kUnsplitApartLaneBits = 5;
// Lanes repeat serial reductions, so a line with no other kind gets only enough for its stores.
constexpr int kSerialLaneBits = 2;

std::vector<Pass> find_passes(const Step& step) {
  std::vector<Pass> passes;
  auto pass = [&](std::size_t i) -> Pass& {
    if (passes.size() <= i) passes.resize(i + 1);
    return passes[i];
  };
  // How many passes must finish before each value can be computed.
  std::vector<std::size_t> waits(step.values.size());
  auto wait_for = [&](const SmallVector<int>& sources) {
    std::size_t most = 0;
    for (int source : sources) most = std::max(most, waits[source]);
    return most;
  };
  for (std::size_t v = 0; v < waits.size(); ++v) {
    const plan::Value& value = step.values[v];
    waits[v] = wait_for(step.sources(value));
    if (value.kind != plan::Value::Kind::reduce || step.reductions[value.slot].serial) continue;
    Pass& its_pass = pass(waits[v]++);
    its_pass.ordered = its_pass.ordered || !step.reductions[value.slot].reducer->merge;
    std::vector<int>& reductions = its_pass.reductions;
    if (std::count(reductions.begin(), reductions.end(), value.slot) == 0) {
      reductions.push_back(value.slot);
    }
  }
  for (const plan::Store& store : step.stores) {
    if ((store.over & plan::set_of(step.line)) == 0) continue;
    pass(wait_for(Step::sources(store))).stores.push_back(&store);
  }
  return passes;
}

// Where the bulk of the memory traffic of a pass runs.
enum class Traffic : std::uint8_t { along_line, across_rows, none };

Traffic traffic_of(const Step& step, const Survey& survey) {
  for (const Access& access : survey.dominant()) {
    if ((step.axes_of(*access.address) & plan::set_of(step.line)) == 0) continue;
    int fastest = survey.fastest_axis(access);
    bool across = fastest != plan::kNone && plan::contains(plan::set_of(step.rows), fastest);
    // Rows may also share sectors where the line's last axis is short.
    if (!step.rows.empty()) {
      std::int64_t pitch = std::abs(access.address->strides[step.rows.back()]);
      across = across || (pitch != 0 && pitch * itemsize(access.dtype) < 2 * kSectorBytes);
    }
    return across ? Traffic::across_rows : Traffic::along_line;
  }
  return Traffic::none;
}

// Of the access that moves the most.
int tile_bytes(const Step& step, const Survey& survey) {
  const Access& largest = survey.dominant()[0];
  return survey.tiling().count(step.axes_of(*largest.address)) *
         static_cast<int>(itemsize(largest.dtype));
}

int ordered_chunks(const Step& step, const Survey& survey, plan::AxisSet line) {
  int chunks = std::min(survey.chunks_for(line, kOrderedBytesInFlight), kMaxOrderedChunks);
  while (chunks > 1 && chunks * tile_bytes(step, survey) > kSectorBytes) chunks /= 2;
  return chunks;
}

}  // namespace

LineSchedule::LineSchedule(const Step& step, const Survey& survey, const Capabilities& capabilities,
                           bool may_split)
    : passes(find_passes(step)),
      rows(Walk::of_rolled(step, step.rows, survey.tiling())),
      line(step, step.line, survey.tiling()),
      adjacent(rows.count() == 1 || traffic_of(step, survey) == Traffic::along_line),
      span(line.count()),
      ordered_(!step.line_commutes()),
      max_bits_(std::min(kGroupBits, ceil_log2(line.count()))),
      may_split_(may_split && passes.size() == 1 && passes[0].stores.empty()),
      wanted_groups_(capabilities.multiprocessors * kGroupsPerMultiprocessor) {
  std::int64_t serial = survey.serial_iterations();
  if (serial == 0 && step.has_wide_reductions()) {
    chunks = ordered_ && adjacent ? ordered_chunks(step, survey, line.axes())
                                  : survey.chunks_for(line.axes(), kBytesInFlight);
  }
  resident = serial == 0 && !ordered_ && hold_in_registers(step, survey);
  if (resident) return;
  choose_lanes(step, survey);
  choose_span();
  // Half of the allowance is left for the remainder, the merges and the work done once a row.
  std::int64_t each_trip = serial + static_cast<std::int64_t>(passes.size());
  limit_trips(std::clamp<std::int64_t>(kMaxLoopIterations / 2 / each_trip, 1, kMaxTrips));
  if (ordered_ && capabilities.fast_shuffles) choose_teams(step, survey);
}

bool LineSchedule::hold_in_registers(const Step& step, const Survey& survey) {
  if (passes.size() == 1 || line.remainder()) return false;
  int tile = survey.tiling().count(plan::set_of(step.rows) | step.tiny | line.axes());
  int lanes = 1 << std::min(max_bits_, adjacent ? kGroupBits : kUnsplitApartLaneBits);
  std::int64_t needed = std::int64_t{1} << ceil_log2(ceil_div(line.count(), lanes));
  if (needed > kMaxResidentElements / tile) return false;
  int held = static_cast<int>(needed);
  while (held < chunks && 2 * held * tile <= kMaxResidentElements) held *= 2;
  if (!survey.is_affordable(line.axes(), held)) return false;
  chunks = held;
  lane_bits = ceil_log2(ceil_div(line.count(), chunks));
  if (survey.is_large()) {  // It pays for a kernel that fits the line.
    chunks = static_cast<int>(ceil_div(line.count(), std::int64_t{1} << lane_bits));
    full_chunks = chunks - 1;
  }
  return true;
}

void LineSchedule::choose_lanes(const Step& step, const Survey& survey) {
  int useful_bits = std::min(max_bits_, ceil_log2(ceil_div(line.count(), chunks * kTripsPerLane)));
  if (!step.has_wide_reductions()) {
    lane_bits = adjacent ? std::min(max_bits_, kSerialLaneBits) : 0;
  } else if (adjacent) {
    lane_bits = useful_bits;
  } else {
    if (traffic_of(step, survey) == Traffic::across_rows) {
      int spare_bits = kGroupBits - ceil_log2(rows.count());
      useful_bits = std::min(
          useful_bits, std::max(may_split_ ? kApartLaneBits : kUnsplitApartLaneBits, spare_bits));
    }
    while (lane_bits < useful_bits && row_groups() < wanted_groups_) ++lane_bits;
  }
}

// Spans are powers of two, which keeps sums of equal elements exact.
void LineSchedule::choose_span() {
  std::int64_t least = (chunks * kTripsPerSplit) << lane_bits;
  if (!may_split_ || row_groups() * kSplitShortfall >= wanted_groups_ || span <= 2 * least) return;
  std::int64_t even = ceil_div(span, ceil_div(wanted_groups_, row_groups()));
  span = std::max(std::int64_t{1} << ceil_log2(even), least);
}

void LineSchedule::choose_teams(const Step& step, const Survey& survey) {
  int pitch_bits = adjacent ? 0 : kGroupBits - lane_bits;
  int lane_bytes = chunks * tile_bytes(step, survey);
  int enough_bits = std::min(ceil_log2(ceil_div(kTeamBytes, lane_bytes)), kSubgroupBits);
  team_bits = std::clamp(enough_bits - pitch_bits, 0, lane_bits);
}

std::int64_t LineSchedule::stretch() const {
  return ceil_div(span, std::int64_t{chunks} << lane_bits) * chunks << team_bits;
}

void LineSchedule::limit_trips(std::int64_t most) {
  int enough_bits = adjacent ? max_bits_ : std::min(max_bits_, kApartLaneBits);
  while (ceil_div(span, std::int64_t{chunks} << lane_bits) > most) {
    if (may_split_ && lane_bits >= enough_bits) {
      span = std::int64_t{1} << (ceil_log2(span) - 1);
    } else if (lane_bits < max_bits_) {
      ++lane_bits;
    } else {
      return;  // The planner keeps such a line short enough for a whole workgroup.
    }
  }
}

std::string LineSchedule::describe() const {
  return fmt::format("{} threads a row, {}{}; {}{}", 1 << lane_bits,
                     adjacent ? "side by side" : "apart",
                     ordered_ ? fmt::format(", in order in teams of {}", 1 << team_bits) : "",
                     resident ? "rows held in registers" : fmt::format("{} passes", passes.size()),
                     splits() > 1 ? fmt::format("; split {} ways", splits()) : "");
}

}  // namespace plait::kernels
