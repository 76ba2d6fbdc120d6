// The element-wise kernel that works box by box.
#include "kernels/box_map.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "kernels/box.h"

namespace plait::kernels {
namespace {

using plan::AxisList;
using plan::AxisSet;
using plan::Step;

// A thread takes this many bytes of the results, but its registers hold only so many elements.
constexpr int kThreadBytes = 64;
constexpr int kMaxRounds = 16;
constexpr int kByteRounds = 32;
// Reductions have many loads an element.
constexpr int kReductionRounds = 4;

// Whether `RowBlocks` does as well. Its blocks have two axes, along which runs must be fairly long,
// and it works out the address of each tile anew.
bool suits_registers(const Step& step, const Survey& survey, bool has_one_order,
                     const Capabilities& capabilities) {
  const Tiling& tiling = survey.tiling();
  AxisSet rolled = plan::set_of(step.rows) & ~tiling.unrolled;
  auto tile_bytes = tiling.count(plan::set_of(step.rows)) * itemsize(survey.dominant()[0].dtype);
  if (has_one_order) {
    return !step.reductions.empty() || tile_bytes >= kWordBytes || std::popcount(rolled) <= 2;
  }
  if (tiling.count(plan::set_of(step.rows)) == 1 || !step.reductions.empty()) return false;
  // Boxes move one element at a time. That holds back only bytes, and stores that take atomics.
  auto is_byte = [](const Access& access) { return itemsize(access.dtype) == 1; };
  auto moves_words = [&](const Access& access) {
    Run run = tiling.run_of(*access.address, access.dtype);
    return run.vector * itemsize(access.dtype) >= kWordBytes &&
           (!access.is_store || run.length * itemsize(access.dtype) <= kSectorBytes);
  };
  auto needs_atomics = [&](const Access& access) {
    return access.is_store && itemsize(access.dtype) < kWordBytes && !capabilities.narrow_stores;
  };
  if (std::ranges::none_of(survey.dominant(), needs_atomics) &&
      (std::ranges::none_of(survey.dominant(), is_byte) ||
       !std::ranges::all_of(survey.dominant(), moves_words))) {
    return false;
  }
  AxisSet fastest_axes = 0;
  for (const Access& access : survey.dominant()) {
    auto is_rolled = [&](int axis) { return plan::contains(rolled, axis); };
    AxisList order = axes_by_stride(step, *access.address);
    const int* axis = std::find_if(order.begin(), order.end(), is_rolled);
    if (axis == order.end()) continue;
    std::int64_t span = std::abs(access.address->strides[*axis]) * step.extents[*axis];
    if (span * itemsize(access.dtype) < kLongRun / 2) return false;
    fastest_axes |= plan::axis_bit(*axis);
  }
  return std::popcount(fastest_axes) <= 2;
}

}  // namespace

std::optional<Recipe> box_map_recipe(const Step& step, const Survey& survey,
                                     const Capabilities& capabilities) {
  if (!survey.is_large() || step.rows.size() < 2 || !step.line.empty() || step.tiny != 0 ||
      step.scatters()) {
    return std::nullopt;
  }
  std::vector<Order> orders = find_orders(step, survey);
  if (orders.empty() || suits_registers(step, survey, orders.size() == 1, capabilities))
    return std::nullopt;
  std::span staged(orders.begin() + 1, orders.end());
  int size = orders[0].element_bytes;
  int rounds = size == 1 ? kByteRounds : std::min(kMaxRounds, kThreadBytes / size);
  if (!step.reductions.empty()) rounds = kReductionRounds;
  int room = box_room(step, survey, capabilities, staged, {}, rounds);
  if (room == 0) return std::nullopt;

  BoxShape shape(step, room);
  shape.fill(orders);
  std::vector<Cover> covers;
  for (const Order& order : orders) covers.push_back(shape.cover(order.axes));
  shape.lay_out(covers, staged.empty()
                            ? kWordBytes
                            : BoxSlots::bytes_for(dtypes_of(step, staged[0]), capabilities));

  KernelWriter writer("map", step, capabilities);
  Box box(writer, survey, shape);
  box.move_to(shape.numbering(orders), writer.group());
  box.sweep(staged, covers[0], [&](Evaluator& at, std::span<const Box::Spot>) {
    for (const plan::Store& store : step.stores) at.write(store);
  });
  return Recipe{fmt::format("map, {}, with {} other orders", shape.describe(), staged.size()),
                {writer.finish(shape.count(step.rows))}};
}

}  // namespace plait::kernels
