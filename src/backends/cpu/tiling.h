// The ways to cut a step's coordinates into tiles.
#pragma once

#include <cstdint>
#include <vector>

#include "plan/step.h"

namespace plait::cpu {

inline constexpr int kMaxDims = 6;

/// One dimension of a tile: `count` neighbouring coordinates of an axis.
struct Dim {
  int axis;
  std::int64_t count;

  friend bool operator==(const Dim&, const Dim&) = default;
};

/// A tile is a box whose elements are the lanes of a register, in row-major order. Axes of the line
/// come before those of the rows, and only the first of them may be cut short. Any axis that the
/// tile does not cover becomes a loop.
using Tiling = SmallVector<Dim, kMaxDims>;

/// The tilings of about `lanes` elements that are right for `step` and might be the fastest.
std::vector<Tiling> candidate_tilings(const plan::Step& step, std::int64_t lanes);

}  // namespace plait::cpu
