// Proposes tiles along the rows, along the line, and across both.
#include "backends/cpu/tiling.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace plait::cpu {
namespace {

using plan::AxisList;

// The height of a tile that serves operands of opposite layouts: four cache lines of float32.
constexpr std::int64_t kTransposedCount = 64;
// Inner axes up to this long are also tried as loops, with the lanes along the axes outside them.
constexpr std::int64_t kShortAxis = 64;
// A line this long still fits in the second-level cache, where passes can share its values.
constexpr std::int64_t kWholeLine = 8192;

class Proposals {
 public:
  Proposals(const plan::Step& step, std::int64_t lanes) : step_(step), lanes_(lanes) {}

  std::vector<Tiling> make() {
    add(innermost(step_.rows, lanes_));
    // Colliding stores must happen in the order of the rows.
    if (std::any_of(step_.stores.begin(), step_.stores.end(), may_collide)) return tilings_;
    add_without_short_axes(step_.rows);
    for (const plan::Value& value : step_.values) {
      if (value.kind == plan::Value::Kind::load) add_for_layout(value.address);
    }
    for (const plan::Store& store : step_.stores) add_for_layout(store.address);
    if (!step_.line.empty()) add_along_line();
    return tilings_;
  }

 private:
  void add(const Tiling& tiling) {
    if (std::find(tilings_.begin(), tilings_.end(), tiling) == tilings_.end()) {
      tilings_.push_back(tiling);
    }
  }

  Tiling innermost(const AxisList& axes, std::int64_t lanes, std::size_t dims = kMaxDims) const {
    return innermost_axes(step_, axes, lanes, dims);
  }

  void add_without_short_axes(AxisList axes) {
    std::int64_t skipped = 1;
    while (axes.size() > 1 && step_.extents[axes.back()] <= kShortAxis / skipped) {
      skipped *= step_.extents[axes.back()];
      axes.pop_back();
      add(innermost(axes, lanes_));
    }
  }

  // For an operand that is contiguous along another axis than the last of the rows.
  void add_for_layout(const plan::Address& address) {
    AxisList in_memory;
    for (int axis : step_.rows) {
      if (address.strides[axis] != 0) in_memory.push_back(axis);
    }
    std::stable_sort(in_memory.begin(), in_memory.end(), [&](int a, int b) {
      return std::abs(address.strides[a]) > std::abs(address.strides[b]);
    });
    if (in_memory.empty() || in_memory.back() == step_.rows.back()) return;
    add(innermost({in_memory.back()}, lanes_));
    if (address.strides[step_.rows.back()] == 0) return;
    add_across(innermost({in_memory.back()}, kTransposedCount), 1);
    // Short axes need their neighbours to fill a cache line.
    add_across(innermost(in_memory, kTransposedCount, kMaxDims / 2), kMaxDims / 2);
  }

  // Fills up a tile with at most `dims` of the last rows that it lacks.
  void add_across(Tiling tiling, std::size_t dims) {
    std::int64_t lanes = lanes_;
    for (const Dim& dim : tiling) lanes /= dim.count;
    AxisList others;
    for (int axis : step_.rows) {
      if (std::ranges::count(tiling, axis, &Dim::axis) == 0) others.push_back(axis);
    }
    for (Dim dim : innermost(others, lanes, dims)) tiling.push_back(dim);
    std::ranges::sort(tiling, {},
                      [&](const Dim& dim) { return std::ranges::find(step_.rows, dim.axis); });
    if (!tiling.empty()) add(tiling);
  }

  void add_along_line() {
    add(innermost(step_.line, lanes_));
    if (step_.count(plan::set_of(step_.line)) <= kWholeLine) add(innermost(step_.line, kWholeLine));
    if (step_.line_commutes()) add_without_short_axes(step_.line);
    // Few columns of a tall array: several steps down the line at once.
    if (step_.rows.empty() || step_.extents[step_.rows.back()] > lanes_ / 2) return;
    Dim columns{step_.rows.back(), step_.extents[step_.rows.back()]};
    Tiling tiling = innermost(step_.line, lanes_ / columns.count, kMaxDims - 1);
    tiling.push_back(columns);
    add(tiling);
  }

  const plan::Step& step_;
  std::int64_t lanes_;
  std::vector<Tiling> tilings_;
};

}  // namespace

bool separates_coordinates(const plan::Step& step, const plan::Address& address) {
  std::vector<std::pair<std::int64_t, std::int64_t>> sides;  // Strides and extents.
  for (int axis : step.rows) {
    if (address.strides[axis] != 0)
      sides.emplace_back(std::abs(address.strides[axis]), step.extents[axis]);
  }
  for (const plan::Address::Term& term : address.terms) {
    if (term.extent > 1) sides.emplace_back(std::abs(term.stride), term.extent);
  }
  std::sort(sides.begin(), sides.end());
  std::int64_t reach = 0;
  for (auto [stride, extent] : sides) {
    if (stride <= reach) return false;
    reach += stride * (extent - 1);
  }
  return true;
}

Tiling innermost_axes(const plan::Step& step, const AxisList& axes, std::int64_t lanes,
                      std::size_t dims) {
  Tiling tiling;
  for (std::size_t i = axes.size(); i-- > 0 && lanes > 1 && tiling.size() < dims;) {
    std::int64_t extent = step.extents[axes[i]];
    bool whole = extent <= lanes + lanes / 4;  // Rather than leave a sliver.
    auto cut = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(lanes)));
    tiling.push_back({axes[i], whole ? extent : cut});
    lanes = whole ? lanes / extent : 0;
  }
  std::reverse(tiling.begin(), tiling.end());
  return tiling;
}

std::vector<Tiling> candidate_tilings(const plan::Step& step, std::int64_t lanes) {
  return Proposals(step, lanes).make();
}

}  // namespace plait::cpu
