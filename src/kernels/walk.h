// Numbers the tiles of some axes, so that threads can share them out.
#pragma once

#include <optional>
#include <vector>

#include "kernels/kernel_writer.h"
#include "kernels/tiling.h"

namespace plait::kernels {

/// Some tiles of a walk, which a thread works on together.
struct Placement {
  plan::AxisList axes;
  SmallVector<int> widths;
  std::vector<ir::Values> starts;  // For each axis, the first coordinate of each tile.
  /// Whether each tile is real. One that is not repeats a real one, so that it is safe to compute.
  ir::Values valid;
  /// If there are any: for each axis, nothing, or what to add to each of its starts. Addresses keep
  /// the two apart, so that a loop which changes only the starts computes the shifts' part once.
  std::vector<ir::Values> shifts = {};
};

class Walk {
 public:
  /// The whole tiles of `axes`, in row-major order.
  Walk(const plan::Step& step, const plan::AxisList& axes, const Tiling& tiling);

  /// The same, leaving out unrolled axes.
  static Walk of_rolled(const plan::Step& step, const plan::AxisList& axes, const Tiling& tiling);

  std::int64_t count() const;
  plan::AxisSet axes() const;
  /// The elements past the last whole tile of an axis, if there are any.
  std::optional<Walk> remainder() const;

  /// Gives each run of 2^`bits` positions a compact block of two axes, so that memory is used well
  /// whichever of them an access runs along.
  void interleave(int first, int second, int bits);

  /// The tiles at `positions`, which are below `count()`.
  Placement place(KernelWriter& writer, const ir::Values& positions) const;
  /// The tiles at `first`, `first + step`, ..., of which those below `end` are real. `end` is not
  /// 0. The first `sure` of them are known to be real.
  Placement place(KernelWriter& writer, ir::Value first, ir::Operand step, int chunks,
                  ir::Value end, int sure = 0) const;

 private:
  struct Leg {
    int axis;
    int width;
    std::int64_t extent;
    std::int64_t origin = 0;
    int low_bits = 0;  // Of the tile's number, which interleaving takes from the position.

    std::int64_t tiles() const { return (extent - origin) / width; }
    std::int64_t blocks() const { return ceil_div(tiles(), std::int64_t{1} << low_bits); }
  };

  std::vector<Leg> legs_;
  SmallVector<std::size_t> interleaved_;  // The leg that owns each low bit of a position.
};

}  // namespace plait::kernels
