// The interpreter's loop: control flow under masks, arithmetic and variables.
#include "backends/cpu/workgroups/batch.h"

#include <algorithm>
#include <memory>

namespace plait::cpu::workgroups {
namespace {

// Rooms a whole number of pages apart would compete for the same few sets of the cache.
constexpr std::size_t kRoomPadding = 5 * kCacheLine;

// One more than the registers, as a masked write needs the old lanes while it makes the new.
std::size_t room_count(const Routine& routine) { return routine.registers + 1; }

}  // namespace

Batch::Layout::Layout(const Routine& routine)
    : pitch(routine.lanes() * sizeof(Bits) + kRoomPadding) {
  auto take = [&](std::size_t size) {
    std::size_t offset = bytes;
    bytes += round_up(static_cast<std::int64_t>(size), kCacheLine);
    return offset;
  };
  registers = take(routine.registers * sizeof(Register));
  rooms = take(room_count(routine) * sizeof(Room));
  frames = take(routine.masks * sizeof(Frame));
  tallies = take(routine.tallies.size() * sizeof(Tally));
  totals = take(routine.tallies.size() * Tally::kBytes);
  arrays = take(routine.array_bytes);
  spare = take(std::tuple_size_v<decltype(spare_)> * pitch);
  lanes = take(room_count(routine) * pitch);
}

Batch::Batch(const Routine& routine, const Interpreter::Arguments& arguments, std::byte* workspace,
             Monitor* monitor, const Layout& layout)
    : routine_(routine),
      arguments_(arguments),
      monitor_(monitor),
      registers_(reinterpret_cast<Register*>(workspace + layout.registers)),
      rooms_(reinterpret_cast<Room*>(workspace + layout.rooms), workspace + layout.lanes,
             room_count(routine), layout.pitch),
      frames_(reinterpret_cast<Frame*>(workspace + layout.frames)),
      tallies_(reinterpret_cast<Tally*>(workspace + layout.tallies)),
      arrays_(workspace + layout.arrays),
      extents_(routine.extents) {
  std::uninitialized_value_construct_n(registers_, routine.registers);
  std::uninitialized_default_construct_n(frames_, routine.masks);
  for (std::size_t i = 0; i < routine.tallies.size(); ++i) {
    const Tallied& tallied = routine.tallies[i];
    new (tallies_ + i)
        Tally(tallied.op, tallied.dtype, arguments.buffers[routine.storage[tallied.storage].place],
              workspace + layout.totals + i * Tally::kBytes);
  }
  for (std::size_t i = 0; i < spare_.size(); ++i)
    spare_[i] = workspace + layout.spare + i * layout.pitch;
}

void Batch::run(std::uint32_t first, std::uint32_t last) {
  if (first >= last) return;
  // No later batch is larger than the first, so what is made once has lanes enough for them all.
  begin(first, last);
  execute(0);
  for (; first < last; first += static_cast<std::uint32_t>(extents_[0])) {
    if (monitor_ != nullptr) monitor_->begin_group(first);
    begin(first, last);
    execute(routine_.body);
  }
  for (std::size_t i = 0; i < routine_.tallies.size(); ++i) tallies_[i].flush();
}

void Batch::begin(std::uint32_t first, std::uint32_t last) {
  first_group_ = first;
  bool was_full = lanes_ != 0 && frames_->running.count == lanes_;
  extents_[0] = std::min<std::int64_t>(routine_.extents[0], last - first);
  lanes_ = extents_[0] * routine_.group_size();
  blocks_ = ceil_div(lanes_, kBlock);
  frame_ = frames_;
  if (!was_full || !all_active()) frame_->running = Mask::first(lanes_);
}

void Batch::set_uniform(const Instruction& instruction, Bits bits) {
  rooms_.release(output(instruction));
  output(instruction).mark_uniform(bits, instruction.dtype, instruction.range);
}

void Batch::set_ramp(const Instruction& instruction, std::int64_t first, const PerAxis& steps) {
  Register& out = output(instruction);
  rooms_.release(out);
  out.ramp.first = first;
  for (int axis = 0; axis < kLaneAxes; ++axis)
    out.ramp.steps[axis] = extents_[axis] == 1 ? 0 : steps[axis];
  out.ramp.bound(extents_);
  out.mark_ramp();
}

[[gnu::always_inline]] inline bool Batch::try_ramps(const Instruction& instruction) {
  const Register& a = input(instruction, 0);
  const Register& b = instruction.in[1] == kUnused ? a : input(instruction, 1);
  Register& out = output(instruction);
  if (!a.is_ramp || !b.is_ramp ||
      !RampArithmetic(out.ramp, instruction.range, extents_)
           .apply(instruction.op, a.ramp, b.ramp)) {
    return false;
  }
  rooms_.release(out);
  out.mark_ramp();
  return true;
}

inline bool Batch::try_logic(const Instruction& instruction) {
  const Register* known = &input(instruction, 0);
  const Register* other = &input(instruction, 1);
  if (!known->is_uniform) std::swap(known, other);
  if (!known->is_uniform) return false;
  bool decides = (known->ramp.first != 0) == (instruction.op == ir::Op::bit_or);
  rooms_.share(output(instruction), decides ? *known : *other);
  return true;
}

inline bool Batch::try_select(const Instruction& instruction) {
  const Register& condition = input(instruction, 0);
  bool holds = condition.ramp.first != 0;
  if (!condition.is_uniform) {
    // A uniform fallback suggests a guard, which is likely to pass in all the lanes that matter.
    if (!input(instruction, 2).is_uniform) return false;
    Mask passed;
    routine_.narrow(passed, active(), lanes(instruction, 0));
    holds = passed.count != 0;
    if (holds && passed.count != active().count) return false;
  }
  rooms_.share(output(instruction), input(instruction, holds ? 1 : 2));
  return true;
}

// Every instruction runs with at least one active lane.
void Batch::execute(int start) {
  const Instruction* const code = routine_.code.data();
  for (const Instruction* next = code + start;;) {
    const Instruction& instruction = *next++;
    switch (instruction.opcode) {
      case Opcode::constant: set_uniform(instruction, instruction.immediate); break;
      case Opcode::parameter:
        set_uniform(instruction,
                    arguments_.parameters[instruction.immediate] & bit_mask(instruction.dtype));
        break;
      case Opcode::local_id:
        set_ramp(instruction, 0, {0, extents_[2] * extents_[3], extents_[3], 1});
        break;
      case Opcode::group_id: set_ramp(instruction, first_group_, {1, 0, 0, 0}); break;
      case Opcode::place: set_ramp(instruction, 0, {1, 0, 0, 0}); break;

      case Opcode::apply: apply(instruction); break;
      case Opcode::integer:
        if (try_ramps(instruction)) break;
        apply(instruction);
        if (instruction.per_group) recover_ramp(instruction);
        break;
      case Opcode::logic:
        if (!try_logic(instruction)) apply(instruction);
        break;
      case Opcode::select:
        if (!try_select(instruction)) apply(instruction);
        break;
      case Opcode::reinterpret: reinterpret(instruction); break;

      case Opcode::copy: rooms_.share(output(instruction), input(instruction, 0)); break;
      case Opcode::set:
        if (frame_[-instruction.levels].running.count == active().count) {
          rooms_.share(output(instruction), input(instruction, 0));
        } else {
          blend(instruction);
        }
        break;

      case Opcode::load: load(instruction); break;
      case Opcode::store: store(instruction); break;
      case Opcode::atomic: atomic(instruction); break;
      case Opcode::shuffle: shuffle(instruction); break;
      case Opcode::ballot: ballot(instruction); break;
      case Opcode::watch: watch(instruction); break;

      case Opcode::if_:
        if (branch(instruction)) break;
        next = code + instruction.target;
        if (next->opcode == Opcode::else_) {
          frame_[1].running = active();
          frame_[1].waiting.clear();
          ++frame_;
        }
        ++next;
        break;
      case Opcode::else_:
        if (frame_->waiting.count == 0) {
          next = code + instruction.target;
        } else {
          frame_->running = frame_->waiting;
        }
        break;
      case Opcode::end:
        --frame_;
        if (active().count == 0) next = code + instruction.exit;
        break;
      case Opcode::loop:
        frame_[1].running = frame_[2].running = active();
        frame_ += 2;
        break;
      case Opcode::repeat:
        if (const Mask& looping = frame_[-1].running; looping.count != 0) {
          if (active().count != looping.count) frame_->running = looping;
          next = code + instruction.target + 1;
          break;
        }
        frame_ -= 2;
        if (active().count == 0) next = code + instruction.exit;
        break;
      case Opcode::leave:
        leave(instruction.levels);
        next = code + instruction.exit;
        break;
      case Opcode::stop: return;
    }
  }
}

// Opens the block of an `if_`, unless no lane takes it.
inline bool Batch::branch(const Instruction& instruction) {
  const Register& condition = input(instruction, 0);
  Frame& inner = frame_[1];
  if (condition.is_uniform) {
    if (condition.ramp.first == 0) return false;
    inner.running = active();
    inner.waiting.clear();
  } else {
    routine_.narrow(inner.running, active(), lanes(instruction, 0));
    if (inner.running.count == 0) return false;
    if (routine_.code[instruction.target].opcode == Opcode::else_) {
      inner.waiting = active();
      inner.waiting.remove(inner.running);
    }
  }
  ++frame_;
  return true;
}

void Batch::leave(int levels) {
  for (Frame* outer = frame_ - levels; outer < frame_; ++outer) outer->running.remove(active());
  frame_->running.clear();
}

void Batch::write_out(std::byte* out, const Register& reg, std::size_t width,
                      std::int64_t blocks) const {
  if (reg.is_uniform) {
    loops(width).fill(out, {{reinterpret_cast<const std::byte*>(&reg.ramp.first)}, {}}, blocks);
  } else if (reg.is_ramp) {
    loops(width).ramp(out, reg.ramp.first, reg.ramp.steps, extents_);
  } else {
    std::memcpy(out, reg.lanes, blocks * kBlock * width);
  }
}

const std::byte* Batch::all_lanes(const Instruction& instruction, int i) {
  if (!input(instruction, i).is_uniform || blocks_ == 1) return lanes(instruction, i);
  write_out(spare_[i], input(instruction, i), instruction.widths[i], blocks_);
  return spare_[i];
}

void Batch::apply(const Instruction& instruction) {
  MapInputs inputs{};
  std::size_t varies = 0;
  for (int i = 0; i < 3 && instruction.in[i] != kUnused; ++i) {
    inputs.data[i] = lanes(instruction, i);
    inputs.step[i] = input(instruction, i).is_uniform ? 0 : kBlock * instruction.widths[i];
    varies |= inputs.step[i];
  }
  std::byte* out = rooms_.renew(output(instruction));
  if (varies == 0) {
    instruction.map(out, inputs, 1);
    return output(instruction)
        .mark_uniform(read_element(out, instruction.dtype), instruction.dtype, instruction.range);
  }
  // One call for each run of blocks that have active lanes.
  for (std::uint64_t blocks = active().blocks;;) {
    int length = std::countr_one(blocks);
    if (length != 0) instruction.map(out, inputs, length);
    blocks >>= length;
    if (blocks == 0) return;
    int gap = std::countr_zero(blocks);
    blocks >>= gap;
    out += (length + gap) * kBlock * itemsize(instruction.dtype);
    for (int i = 0; i < 3; ++i) inputs.data[i] += (length + gap) * inputs.step[i];
  }
}

// A workgroup's coordinates come from its id by steps that are not linear, but mostly end up so.
void Batch::recover_ramp(const Instruction& instruction) {
  const Register& out = output(instruction);
  if (out.is_uniform || !all_active()) return;
  std::size_t pitch = routine_.group_size() * itemsize(instruction.dtype);
  Register sample{};
  std::int64_t first = 0, step = 0, last = 0;
  for (std::int64_t group = 0; group < extents_[0]; ++group) {
    sample.mark_uniform(read_element(out.lanes + group * pitch, instruction.dtype),
                        instruction.dtype, instruction.range);
    if (!sample.is_ramp) return;
    if (group == 0) first = sample.ramp.first;
    if (group == 1) step = sample.ramp.first - first;
    if (group > 1 && sample.ramp.first - last != step) return;
    last = sample.ramp.first;
  }
  set_ramp(instruction, first, {step, 0, 0, 0});
}

void Batch::reinterpret(const Instruction& instruction) {
  const Register& in = input(instruction, 0);
  Register& out = output(instruction);
  bool stays = in.is_ramp && instruction.range.contains(in.ramp.range);
  if (!stays && !in.is_uniform) lanes(instruction, 0);
  rooms_.share(out, in);
  if (stays) return;
  out.is_ramp = false;
  if (in.is_uniform) {
    out.mark_uniform(static_cast<Bits>(in.ramp.first) & bit_mask(instruction.dtype),
                     instruction.dtype, instruction.range);
  }
}

void Batch::blend(const Instruction& instruction) {
  std::size_t width = instruction.widths[0];
  Register& variable = output(instruction);
  if (variable.is_uniform || variable.room == nullptr || variable.room->owners > 1) {
    Register copy{};
    write_out(rooms_.attach(copy), variable, width, blocks_);
    rooms_.release(variable);
    variable = copy;
  }
  variable.is_ramp = false;
  const std::byte* values = lanes(instruction, 0);
  loops(width).blend(variable.room->bytes, values,
                     input(instruction, 0).is_uniform ? 0 : kBlock * width, active());
}

}  // namespace plait::cpu::workgroups
