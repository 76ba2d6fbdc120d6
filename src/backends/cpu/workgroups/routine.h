// A routine: what the CPU makes of a kernel. It runs a batch of workgroups in lockstep, with a lane
// for each thread and a stack of masks for the blocks that are open.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "backends/cpu/loops/lanes.h"
#include "backends/cpu/workgroups/atomics.h"
#include "backends/cpu/workgroups/ramp.h"
#include "ir/program.h"

namespace plait::cpu::workgroups {

inline constexpr int kUnused = -1;

enum class Opcode : std::uint8_t {
  constant,   // `immediate` holds the bits.
  parameter,  // The argument at `immediate`.
  local_id,
  group_id,
  place,  // Of the workgroup in its batch.

  apply,        // `map` of the inputs. The next four are the same, but try a short cut first.
  integer,      // Of ramps.
  logic,        // An AND or OR of bools, one of which is uniform.
  select,       // By a condition on which the active lanes agree.
  reinterpret,  // No `map`: the result has the bits of the input.

  copy,  // Reads or declares a variable.
  /// Writes input 0 to the variable `out`. Of the other lanes, only those of the mask `levels`
  /// further out can read it again.
  set,

  // These make access `item` at the index in input 0, plus `immediate` elements.
  load,
  store,
  atomic,
  shuffle,
  ballot,
  watch,  // Shows the monitor instruction `item` of `watched`.

  if_,     // Pushes a mask. `target` is the end of the block that it opens.
  else_,   // `target` likewise.
  end,     // Pops a mask.
  loop,    // Pushes two masks: the lanes that are still in the loop, and those in this trip.
  repeat,  // Goes on after the `loop` at `target`, or pops them.
  leave,   // The active lanes drop out of their mask and the `levels` masks below it.
  stop,
};

constexpr bool opens_block(Opcode opcode) {
  return opcode == Opcode::if_ || opcode == Opcode::else_ || opcode == Opcode::loop;
}

constexpr bool closes_block(Opcode opcode) {
  return opcode == Opcode::else_ || opcode == Opcode::end || opcode == Opcode::repeat ||
         opcode == Opcode::stop;
}

struct Instruction {
  Opcode opcode;
  DType dtype = bool_;  // Of the result, or of the elements stored.
  ir::Op op = ir::Op::copy;
  bool per_group = false;  // The result is the same for all the threads of a workgroup.
  std::array<std::uint8_t, 3> widths = {};  // The bytes of an element of each input.
  int out = kUnused;
  std::array<int, 3> in = {kUnused, kUnused, kUnused};
  int item = kUnused;
  int levels = 0;
  int target = kUnused;
  int exit = kUnused;  // The end of the block that the next instruction is in.
  Bits immediate = 0;
  Range range = {};  // Of `dtype`, for ramps.
  MapLoop map = nullptr;
};

struct Storage {
  ir::Space space;
  std::size_t place = 0;  // Among a launch's buffers, or in bytes among the batch's arrays.
  int tally = kUnused;
};

/// A buffer that a `Tally` serves.
struct Tallied {
  int storage;
  ir::AtomicOp op;
  DType dtype;
};

/// What a load, a store or an atomic needs beyond its registers.
struct Access {
  int storage;
  LaneLoops loops;
  AtomicLoops atomic = {};
};

struct Routine {
  /// The most workgroups in a batch, and then the shape of one.
  PerAxis extents = {1, 1, 1, 1};
  /// Two blocks. The first is the same for every batch, and so runs only once.
  std::vector<Instruction> code;
  int body = 0;  // Where the second starts.

  std::vector<Storage> storage;
  std::vector<Access> accesses;
  std::vector<Tallied> tallies;
  std::vector<ir::Instruction> watched;
  std::array<LaneLoops, 4> loops{};  // By the logarithm of an element's width.
  NarrowLoop narrow = nullptr;

  int registers = 0;
  int masks = 1;
  std::size_t array_bytes = 0;

  std::int64_t group_size() const { return extents[1] * extents[2] * extents[3]; }
  /// Those of a full batch, up to the end of the last block.
  std::int64_t lanes() const { return round_up(extents[0] * group_size(), kBlock); }
};

Routine translate(const ir::Program& kernel, bool monitored);

/// Takes code in which every value has a register of its own. Drops the copies that nothing could
/// tell from their variables, shares registers among values, and sets the targets of jumps.
void link(Routine& routine);

std::string to_string(const Routine& routine);

}  // namespace plait::cpu::workgroups
