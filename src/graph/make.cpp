// Makes nodes, and simplifies those whose value is plain already.
#include "graph/make.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/engine_lock.h"
#include "core/trace.h"
#include "core/waits.h"
#include "graph/complex.h"
#include "graph/exposure.h"
#include "graph/routine.h"
#include "graph/spare_nodes.h"

namespace plait::graph {
namespace {

using Inputs = SmallVector<Node*>;

// Reductions this short fold in index order, so that they have one value however they are fused.
constexpr std::int64_t kAlwaysSerial = 64;

// So do longer ones, up to this length, whose many results would be too large to store.
constexpr std::int64_t kSerialToSaveRoom = 1024;

Inputs inputs_of(std::span<const NodeRef> operands) {
  Inputs inputs;
  for (const NodeRef& operand : operands) inputs.push_back(operand.get());
  return inputs;
}

// Out of line, which keeps the functions that make real nodes small enough to inline.
[[noreturn, gnu::noinline]] void refuse(DType dtype) {
  throw ComplexRefusal("the operation", dtype);
}

// The caller holds the lock until it has filled in the node. All that the planner will see passes
// here, so nothing complex can reach it.
inline NodeRef make(Kind kind, Backend& device, DType dtype, const Shape& shape,
                    const Inputs& inputs) {
  DType highest = dtype;
  for (const Node* input : inputs) highest = std::max(highest, input->dtype);
  if (is_complex(highest)) refuse(highest);
  NodeRef node(new (spare_nodes) Node(kind, device, dtype, shape, {inputs.data(), inputs.size()}));
  if (!inputs.empty()) node->update_estimates();
  return node;
}

NodeRef make_strided(Kind kind, const Shape& shape, Inputs inputs, const Layout& layout,
                     std::span<const Indices> indices) {
  for (const Indices& index : indices) inputs.push_back(index.coordinates.get());
  NodeRef node = make(kind, inputs[0]->device, inputs[0]->dtype, shape, inputs);
  node->strides = layout.strides;
  node->offset = layout.offset;
  for (std::size_t axis = 0; axis < layout.shape.size(); ++axis) {
    if (layout.shape[axis] == 1) node->strides[axis] = 0;
  }
  for (const Indices& index : indices) node->indexed.push_back(index.axis);
  return node;
}

inline NodeRef make_map(DType dtype, std::span<const NodeRef> operands) {
  const Node& first = *operands[0];
  if (first.size == 0) return constant(first.device, dtype, first.shape, 0);
  return make(Kind::map, first.device, dtype, first.shape, inputs_of(operands));
}

NodeRef converted(const NodeRef& node, DType dtype) {
  return node->dtype == dtype ? snapshot(node) : map(ir::Op::cast, dtype, {&node, 1});
}

// A cast to a complex dtype, or from one to bool.
NodeRef complex_cast(const NodeRef& node, DType dtype) {
  auto cast_part = [&](std::size_t i) { return converted(part(node, i), real_like(dtype)); };
  if (dtype == bool_) return map(ir::Op::bit_or, bool_, std::array{cast_part(0), cast_part(1)});
  if (is_complex(node->dtype)) return by_parts(cast_part);
  return complex(converted(node, real_like(dtype)),
                 constant(node->device, real_like(dtype), node->shape, 0));
}

NodeRef map_parts(ir::Op op, DType dtype, std::span<const NodeRef> operands) {
  if (op == ir::Op::cast && (dtype == bool_ || is_complex(dtype))) {
    return complex_cast(operands[0], dtype);
  }
  if (!acts_on_parts(op)) refuse(operands.back()->dtype);
  return by_parts([&](std::size_t i) {
    std::array<NodeRef, 3> parts;
    std::transform(operands.begin(), operands.end(), parts.begin(),
                   [&](const NodeRef& x) { return is_complex(x->dtype) ? part(x, i) : x; });
    return map(op, real_like(dtype), {parts.data(), operands.size()});
  });
}

// The same elements in a node that is, or may be, stored in a buffer of its own.
NodeRef with_buffer(const NodeRef& node) {
  bool has_buffer = node->ends_step() || (node->kind == Kind::stored && !has_foreign_bools(*node));
  return has_buffer ? node : map(ir::Op::copy, node->dtype, {&node, 1});
}

// Whether a scatter replaces every element of its target.
bool covers(const Node& target, std::span<const Indices> indices, const Node& updates,
            Update update) {
  auto always_lands = [](const Indices& index) { return index.axis.bounds == Bounds::clip; };
  return update == Update::place && updates.size == target.size &&
         std::all_of(indices.begin(), indices.end(), always_lands);
}

std::vector<NodeRef> make_results(Primitive primitive, const std::vector<Shape>& shapes,
                                  std::span<const NodeRef> operands,
                                  std::span<const NodeRef> tables) {
  EngineLock lock;
  std::vector<NodeRef> inputs(operands.begin(), operands.end());
  for (const NodeRef& table : tables) {
    // Storing such a node itself, rather than a copy, serves all its readers.
    bool is_computed = table->input_count() > 0 && table->kind != Kind::view;
    inputs.push_back(is_computed ? table : with_buffer(table));
  }
  primitive.table_count = tables.size();
  auto shared = std::make_shared<const Primitive>(std::move(primitive));
  std::vector<NodeRef> nodes;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    NodeRef node = make(Kind::primitive, inputs[0]->device, shared->results[i].dtype, shapes[i],
                        inputs_of(inputs));
    node->primitive = shared;
    node->result = static_cast<std::uint32_t>(i);
    if (i > 0) node->join(*nodes.back());
    nodes.push_back(std::move(node));
  }
  return nodes;
}

}  // namespace

