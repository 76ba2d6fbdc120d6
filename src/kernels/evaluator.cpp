// Element-wise values and serial reductions.
#include "kernels/evaluator.h"

#include <stdexcept>
#include <utility>

#include "kernels/quotients.h"

namespace plait::kernels {

using plan::AxisSet;
using Kind = plan::Value::Kind;

namespace {

// Each holds a register until it is used.
constexpr std::size_t kMaxEarlyElements = 32;

// Each divisor serves several points of the grid.
Tile divide(const Grid& grid, const Tile& numerators, const Tile& divisors) {
  std::vector<ir::Values> shares(divisors.values.size());
  grid.for_each([&](const Point& point) {
    shares[divisors.grid.index_of(point)].push_back(numerators.at(point));
  });
  for (std::size_t i = 0; i < shares.size(); ++i)
    shares[i] = quotients(shares[i], divisors.values[i]);
  Tile tile{grid};
  std::vector<std::size_t> taken(shares.size());
  grid.for_each([&](const Point& point) {
    std::size_t i = divisors.grid.index_of(point);
    tile.values.push_back(shares[i][taken[i]++]);
  });
  return tile;
}

}  // namespace

ir::Values identity_of(ir::Builder& builder, const ir::Reducer& reducer) {
  ir::Values values;
  for (std::size_t i = 0; i < reducer.dtypes.size(); ++i) {
    values.push_back(builder.constant(reducer.dtypes[i], reducer.identity[i]));
  }
  return values;
}

ir::Values combine(const ir::Program& function, ir::Values first, const ir::Values& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first[0].builder().call(function, first);
}

ir::Values Accumulators::get() const {
  ir::Values values;
  for (const ir::Variable& variable : variables_) values.push_back(variable.get());
  return values;
}

void Accumulators::set(const ir::Values& values) const {
  for (std::size_t i = 0; i < values.size(); ++i) variables_[i].set(values[i]);
}

Evaluator::Evaluator(KernelWriter& writer, const Tiling& tiling)
    : writer_(writer),
      step_(writer.step()),
      tiling_(tiling),
      frame_(writer, tiling),
      known_(step_.values.size()) {}

void Evaluator::bind(const Placement& placement, Spread spread) {
  frame_.bind(placement, spread);
  AxisSet moved = plan::set_of(placement.axes);
  for (std::size_t v = 0; v < known_.size(); ++v) {
    if ((step_.values[v].axes & moved) != 0) known_[v].reset();
  }
}

void Evaluator::hoist(const SmallVector<int>& tips, AxisSet axes) {
  std::vector<bool> needed(known_.size());
  for (int tip : tips) needed[tip] = true;
  for (std::size_t v = known_.size(); v-- > 0;) {
    if (!needed[v]) continue;
    const plan::Value& value = step_.values[v];
    if ((value.axes & (axes | ~frame_.bound())) == 0) {
      (*this)[static_cast<int>(v)];
    } else {
      for (int source : step_.sources(value)) needed[source] = true;
    }
  }
}

void Evaluator::load_early() {
  std::size_t held = 0;
  for (std::size_t v = 0; v < known_.size() && held < kMaxEarlyElements; ++v) {
    const plan::Value& value = step_.values[v];
    if (value.kind != Kind::load || !value.address.terms.empty() ||
        (value.axes & ~frame_.bound()) != 0) {
      continue;
    }
    held += (*this)[static_cast<int>(v)].values.size();
  }
}

const Tile& Evaluator::operator[](int value) {
  // Without recursion, since chains of values are long.
  std::vector<int> stack;
  if (!known_[value]) stack.push_back(value);
  while (!stack.empty()) {
    int v = stack.back();
    const plan::Value& next = step_.values[v];
    if (!known_[v] && next.kind == Kind::reduce) fold_serially(next.slot);
    if (!known_[v]) {
      std::size_t waiting = stack.size();
      SmallVector<int> sources = step_.sources(next);
      for (std::size_t i = sources.size(); i-- > 0;) {
        if (!known_[sources[i]]) stack.push_back(sources[i]);
      }
      if (stack.size() > waiting) continue;
      known_[v] = std::make_shared<Tile>(compute(next));
    }
    stack.pop_back();
  }
  return *known_[value];
}

Tile Evaluator::compute(const plan::Value& value) {
  if (value.kind == Kind::load) return load(value);
  Tile tile{frame_.grid(value.axes)};
  if (value.kind == Kind::compute && value.op == ir::Op::divide && is_floating(value.dtype) &&
      writer_.capabilities().exact_fma &&
      tile.grid.count() >= kMinSharedQuotients * known_[value.operands[1]]->values.size()) {
    return divide(tile.grid, *known_[value.operands[0]], *known_[value.operands[1]]);
  }
  if (is_argument_position(step_, value)) {
    // Spelling out the last bits lets the points of a vector share what depends only on the rest.
    tile.values.resize(tile.grid.count());
    for_each_vector(value.address, int32, value.axes, [&](ir::Value first, const auto& points) {
      ir::Value aligned = cast(first, value.dtype) & ~(points.size() - 1);
      for (std::size_t i = 0; i < points.size(); ++i) {
        tile.values[tile.grid.index_of(points[i])] = aligned | i;
      }
    });
    return tile;
  }
  tile.grid.for_each([&](const Point& point) { tile.values.push_back(compute(value, point)); });
  if (value.kind != Kind::position) return tile;
  Divisor divisor(writer_, value.divisor);
  Divisor modulus(writer_, value.modulus);
  for (ir::Value& position : tile.values) {
    if (value.divisor != 1) position = divisor.divide(position).first;
    if (value.modulus != 0) position = modulus.divide(position).second;
    position = cast(position, value.dtype);
  }
  return tile;
}

ir::Value Evaluator::compute(const plan::Value& value, const Point& point) {
  ir::Builder& builder = writer_.builder;
  ir::Values inputs;
  for (int operand : value.operands) inputs.push_back(known_[operand]->at(point));
  switch (value.kind) {
    case Kind::literal: return builder.constant(value.dtype, value.bits);
    case Kind::fixed: return writer_.argument(&value, 0, value.dtype, {.bits = value.bits});
    case Kind::scalar: return writer_.argument(&value, 0, value.dtype, {.slot = value.slot});
    case Kind::position: return position(value.address, point);
    case Kind::call: return builder.call(*value.function, inputs)[0];
    case Kind::check:
      builder.if_(!inputs[1], [&] {
        ir::Value slot = writer_.argument(&value, 0, uint32, {.slot = value.slot});
        builder.atomic(ir::AtomicOp::exchange, writer_.buffer(kFaultTable), slot, inputs[2]);
      });
      return inputs[0];
    default: return builder.compute(value.op, value.dtype, inputs);
  }
}

ir::Values Evaluator::operands(const plan::Reduction& reduction, const Point& point) {
  ir::Values values;
  for (int operand : reduction.operands) values.push_back((*this)[operand].at(point));
  return values;
}

AxisSet Evaluator::result_axes(int reduction) const {
  AxisSet axes = 0;
  for (int operand : step_.reductions[reduction].operands) axes |= step_.values[operand].axes;
  return axes & ~plan::set_of(step_.reductions[reduction].over);
}

void Evaluator::provide(int reduction, const std::vector<ir::Values>& accumulators) {
  for (std::size_t v = 0; v < known_.size(); ++v) {
    const plan::Value& value = step_.values[v];
    if (value.kind != Kind::reduce || value.slot != reduction) continue;
    ir::Values values;
    for (const ir::Values& tuple : accumulators) values.push_back(tuple[value.result]);
    provide_value(static_cast<int>(v), values);
  }
}

void Evaluator::provide_value(int value, const ir::Values& values) {
  known_[value] = std::make_shared<Tile>(Tile{frame_.grid(step_.values[value].axes), values});
}

void Evaluator::fold_serially(int reduction) {
  const plan::Reduction& fold = step_.reductions[reduction];
  if (!fold.serial) throw std::logic_error("a wide reduction was needed before its pass");
  Grid results = frame_.grid(result_axes(reduction));
  std::vector<ir::Values> totals(results.count(), identity_of(writer_.builder, *fold.reducer));
  auto fold_tile = [&](Evaluator& at) {
    Grid elements;
    for (int axis : fold.over) elements.add(axis, at.frame_.tiling().width[axis]);
    results.for_each([&](const Point& result) {
      ir::Values& total = totals[results.index_of(result)];
      auto add = [&](const Point& p) {
        total = combine(fold.reducer->combine, total, at.operands(fold, p));
      };
      elements.for_each(add, result);
    });
  };

  // Index order allows a tile only along the innermost axes.
  plan::AxisList looped = fold.over;
  while (!looped.empty() && plan::contains(frame_.tiling().unrolled, looped.back())) {
    looped.pop_back();
  }
  if (looped.empty()) {
    fold_tile(*this);
    return provide(reduction, totals);
  }
  Tiling widths = tiling_;
  for (int axis : looped) {
    if (axis != looped.back() || step_.extents[axis] % widths.width[axis] != 0) {
      widths.width[axis] = 1;
    }
  }
  Walk walk(step_, looped, widths);
  SmallVector<int> tips;
  for (int operand : fold.operands) tips.push_back(operand);
  hoist(tips, walk.axes());
  std::vector<Accumulators> running(totals.begin(), totals.end());
  writer_.builder.for_(writer_.literal(0), writer_.uniform(walk.count()), 1, [&](ir::Value i) {
    Evaluator inner = *this;
    inner.bind(walk.place(writer_, {i}), Spread::none);
    for (std::size_t r = 0; r < totals.size(); ++r) totals[r] = running[r].get();
    fold_tile(inner);
    for (std::size_t r = 0; r < totals.size(); ++r) running[r].set(totals[r]);
  });
  for (std::size_t r = 0; r < totals.size(); ++r) totals[r] = running[r].get();
  provide(reduction, totals);
}

}  // namespace plait::kernels
