// Runs a routine on one host thread.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "backends/cpu/loops/elements.h"
#include "backends/cpu/workgroups/interpreter.h"
#include "backends/cpu/workgroups/registers.h"
#include "backends/cpu/workgroups/routine.h"

namespace plait::cpu::workgroups {

/// All its state is in the workspace, so a monitor may throw at any point.
class Batch {
 public:
  static std::size_t workspace_bytes(const Routine& routine) { return Layout(routine).bytes; }

  Batch(const Routine& routine, const Interpreter::Arguments& arguments, std::byte* workspace,
        Monitor* monitor)
      : Batch(routine, arguments, workspace, monitor, Layout(routine)) {}

  void run(std::uint32_t first, std::uint32_t last);

 private:
  // The lanes of an open block.
  struct Frame {
    Mask running;
    Mask waiting;  // For the `else_`.
  };

  struct Box;

  // Offsets in the workspace.
  struct Layout {
    explicit Layout(const Routine& routine);

    std::size_t pitch;  // Of rooms.
    std::size_t registers, rooms, frames, tallies, totals, arrays, spare, lanes;
    std::size_t bytes = 0;
  };

  Batch(const Routine& routine, const Interpreter::Arguments& arguments, std::byte* workspace,
        Monitor* monitor, const Layout& layout);

  void begin(std::uint32_t first, std::uint32_t last);
  void execute(int start);
  bool branch(const Instruction& instruction);
  void leave(int levels);

  const Mask& active() const { return frame_->running; }
  bool all_active() const { return active().count == lanes_; }
  Register& input(const Instruction& instruction, int i) { return registers_[instruction.in[i]]; }
  Register& output(const Instruction& instruction) { return registers_[instruction.out]; }
  const LaneLoops& loops(std::size_t width) const {
    return routine_.loops[std::countr_zero(width)];
  }

  /// The lanes of an input, of which a uniform one has only a block.
  const std::byte* lanes(const Instruction& instruction, int i) {
    Register& reg = input(instruction, i);
    if (reg.lanes == nullptr)
      write_out(rooms_.attach(reg), reg, instruction.widths[i], reg.is_uniform ? 1 : blocks_);
    return reg.lanes;
  }
  /// Likewise, but all of them in any case.
  const std::byte* all_lanes(const Instruction& instruction, int i);
  void write_out(std::byte* out, const Register& reg, std::size_t width, std::int64_t blocks) const;

  void set_uniform(const Instruction& instruction, Bits bits);
  void set_ramp(const Instruction& instruction, std::int64_t first, const PerAxis& steps);
  bool try_ramps(const Instruction& instruction);
  bool try_logic(const Instruction& instruction);
  bool try_select(const Instruction& instruction);
  void apply(const Instruction& instruction);
  void recover_ramp(const Instruction& instruction);
  void reinterpret(const Instruction& instruction);
  void blend(const Instruction& instruction);

  std::byte* memory(const Instruction& instruction, std::int64_t index) const;
  void load(const Instruction& instruction);
  void store(const Instruction& instruction);
  bool try_move(const Instruction& instruction, const Box& box, std::byte* to,
                const std::byte* from);
  void atomic(const Instruction& instruction);
  void shuffle(const Instruction& instruction);
  void ballot(const Instruction& instruction);
  void watch(const Instruction& instruction);

  const Routine& routine_;
  const Interpreter::Arguments& arguments_;
  Monitor* monitor_;
  Register* registers_;
  Rooms rooms_;
  Frame* frames_;
  Tally* tallies_;
  std::byte* arrays_;
  std::array<std::byte*, 3> spare_{};  // Room for each input of an instruction.

  // Of the present batch.
  Frame* frame_ = nullptr;
  PerAxis extents_;
  std::uint32_t first_group_ = 0;
  std::int64_t lanes_ = 0;
  std::int64_t blocks_ = 0;
};

inline Bits read_element(const std::byte* element, DType dtype) {
  return with_width(dtype, [&](auto bits) {
    std::memcpy(&bits, element, sizeof(bits));
    return Bits{bits};
  });
}

}  // namespace plait::cpu::workgroups
