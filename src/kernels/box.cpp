// Turns threads and rounds into coordinates and slots.
#include "kernels/box.h"

#include <algorithm>
#include <tuple>

#include "plan/loop_work.h"

namespace plait::kernels {
namespace {

// At least five workgroups fit the shared memory of a multiprocessor.
constexpr int kMaxSlotBytes = 40 << 10;
constexpr std::int64_t kMaxCode = 3000;
constexpr int kMaxCombineCost = 64;
// The rounds whose loads are in flight together, and the workgroups whose registers hold them.
constexpr int kMaxBatch = 16;
constexpr int kResidentGroups = 4;

}  // namespace

int box_room(const plan::Step& step, const Survey& survey, const Capabilities& capabilities,
             std::span<const Order> staged, OwnMemory own, int rounds) {
  int slot_bytes = own.slot_bytes;
  for (const Order& order : staged) {
    slot_bytes += BoxSlots::bytes_for(dtypes_of(step, order), capabilities);
  }
  std::int64_t code = 0;
  for (const plan::Value& value : step.values) {
    code += std::int64_t{step.code_of(value)} *
            survey.tiling().count(value.axes & ~plan::set_of(step.rows));
  }
  int bytes = std::min(kMaxSlotBytes, capabilities.shared_bytes - own.other_bytes);
  // Idle threads may double the rounds.
  auto fits = [&] {
    return BoxShape::slots_for(kGroupSize * rounds) * slot_bytes <= bytes &&
           code * rounds <= kMaxCode &&
           survey.serial_iterations() * 2 * rounds <= plan::kMaxPlannedIterations;
  };
  while (rounds > 0 && !fits()) rounds /= 2;
  return kGroupSize * rounds;
}

bool suits_boxes(const ir::Reducer& reducer) {
  return !plan::may_loop(reducer.combine) && ir::cost(reducer.combine) <= kMaxCombineCost;
}

std::vector<DType> dtypes_of(const plan::Step& step, const Order& order) {
  std::vector<DType> dtypes;
  for (int value : order.values) dtypes.push_back(step.values[value].dtype);
  return dtypes;
}

std::vector<ir::Values> tuples_of(Evaluator& at, std::span<const int> values) {
  std::vector<ir::Values> tuples;
  at.frame().grid(at.writer().step().rows).for_each([&](const Point& point) {
    ir::Values& tuple = tuples.emplace_back();
    for (int value : values) tuple.push_back(at[value].at(point));
  });
  return tuples;
}

Box::Box(KernelWriter& writer, const Survey& survey, const BoxShape& shape)
    : writer_(writer),
      step_(writer.step()),
      shape_(shape),
      tiling_(survey.tiling()),
      pitches_(step_.extents.size(), writer.literal(0)),
      origins_(pitches_),
      skipped_(pitches_) {
  writer.builder.set_resident_groups(kResidentGroups);
  tiling_.unrolled &= ~plan::set_of(step_.rows);
  for (int axis : step_.rows) {
    tiling_.width[axis] = 1;
    int pitch = shape.pitch(axis);
    pitches_[axis] = pitch <= 1 ? writer.literal(pitch) : writer.uniform(pitch);
  }
}

void Box::move_to(const plan::AxisList& axes, ir::Value number) {
  plan::AxisList cut;
  for (int axis : axes) {
    if (shape_.count({axis}) > 1) cut.push_back(axis);
  }
  for (int axis : cut) {
    ir::Value at = number;
    if (axis != cut.back())
      std::tie(number, at) = Divisor(writer_, shape_.count({axis})).divide(at);
    int side = shape_.side(axis);
    if (side > 1) at = at * writer_.uniform(side);
    origins_[axis] = at;
    if (step_.extents[axis] % side == 0) continue;
    origins_[axis] = minimum(at, writer_.uniform(step_.extents[axis] - side));
    skipped_[axis] = at - origins_[axis];
  }
}

ir::Values Box::start_of(const Cover& cover, ir::Value thread) {
  ir::Values start(step_.extents.size(), writer_.literal(0));
  int left = cover.threads();
  for (const Cover::Leg& leg : cover.legs) {
    if (leg.threads == 1) continue;
    start[leg.axis] = thread;
    left /= leg.threads;
    if (left > 1) std::tie(thread, start[leg.axis]) = Divisor(writer_, leg.threads).divide(thread);
  }
  return start;
}

std::vector<Box::Spot> Box::spots(const Cover& cover, const ir::Values& start) {
  ir::Value yes = writer_.builder.integer(bool_, 1);
  std::vector<Spot> spots = {
      {writer_.literal(0), yes, yes, ir::Values(start.size()), SmallVector<int>(start.size(), 0)}};
  // Legs with few rounds come first, so that many spots share their work.
  std::vector<Cover::Leg> legs = cover.legs;
  std::ranges::stable_sort(legs, {}, &Cover::Leg::rounds);
  for (const Cover::Leg& leg : legs) {
    int side = shape_.side(leg.axis);
    ir::Values coordinates = {start[leg.axis]};
    ir::Value step = leg.threads == 1 ? writer_.literal(1) : writer_.uniform(leg.threads);
    while (std::ssize(coordinates) < leg.rounds) coordinates.push_back(coordinates.back() + step);
    ir::Value ends_inside = yes;
    if (leg.threads * leg.rounds > side) {
      ir::Value last = writer_.uniform(side - 1);
      ends_inside = coordinates.back() <= last;
      coordinates.back() = minimum(coordinates.back(), last);
    }
    std::vector<Spot> finer;
    for (const Spot& coarse : spots) {
      for (int round = 0; round < leg.rounds; ++round) {
        Spot& spot = finer.emplace_back(coarse);
        ir::Value at = coordinates[round];
        ir::Value is_inside = round + 1 == leg.rounds ? ends_inside : yes;
        spot.slot = spot.slot + at * pitches_[leg.axis];
        spot.is_own = spot.is_own & is_inside;
        spot.is_new = spot.is_new & is_inside;
        if (step_.extents[leg.axis] % side != 0)
          spot.is_new = spot.is_new & (at >= skipped_[leg.axis]);
        spot.rounds[leg.axis] = round;
        if (leg.rounds > 1) spot.offsets[leg.axis] = at;
      }
    }
    spots = std::move(finer);
  }
  return spots;
}

void Box::sweep(const Cover& cover, const Visitor& visit) {
  ir::Value takes_part = writer_.builder.integer(bool_, 1);
  if (cover.threads() < kGroupSize)
    takes_part = writer_.thread() < writer_.uniform(cover.threads());
  writer_.builder.if_(takes_part, [&] {
    ir::Values start = start_of(cover, writer_.thread());
    std::vector<Spot> all = spots(cover, start);
    auto size = static_cast<std::size_t>(
        ceil_div(cover.rounds(), ceil_div(cover.rounds(), kMaxBatch + kMaxBatch / 4)));
    for (std::size_t first = 0; first < all.size(); first += size) {
      std::span batch(all.begin() + first, std::min(size, all.size() - first));
      Placement placement{.axes = step_.rows};
      for (const Spot& spot : batch) placement.valid.push_back(spot.is_new);
      for (int axis : step_.rows) {
        bool moves = batch[0].offsets[axis].exists();
        placement.widths.push_back(1);
        placement.starts.emplace_back(batch.size(),
                                      moves ? origins_[axis] : origins_[axis] + start[axis]);
        ir::Values& shifts = placement.shifts.emplace_back();
        for (std::size_t i = 0; moves && i < batch.size(); ++i)
          shifts.push_back(batch[i].offsets[axis]);
      }
      Evaluator at(writer_, tiling_);
      at.bind(placement, Spread::rows);
      visit(at, batch);
    }
  });
}

void Box::sweep(std::span<const Order> staged, const Cover& cover, const Visitor& visit) {
  std::vector<BoxSlots> stages;
  stages.reserve(staged.size());
  for (const Order& order : staged) {
    BoxSlots& slots = stages.emplace_back(writer_, shape_.slots(), dtypes_of(step_, order));
    sweep(shape_.cover(order.axes), [&](Evaluator& at, std::span<const Spot> batch) {
      put(slots, batch, tuples_of(at, order.values));
    });
  }
  if (!staged.empty()) writer_.builder.barrier();
  sweep(cover, [&](Evaluator& at, std::span<const Spot> batch) {
    for (std::size_t s = 0; s < staged.size(); ++s) {
      const SmallVector<int>& values = staged[s].values;
      std::vector<ir::Values> received(values.size());
      for (const Spot& spot : batch) {
        ir::Values tuple = stages[s].get(spot.slot);
        for (std::size_t i = 0; i < values.size(); ++i) received[i].push_back(tuple[i]);
      }
      for (std::size_t i = 0; i < values.size(); ++i) at.provide_value(values[i], received[i]);
    }
    visit(at, batch);
  });
}

// Were a load used in only one branch, a compiler could move it there, and wait for each in turn.
void Box::put(BoxSlots& slots, std::span<const Spot> batch, const std::vector<ir::Values>& tuples) {
  ir::Value spare = writer_.thread() + (shape_.slots() - kGroupSize);
  for (std::size_t i = 0; i < batch.size(); ++i) {
    slots.put(select(batch[i].is_own, batch[i].slot, spare), tuples[i]);
  }
}

}  // namespace plait::kernels
