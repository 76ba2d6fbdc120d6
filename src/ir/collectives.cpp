// Trees of shuffles within subgroups, joined through shared memory; or trees in that memory alone.
#include "ir/collectives.h"

#include <algorithm>

namespace plait::ir {
namespace {

// A level of a tree in shared memory costs two barriers, so each joins more than two tuples. An odd
// number of them puts the reads of neighbouring threads in different banks.
constexpr int kReduceRadix = 5;
constexpr int kScanRadix = 4;

Value lane_of(Builder& builder) { return builder.local_id() & (kSubgroupSize - 1); }

// Threads that have nothing to combine still do, on real tuples, and drop the result: a select is
// cheaper than a branch, and keeps a subgroup together.

// Reduces the first `count` lanes into lane 0.
Values reduce_lanes(Values mine, int count, const Combine& combine) {
  Value lane = lane_of(mine[0].builder());
  for (int distance = 1; distance < count; distance *= 2) {
    Values joined = combine(mine, subgroup_shuffle(mine, lane ^ distance));
    bool all_have_partners = (count - 1) % (2 * distance) >= distance;
    mine = all_have_partners ? joined : select_each(lane + distance < count, joined, mine);
  }
  return mine;
}

// Scans the first `count` lanes.
Values scan_lanes(Values mine, int count, const Combine& combine) {
  Value lane = lane_of(mine[0].builder());
  for (int distance = 1; distance < count; distance *= 2) {
    Values earlier = subgroup_shuffle(mine, (lane - distance) & (kSubgroupSize - 1));
    mine = select_each(lane >= distance, combine(earlier, mine), mine);
  }
  return mine;
}

Values from_lane(const Values& mine, int lane) {
  return subgroup_shuffle(mine, mine[0].builder().integer(uint32, lane));
}

// `index - distance`, or 0 if that is negative.
Value back(Value index, int distance) { return maximum(index, distance) - distance; }

}  // namespace

Values subgroup_reduce(const Values& mine, const Combine& combine) {
  return from_lane(reduce_lanes(mine, kSubgroupSize, combine), 0);
}

Values subgroup_scan(const Values& mine, const Combine& combine) {
  return scan_lanes(mine, kSubgroupSize, combine);
}

Workgroup::Workgroup(Builder& builder, bool fast_shuffles)
    : builder_(builder),
      size_(static_cast<int>(builder.program().group_size)),
      shuffles_(fast_shuffles && size_ % kSubgroupSize == 0),
      parts_(shuffles_ ? size_ / kSubgroupSize : size_),
      slot_for_each_part_(builder, static_cast<std::uint32_t>(parts_)),
      single_slot_(builder, 1) {}

Values Workgroup::broadcast(const Values& mine, Value thread) {
  if (size_ == 1) return mine;
  if (parts_ == 1) return subgroup_shuffle(mine, thread & (kSubgroupSize - 1));
  Value slot = builder_.integer(uint32, 0);
  return single_slot_.pass(mine, slot, builder_.local_id() == thread, {slot})[0];
}

Values Workgroup::reduce(const Values& mine, const Combine& combine) {
  return shuffles_ ? reduce_by_shuffles(mine, combine) : reduce_in_memory(mine, combine);
}

Values Workgroup::scan(const Values& mine, const Combine& combine) {
  return shuffles_ ? scan_by_shuffles(mine, combine).inclusive : scan_in_memory(mine, combine);
}

Values Workgroup::exclusive_scan(const Values& mine, const Values& identity,
                                 const Combine& combine) {
  return prefix(mine, identity, combine).before;
}

Workgroup::Prefix Workgroup::prefix(const Values& mine, const Values& identity,
                                    const Combine& combine) {
  if (size_ == 1) return {identity, mine};
  Value thread = builder_.local_id();
  if (shuffles_) {
    Scanned scanned = scan_by_shuffles(mine, combine);
    return {select_each(thread == 0, identity, scanned.exclusive), scanned.total};
  }
  std::vector<Values> scanned =
      slot_for_each_part_.pass(scan_in_memory(mine, combine), thread, builder_.integer(bool_, 1),
                               {back(thread, 1), builder_.integer(uint32, size_ - 1)});
  return {select_each(thread == 0, identity, scanned[0]), scanned[1]};
}

Values Workgroup::from_each_subgroup(const Values& mine, int giver) {
  Value lane = lane_of(builder_);
  return slot_for_each_part_.pass(mine, builder_.local_id() / kSubgroupSize, lane == giver,
                                  {minimum(lane, parts_ - 1)})[0];
}

// Every subgroup repeats the second stage, which spares a barrier.
Values Workgroup::reduce_by_shuffles(const Values& mine, const Combine& combine) {
  Values total = reduce_lanes(mine, kSubgroupSize, combine);
  if (parts_ > 1) total = reduce_lanes(from_each_subgroup(total, 0), parts_, combine);
  return from_lane(total, 0);
}

Workgroup::Scanned Workgroup::scan_by_shuffles(const Values& mine, const Combine& combine) {
  constexpr int kLastLane = kSubgroupSize - 1;
  Value lane = lane_of(builder_);
  Values within = subgroup_scan(mine, combine);
  if (parts_ == 1) {
    return {within, subgroup_shuffle(within, back(lane, 1)), from_lane(within, kLastLane)};
  }
  Values ends = scan_lanes(from_each_subgroup(within, kLastLane), parts_, combine);
  // The last lane takes its result from `ends`, so that it has the bits that the next one starts
  // from.
  Value subgroup = builder_.local_id() / kSubgroupSize;
  Value is_last = lane == kLastLane;
  Values end = subgroup_shuffle(ends, select(is_last, subgroup, back(subgroup, 1)));
  Values joined = select_each(subgroup == 0, within, combine(end, within));
  return {select_each(is_last, end, joined),
          select_each(lane == 0, end, subgroup_shuffle(joined, back(lane, 1))),
          from_lane(ends, parts_ - 1)};
}

// Each level leaves its results in the first threads, so that whole subgroups skip the combiner.
// All threads do the last level.
Values Workgroup::reduce_in_memory(Values mine, const Combine& combine) {
  Value thread = builder_.local_id();
  for (int count = size_, left = 0; count > 1; count = left) {
    left = (count - 1) / kReduceRadix + 1;
    Value first = left == 1 ? builder_.integer(uint32, 0) : thread * kReduceRadix;
    Values sources;
    for (int i = 0; i < std::min(count, kReduceRadix); ++i) {
      sources.push_back(minimum(first + i, count - 1));
    }
    std::vector<Values> tuples = slot_for_each_part_.pass(mine, thread, thread < count, sources);
    std::vector<Variable> results(tuples[0].begin(), tuples[0].end());
    builder_.if_(first < count, [&] {
      Values total = tuples[0];
      for (std::size_t i = 1; i < tuples.size(); ++i) {
        total = select_each(first + i < count, combine(total, tuples[i]), total);
      }
      for (std::size_t i = 0; i < total.size(); ++i) results[i].set(total[i]);
    });
    for (std::size_t i = 0; i < mine.size(); ++i) mine[i] = results[i].get();
  }
  return mine;
}

Values Workgroup::scan_in_memory(Values mine, const Combine& combine) {
  Value thread = builder_.local_id();
  for (int covered = 1; covered < size_; covered *= kScanRadix) {
    Values sources;
    for (int i = 1; i < kScanRadix && i * covered < size_; ++i) {
      sources.push_back(back(thread, i * covered));
    }
    int distance = 0;
    for (const Values& earlier :
         slot_for_each_part_.pass(mine, thread, builder_.integer(bool_, 1), sources)) {
      distance += covered;
      mine = select_each(thread >= distance, combine(earlier, mine), mine);
    }
  }
  return mine;
}

}  // namespace plait::ir
