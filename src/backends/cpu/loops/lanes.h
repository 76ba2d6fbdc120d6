// The SIMD loops that only kernels need: those that obey a mask, or move values among lanes.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "backends/cpu/loops/loops.h"

namespace plait::cpu {

/// Calls `visit` with the place of each set bit, lowest first.
template <class Visit>
[[gnu::always_inline]] inline void for_each_bit(std::uint32_t bits, const Visit& visit) {
  for (; bits != 0; bits &= bits - 1) visit(std::int64_t{std::countr_zero(bits)});
}

/// A set of lanes, with a word for each block.
struct Mask {
  static constexpr std::int64_t kMaxLanes = 32 * kBlock;
  static constexpr std::uint32_t kWhole = ~std::uint32_t{0};

  std::array<std::uint32_t, kMaxLanes / kBlock> words;  // Only those of `blocks` mean anything.
  std::uint32_t blocks;                                 // A bit for each block that has a lane.
  std::int32_t count;

  /// Lanes 0 to `lanes - 1`, of which there is at least one.
  static Mask first(std::int64_t lanes) {
    Mask mask;
    std::int64_t used = ceil_div(lanes, kBlock);
    mask.words.fill(kWhole);
    mask.words[used - 1] >>= used * kBlock - lanes;
    mask.blocks = kWhole >> (kMaxLanes / kBlock - used);
    mask.count = static_cast<std::int32_t>(lanes);
    return mask;
  }

  void clear() {
    blocks = 0;
    count = 0;
  }

  void remove(const Mask& subset) {
    if (subset.count == count) return clear();
    count -= subset.count;
    for_each_bit(subset.blocks, [&](std::int64_t block) {
      words[block] &= ~subset.words[block];
      blocks ^= std::uint32_t{words[block] == 0} << block;
    });
  }

  template <class Visit>
  [[gnu::always_inline]] void for_each_lane(const Visit& visit) const {
    for_each_bit(blocks, [&](std::int64_t block) {
      std::int64_t start = block * kBlock;
      if (words[block] == kWhole) {
        for (std::int64_t i = 0; i < kBlock; ++i) visit(start + i);
      } else {
        for_each_bit(words[block], [&](std::int64_t i) { visit(start + i); });
      }
    });
  }
};

/// Lanes count in row-major order through the workgroups of a batch, and three axes of each.
inline constexpr int kLaneAxes = 4;
using PerAxis = std::array<std::int64_t, kLaneAxes>;

/// Lanes in pieces of one length, within each of which the indices advance by `step`.
struct Pieces {
  static constexpr std::int64_t kShortest = 8;

  std::int64_t length;  // A power of two, up to a block.
  std::int64_t step;
  const std::int64_t* starts;  // The first index of each.
};

using PieceLoop = void (*)(std::byte* to, const std::byte* from, const Pieces& pieces,
                           const Mask& mask);

/// The loops for elements of one width. Those with a mask touch no memory for other lanes.
struct LaneLoops {
  /// Sets each lane to `first` plus its coordinates times `steps`.
  void (*ramp)(std::byte* out, std::int64_t first, const PerAxis& steps, const PerAxis& extents);
  /// `step` is as in `MapInputs`.
  void (*blend)(std::byte* into, const std::byte* from, std::size_t step, const Mask& mask);
  void (*gather)(std::byte* out, const std::byte* memory, const std::byte* indices,
                 const Mask& mask);
  void (*scatter)(std::byte* memory, const std::byte* values, const std::byte* indices,
                  const Mask& mask);
  PieceLoop load_pieces;
  PieceLoop store_pieces;
  /// Within each block. The sources are uint32.
  void (*shuffle)(std::byte* out, const std::byte* values, const std::byte* sources,
                  const Mask& mask);
  MapLoop fill;
  MoveLoop copy;
};

/// `index` is the dtype of the indices, of 32 or 64 bits.
LaneLoops lane_loops(DType dtype, DType index);

/// Sets `out` to the lanes of `mask` in which a bool holds.
using NarrowLoop = void (*)(Mask& out, const Mask& mask, const std::byte* condition);
NarrowLoop narrow_loop();

}  // namespace plait::cpu
