// A tile program: what the CPU makes of a step. It is a nest of loops around instructions, each of
// which works on all the lanes of a register.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "backends/cpu/loops/loops.h"
#include "backends/cpu/tiling.h"

namespace plait::cpu {

using plan::kNone;

/// A set of the tile's dimensions, one bit each. A register has a lane for each coordinate of the
/// dimensions that its value varies along. With none it is uniform: one block of equal lanes.
using Dims = std::uint32_t;

/// The dimension of a combiner's registers, whose length its caller sets.
inline constexpr Dims kCombinerDims = Dims{1} << kMaxDims;

/// Each register can be read and written up to the end of its last block. The lanes beyond the
/// tile hold anything, and no instruction with an effect looks at them.
struct Register {
  DType dtype;
  Dims dims;
  /// A panel holds the lanes for each coordinate of a short axis along which a buffer is
  /// contiguous. It moves to or from the buffer all at once, by vectors and in the order of memory.
  std::int64_t columns = 1;
  int panel = kNone;       // If the register is one column of a panel, with no room of its own.
  std::size_t offset = 0;  // In the thread's scratch space.
};

/// A register for each accumulator of a reducer.
using Tuple = SmallVector<int, 3>;

/// Runs `body` with its coordinate at 0, `step`, ... below `extent`. Outside the loop over a tile's
/// dimension, that dimension has its full count.
struct Loop {
  std::int64_t extent;
  std::int64_t step;
  int dim;
  int body;

  std::int64_t trips() const { return ceil_div(extent, step); }
};

/// Loops, outermost first, whose combined trips can be run in any slices. `head` precedes them.
struct Nest {
  int head = 0;
  SmallVector<int> loops;
  std::int64_t trips = 1;
};

/// Where a tile lies in a buffer, in elements.
struct Access {
  struct Move {
    int loop;
    std::int64_t stride;
  };

  int buffer = kNone;
  std::int64_t size = 0;  // Of the buffer.
  std::int64_t offset = 0;
  int offset_slot = kNone;
  SmallVector<Move> moves;
  std::array<std::int64_t, kMaxDims> strides{};
  bool dense = false;  // The elements lie as the lanes do.

  /// The one that leads to the next tile. There must be some.
  Move innermost_move() const { return std::ranges::max(moves, {}, &Move::loop); }
};

enum class Opcode : std::uint8_t {
  constant,    // Fills `out` with `bits`.
  scalar,      // Fills `out` from scalar slot `item`.
  origin,      // Fills `out` with the position of the tile's first element in `access`.
  ramp,        // Sets lane i of `out` to i times `bits`, as int64.
  apply,       // `map` of the inputs, which are uniform or like `out`. With an access, also stores.
  expand,      // Broadcasts input 0 to the dimensions of `out`.
  load,        // Reads `access`, moved by any offsets in input 1. With an `item`, stores there.
  store,       // Writes input 0 likewise.
  load_panel,  // Reads `access`, and the elements that follow each, as columns.
  store_panel,  // Writes input 0 likewise.
  column,       // Points `out` into the panel in input 0, by the bytes that `access` gives.
  check,        // Where input 0 is false, writes input 1 to the fault at scalar slot `item`.
  when,         // Runs block `item` if any lane of input 0 is true.
  repeat,       // Runs block `item` while any lane of input 0 is true.
  loop,         // Runs loop `item`.
  pass,         // Runs pass `item`.
  accumulate,   // Adds the tile to fold `item`.
  yield,        // Keeps input 0 for whoever runs the program.
};

struct Instruction {
  Opcode opcode;
  Dims dims = 0;
  int out = kNone;
  std::array<int, 3> in = {kNone, kNone, kNone};
  int item = kNone;
  int access = kNone;
  Bits bits = 0;
  ir::Op op = ir::Op::copy;
  std::uint8_t width = 0;  // The bytes of an element that is written or moved.
  bool exact = false;      // Leaves the lanes beyond the tile as they are.
  std::array<std::uint16_t, 3> steps = {};
  MapLoop map = nullptr;
  MoveLoop move = nullptr;
};

using Block = std::vector<Instruction>;

/// A block that replaces the tuple `left` by its combination with `right`. Those registers have no
/// room of their own: the caller points them at lanes.
struct Combiner {
  int block = kNone;
  Tuple left;
  Tuple right;
};

/// Accumulators take this many tiles, or this many accumulators of the level below, before they
/// are carried up. It bounds both the rounding error and the cost of the tree.
inline constexpr std::int64_t kFoldRadix = 32;

/// One wide reduction, for one coordinate of the tiny axes.
struct Fold {
  enum class Method : std::uint8_t {
    lanewise,  // An accumulator for each lane of the tile; the lanes merge at the end.
    direct,    // No rows in the tile, and a reducer that has `loops` of its own.
    ordered,   // The reducer does not commute, so each tile is folded by neighbouring pairs.
  };

  struct Accumulator {
    Bits identity;
    std::size_t width;
    MapLoop fill;
    MoveLoop copy;
    std::size_t shared_offset = 0;  // Where a part of a split line leaves its result.
  };

  Method method = Method::lanewise;
  Dims line_dims = 0;
  Dims row_dims = 0;
  std::int64_t line_lanes = 1;  // Of a full tile.
  Tuple operands;
  Tuple results;
  SmallVector<Accumulator, 3> accumulators;
  std::vector<Tuple> levels;
  std::array<Tuple, 3> spare;  // For `ordered`.
  Combiner in_order;           // For a tuple that follows the other.
  Combiner any_order;          // The same block if the reducer does not commute.
  FoldLoops loops;
};

/// One walk along the line, for the folds that do not need each other or else for the stores.
struct Pass {
  Nest nest;
  std::vector<int> folds;
  int tail = kNone;  // A block that stores panels, after a walk along the whole line.
};

struct Code {
  Tiling tiling;
  std::vector<Register> registers;
  std::vector<Block> blocks;
  std::vector<Loop> loops;
  std::vector<Access> accesses;
  std::vector<Fold> folds;
  /// They all lie in the innermost block of `rows`, in this order and before its stores.
  std::vector<Pass> passes;
  Nest rows;
  Tuple outputs;  // What its `yield`s keep.
  /// Each so many tiles of rows may store to the same elements, and so must run in order.
  std::int64_t ordered_trips = 1;

  std::size_t scratch_bytes = 0;
  std::size_t shared_bytes = 0;  // For one part of the line of one tile of rows.

  int innermost(const Nest& nest) const {
    return nest.loops.empty() ? nest.head : loops[nest.loops.back()].body;
  }
  /// The lanes of a full tile.
  std::int64_t lanes(Dims dims) const;
  /// The room that a register needs, or one column of a panel.
  std::size_t bytes(int reg) const;
};

/// Gives the registers their offsets, sharing room among those that are never live together.
void allocate_registers(Code& code);

/// A rough count of the processor cycles that the program takes on one thread.
double estimate_cycles(const Code& code);

/// The least work that is worth letting an interpreter's other threads run for.
inline constexpr double kLongCycles = 300'000;

/// Into how many tasks, up to `most`, it is worth cutting so much work.
std::int64_t tasks_worth(double cycles, std::int64_t most);

/// The scratch space that stays in the first-level cache.
inline constexpr std::size_t kCachedBytes = 28 << 10;
/// A buffer this large is taken to come from main memory.
inline constexpr std::int64_t kUncachedBytes = 1 << 20;

std::string to_string(const Code& code);

}  // namespace plait::cpu