NodeRef upload(Backend& device, DType dtype, const Shape& shape, const void* data) {
  EngineLock lock;
  if (element_count(shape) == 0) return constant(device, dtype, shape, 0);
  if (is_complex(dtype)) {
    Shape pairs = paired(Layout::row_major(shape)).shape;
    return from_interleaved(upload(device, real_like(dtype), pairs, data));
  }
  NodeRef node = make(Kind::stored, device, dtype, shape, {});
  auto bytes = static_cast<std::size_t>(node->bytes());
  LongWork work(bytes >= LongWork::kBytes);
  WaitPolicy policy(WaitPolicy::interruptible);
  Buffer buffer = device.memory().allocate(bytes);
  trace::Span span("transfer", "upload to ", device.info().name, node->bytes());
  device.memory().upload(data, buffer, bytes);
  node->settle(std::move(buffer), {});
  return node;
}

NodeRef truncated(NodeRef stored, std::int64_t count) {
  EngineLock lock;
  NodeRef node = make(Kind::stored, stored->device, stored->dtype, {count}, {});
  node->settle(std::move(stored->buffer), std::move(stored->faults));
  stored = {};
  return node;
}

NodeRef constant(Backend& device, DType dtype, const Shape& shape, Bits bits) {
  EngineLock lock;
  if (is_complex(dtype)) {
    return complex(constant(device, real_like(dtype), shape, bits),
                   constant(device, real_like(dtype), shape, 0));
  }
  NodeRef node = make(Kind::constant, device, dtype, shape, {});
  node->bits = bits;
  return node;
}

NodeRef iota(Backend& device, DType dtype, const Shape& shape) {
  EngineLock lock;
  return make(element_count(shape) == 0 ? Kind::constant : Kind::iota, device, dtype, shape, {});
}

NodeRef view(const NodeRef& source, const Layout& layout) {
  EngineLock lock;
  if (source->kind == Kind::constant || element_count(layout.shape) == 0) {
    return constant(source->device, source->dtype, layout.shape, source->bits);
  }
  if (layout.shape == source->shape && layout.is_contiguous()) return source;
  if (source->kind == Kind::complex) {
    return by_parts([&](std::size_t i) { return view(part(source, i), layout); });
  }
  if (source->kind == Kind::view) {
    if (auto direct = compose(layout, source->layout())) {
      return view(NodeRef(&source->input(0)), *direct);
    }
  }
  return make_strided(Kind::view, layout.shape, {source.get()}, layout, {});
}

bool is_reshape(const Node& node) {
  return node.kind == Kind::view && node.size == node.input(0).size &&
         node.layout().is_contiguous();
}

