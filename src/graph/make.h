// Makes graph nodes. Callers have checked, promoted and broadcast the operands, which are all on
// one device. A node without elements is always a constant. Pass new nodes to `plan::admit`.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "graph/node.h"

namespace plait::graph {

/// A copy of row-major host data.
NodeRef upload(Backend& device, DType dtype, const Shape& shape, const void* data);

/// The first `count` elements of a stored node that nothing else refers to, in the same buffer.
NodeRef truncated(NodeRef stored, std::int64_t count);

/// One value everywhere. The value is a launch argument, so changing it compiles nothing.
NodeRef constant(Backend& device, DType dtype, const Shape& shape, Bits bits);

/// Each element's row-major position, as int32 or int64.
NodeRef iota(Backend& device, DType dtype, const Shape& shape);

/// `layout` is over the row-major positions of `source`, whatever kind of node that is.
NodeRef view(const NodeRef& source, const Layout& layout);

/// Whether a node is a view of all of its source, in the same order.
bool is_reshape(const Node& node);

/// `op` of operands of one shape, giving `dtype`. `Op::copy` makes a view contiguous.
NodeRef map(ir::Op op, DType dtype, std::span<const NodeRef> operands);

/// The first result of a scalar function, which may branch and loop, of operands of one shape.
NodeRef call(std::shared_ptr<const ir::Program> function, std::span<const NodeRef> operands);

/// Accumulator `result` of reducing `operands`, one for each accumulator and all of one shape,
/// over the set bits of `axes`. The reduced axes are dropped.
NodeRef reduce(ir::ReducerPtr reducer, std::size_t result, std::span<const NodeRef> operands,
               std::uint32_t axes);

/// Every accumulator. Those that are alive when one of them is evaluated come from the same fold.
std::vector<NodeRef> reduce_all(const ir::ReducerPtr& reducer, std::span<const NodeRef> operands,
                                std::uint32_t axes);

/// An array of integer coordinates along one axis, with the shape of the layout that it joins.
struct Indices {
  NodeRef coordinates;
  IndexAxis axis;
};

/// A view whose positions also move by `coordinate * axis.stride` for each of `indices`. `layout`
/// gives the positions at coordinate 0, and indexed extents are above 0. Dropped elements are 0.
NodeRef gather(const NodeRef& source, const Layout& layout, std::span<const Indices> indices);

/// `target` with `updates`, of the layout's shape, written where `gather` would read. When
/// assigning, the last in row-major order wins. The others take neither bool nor halves. A constant
/// stays the node's target, and is never stored, only if every element of it is replaced.
NodeRef scatter(const NodeRef& target, const Layout& layout, std::span<const Indices> indices,
                const NodeRef& updates, Update update);

/// A node for each result. Those that are alive when one of them is evaluated are computed with it.
std::vector<NodeRef> run(Primitive primitive, std::span<const NodeRef> operands,
                         std::span<const NodeRef> tables = {});

}  // namespace plait::graph
