// Loads and stores by panels, for lanes that lie across the short rows of a buffer.
#include <bit>
#include <cstdlib>

#include "backends/cpu/values.h"

namespace plait::cpu {
namespace {

// A wider panel would push the tile out of the cache, and such rows suit lanes along them.
constexpr std::int64_t kMaxColumns = 128;

}  // namespace

// The axis that gives the columns, or kNone if a panel would not help.
int ValueEmitter::panel_axis(const plan::Address& address, DType dtype) const {
  for (int axis = 0; address.terms.empty() && axis < static_cast<int>(address.strides.size());
       ++axis) {
    const Binding& binding = bindings_[axis];
    std::int64_t columns = step_.extents[axis];
    if (address.strides[axis] != 1 || binding.dim != kNone || columns > kMaxColumns ||
        columns * static_cast<std::int64_t>(itemsize(dtype)) < kSquareBytes) {
      continue;
    }
    Place place = locate_panel(address, axis);
    bool is_across = std::has_single_bit(place.dims) &&
                     std::abs(place.access.strides[std::countr_zero(place.dims)]) >= columns;
    bool is_reused =
        binding.loop == kNone ||
        emitter_.inner(place.block, emitter_.code().loops[binding.loop].body) != place.block;
    if (is_across && is_reused) return axis;
  }
  return kNone;
}

ValueEmitter::Place ValueEmitter::locate_panel(plan::Address address, int axis) const {
  address.strides[axis] = 0;
  return locate(address);
}

Lanes ValueEmitter::column(Lanes panel, int axis) {
  Code& code = emitter_.code();
  plan::Address bytes{.strides = SmallVector<std::int64_t>(step_.extents.size(), 0)};
  bytes.strides[axis] = static_cast<std::int64_t>(code.bytes(panel.reg));
  Place place = locate(bytes);
  Lanes view = emitter_.define(panel.dtype, emitter_.inner(panel.block, place.block),
                               {.opcode = Opcode::column,
                                .dims = panel.dims,
                                .in = {panel.reg, kNone, kNone},
                                .access = add_access(place.access, kNone, 0, false)});
  code.registers[view.reg].panel = panel.reg;
  return view;
}

Lanes ValueEmitter::load_by_panel(int index, int axis) {
  const plan::Value& value = step_.values[index];
  Key name = key(index, value.axes & ~plan::axis_bit(axis));
  name.second.push_back({.coordinate = axis});
  Lanes& panel = panels_[name];
  if (panel.reg == kNone) {
    Place place = locate_panel(value.address, axis);
    panel = emitter_.define(value.dtype, place.block,
                            {.opcode = Opcode::load_panel,
                             .dims = place.dims,
                             .access = add_access(place.access, value.slot, place.dims, false),
                             .move = move_loop(Move::copy, value.dtype)});
    emitter_.code().registers[panel.reg].columns = step_.extents[axis];
  }
  return column(panel, axis);
}

// `axis` is the whole line, so the panel is complete when the pass ends.
void ValueEmitter::store_by_panel(const plan::Store& store, int axis) {
  Lanes stored = value(store.value);
  Place place = locate_panel(store.address, axis);
  Lanes panel = emitter_.declare(stored.dtype, place.dims, place.block);
  emitter_.code().registers[panel.reg].columns = step_.extents[axis];
  Lanes view = column(panel, axis);
  emitter_.assign({view}, {stored}, view.block);

  Pass& pass = emitter_.code().passes.back();
  if (pass.tail == kNone) pass.tail = emitter_.open_block(pass.nest.head);
  emitter_.append(pass.tail, {.opcode = Opcode::store_panel,
                              .dims = place.dims,
                              .in = {panel.reg, kNone, kNone},
                              .access = add_access(place.access, store.buffer, place.dims, false),
                              .width = static_cast<std::uint8_t>(itemsize(stored.dtype)),
                              .move = move_loop(Move::copy, stored.dtype)});
}

}  // namespace plait::cpu
