// Estimates a tile program's time, to choose among tilings and to size tasks.
#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>

#include "backends/cpu/code.h"

namespace plait::cpu {
namespace {

// In cycles. They need only be right enough to rank tilings, and they are the same on every
// machine, because the tiling decides the order in which floats add.
constexpr double kDispatch = 16;           // Starting an instruction.
constexpr double kStartMove = 40;          // Setting up a strided move.
constexpr double kStartRun = 8;            // Each run of elements within one.
constexpr double kScalarMove = 1;          // One element that is not next to the one before.
constexpr double kCacheLineMiss = 5;       // Each cache line of a buffer, with prefetching.
constexpr double kStartStream = 300;       // Until the prefetcher has caught up after a jump.
constexpr double kFinishFold = 200;        // For each accumulator, besides the combiners.
constexpr double kTransposedCost = 4;      // Of a vector, beside that of a simple operation.
constexpr double kUncachedSlowdown = 0.3;  // For each doubling of registers beyond the cache.
constexpr double kTaskCycles = 100'000;    // The least work that is worth waking a thread for.
constexpr double kVectorBytes = 32;
constexpr double kCacheLineBytes = kCacheLine;

class Estimate {
 public:
  explicit Estimate(const Code& code) : code_(code) {
    auto excess = static_cast<double>(std::bit_width(code.scratch_bytes / kCachedBytes));
    per_byte_ = (1 + kUncachedSlowdown * excess) / kVectorBytes;
  }

  double of_nest(const Nest& nest) const {
    double total = of_block(nest.head);
    double trips = 1;
    for (int loop : nest.loops) {
      trips *= static_cast<double>(code_.loops[loop].trips());
      total += trips * of_block(code_.loops[loop].body);
    }
    return total;
  }

 private:
  double lanes(Dims dims) const { return static_cast<double>(round_up(code_.lanes(dims), kBlock)); }

  double of_block(int block, double combiner_lanes = 0) const {
    double total = 0;
    for (const Instruction& instruction : code_.blocks[block]) {
      total += kDispatch + of_instruction(instruction, combiner_lanes);
    }
    return total;
  }

  double of_instruction(const Instruction& instruction, double combiner_lanes) const {
    double count = instruction.dims == kCombinerDims ? combiner_lanes : lanes(instruction.dims);
    double touch = count * instruction.width * per_byte_;
    int item = instruction.item;
    switch (instruction.opcode) {
      case Opcode::apply:
        return touch * std::max(1, ir::info(instruction.op).cost) +
               (instruction.access == kNone ? 0 : of_access(instruction));
      case Opcode::expand: return touch + of_runs(instruction.dims);
      case Opcode::load:
      case Opcode::store: return of_access(instruction);
      case Opcode::load_panel: return of_panel(instruction, instruction.out);
      case Opcode::store_panel: return of_panel(instruction, instruction.in[0]);
      case Opcode::column:
      case Opcode::yield: return 0;
      case Opcode::when:
      case Opcode::repeat: return of_block(item, combiner_lanes);
      case Opcode::loop:
        return static_cast<double>(code_.loops[item].trips()) * of_block(code_.loops[item].body);
      case Opcode::pass: return of_pass(code_.passes[item]);
      case Opcode::accumulate: return of_accumulate(code_.folds[item]);
      default: return touch;
    }
  }

  // Broadcasting goes by vectors along the last dimension, unless that is short.
  double of_runs(Dims dims) const {
    auto run = static_cast<double>(code_.tiling[std::bit_width(dims) - 1].count);
    return kStartMove + lanes(dims) * std::min(kScalarMove, kStartRun / run);
  }

