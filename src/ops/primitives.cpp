// Makes the nodes of primitives, and answers for empty operands.
#include "ops/primitives.h"

#include <algorithm>
#include <bit>
#include <memory>
#include <tuple>
#include <utility>

#include "graph/complex.h"
#include "graph/make.h"
#include "ir/builder.h"
#include "ir/order.h"
#include "ir/remembered.h"
#include "ops/operands.h"
#include "plait/complex.h"
#include "plait/manipulation.h"
#include "plait/reduction.h"
#include "plan/evaluate.h"

namespace plait::ops {
namespace {

using graph::NodeRef;
using graph::Primitive;
using Nodes = std::vector<NodeRef>;

// A selection that fills less of its buffer than one part in this many moves to a smaller one.
constexpr std::int64_t kMaxSlack = 4;
// One counts first if room for every element would be at least this large, and this many times what
// it reads. The second pass then costs little beside the memory that it saves.
constexpr std::int64_t kLargeRoom = 64 << 20;
constexpr std::int64_t kMaxRoomForRead = 2;

Nodes nodes_of(const Arrays& arrays, const std::vector<DType>& dtypes = {}) {
  Nodes nodes;
  for (const Array& x : arrays) {
    graph::check_real("the operation", x.dtype());
    nodes.push_back(
        cast(NodeRef(Access::node(x)), dtypes.empty() ? x.dtype() : dtypes[nodes.size()]));
  }
  return nodes;
}

// The last `wanted` results. Where the operands are empty they are constants: the identity, if the
// primitive has one.
Arrays run(const Primitive& primitive, Nodes operands, std::size_t wanted, Nodes tables = {}) {
  Nodes nodes;
  if (operands[0]->size > 0) {
    nodes = graph::run(primitive, operands, tables);
  } else {
    for (const Primitive::Result& result : primitive.results) {
      Shape shape = operands[0]->shape;
      shape[primitive.axis] = result.extent;
      const ir::Reducer* reducer = primitive.reducer();
      std::size_t i = nodes.size();
      NodeRef filled = graph::constant(operands[0]->device,
                                       reducer != nullptr ? reducer->dtypes[i] : result.dtype,
                                       shape, reducer != nullptr ? reducer->identity[i] : 0);
      nodes.push_back(cast(std::move(filled), result.dtype));
    }
  }
  // Or the planner would take these for arrays that the user still names.
  operands.clear();
  tables.clear();
  nodes.erase(nodes.begin(), nodes.end() - static_cast<std::ptrdiff_t>(wanted));
  Arrays arrays;
  for (NodeRef& node : nodes) arrays.push_back(admitted(std::move(node)));
  return arrays;
}

std::vector<Primitive::Result> folded_results(const ir::Reducer& reducer,
                                              const std::vector<DType>& dtypes,
                                              std::int64_t extent) {
  std::vector<Primitive::Result> results;
  std::size_t hidden = reducer.dtypes.size() - dtypes.size();
  for (std::size_t i = 0; i < reducer.dtypes.size(); ++i) {
    results.push_back({i < hidden ? reducer.dtypes[i] : dtypes[i - hidden], extent});
  }
  return results;
}

std::int64_t largest_read(const Array& x) {
  EngineLock lock;
  return Access::node(x)->largest_read;
}

// How many elements the results of a selection should have room for.
std::int64_t room_for(const Array& mask, const Arrays& operands) {
  std::int64_t read = largest_read(mask);
  std::int64_t widest = 1;
  for (const Array& x : operands) {
    read = std::max(read, largest_read(x));
    widest = std::max(widest, static_cast<std::int64_t>(itemsize(x.dtype())));
  }
  std::size_t limit = Access::node(mask)->device.memory().max_buffer_bytes() / widest;
  std::int64_t bytes = mask.size() * widest;
  bool is_wasteful = bytes >= kLargeRoom && bytes > kMaxRoomForRead * read;
  if (!is_wasteful && std::cmp_less_equal(mask.size(), limit)) return mask.size();
  auto count = static_cast<std::size_t>(sum(mask).item<std::int64_t>());
  // Each size is a plan of its own.
  std::size_t rounded = std::max(std::min(std::bit_ceil(count), limit), count);
  return std::min(static_cast<std::int64_t>(rounded), mask.size());
}

// The first `count` elements of a stored node that nothing else refers to.
Array shortened(NodeRef node, std::int64_t count) {
  if (count == 0) return wrap(graph::constant(node->device, node->dtype, {0}, 0));
  if (count < node->size / kMaxSlack) {
    NodeRef start = graph::view(node, graph::Layout::row_major({count}));
    NodeRef copy = graph::map(ir::Op::copy, node->dtype, {&start, 1});
    plan::evaluate({&copy, 1});
    return wrap(std::move(copy));
  }
  return wrap(graph::truncated(std::move(node), count));
}

std::shared_ptr<const ir::Program> order_function(DType dtype, bool descending) {
  return ir::remembered(std::tuple{dtype, descending}, [&] {
    ir::Builder builder("order_key");
    return builder.finish({ir::order_key(builder.argument(dtype), descending)});
  });
}

}  // namespace

Arrays scanned(const graph::Scan& scan, const Arrays& operands, std::size_t axis,
               const std::vector<DType>& dtypes) {
  return run({scan, axis, folded_results(*scan.reducer, dtypes, operands[0].shape()[axis])},
             nodes_of(operands, scan.reducer->dtypes), dtypes.size());
}

Arrays selected(const Array& mask, const Arrays& operands) {
  if (is_complex(operands.back().dtype())) {
    Arrays parts(operands.begin(), operands.end() - 1);
    parts.insert(parts.begin(), {real(operands.back()), imag(operands.back())});
    parts = selected(mask, parts);
    parts.push_back(make_complex(parts[0], parts[1]));
    return {parts.begin() + 2, parts.end()};
  }
  Primitive select{graph::Select{}, 0, {{int64, 1}}};
  std::int64_t room = room_for(mask, operands);
  Arrays flat = {reshape(mask, mask.size())};
  for (const Array& x : operands) {
    select.results.push_back({x.dtype(), room});
    flat.push_back(reshape(x, x.size()));
  }
  Arrays results = run(select, nodes_of(flat), select.results.size());
  flat.clear();
  std::int64_t count = std::min(results[0].item<std::int64_t>(), room);
  Arrays chosen;
  for (std::size_t i = 1; i < results.size(); ++i) {
    chosen.push_back(
        shortened(NodeRef::adopt(std::exchange(Access::node(results[i]), nullptr)), count));
  }
  return chosen;
}

Arrays sorted(const graph::Sort& sort, const Arrays& operands, std::size_t axis,
              const std::vector<DType>& dtypes) {
  Primitive primitive{sort, axis, {}};
  for (std::size_t i = 0; i < operands.size(); ++i) {
    primitive.results.push_back(
        {dtypes.empty() ? operands[i].dtype() : dtypes[i], operands[0].shape()[axis]});
  }
  return run(primitive, nodes_of(operands), operands.size());
}

Arrays top(const graph::TopK& top, const Array& x, std::size_t axis) {
  Shape shape = x.shape();
  shape[axis] = 0;
  // Taking nothing is taking from nothing.
  Nodes operands = top.k > 0 ? nodes_of({x})
                             : Nodes{graph::constant(Access::node(x)->device, x.dtype(), shape, 0)};
  return run({top, axis, {{x.dtype(), top.k}, {int64, top.k}}}, std::move(operands), 2);
}

Arrays segments_reduced(const graph::SegmentReduce& reduce, const Arrays& operands,
                        std::size_t axis, const Array& offsets, const std::vector<DType>& dtypes) {
  return run({reduce, axis, folded_results(*reduce.reducer, dtypes, offsets.size() - 1)},
             nodes_of(operands, reduce.reducer->dtypes), dtypes.size(), nodes_of({offsets}));
}

Array first_integers(Backend& device, std::int64_t count) {
  return wrap(graph::iota(device, counting_dtype(count), count));
}

Array places_along(const Array& x, std::size_t axis) {
  std::int64_t extent = x.shape()[axis];
  graph::Layout layout{x.shape(), graph::Strides(x.shape().size(), 0)};
  layout.strides[axis] = 1;
  return wrap(
      ops::view(graph::iota(Access::node(x)->device, counting_dtype(extent), extent), layout));
}

Array order_keys(const Array& x, bool descending) {
  graph::check_real("the operation", x.dtype());
  return admitted(graph::call(order_function(x.dtype(), descending), nodes_of({x})));
}

}  // namespace plait::ops
