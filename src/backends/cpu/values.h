// Emits a step's values and stores for the coordinates that its axes are bound to.
#pragma once

#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "backends/cpu/emitter.h"

namespace plait::cpu {

/// An axis's coordinate: the sum of a loop's, one within the tile, and a constant.
struct Binding {
  int loop = kNone;
  int dim = kNone;
  std::int64_t coordinate = 0;

  friend bool operator<(const Binding& a, const Binding& b) {
    return std::tie(a.loop, a.dim, a.coordinate) < std::tie(b.loop, b.dim, b.coordinate);
  }
};

/// A value is emitted once for each binding of the axes that it depends on. So the elements of an
/// unrolled axis share all that does not depend on it.
class ValueEmitter {
 public:
  ValueEmitter(const plan::Step& step, Emitter& emitter)
      : step_(step), emitter_(emitter), bindings_(step.extents.size()) {}

  void bind(int axis, Binding binding) { bindings_[axis] = binding; }
  Lanes value(int index);
  /// Emits a store that covers `dims` of the tile.
  void store(const plan::Store& store, Dims dims, int block);

  /// The axes that a reduction's results depend on.
  plan::AxisSet free_axes(const plan::Reduction& reduction) const;
  /// Supplies the results of a wide reduction, for the present binding of the tiny axes.
  void provide(int reduction, const LanesList& results);

 private:
  using Key = std::pair<int, std::vector<Binding>>;

  // The part of an address without its terms, and what that varies with.
  struct Place {
    Access access;
    Dims dims = 0;
    int block = Emitter::kRoot;
  };

  Key key(int index, plan::AxisSet axes) const;
  LanesList values(const SmallVector<int, 3>& indices);
  Lanes compute(int index);

  Place locate(const plan::Address& address) const;
  int add_access(Access access, int buffer, Dims dims, bool indexed);
  Lanes term_offsets(const plan::Address& address);
  Lanes load(int index);
  int panel_axis(const plan::Address& address, DType dtype) const;
  Place locate_panel(plan::Address address, int axis) const;
  Lanes column(Lanes panel, int axis);
  Lanes load_by_panel(int index, int axis);
  void store_by_panel(const plan::Store& store, int axis);
  Lanes position(const plan::Value& value);
  Lanes check(const plan::Value& value);

  LanesList reduce(int index);
  bool unrolls(const plan::Reduction& reduction) const;
  LanesList fold_serially(const plan::Reduction& reduction, std::size_t level, LanesList totals,
                          Dims dims, int block);

  const plan::Step& step_;
  Emitter& emitter_;
  std::vector<Binding> bindings_;
  std::map<Key, Lanes> values_;
  std::map<Key, Lanes> panels_;
  std::map<Key, LanesList> reductions_;
};

}  // namespace plait::cpu
