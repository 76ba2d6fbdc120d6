// The compiled SIMD loops that tile programs are made of. Each look-up returns the version for the
// best instruction set that this processor has.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "ir/op.h"

namespace plait::cpu {

/// Element-wise loops work on whole blocks of this many lanes. They have no scalar tail, so an
/// element's result cannot depend on where it lies.
inline constexpr std::int64_t kBlock = 32;

struct MapInputs {
  const std::byte* data[3];
  /// The bytes from one block to the next; 0 repeats the first block.
  std::size_t step[3];
};

/// `out` may be exactly an input of the same width.
using MapLoop = void (*)(std::byte* out, const MapInputs& in, std::int64_t blocks);

// These three share out the graph's operations, and give null for those that are not theirs.
MapLoop arithmetic_loop(ir::Op op, DType operands);
MapLoop maths_loop(ir::Op op, DType operands);
/// Halves convert only to float32.
MapLoop cast_loop(DType from, DType to);

/// Repeats the one element at input 0.
MapLoop fill_loop(DType dtype);

/// Reduces by one commutative operation, with a block of partial results held in vector registers.
struct FoldLoops {
  void (*absorb)(std::byte* partials, const std::byte* in, std::int64_t lanes) = nullptr;
  /// Sets a block of lanes to the total.
  void (*finish)(std::byte* out, const std::byte* partials) = nullptr;
};

/// Null unless `op` is one of those of `ir::simple_reducer`.
FoldLoops fold_loops(ir::Op op, DType dtype);

/// One side of a rectangle of elements: its length, and the strides along it.
struct Side {
  std::int64_t count;
  std::int64_t to;
  std::int64_t from;
  std::int64_t offsets;
};

/// Moves exactly the elements of a rectangle. Only gathers and scatters read `offsets`.
using MoveLoop = void (*)(std::byte* to, const std::byte* from, const std::int64_t* offsets,
                          const Side& outer, const Side& inner);

/// Gathers add the offsets to `from`. Scatters add them to `to`, and keep the order of elements.
enum class Move : std::uint8_t { copy, gather, scatter, scatter_add };

/// The offset of an element that a scatter leaves out.
inline constexpr std::int64_t kSkipped = std::numeric_limits<std::int64_t>::min();

MoveLoop move_loop(Move move, DType dtype);

/// The instruction set that the look-ups choose, such as "AVX2".
const char* instruction_set();

}  // namespace plait::cpu
