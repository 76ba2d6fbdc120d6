// Turns positions into coordinates.
#include "kernels/walk.h"

#include <algorithm>
#include <array>
#include <tuple>

namespace plait::kernels {

Walk::Walk(const plan::Step& step, const plan::AxisList& axes, const Tiling& tiling) {
  for (int axis : axes) legs_.push_back({axis, tiling.width[axis], step.extents[axis]});
}

Walk Walk::of_rolled(const plan::Step& step, const plan::AxisList& axes, const Tiling& tiling) {
  plan::AxisList rolled;
  for (int axis : axes) {
    if (!plan::contains(tiling.unrolled, axis)) rolled.push_back(axis);
  }
  return {step, rolled, tiling};
}

std::int64_t Walk::count() const {
  std::int64_t product = 1;
  for (const Leg& leg : legs_) product *= leg.blocks() << leg.low_bits;
  return product;
}

plan::AxisSet Walk::axes() const {
  plan::AxisSet set = 0;
  for (const Leg& leg : legs_) set |= plan::axis_bit(leg.axis);
  return set;
}

std::optional<Walk> Walk::remainder() const {
  Walk rest = *this;
  rest.interleaved_.clear();
  bool ragged = false;
  for (Leg& leg : rest.legs_) {
    if (leg.extent % leg.width != 0) {
      ragged = true;
      leg.origin = leg.tiles() * leg.width;
    }
    leg.width = 1;
    leg.low_bits = 0;
  }
  return ragged ? std::optional(rest) : std::nullopt;
}

void Walk::interleave(int first, int second, int bits) {
  auto leg_of = [&](int axis) {
    auto has_axis = [&](const Leg& leg) { return leg.axis == axis; };
    return static_cast<std::size_t>(std::find_if(legs_.begin(), legs_.end(), has_axis) -
                                    legs_.begin());
  };
  std::array pair = {leg_of(first), leg_of(second)};
  auto has_room = [&](int side) {
    return legs_[pair[side]].low_bits < ceil_log2(legs_[pair[side]].tiles());
  };
  // A subgroup of 32 takes 8 tiles by 4, and larger blocks stay nearly square.
  constexpr std::array kSides = {0, 0, 0, 1, 1, 1};
  for (int bit = 0; bit < bits; ++bit) {
    int side = bit < static_cast<int>(kSides.size()) ? kSides[bit] : bit % 2;
    if (!has_room(side)) side = 1 - side;
    if (!has_room(side)) return;
    ++legs_[pair[side]].low_bits;
    interleaved_.push_back(pair[side]);
  }
}

Placement Walk::place(KernelWriter& writer, const ir::Values& positions) const {
  Placement placement;
  placement.valid.assign(positions.size(), writer.builder.integer(bool_, 1));
  placement.starts.resize(legs_.size());
  placement.axes.resize(legs_.size());
  placement.widths.resize(legs_.size());
  ir::Values rest;
  for (ir::Value position : positions) rest.push_back(position >> interleaved_.size());

  for (std::size_t l = legs_.size(); l-- > 0;) {
    const Leg& leg = legs_[l];
    placement.axes[l] = leg.axis;
    placement.widths[l] = leg.width;
    Divisor blocks(writer, leg.blocks());
    ir::Value origin = leg.origin == 0 ? writer.literal(0) : writer.uniform(leg.origin);
    ir::Value last = leg.low_bits == 0 ? ir::Value() : writer.uniform(leg.tiles() - 1);
    for (std::size_t i = 0; i < positions.size(); ++i) {
      ir::Value tile = rest[i];
      if (l > 0) std::tie(rest[i], tile) = blocks.divide(rest[i]);
      if (leg.low_bits > 0) {
        tile = tile << leg.low_bits;
        for (std::size_t bit = 0, taken = 0; bit < interleaved_.size(); ++bit) {
          if (interleaved_[bit] == l) tile = tile | (positions[i] >> bit & 1) << taken++;
        }
        placement.valid[i] = placement.valid[i] & (tile <= last);
        tile = minimum(tile, last);
      }
      placement.starts[l].push_back(tile * leg.width + origin);
    }
  }
  return placement;
}

Placement Walk::place(KernelWriter& writer, ir::Value first, ir::Operand step, int chunks,
                      ir::Value end, int sure) const {
  ir::Values positions;
  ir::Values real;
  for (int i = 0; i < chunks; ++i, first = first + step) {
    real.push_back(i < sure ? writer.builder.integer(bool_, 1) : first < end);
    positions.push_back(i < sure ? first : minimum(first, end - 1));
  }
  Placement placement = place(writer, positions);
  for (int i = 0; i < chunks; ++i) placement.valid[i] = placement.valid[i] & real[i];
  return placement;
}

}  // namespace plait::kernels
