// The instructions that reach beyond a lane: memory, subgroup operations and the monitor.
#include <algorithm>

#include "backends/cpu/workgroups/batch.h"

namespace plait::cpu::workgroups {

static_assert(kBlock == ir::kSubgroupSize);

constexpr int kRow = kLaneAxes - 1;

// The steps of a ramp, with the axes that continue each other joined.
struct Batch::Box {
  PerAxis steps = {};
  PerAxis extents = {1, 1, 1, 1};

  Box(const PerAxis& all_steps, const PerAxis& all_extents) {
    int last = kRow;
    for (int axis = kRow; axis >= 0; --axis) {
      if (all_extents[axis] == 1) continue;
      if (extents[last] != 1 && all_steps[axis] != steps[last] * extents[last]) --last;
      if (extents[last] == 1) steps[last] = all_steps[axis];
      extents[last] *= all_extents[axis];
    }
  }

  bool is_contiguous() const { return steps[kRow] == 1 && extents[kRow - 1] == 1; }

  // Writes the offset of every `length`th element of each row.
  void list_pieces(std::int64_t length, std::int64_t* starts) const {
    const std::int64_t per_row =
        (extents[kRow] + length - 1) >> std::countr_zero<std::uint64_t>(length);
    const std::int64_t step = steps[kRow] * length;
    for (std::int64_t i = 0; i < per_row; ++i) starts[i] = i * step;
    std::int64_t done = per_row;
    for (int axis = kRow - 1; axis >= 0 && extents[axis] > 1; --axis) {
      const std::int64_t shift = steps[axis], end = done * extents[axis];
      if (done == 1) {
        for (std::int64_t i = 1; i < end; ++i) starts[i] = i * shift;
      } else {
        for (std::int64_t i = done; i < end; ++i) starts[i] = starts[i - done] + shift;
      }
      done = end;
    }
  }
};

std::byte* Batch::memory(const Instruction& instruction, std::int64_t index) const {
  const Storage& storage = routine_.storage[routine_.accesses[instruction.item].storage];
  std::byte* start =
      ir::is_global(storage.space) ? arguments_.buffers[storage.place] : arrays_ + storage.place;
  return start + (index + static_cast<std::int64_t>(instruction.immediate)) *
                     static_cast<std::int64_t>(itemsize(instruction.dtype));
}

void Batch::load(const Instruction& instruction) {
  const Access& access = routine_.accesses[instruction.item];
  const Register& index = input(instruction, 0);
  Register& out = output(instruction);
  if (index.is_uniform) {
    return set_uniform(instruction,
                       read_element(memory(instruction, index.ramp.first), instruction.dtype));
  }
  if (index.is_ramp) {
    const Box box(index.ramp.steps, extents_);
    const std::byte* first = memory(instruction, index.ramp.first);
    // Whole blocks that lie in order, and that nothing will change, can stay where they are.
    if (box.is_contiguous() && all_active() && lanes_ % kBlock == 0 &&
        routine_.storage[access.storage].space == ir::Space::input) {
      rooms_.release(out);
      out.lanes = first;
      out.is_ramp = out.is_uniform = false;
      return;
    }
    if (try_move(instruction, box, rooms_.renew(out), first)) return;
  }
  const std::byte* indices = lanes(instruction, 0);
  access.loops.gather(rooms_.renew(out), memory(instruction, 0), indices, active());
}

void Batch::store(const Instruction& instruction) {
  const Register& index = input(instruction, 0);
  const std::byte* values = all_lanes(instruction, 1);
  if (index.is_ramp && try_move(instruction, Box(index.ramp.steps, extents_),
                                memory(instruction, index.ramp.first), values)) {
    return;
  }
  routine_.accesses[instruction.item].loops.scatter(memory(instruction, 0), values,
                                                    all_lanes(instruction, 0), active());
}

// Copies between the active lanes and the elements of a box, unless it takes an index for each.
bool Batch::try_move(const Instruction& instruction, const Box& box, std::byte* to,
                     const std::byte* from) {
  const LaneLoops& own = routine_.accesses[instruction.item].loops;
  bool stores = instruction.opcode == Opcode::store;
  std::int64_t row = box.extents[kRow];
  std::int64_t step = box.steps[kRow];
  std::int64_t length = row == lanes_ ? kBlock : std::min(row & -row, kBlock);
  bool is_transposed = step != 0 && step != 1 && box.steps[kRow - 1] == 1;
  if (length >= Pieces::kShortest && !(is_transposed && all_active())) {
    std::array<std::int64_t, Mask::kMaxLanes / Pieces::kShortest> starts;
    box.list_pieces(length, starts.data());
    (stores ? own.store_pieces : own.load_pieces)(to, from, {length, step, starts.data()},
                                                  active());
    return true;
  }
  if (!all_active()) return false;

  std::array<Side, kLaneAxes> sides;
  std::int64_t stride = 1;
  for (int axis = kRow; axis >= 0; stride *= box.extents[axis--]) {
    sides[axis] = {box.extents[axis], stride, box.steps[axis], 0};
    if (stores) std::swap(sides[axis].to, sides[axis].from);
  }
  auto width = static_cast<std::int64_t>(itemsize(instruction.dtype));
  for (std::int64_t i = 0; i < sides[0].count; ++i) {
    for (std::int64_t j = 0; j < sides[1].count; ++j) {
      own.copy(to + (i * sides[0].to + j * sides[1].to) * width,
               from + (i * sides[0].from + j * sides[1].from) * width, nullptr, sides[2], sides[3]);
    }
  }
  return true;
}

void Batch::atomic(const Instruction& instruction) {
  const Access& access = routine_.accesses[instruction.item];
  const Storage& storage = routine_.storage[access.storage];
  const Register& index = input(instruction, 0);
  // The loops read both of these, and ignore what the operation does not have.
  const std::byte* values = all_lanes(instruction, instruction.in[1] == kUnused ? 0 : 1);
  const std::byte* expected = instruction.in[2] == kUnused ? values : all_lanes(instruction, 2);
  std::byte* old = rooms_.renew(output(instruction));
  if (index.is_uniform) {
    return access.atomic.together(
        {memory(instruction, index.ramp.first), nullptr, values, expected, old}, active());
  }
  const auto* indices = reinterpret_cast<const std::int64_t*>(lanes(instruction, 0));
  const AtomicLanes each{memory(instruction, 0), indices, values, expected, old};
  if (arguments_.alone || !ir::is_global(storage.space)) return access.atomic.plain(each, active());
  if (storage.tally != kUnused && tallies_[storage.tally].absorb(each, active())) return;
  access.atomic.contended(each, active());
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
