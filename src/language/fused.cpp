// `map`, `reduce` and `scan` with a recorded function: check, broadcast, make nodes.
#include "plait/kernel/fused.h"

#include <algorithm>
#include <cstdlib>

#include "core/engine_lock.h"
#include "graph/make.h"
#include "language/variants.h"
#include "ops/check.h"
#include "ops/convert.h"
#include "ops/operands.h"
#include "ops/primitives.h"
#include "ops/promote.h"
#include "plait/elementwise.h"

namespace plait::detail {
namespace {

using graph::NodeRef;

// Two folds repay their second step if the first has this many adjacent rows, each this long.
constexpr std::int64_t kFewestAdjacentRows = 16;
constexpr std::int64_t kShortestInnerFold = 128;

// The device and shape at which the operands meet, if each has the dtype that `function` takes.
ops::Frame frame_of(const char* name, const ir::Program& function, std::span<const DType> dtypes,
                    std::span<const Operand> operands) {
  if (operands.size() != dtypes.size()) {
    fail<TypeError>("{}: the function takes {} operands, not {}", name, dtypes.size(),
                    operands.size());
  }
  ops::Frame frame{name, nullptr, {}};
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Array* array = Access::array(operands[i]);
    if (array == nullptr) {
      const Scalar& scalar = Access::scalar(operands[i]);
      if (language::takes_scalar(dtypes[i], scalar)) continue;
      fail<TypeError>("{}: operand {} is {}, where the function takes {}", name, i + 1,
                      language::kind_of(scalar), dtypes[i]);
    }
    const graph::Node& node = ops::node_of(name, *array);
    if (node.dtype != dtypes[i]) {
      fail<TypeError>("{}: operand {} is an array of {}, where {} {}; convert it with astype", name,
                      i + 1, node.dtype,
                      name == std::string_view("map") ? "the function takes" : "the identity is",
                      dtypes[i]);
    }
    frame.device = &node.device;
    frame.shape = ops::common_shape(name, frame.shape, node.shape);
  }
  if (frame.device == nullptr) fail<TypeError>("{}: at least one operand must be an array", name);
  for (DType dtype : dtypes) ops::check_supported(name, *frame.device, dtype);
  for (const ir::Instruction& instruction : function.code) {
    ops::check_supported(name, *frame.device, instruction.dtype);
  }
  return frame;
}

// A node gives one result of its function.
record::FunctionPtr only_result(const record::FunctionPtr& function, std::size_t result) {
  if (function->results.size() == 1) return function;
  auto single = std::make_shared<ir::Program>(*function);
  single->results = {function->results[result]};
  ir::finalize(*single);
  return single;
}

// The operand, or what it is an element-wise function of, that reads the largest array.
const graph::Node& main_source(std::span<const NodeRef> operands) {
  const graph::Node* source = operands[0].get();
  auto consider = [&](const graph::Node& node) {
    if (node.largest_read > source->largest_read) source = &node;
  };
  for (const NodeRef& operand : operands) consider(*operand);
  while (source->kind == graph::Kind::map) {
    const graph::Node& map = *source;
    source = &map.input(0);
    for (std::size_t i = 1; i < map.input_count(); ++i) consider(map.input(i));
  }
  return *source;
}

// Row-major order runs across the memory of a transposed array, and uses one element of each cache
// line. Folding first the `axes` after the contiguous one reads whole lines. Returns those, if any.
std::uint32_t inner_axes(std::span<const NodeRef> operands, std::uint32_t axes) {
  EngineLock lock;
  const graph::Node& source = main_source(operands);
  // The partial results of a broadcast could outgrow memory.
  if (source.kind != graph::Kind::view || source.size > source.input(0).size) return 0;
  std::uint32_t inner = 0;
  std::int64_t count = 1;
  for (std::size_t axis = source.shape.size(); axis-- > 0;) {
    if ((axes >> axis & 1) == 0) continue;
    if (std::abs(source.strides[axis]) == 1 && source.shape[axis] >= kFewestAdjacentRows) {
      return count >= kShortestInnerFold ? inner : 0;
    }
    inner |= std::uint32_t{1} << axis;
    count *= source.shape[axis];
  }
  return 0;
}

std::shared_ptr<ir::Reducer> reducer_of(const char* name, const ir::Program& combine,
                                        std::initializer_list<Scalar> identity) {
  auto reducer = std::make_shared<ir::Reducer>(ir::Reducer{.combine = combine});
  for (const Scalar& part : identity) {
    DType dtype = combine.parameters[reducer->dtypes.size()];
    reducer->dtypes.push_back(dtype);
    reducer->identity.push_back(ops::scalar_bits(name, part, dtype));
  }
  return reducer;
}

// Replaces the operands of a reduction with its results.
void fold(const ir::ReducerPtr& reducer, std::vector<NodeRef>& nodes, std::uint32_t axes) {
  std::vector<NodeRef> made = graph::reduce_all(reducer, nodes, axes);
  nodes.clear();
  for (NodeRef& node : made) nodes.push_back(plan::admit(std::move(node)));
}

}  // namespace

