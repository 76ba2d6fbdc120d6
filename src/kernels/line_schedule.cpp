// A thread, a subgroup, a workgroup or many workgroups for each row, by shape.
#include "kernels/line_schedule.h"

#include <fmt/core.h>

#include <algorithm>

namespace plait::kernels {
namespace {

using plan::Step;

constexpr int kBytesInFlight = 64;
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
    std::vector<int>& reductions = pass(waits[v]++).reductions;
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

// Whether the bulk of memory traffic runs along the line rather than across rows.
bool streams_along(const Step& step, const Survey& survey, plan::AxisSet line) {
  for (const Access& access : survey.dominant()) {
    if ((step.axes_of(*access.address) & line) == 0) continue;
    int fastest = survey.fastest_axis(access);
    return fastest == plan::kNone || !plan::contains(plan::set_of(step.rows), fastest);
  }
  return false;
}

}  // namespace

LineSchedule::LineSchedule(const Step& step, const Survey& survey, const Capabilities& capabilities,
                           bool may_split)
    : passes(find_passes(step)),
      rows(Walk::of_rolled(step, step.rows, survey.tiling())),
      line(step, step.line, survey.tiling()),
      adjacent(rows.count() == 1 || streams_along(step, survey, line.axes())),
      span(line.count()) {
  std::int64_t tiles = line.count();
  std::int64_t serial = survey.serial_iterations();
  if (serial == 0) chunks = survey.chunks_for(line.axes(), kBytesInFlight);
  may_split = may_split && passes.size() == 1 && passes[0].stores.empty();
  bool commutes = step.line_commutes();
  int max_bits = commutes ? std::min(kGroupBits, ceil_log2(tiles)) : 0;

  int tile = survey.tiling().count(plan::set_of(step.rows) | step.tiny | line.axes());
  if (passes.size() > 1 && serial == 0 && commutes && !line.remainder()) {
    int bits = std::min(max_bits, adjacent ? kGroupBits : kUnsplitApartLaneBits);
    int needed = 1 << ceil_log2(std::min<std::int64_t>(ceil_div(tiles, 1 << bits), INT16_MAX));
    int held = std::max(needed, std::min(chunks, kMaxResidentElements / tile));
    if (held * tile <= kMaxResidentElements && survey.is_affordable(line.axes(), held)) {
      resident = true;
      chunks = held;
      lane_bits = ceil_log2(ceil_div(tiles, chunks));
      return;
    }
  }

  auto trips = [&] { return ceil_div(span, std::int64_t{chunks} << lane_bits); };
  std::int64_t wanted_groups = capabilities.multiprocessors * kGroupsPerMultiprocessor;
  int useful_bits = std::min(max_bits, ceil_log2(ceil_div(tiles, chunks * kTripsPerLane)));
  if (!step.has_wide_reductions()) {
    lane_bits = adjacent ? std::min(max_bits, kSerialLaneBits) : 0;
  } else if (adjacent) {
    lane_bits = useful_bits;
  } else {
    int most = std::max(may_split ? kApartLaneBits : kUnsplitApartLaneBits,
                        kGroupBits - ceil_log2(rows.count()));
    while (lane_bits < std::min(most, useful_bits) && row_groups() < wanted_groups) ++lane_bits;
  }

  // Half of the allowance is left for the remainder, the merges and the work done once a row.
  auto pass_count = static_cast<std::int64_t>(passes.size());
  std::int64_t max_trips =
      std::clamp<std::int64_t>(kMaxLoopIterations / 2 / (serial + pass_count), 1, kMaxTrips);
  if (may_split && row_groups() * kSplitShortfall < wanted_groups) {
    std::int64_t least = (chunks * kTripsPerSplit) << lane_bits;
    // Spans that are powers of two keep sums of equal elements exact.
    std::int64_t even = std::int64_t{1}
                        << ceil_log2(ceil_div(tiles, ceil_div(wanted_groups, row_groups())));
    if (tiles > 2 * least) span = std::max(even, least);
  }
  while (trips() > max_trips) {
    if (may_split &&
        (adjacent ? lane_bits >= max_bits : lane_bits >= std::min(max_bits, kApartLaneBits))) {
      span = std::int64_t{1} << (ceil_log2(span) - 1);
    } else if (lane_bits < max_bits) {
      ++lane_bits;
    } else {
      break;
    }
  }
}

std::string LineSchedule::describe() const {
  return fmt::format("{} threads a row, {}; {}{}", 1 << lane_bits,
                     adjacent ? "side by side" : "apart",
                     resident ? "rows held in registers" : fmt::format("{} passes", passes.size()),
                     splits() > 1 ? fmt::format("; split {} ways", splits()) : "");
}

}  // namespace plait::kernels
