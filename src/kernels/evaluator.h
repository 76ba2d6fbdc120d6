// Records the code for the values of a step, over the tile that a thread is working on.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "kernels/frame.h"

namespace plait::kernels {

/// Computes each value once for each point that it depends on, when it is first needed. A copy
/// stands for a nested block: it knows all that the original does, and what it learns is its own.
class Evaluator {
 public:
  /// Says whether to write the element at a point. It is asked once for a whole vector.
  using Condition = std::function<ir::Value(const Point&)>;

  Evaluator(KernelWriter& writer, const Tiling& tiling);

  KernelWriter& writer() const { return writer_; }
  const Frame& frame() const { return frame_; }

  /// Moves to other coordinates of some axes, and forgets the values that depend on them.
  void bind(const Placement& placement, Spread spread);
  /// Before a loop over `axes`, computes what `tips` need that does not vary in it.
  void hoist(const SmallVector<int>& tips, plan::AxisSet axes);
  /// Starts the first loads whose addresses are known. Division and maths functions branch, and a
  /// compiler moves no load across a branch, so it would otherwise wait for each in turn.
  void load_early();

  const Tile& operator[](int value);
  /// The operands of a reduction at one point.
  ir::Values operands(const plan::Reduction& reduction, const Point& point);
  /// Supplies the accumulators of a reduction, for each point of `frame().grid(result_axes(...))`.
  void provide(int reduction, const std::vector<ir::Values>& accumulators);
  /// Supplies a value, for each point of its grid.
  void provide_value(int value, const ir::Values& values);
  plan::AxisSet result_axes(int reduction) const;

  ir::Value position(const plan::Address& address, const Point& point);
  /// Writes `values` to a buffer at every point of `axes`.
  void write(int buffer, const plan::Address& address, plan::AxisSet axes, const Tile& values,
             const Condition& condition);
  /// Does an assigning store, at the points that are valid and meet its guard and `condition`.
  void write(const plan::Store& store, const Condition& condition = nullptr);
  /// Whether the point is real and meets the store's guard.
  ir::Value is_wanted(const plan::Store& store, const Point& point);

 private:
  using VectorVisitor = std::function<void(ir::Value position, const std::vector<Point>& points)>;

  Tile compute(const plan::Value& value);
  ir::Value compute(const plan::Value& value, const Point& point);
  Tile load(const plan::Value& value);
  void fold_serially(int reduction);
  ir::Value position(const plan::Address& address, const Point& point, const Run& run);
  void for_each_vector(const plan::Address& address, DType dtype, plan::AxisSet axes,
                       const VectorVisitor& visit);

  KernelWriter& writer_;
  const plan::Step& step_;
  const Tiling& tiling_;
  Frame frame_;
  std::vector<std::shared_ptr<const Tile>> known_;
};

ir::Values identity_of(ir::Builder& builder, const ir::Reducer& reducer);

/// `function` of two tuples of accumulators.
ir::Values combine(const ir::Program& function, ir::Values first, const ir::Values& second);

/// A tuple of accumulators that a loop updates.
class Accumulators {
 public:
  explicit Accumulators(const ir::Values& initial) : variables_(initial.begin(), initial.end()) {}
  ir::Values get() const;
  void set(const ir::Values& values) const;

 private:
  std::vector<ir::Variable> variables_;
};

}  // namespace plait::kernels