void map(const record::FunctionPtr& function, std::initializer_list<Operand> operands,
         Array* results) {
  ops::Frame frame = frame_of("map", *function, function->parameters, operands);
  std::vector<NodeRef> nodes;
  for (const Operand& operand : operands) {
    nodes.push_back(frame.fit(operand, function->parameters[nodes.size()]));
  }
  std::vector<NodeRef> made;
  for (std::size_t i = 0; i < function->results.size(); ++i) {
    made.push_back(graph::call(only_result(function, i), nodes));
  }
  nodes.clear();  // Handles on the operands would hide from `admit` that only this work needs them.
  for (NodeRef& node : made) *results++ = ops::admitted(std::move(node));
}

std::size_t choose_dtype(std::initializer_list<DType> dtypes,
                         std::initializer_list<Operand> operands) {
  for (const Operand& operand : operands) {
    if (Access::array(operand) == nullptr) continue;
    DType dtype = ops::node_of("map", *Access::array(operand)).dtype;
    const DType* found = std::find(dtypes.begin(), dtypes.end(), dtype);
    if (found != dtypes.end()) return static_cast<std::size_t>(found - dtypes.begin());
    fail<TypeError>("map: an operand is an array of {}, which is not among the function's types",
                    dtype);
  }
  fail<TypeError>("map: at least one operand must be an array");
}

void reduce(std::span<const Array> arrays, const Axes& axes, std::initializer_list<DType> dtypes,
            std::initializer_list<Scalar> identity, const record::FunctionPtr& combine,
            const CustomReduceOptions& options, Array* results) {
  std::vector<Operand> operands(arrays.begin(), arrays.end());
  ops::Frame frame = frame_of("reduce", *combine, dtypes, operands);
  ops::AxisMask mask("reduce", axes, frame.shape.size());

  std::shared_ptr<ir::Reducer> reducer = reducer_of("reduce", *combine, identity);
  if (options.commutes) reducer->merge = *combine;
  std::vector<NodeRef> nodes;
  for (DType dtype : reducer->dtypes) nodes.push_back(frame.fit(operands[nodes.size()], dtype));
  std::uint32_t inner = options.commutes ? 0 : inner_axes(nodes, mask.bits());
  if (inner != 0) fold(reducer, nodes, inner);
  fold(reducer, nodes, mask.bits() & ~inner);  // Dropping later axes has renumbered none of these.

  Shape kept = frame.shape;
  for (std::size_t axis = 0; axis < kept.size(); ++axis) {
    if (mask.contains(axis)) kept[axis] = 1;
  }
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    NodeRef node = std::move(nodes[i]);
    if (options.keepdims) node = ops::reshaped(node, kept);
    results[i] = astype(ops::wrap(std::move(node)), arrays[i].dtype());
  }
}

void scan(std::span<const Array> arrays, Int axis, std::initializer_list<DType> dtypes,
          std::initializer_list<Scalar> identity, const record::FunctionPtr& combine,
          const ScanOptions& options, Array* results) {
  std::vector<Operand> operands(arrays.begin(), arrays.end());
  ops::Frame frame = frame_of("scan", *combine, dtypes, operands);
  std::size_t along = ops::checked_axis("scan", axis, frame.shape.size());
  ops::Arrays fitted;
  for (DType dtype : dtypes) fitted.push_back(ops::wrap(frame.fit(operands[fitted.size()], dtype)));
  graph::Scan scan{reducer_of("scan", *combine, identity), options.exclusive, options.reverse};
  for (Array& result : ops::scanned(scan, fitted, along, dtypes)) *results++ = std::move(result);
}

}  // namespace plait::detail
