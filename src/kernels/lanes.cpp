// Workgroup reductions, by subgroup shuffles where the device has them.
#include "kernels/lanes.h"

namespace plait::kernels {
namespace {

using ir::kSubgroupSize;

// Wider tuples move a part at a time. Arrays of 32-bit and of 64-bit words may each reach this, and
// still fit the 16 KiB of baseline WebGPU.
constexpr std::size_t kMaxTreeBytes = 6 << 10;

}  // namespace

Lanes::Lanes(KernelWriter& writer, int bits, int team_bits, bool adjacent)
    : writer_(writer),
      by_shuffles_(adjacent && writer.capabilities().fast_shuffles),
      has_teams_(team_bits > 0),
      exchange_(writer.builder, by_shuffles_ ? kGroupSize / kSubgroupSize : kGroupSize) {
  auto pass = [&](int value) { return writer.argument(uint32, {static_cast<Bits>(value)}); };
  ir::Value one = writer.builder.integer(uint32, 1);
  int low_bits = adjacent ? bits : kGroupBits - bits;
  ir::Value thread = writer.builder.local_id();
  ir::Value low_count = pass(1 << low_bits);
  ir::Value low = thread & (low_count - 1);
  ir::Value high = thread >> (pass(low_bits) & 31);
  count_ = adjacent ? low_count : pass(1 << bits);
  lane_ = adjacent ? low : high;
  row_ = adjacent ? high : low;
  pitch_ = adjacent ? one : low_count;
  team_bits_ = has_teams_ ? pass(team_bits) & 31 : writer.builder.integer(uint32, 0);
  team_size_ = one << team_bits_;
}

ir::Values Lanes::merge(const ir::Program& function, const ir::Values& mine) {
  Accumulators total(mine);
  ir::Value one = writer_.builder.integer(uint32, 1);
  if (by_shuffles_) {
    merge_by_shuffles(function, total, one);
  } else if (exchange_.bytes_for(mine) > kMaxTreeBytes) {
    merge_neighbours(function, total, one);
  } else {
    writer_.builder.if_(count_ > 1, [&] { merge_halves(function, total); });
  }
  return total.get();
}

ir::Values Lanes::merge_team(const ir::Program& function, const ir::Values& mine) {
  if (!has_teams_) return mine;
  Accumulators total(mine);
  merge_in_subgroup(function, total, writer_.builder.integer(uint32, 1), team_size_, kSubgroupSize);
  return total.get();
}

ir::Values Lanes::merge_teams(const ir::Program& function, const ir::Values& mine) {
  Accumulators total(mine);
  if (by_shuffles_) {
    merge_by_shuffles(function, total, team_size_);
  } else {
    merge_neighbours(function, total, team_size_);
  }
  return total.get();
}

// The first of each `lanes` lanes, which are at most `most`, always has the earlier tuple.
void Lanes::merge_in_subgroup(const ir::Program& function, const Accumulators& total,
                              ir::Value spacing, ir::Value lanes, int most) {
  ir::Value place = writer_.builder.local_id() & (kSubgroupSize - 1);
  for (int distance = 1; distance < most; distance *= 2) {
    writer_.builder.if_((lanes > distance) & (spacing <= distance), [&] {
      ir::Values mine = total.get();
      total.set(combine(function, mine, subgroup_shuffle(mine, place ^ pitch_ * distance)));
    });
  }
}

void Lanes::merge_by_shuffles(const ir::Program& function, const Accumulators& total,
                              ir::Value spacing) {
  ir::Builder& builder = writer_.builder;
  ir::Value thread = builder.local_id();
  ir::Value place = thread & (kSubgroupSize - 1);
  merge_in_subgroup(function, total, spacing, count_, kSubgroupSize);
  builder.if_(count_ > kSubgroupSize, [&] {
    builder.if_(place == 0, [&] { exchange_.put(thread / kSubgroupSize, total.get()); });
    builder.barrier();
    ir::Value subgroups = count_ / kSubgroupSize;
    total.set(
        exchange_.get((thread - lane_) / kSubgroupSize + (place & (subgroups - 1)), total.get()));
    builder.barrier();
    merge_in_subgroup(function, total, builder.integer(uint32, 1), subgroups,
                      kGroupSize / kSubgroupSize);
  });
  // Lanes have merged in different orders, so all take the result of the first.
  total.set(subgroup_shuffle(total.get(), place & ~(count_ - 1)));
}

void Lanes::merge_neighbours(const ir::Program& function, const Accumulators& total,
                             ir::Value spacing) {
  ir::Builder& builder = writer_.builder;
  ir::Value thread = builder.local_id();
  ir::Variable next(spacing);
  // One more round than the tree has levels hands the result out.
  builder.if_(count_ > 1, [&] {
    builder.loop([&] {
      ir::Value distance = next.get();
      ir::Value is_done = distance == count_;
      ir::Value source = select(is_done, thread - lane_ * pitch_, thread ^ distance * pitch_);
      ir::Values mine = total.get();
      ir::Values theirs = exchange_.pass(mine, thread, builder.integer(bool_, 1), {source})[0];
      total.set(theirs);
      builder.break_if(is_done);
      builder.if_((lane_ & (2 * distance - 1)) == 0,
                  [&] { total.set(combine(function, mine, theirs)); });
      next.set(2 * distance);
    });
  });
}

// It takes half the barriers of the above, and its working threads are side by side.
void Lanes::merge_halves(const ir::Program& function, const Accumulators& total) {
  ir::Builder& builder = writer_.builder;
  ir::Value thread = builder.local_id();
  ir::Values mine = total.get();
  auto get = [&](ir::Value slot) { return exchange_.get(slot, mine); };
  exchange_.put(thread, mine);
  builder.barrier();
  ir::Variable distance(count_ >> 1);
  builder.loop([&] {
    ir::Value half = distance.get();
    builder.break_if(half == 0);
    builder.if_(lane_ < half, [&] {
      exchange_.put(thread, combine(function, get(thread), get(thread + half * pitch_)));
    });
    builder.barrier();
    distance.set(half >> 1);
  });
  total.set(get(thread - lane_ * pitch_));
  builder.barrier();
}

}  // namespace plait::kernels
