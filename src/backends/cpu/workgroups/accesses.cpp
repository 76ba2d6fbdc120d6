// The instructions that reach beyond a lane: memory, subgroup operations and the monitor.
#include <algorithm>

#include "backends/cpu/workgroups/batch.h"

namespace plait::cpu::workgroups {

static_assert(kBlock == ir::kSubgroupSize);

std::byte* Batch::memory(const Instruction& instruction) const {
  const Storage& storage = routine_.storage[routine_.accesses[instruction.item].storage];
  std::byte* start =
      ir::is_global(storage.space) ? arguments_.buffers[storage.place] : arrays_ + storage.place;
  return start + instruction.immediate * itemsize(instruction.dtype);
}

void Batch::load(const Instruction& instruction) {
  const Access& access = routine_.accesses[instruction.item];
  const Register& index = input(instruction, 0);
  Register& out = output(instruction);
  if (!index.is_uniform && !(index.is_ramp && all_active())) {
    const std::byte* indices = lanes(instruction, 0);
    return access.loops.gather(rooms_.renew(out), memory(instruction), indices, active());
  }
  const std::byte* first = memory(instruction) + index.ramp.first * itemsize(instruction.dtype);
  if (index.is_uniform) return set_uniform(instruction, read_element(first, instruction.dtype));

  // Whole blocks that lie in order, and that nothing will change, can stay where they are.
  bool stays = routine_.storage[access.storage].space == ir::Space::input && lanes_ % kBlock == 0;
  std::int64_t stride = 1;
  for (int axis = kLaneAxes - 1; stays && axis >= 0; stride *= extents_[axis--])
    stays = extents_[axis] == 1 || index.ramp.steps[axis] == stride;
  if (!stays) return move(instruction, rooms_.renew(out), first);
  rooms_.release(out);
  out.lanes = first;
  out.is_ramp = out.is_uniform = false;
}

void Batch::store(const Instruction& instruction) {
  const Register& index = input(instruction, 0);
  const std::byte* values = all_lanes(instruction, 1);
  if (index.is_ramp && all_active()) {
    return move(instruction, memory(instruction) + index.ramp.first * itemsize(instruction.dtype),
                values);
  }
  routine_.accesses[instruction.item].loops.scatter(memory(instruction), values,
                                                    all_lanes(instruction, 0), active());
}

// Copies between all the lanes and the elements at a ramp of indices.
void Batch::move(const Instruction& instruction, std::byte* to, const std::byte* from) {
  const PerAxis& steps = input(instruction, 0).ramp.steps;
  bool stores = instruction.opcode == Opcode::store;
  std::array<Side, kLaneAxes> sides;  // Innermost first.
  sides.fill({1, 0, 0, 0});
  int rank = 0;
  std::int64_t stride = 1;
  for (int axis = kLaneAxes - 1; axis >= 0; stride *= extents_[axis--]) {
    // Of the lanes that store to one element, any may win.
    if (extents_[axis] == 1 || (stores && steps[axis] == 0)) continue;
    Side side{extents_[axis], stride, steps[axis], 0};
    if (stores) std::swap(side.to, side.from);
    Side& inner = sides[std::max(rank - 1, 0)];
    if (rank > 0 && side.to == inner.to * inner.count && side.from == inner.from * inner.count) {
      inner.count *= side.count;
    } else {
      sides[rank++] = side;
    }
  }
  MoveLoop copy = routine_.accesses[instruction.item].loops.copy;
  auto width = static_cast<std::int64_t>(itemsize(instruction.dtype));
  for (std::int64_t i = 0; i < sides[3].count; ++i) {
    for (std::int64_t j = 0; j < sides[2].count; ++j) {
      copy(to + (i * sides[3].to + j * sides[2].to) * width,
           from + (i * sides[3].from + j * sides[2].from) * width, nullptr, sides[1], sides[0]);
    }
  }
}

void Batch::atomic(const Instruction& instruction) {
  const Access& access = routine_.accesses[instruction.item];
  const Storage& storage = routine_.storage[access.storage];
  const std::byte* indices = all_lanes(instruction, 0);
  // The loops read all three inputs, and ignore those that the operation does not have.
  const std::byte* values = instruction.in[1] == kUnused ? indices : all_lanes(instruction, 1);
  const std::byte* expected = instruction.in[2] == kUnused ? values : all_lanes(instruction, 2);
  AtomicLanes lanes{memory(instruction), reinterpret_cast<const std::int64_t*>(indices), values,
                    expected, rooms_.renew(output(instruction))};
  if (alone_ || !ir::is_global(storage.space)) return access.atomic.plain(lanes, active());
  if (storage.tally != kUnused && tallies_[storage.tally].absorb(lanes, active())) return;
  const Register& index = input(instruction, 0);
  if (!index.is_uniform) return access.atomic.contended(lanes, active());
  static constexpr std::array<std::int64_t, Mask::kMaxLanes> kZeros{};
  lanes.memory += index.ramp.first * itemsize(instruction.dtype);
  lanes.indices = kZeros.data();
  access.atomic.together(lanes, active());
}

void Batch::shuffle(const Instruction& instruction) {
  const std::byte* values = all_lanes(instruction, 0);
  const std::byte* sources = all_lanes(instruction, 1);
  loops(instruction.widths[0])
      .shuffle(rooms_.renew(output(instruction)), values, sources, active());
}

void Batch::ballot(const Instruction& instruction) {
  Mask votes;
  routine_.narrow(votes, active(), all_lanes(instruction, 0));
  auto* out = reinterpret_cast<std::uint32_t*>(rooms_.renew(output(instruction)));
  for_each_bit(active().blocks, [&](std::int64_t block) {
    std::fill_n(out + block * kBlock, kBlock,
                (votes.blocks >> block & 1) != 0 ? votes.words[block] : 0);
  });
}

void Batch::watch(const Instruction& instruction) {
  if (monitor_ == nullptr) return;
  auto count = static_cast<std::size_t>(lanes_);
  std::span flags(reinterpret_cast<std::uint8_t*>(spare_[2]), count);
  std::memset(flags.data(), all_active() ? 1 : 0, count);
  if (!all_active()) active().for_each_lane([&](std::int64_t lane) { flags[lane] = 1; });
  auto integers = [&](int i) {
    return std::span(reinterpret_cast<const std::int64_t*>(all_lanes(instruction, i)), count);
  };
  const ir::Instruction& watched = routine_.watched[instruction.item];
  if (instruction.in[0] == kUnused) return monitor_->converge(watched, flags);
  if (instruction.in[1] == kUnused) return monitor_->access(watched, flags, integers(0));
  monitor_->in_range(watched, flags, integers(0), integers(1));
}

}  // namespace plait::cpu::workgroups
