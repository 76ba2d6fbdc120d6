// Makes scatters, and supplies addition for bool and the halves, which devices cannot add in place.
#include "ops/scatter.h"

#include "ops/operands.h"
#include "ops/promote.h"
#include "plait/elementwise.h"
#include "plait/reduction.h"

namespace plait::ops {
namespace {

using graph::Layout;
using graph::NodeRef;

// The dtype in which a scatter adds elements of `dtype`.
DType adding_dtype(DType dtype, std::int64_t update_count) {
  return dtype == bool_ ? counting_dtype(update_count + 1) : widen_halves(dtype);
}

// The shape of the updates on three axes, of which the middle one counts the indexed slices.
Shape by_slices(const Addressing& where) {
  Shape shape = {1, 1, 1};
  for (std::size_t axis = 0; axis < where.layout.shape.size(); ++axis) {
    shape[axis < where.varies_from ? 0
          : axis < where.varies_to ? 1
                                   : 2] *= where.layout.shape[axis];
  }
  return shape;
}

// For each slice, the number of the first one that has the same place in `target`.
NodeRef first_duplicates(const char* function, const graph::Node& target, Addressing where) {
  Layout corners = Layout::row_major(where.layout.shape);
  for (std::size_t axis = 0; axis < corners.shape.size(); ++axis) {
    if (axis < where.varies_from || axis >= where.varies_to) corners.shape[axis] = 1;
  }
  where.layout.shape = corners.shape;
  for (graph::Indices& index : where.indices) {
    index.coordinates = ops::view(index.coordinates, corners);
  }
  auto per_slice = [&](const NodeRef& source) {
    return wrap(reshaped(gathered(source, where), element_count(corners.shape)));
  };
  // A dropped slice gathers 0 from both, which sets it apart from one at place 0.
  DType dtype = counting_dtype(target.size);
  Array places = per_slice(graph::iota(target.device, dtype, target.size)) +
                 per_slice(graph::constant(target.device, dtype, target.size, 1));
  return ref_of(function, argmax(places(Slice(), newaxis) == places, 1));
}

// The same change as an assignment: each slice gets the sum that it and its duplicates lead to.
Scatter as_assignment(const char* function, const NodeRef& target, Scatter addition) {
  Shape shape = by_slices(addition.where);
  Addressing firsts = address(function, shape, first_duplicates(function, *target, addition.where),
                              {.first_axis = 1, .mode = IndexMode::clip});
  NodeRef old = cast(reshaped(gathered(target, addition.where), shape), addition.updates->dtype);
  NodeRef sums =
      scattered(std::move(old), {firsts, reshaped(addition.updates, shape), graph::Update::add});
  sums = cast(gathered(sums, std::move(firsts)), target->dtype);
  return {std::move(addition.where), reshaped(sums, addition.updates->shape)};
}

// Whether comparing every pair of slices is less work than converting the whole target.
bool is_small(const Scatter& scatter, const graph::Node& target) {
  std::int64_t slices = by_slices(scatter.where)[1];
  return slices <= target.size / slices && scatter.updates->size <= target.size / 4;
}

}  // namespace

Scatter addition(const char* function, const Array& target, Addressing where, const Operand& values,
                 Sign sign) {
  NodeRef base = ref_of(function, target);
  DType result = promote(function, target, values);
  check_same_kind(function, result, base->dtype);
  if (sign == Sign::minus && result == bool_) {
    fail<TypeError>("{}: bool cannot be subtracted; convert with astype", function);
  }
  Frame frame{function, &base->device, where.layout.shape};
  DType adding = adding_dtype(base->dtype, element_count(frame.shape));
  // A scalar is weak, so it rounds to the target's dtype first.
  NodeRef addends =
      cast(frame.fit(values, Access::array(values) != nullptr ? adding : base->dtype), adding);
  if (sign == Sign::minus) addends = ref_of(function, -wrap(std::move(addends)));

  Scatter scatter{std::move(where), std::move(addends), graph::Update::add};
  if (adding == base->dtype || scatter.changes_nothing() || !is_small(scatter, *base))
    return scatter;
  return as_assignment(function, base, std::move(scatter));
}

NodeRef scattered(NodeRef target, Scatter scatter) {
  if (scatter.changes_nothing()) return target;
  DType dtype = target->dtype;
  target = graph::scatter(cast(std::move(target), scatter.updates->dtype), scatter.where.layout,
                          scatter.where.indices, scatter.updates, scatter.update);
  scatter = {};  // Or the planner would take its arrays for ones that the user still names.
  return cast(plan::admit(std::move(target)), dtype);
}

}  // namespace plait::ops
