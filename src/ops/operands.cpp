// Broadcasting and conversion of operands.
#include "ops/operands.h"

#include "graph/make.h"
#include "ops/check.h"
#include "ops/complex.h"

namespace plait::ops {

using graph::Layout;
using graph::NodeRef;

bool broadcasts_to(const Shape& from, const Shape& to) {
  if (from.size() > to.size()) return false;
  std::size_t added = to.size() - from.size();
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    if (from[axis] != 1 && from[axis] != to[added + axis]) return false;
  }
  return true;
}

bool are_broadcastable(const Shape& a, const Shape& b) {
  for (std::size_t i = a.size(), j = b.size(); i-- > 0 && j-- > 0;) {
    if (a[i] != b[j] && a[i] != 1 && b[j] != 1) return false;
  }
  return true;
}

Shape common_shape(const char* function, const Shape& a, const Shape& b) {
  if (!are_broadcastable(a, b)) {
    fail<ValueError>("{}: shapes {} and {} cannot be broadcast together", function, a, b);
  }
  const Shape& shorter = a.size() < b.size() ? a : b;
  Shape shape = a.size() < b.size() ? b : a;
  std::size_t added = shape.size() - shorter.size();
  for (std::size_t axis = 0; axis < shorter.size(); ++axis) {
    if (shape[added + axis] == 1) shape[added + axis] = shorter[axis];
  }
  check_shape(function, shape);
  return shape;
}

Layout broadcast_layout(const Shape& from, const Shape& to) {
  Layout dense = Layout::row_major(from);
  Layout layout{to, graph::Strides(to.size(), 0)};
  std::size_t added = to.size() - from.size();
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    if (from[axis] != 1) layout.strides[added + axis] = dense.strides[axis];
  }
  return layout;
}

NodeRef view(const NodeRef& source, const Layout& layout) {
  return plan::admit(graph::view(source, layout));
}

NodeRef reshaped(const NodeRef& source, const Shape& shape) {
  return source->shape == shape ? source : ops::view(source, Layout::row_major(shape));
}

NodeRef broadcast(NodeRef source, const Shape& shape) {
  if (source->shape == shape) return source;
  source = graph::view(source, broadcast_layout(source->shape, shape));
  return plan::admit(std::move(source));
}

NodeRef cast(NodeRef source, DType dtype) {
  if (source->dtype == dtype) return source;
  source = graph::map(ir::Op::cast, dtype, {&source, 1});
  return plan::admit(std::move(source));
}

Frame Frame::of(const char* function, std::initializer_list<const Operand*> operands) {
  Frame frame;  // Braces would clear the room for the shape.
  frame.function = function;
  frame.device = nullptr;
  for (const Operand* operand : operands) {
    if (Access::array(*operand) == nullptr) continue;
    const graph::Node& node = node_of(function, *Access::array(*operand));
    if (frame.device == nullptr) {
      frame.device = &node.device;
      frame.shape = node.shape;
    } else if (frame.shape != node.shape) {
      frame.shape = common_shape(function, frame.shape, node.shape);
    }
  }
  if (frame.device == nullptr) {
    fail<TypeError>("{}: at least one operand must be an array", function);
  }
  return frame;
}

NodeRef Frame::fit(const Operand& operand, DType dtype) const {
  const Array* array = Access::array(operand);
  if (array == nullptr) {
    // No work lies behind a constant, so there is nothing to admit.
    return scalar_node(function, *device, dtype, shape, Access::scalar(operand));
  }
  NodeRef node = ref_of(function, *array);
  if (&node->device == device && node->dtype == dtype && node->shape == shape) return node;
  check_same_device(function, *device, node->device);
  if (is_complex(node->dtype)) check_converts(function, node->dtype, dtype);
  if (!broadcasts_to(node->shape, shape)) {
    fail<ValueError>("{}: shape {} cannot be broadcast to {}", function, node->shape, shape);
  }
  // Converting first does it once for each element rather than for each repeat.
  return broadcast(cast(std::move(node), dtype), shape);
}

}  // namespace plait::ops
