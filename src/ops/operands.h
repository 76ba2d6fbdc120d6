// Brings operands to one device, dtype and shape, as the graph needs them.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "ops/access.h"

namespace plait::ops {

/// Whether an array of shape `from` can be broadcast to `to`.
bool broadcasts_to(const Shape& from, const Shape& to);

/// Whether there is a shape that both broadcast to.
bool are_broadcastable(const Shape& a, const Shape& b);

/// The shape that both broadcast to. Throws ValueError if there is none, or if it is too large.
Shape common_shape(const char* function, const Shape& a, const Shape& b);

/// An array of shape `from`, as it is seen when broadcast to `to`.
graph::Layout broadcast_layout(const Shape& from, const Shape& to);

// These four admit the nodes that they make, and check nothing.
graph::NodeRef view(const graph::NodeRef& source, const graph::Layout& layout);
graph::NodeRef reshaped(const graph::NodeRef& source, const Shape& shape);
graph::NodeRef broadcast(graph::NodeRef source, const Shape& shape);
graph::NodeRef cast(graph::NodeRef source, DType dtype);

/// The device and shape at which the operands of one call meet.
struct Frame {
  /// That of some operands, among which must be an array.
  static Frame of(const char* function, std::initializer_list<const Operand*> operands);

  /// `operand` converted to `dtype` and broadcast. Throws if it does not fit the frame.
  graph::NodeRef fit(const Operand& operand, DType dtype) const;

  const char* function;
  Backend* device;
  Shape shape;
};

}  // namespace plait::ops
