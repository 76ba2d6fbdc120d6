// The sorts.
#include "plait/sort.h"

#include <utility>

#include "graph/complex.h"
#include "ops/check.h"
#include "ops/operands.h"
#include "ops/primitives.h"

namespace plait {

Array sort(const Array& x, detail::Int axis, const SortOptions& options) {
  std::size_t along = ops::checked_axis("sort", axis, ops::node_of("sort", x).shape.size());
  graph::check_real("sort", x.dtype());
  return std::move(ops::sorted({.descending = options.descending}, {x}, along)[0]);
}

Array argsort(const Array& x, detail::Int axis, const SortOptions& options) {
  std::size_t along = ops::checked_axis("argsort", axis, ops::node_of("argsort", x).shape.size());
  graph::check_real("argsort", x.dtype());
  return std::move(ops::sorted({.descending = options.descending}, {x, ops::places_along(x, along)},
                               along, {x.dtype(), int64})[1]);
}

SortByKeyResult sort_by_key(const Array& keys, const Array& values, detail::Int axis,
                            const SortOptions& options) {
  const Operand key_operand = keys;
  const Operand value_operand = values;
  auto frame = ops::Frame::of("sort_by_key", {&key_operand, &value_operand});
  std::size_t along = ops::checked_axis("sort_by_key", axis, frame.shape.size());
  graph::check_real("sort_by_key", keys.dtype());
  graph::check_real("sort_by_key", values.dtype());
  ops::Arrays results = ops::sorted({.descending = options.descending},
                                    {ops::wrap(frame.fit(key_operand, keys.dtype())),
                                     ops::wrap(frame.fit(value_operand, values.dtype()))},
                                    along);
  return {std::move(results[0]), std::move(results[1])};
}

}  // namespace plait
