// Joins arrays, by writing each into its part of the result.
#include <algorithm>

#include "graph/make.h"
#include "ops/check.h"
#include "ops/operands.h"
#include "ops/promote.h"
#include "plait/interop.h"
#include "plait/manipulation.h"

namespace plait {
namespace {

using graph::NodeRef;

const graph::Node& first_of(const char* function, const std::vector<Array>& arrays) {
  if (arrays.empty()) fail<ValueError>("{}: there must be at least one array", function);
  return ops::node_of(function, arrays.front());
}

bool agree_except_on(std::size_t axis, const Shape& a, Shape b) {
  if (a.size() != b.size()) return false;
  b[axis] = a[axis];
  return a == b;
}

Array join(const char* function, const std::vector<Array>& arrays, std::size_t axis) {
  const graph::Node& first = first_of(function, arrays);
  DType dtype = ops::promote(function, arrays);
  Shape shape = first.shape;
  shape[axis] = 0;
  for (const Array& x : arrays) {
    const graph::Node& part = ops::node_of(function, x);
    ops::check_same_device(function, first.device, part.device);
    if (!agree_except_on(axis, first.shape, part.shape)) {
      fail<ValueError>("{}: shapes {} and {} may differ only on axis {}", function, first.shape,
                       part.shape, axis);
    }
    shape[axis] += part.shape[axis];
    ops::check_shape(function, shape);
  }
  if (arrays.size() == 1) return copy(arrays.front());

  NodeRef result = graph::constant(first.device, dtype, shape, 0);
  graph::Layout region = graph::Layout::row_major(shape);
  for (const Array& x : arrays) {
    region.shape = x.shape();
    // The earlier result has lost its handle by the time this one is admitted, so it is not copied.
    result = graph::scatter(result, region, {}, ops::cast(ops::ref_of(function, x), dtype),
                            graph::Update::assign);
    result = plan::admit(std::move(result));
    region.offset += region.shape[axis] * region.strides[axis];
  }
  return ops::wrap(std::move(result));
}

}  // namespace

Array concat(const std::vector<Array>& arrays, std::optional<detail::Int> axis) {
  std::size_t rank = first_of("concat", arrays).shape.size();
  if (axis) return join("concat", arrays, ops::checked_axis("concat", *axis, rank));
  std::vector<Array> flat;
  flat.reserve(arrays.size());
  for (const Array& x : arrays) flat.push_back(reshape(x, ops::node_of("concat", x).size));
  return join("concat", flat, 0);
}

Array stack(const std::vector<Array>& arrays, detail::Int axis) {
  const Shape& shape = first_of("stack", arrays).shape;
  ops::check_rank("stack", shape.size() + 1);
  std::size_t position = ops::checked_axis("stack", axis, shape.size() + 1);
  std::vector<Array> layers;
  layers.reserve(arrays.size());
  for (const Array& x : arrays) {
    if (ops::node_of("stack", x).shape != shape) {
      fail<ValueError>("stack: shapes {} and {} differ", shape, x.shape());
    }
    layers.push_back(expand_dims(x, position));
  }
  return join("stack", layers, position);
}

}  // namespace plait
