// Records scalar functions and reducers, and remembers them.
#include "ops/recorded.h"

#include <tuple>
#include <utility>

#include "graph/complex.h"
#include "graph/make.h"
#include "ir/builder.h"
#include "ir/remembered.h"
#include "ops/access.h"

namespace plait::ops {
namespace {

using graph::NodeRef;

ir::Values arguments(ir::Builder& builder, const std::vector<DType>& dtypes) {
  ir::Values values;
  for (DType dtype : dtypes) values.push_back(builder.argument(dtype));
  return values;
}

}  // namespace

NodeRef ScalarFunction::node(std::initializer_list<NodeRef> operands) const {
  std::vector<DType> dtypes;
  for (const NodeRef& operand : operands) {
    graph::check_real(name, operand->dtype);
    dtypes.push_back(operand->dtype);
  }
  auto program = ir::remembered(std::tuple{this, dtypes}, [&] {
    ir::Builder builder(name);
    return builder.finish({body(arguments(builder, dtypes))});
  });
  return graph::call(std::move(program), {operands.begin(), operands.size()});
}

Array ScalarFunction::operator()(const Array& x) const {
  NodeRef result = node({ref_of(name, x)});
  return admitted(std::move(result));
}

Array ScalarFunction::operator()(const Array& a, const Array& b) const {
  NodeRef result = node({ref_of(name, a), ref_of(name, b)});
  return admitted(std::move(result));
}

ir::ReducerPtr Combiner::reducer(DType dtype, const std::vector<Bits>& identity) const {
  std::vector<DType> dtypes(identity.size(), dtype);
  return ir::remembered(std::tuple{this, dtypes}, [&] {
    ir::Builder builder(name);
    ir::Values a = arguments(builder, dtypes);
    ir::Values b = arguments(builder, dtypes);
    ir::Program combine = builder.finish(body(a, b));
    return ir::Reducer{dtypes, identity, combine, combine};
  });
}

}  // namespace plait::ops