  double of_access(const Instruction& instruction) const {
    if (instruction.dims == 0) return 0;
    const Access& access = code_.accesses[instruction.access];
    double count = static_cast<double>(code_.lanes(instruction.dims));
    if (access.dense) {
      return count * instruction.width / kCacheLineBytes * kCacheLineMiss +
             (leaves_stream(instruction) ? kStartStream : 0);
    }
    std::int64_t last = access.strides[std::bit_width(instruction.dims) - 1];
    double moves = last == 1 ? of_runs(instruction.dims) : kStartMove + count * kScalarMove;
    return moves + of_misses(instruction);
  }

  // Whether the next tile lies elsewhere, although a later one goes on where this one ends.
  bool leaves_stream(const Instruction& instruction) const {
    const Access& access = code_.accesses[instruction.access];
    auto goes_on = [&](const Access::Move& move) {
      return move.stride * code_.loops[move.loop].step == code_.lanes(instruction.dims);
    };
    return access.size * instruction.width >= kUncachedBytes &&
           std::ranges::any_of(access.moves, goes_on) && !goes_on(access.innermost_move());
  }

  // A tile's cache lines. Each dimension either lengthens a stretch of memory, or repeats it.
  double of_misses(const Instruction& instruction) const {
    const Access& access = code_.accesses[instruction.access];
    SmallVector<std::array<std::int64_t, 2>, kMaxDims> sides;  // Byte strides and counts.
    for (Dims dims = instruction.dims; dims != 0; dims &= dims - 1) {
      int dim = std::countr_zero(dims);
      sides.push_back({std::abs(access.strides[dim]) * instruction.width, code_.tiling[dim].count});
    }
    std::sort(sides.begin(), sides.end());
    std::int64_t stretch = instruction.width;
    std::int64_t stretches = 1;
    for (auto [stride, count] : sides) {
      if (stride != 0 && stride <= std::max(stretch, kCacheLine)) {
        stretch += (count - 1) * stride;
      } else {
        stretches *= count;
      }
    }
    return static_cast<double>(stretches * ceil_div(stretch, kCacheLine)) * kCacheLineMiss;
  }

  double of_panel(const Instruction& instruction, int panel) const {
    double count = lanes(instruction.dims) * static_cast<double>(code_.registers[panel].columns);
    return kStartMove + count * instruction.width *
                            (kTransposedCost * per_byte_ + kCacheLineMiss / kCacheLineBytes);
  }

  // Halving the lanes down to those of the rows.
  double of_lane_fold(const Fold& fold) const {
    if (fold.line_dims == 0) return 0;
    auto levels =
        static_cast<double>(std::bit_width(static_cast<std::uint64_t>(fold.line_lanes - 1)));
    return levels * of_block(fold.any_order.block, kBlock) +
           of_block(fold.any_order.block, lanes(fold.line_dims | fold.row_dims));
  }

  double of_accumulate(const Fold& fold) const {
    if (fold.method == Fold::Method::direct) {
      return lanes(fold.line_dims) * per_byte_ *
             static_cast<double>(fold.accumulators[0].width * fold.accumulators.size());
    }
    if (fold.method == Fold::Method::ordered) return 2 * of_lane_fold(fold);
    return of_block(fold.in_order.block, lanes(fold.line_dims | fold.row_dims));
  }

  double of_pass(const Pass& pass) const {
    double total = of_nest(pass.nest) + (pass.tail == kNone ? 0 : of_block(pass.tail));
    for (int index : pass.folds) {
      const Fold& fold = code_.folds[index];
      total += kFinishFold * static_cast<double>(fold.accumulators.size()) +
               (fold.method == Fold::Method::lanewise ? of_lane_fold(fold) : 0);
    }
    return total;
  }

  const Code& code_;
  double per_byte_;
};

}  // namespace

double estimate_cycles(const Code& code) { return Estimate(code).of_nest(code.rows); }

std::int64_t tasks_worth(double cycles, std::int64_t most) {
  return static_cast<std::int64_t>(
      std::clamp(cycles / kTaskCycles, 1.0, static_cast<double>(most)));
}

}  // namespace plait::cpu