NodeRef map(ir::Op op, DType dtype, std::span<const NodeRef> operands) {
  EngineLock lock;
  if (is_complex(dtype) || is_complex(operands.back()->dtype))
    return map_parts(op, dtype, operands);
  NodeRef node = make_map(dtype, operands);
  node->op = op;
  return node;
}

NodeRef call(std::shared_ptr<const ir::Program> function, std::span<const NodeRef> operands) {
  EngineLock lock;
  NodeRef node = make_map(function->result_dtype(0), operands);
  node->function = std::move(function);
  node->update_estimates();
  return node;
}

NodeRef reduce(ir::ReducerPtr reducer, std::size_t result, std::span<const NodeRef> operands,
               std::uint32_t axes) {
  EngineLock lock;
  const Node& first = *operands[0];
  Shape shape;
  for (std::size_t axis = 0; axis < first.shape.size(); ++axis) {
    if ((axes >> axis & 1) == 0) shape.push_back(first.shape[axis]);
  }
  DType dtype = reducer->dtypes[result];
  if (first.size == 0) return constant(first.device, dtype, shape, reducer->identity[result]);

  NodeRef node = make(Kind::reduce, first.device, dtype, shape, inputs_of(operands));
  node->reducer = std::move(reducer);
  node->result = static_cast<std::uint32_t>(result);
  node->reduced_axes = axes;
  std::int64_t count = node->reduced_count();
  node->serial = count <= kAlwaysSerial ||
                 (count <= kSerialToSaveRoom && node->expands() && node->largest_read > 0);
  return node;
}

std::vector<NodeRef> reduce_all(const ir::ReducerPtr& reducer, std::span<const NodeRef> operands,
                                std::uint32_t axes) {
  EngineLock lock;
  std::vector<NodeRef> nodes;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    Node& node = *nodes.emplace_back(reduce(reducer, i, operands, axes));
    if (i == 0 || node.kind != Kind::reduce) continue;
    node.join(*nodes[i - 1]);
    node.serial = nodes[0]->serial;  // Results of different sizes must still come from one fold.
  }
  return nodes;
}

NodeRef gather(const NodeRef& source, const Layout& layout, std::span<const Indices> indices) {
  EngineLock lock;
  if (indices.empty() || element_count(layout.shape) == 0) return view(source, layout);
  if (source->kind == Kind::complex) {
    return by_parts([&](std::size_t i) { return gather(part(source, i), layout, indices); });
  }
  return make_strided(Kind::gather, layout.shape, {source.get()}, layout, indices);
}

NodeRef scatter(const NodeRef& target, const Layout& layout, std::span<const Indices> indices,
                const NodeRef& updates, Update update) {
  EngineLock lock;
  if (updates->size == 0) return target;
  if (target->kind == Kind::complex && (replaces(update) || update == Update::add)) {
    return by_parts([&](std::size_t i) {
      return scatter(part(target, i), layout, indices, part(updates, i), update);
    });
  }
  // A scatter takes over its target's buffer if nothing else needs it. Nothing can need a new node.
  bool needs_no_fill = target->kind == Kind::constant && covers(*target, indices, *updates, update);
  NodeRef base = needs_no_fill ? target : with_buffer(target);
  NodeRef node =
      make_strided(Kind::scatter, target->shape, {base.get(), updates.get()}, layout, indices);
  node->update = update;
  return node;
}

std::vector<NodeRef> run(Primitive primitive, std::span<const NodeRef> operands,
                         std::span<const NodeRef> tables) {
  std::vector<Shape> shapes;
  for (const Primitive::Result& result : primitive.results) {
    shapes.emplace_back(operands[0]->shape)[primitive.axis] = result.extent;
  }
  return make_results(std::move(primitive), shapes, operands, tables);
}

std::vector<NodeRef> run(RoutinePtr routine, std::span<const RoutineResult> results,
                         std::span<const NodeRef> inputs) {
  Primitive primitive{.algorithm = std::move(routine)};
  std::vector<Shape> shapes;
  for (const RoutineResult& result : results) {
    primitive.results.push_back({result.dtype, element_count(result.shape)});
    shapes.push_back(result.shape);
  }
  return make_results(std::move(primitive), shapes, {}, inputs);
}

}  // namespace plait::graph
