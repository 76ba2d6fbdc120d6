// The reductions: each chooses a reducer and the dtype that it accumulates in.
#include "plait/reduction.h"

#include <array>
#include <limits>

#include "graph/make.h"
#include "ops/complex.h"
#include "ops/folding.h"
#include "ops/operands.h"
#include "ops/promote.h"
#include "ops/reduction.h"
#include "plait/complex.h"
#include "plait/elementwise.h"

namespace plait {
namespace {

using graph::NodeRef;
using ir::Op;
using ops::Reduction;

NodeRef converted(const NodeRef& x, DType dtype) {
  return x->dtype == dtype ? x : graph::map(Op::cast, dtype, {&x, 1});
}

// `a - b` as a float. Integers that it would round are subtracted first.
NodeRef difference(const NodeRef& a, const NodeRef& b, DType real) {
  auto minus = [](const NodeRef& x, const NodeRef& y, DType dtype) {
    return graph::map(Op::subtract, dtype, std::array{converted(x, dtype), converted(y, dtype)});
  };
  if (is_floating(a->dtype) || itemsize(a->dtype) < itemsize(real)) return minus(a, b, real);
  NodeRef lesser = graph::map(Op::minimum, a->dtype, std::array{a, b});
  DType word = unsigned_like(a->dtype);
  return minus(minus(a, lesser, word), minus(b, lesser, word), real);
}

// Each element as a count, a mean and a sum of squared deviations.
std::array<NodeRef, 3> moments_of(const NodeRef& x) {
  // x - x is 0, or NaN if x is not finite, and a NaN stays in the sum whatever it is merged with.
  return {graph::constant(x->device, x->dtype, x->shape, bits_from_integer(x->dtype, 1)), x,
          graph::map(Op::subtract, x->dtype, std::array{x, x})};
}

// Folds whether each element is non-zero.
template <class Fold>
Array fold_truths(const char* function, const Array& x, const Axes& axes,
                  const ReduceOptions& options, Fold fold) {
  if (!is_complex(ops::node_of(function, x).dtype)) {
    return fold(Reduction(function, x, axes, options.keepdims));
  }
  return fold(Reduction(function, astype(x, bool_), axes, options.keepdims));
}

}  // namespace

namespace ops {

Reduction::Reduction(const char* function, const Array& x, const Axes& axes, bool keepdims)
    : function_(function),
      source_(&node_of(function, x)),
      axes_(function, axes, source_->shape.size()) {
  check_real(function, dtype());
  for (std::size_t axis = 0; axis < source_->shape.size(); ++axis) {
    bool reduced = axes_.contains(axis);
    folded_.push_back(reduced ? source_->shape[axis] : 1);
    if (!reduced || keepdims) result_.push_back(reduced ? 1 : source_->shape[axis]);
  }
}

Reduction Reduction::of(const Array& other) const {
  Reduction same = *this;
  same.source_ = &node_of(function_, other);
  return same;
}

Reduction Reduction::keeping_axes() const {
  Reduction same = *this;
  same.result_ = source_->shape;
  for (std::size_t axis = 0; axis < folded_.size(); ++axis) {
    if (reduces(axis)) same.result_[axis] = 1;
  }
  return same;
}

Precision Reduction::precision(std::optional<DType> wanted) const {
  DType usual = real_dtype(dtype());
  DType result = wanted.value_or(usual);
  if (!is_floating(result)) {
    fail<TypeError>("{}: the dtype must be {}floating, not {}", function_,
                    is_complex(result) ? "real " : "", result);
  }
  check_supported(function_, source_->device, result);
  return {result, widen_halves(result_type(usual, result))};
}

void Reduction::require_elements() const {
  if (count() == 0) {
    fail<ValueError>("{}: it has no value over an empty axis of shape {}", function_,
                     source_->shape);
  }
}

NodeRef Reduction::elements(DType as) const { return converted(NodeRef(source_), as); }

NodeRef Reduction::offsets(DType as) const {
  if (source_->size == 0) return elements(as);
  graph::Layout layout = graph::Layout::row_major(source_->shape);
  for (std::size_t axis = 0; axis < layout.shape.size(); ++axis) {
    if (axes_.contains(axis)) layout.strides[axis] = 0;
  }
  return difference(NodeRef(source_), graph::view(NodeRef(source_), layout), as);
}

NodeRef Reduction::places(DType as) const {
  return broadcast(graph::iota(source_->device, as, folded_), source_->shape);
}

NodeRef Reduction::fold(ir::ReducerPtr reducer, std::size_t result,
                        std::span<const NodeRef> operands) const {
  return graph::reduce(std::move(reducer), result, operands, axes_.bits());
}

Array Reduction::finish(NodeRef node) const {
  return wrap(reshaped(plan::admit(std::move(node)), result_));
}

std::pair<Array, Array> Reduction::first_and_last(const ir::ReducerPtr& reducer,
                                                  std::vector<NodeRef> operands) const {
  std::vector<NodeRef> results = graph::reduce_all(reducer, operands, axes_.bits());
  NodeRef first = std::move(results.front());
  NodeRef last = std::move(results.back());
  // Or the planner would take them for arrays that the user still names.
  results.clear();
  operands.clear();
  return {finish(std::move(first)), finish(std::move(last))};
}

Array Reduction::simple(Op op, DType as, DType accumulator) const {
  check_supported(function_, source_->device, as);
  NodeRef node = fold(ir::simple_reducer(op, accumulator), 0,
                      std::array{converted(elements(as), accumulator)});
  return finish(std::move(node));
}

Array Reduction::total(Op op, std::optional<DType> wanted) const {
  DType result = wanted.value_or(default_total_dtype(dtype()));
  Folding folding(op, result);
  return astype(simple(folding.op, result, folding.accumulator), result);
}

Array Reduction::extreme(Op op) const {
  require_elements();
  return astype(simple(op, widen_halves(dtype())), dtype());
}

Array Reduction::place_of_extreme(Op op) const {
  require_elements();
  DType working = widen_halves(dtype());
  DType counting = counting_dtype(count());
  NodeRef node = fold(ir::arg_reducer(op, working, counting), 1,
                      std::array{elements(working), places(counting)});
  return astype(finish(std::move(node)), int64);
}

Array Reduction::nonzero() const { return simple(Op::add, bool_, counting_dtype(count())); }

Array total(const char* function, Op op, const Array& x, const Axes& axes,
            const SumOptions& options) {
  const graph::Node& node = node_of(function, x);
  DType dtype = options.dtype.value_or(node.dtype);
  check_converts(function, node.dtype, dtype);
  if (!is_complex(dtype)) {
    return Reduction(function, x, axes, options.keepdims).total(op, options.dtype);
  }
  check_supported(function, node.device, dtype);
  Array z = astype(x, dtype);
  Array parts[] = {real(z), imag(z)};
  Reduction reduction(function, parts[0], axes, options.keepdims);
  if (op == Op::add) return make_complex(reduction.total(op), reduction.of(parts[1]).total(op));
  auto [first, second] = reduction.first_and_last(
      complex_reducer(op, dtype), {ref_of(function, parts[0]), ref_of(function, parts[1])});
  return make_complex(first, second);
}

Array plain_mean(const Reduction& reduction, const Array& /*x*/, DType working) {
  return reduction.simple(Op::add, working) / reduction.count();
}

Array plain_variance(const Reduction& reduction, DType working, double correction) {
  // A running mean far from 0 is too coarse to follow small steps, so the elements are moved there.
  NodeRef squares =
      reduction.fold(ir::moments_reducer(working), 2, moments_of(reduction.offsets(working)));
  double freedom = static_cast<double>(reduction.count()) - correction;
  if (freedom <= 0 || reduction.count() == 0) freedom = std::numeric_limits<double>::quiet_NaN();
  return reduction.finish(std::move(squares)) / freedom;
}

Array mean_by(RealMean mean, const char* function, const Array& x, const Axes& axes,
              const MeanOptions& options) {
  const graph::Node& node = node_of(function, x);
  DType wanted = options.dtype.value_or(node.dtype);
  check_converts(function, node.dtype, wanted);
  auto of_real = [&](const Array& part, std::optional<DType> result) {
    Reduction reduction(function, part, axes, options.keepdims);
    auto [dtype, working] = reduction.precision(result);
    return astype(mean(reduction, part, working), dtype);
  };
  if (!is_complex(wanted)) return of_real(x, options.dtype);
  check_supported(function, node.device, wanted);
  return make_complex(of_real(real(x), real_like(wanted)), of_real(imag(x), real_like(wanted)));
}

Array spread_by(RealVariance variance, Spread spread, const char* function, const Array& x,
                const Axes& axes, const VarOptions& options) {
  bool has_parts = is_complex(node_of(function, x).dtype);
  Array first = has_parts ? real(x) : Array();
  Reduction reduction(function, has_parts ? first : x, axes, options.keepdims);
  auto [dtype, working] = reduction.precision(options.dtype);
  Array result = variance(reduction, working, options.correction);
  if (has_parts) result += variance(reduction.of(imag(x)), working, options.correction);
  if (spread == Spread::deviation) result = sqrt(result);
  return astype(result, dtype);
}

}  // namespace ops

Array sum(const Array& x, const Axes& axes, const SumOptions& options) {
  return ops::total("sum", Op::add, x, axes, options);
}

Array prod(const Array& x, const Axes& axes, const SumOptions& options) {
  return ops::total("prod", Op::multiply, x, axes, options);
}

Array mean(const Array& x, const Axes& axes, const MeanOptions& options) {
  return ops::mean_by(ops::plain_mean, "mean", x, axes, options);
}

Array var(const Array& x, const Axes& axes, const VarOptions& options) {
  return ops::spread_by(ops::plain_variance, ops::Spread::variance, "var", x, axes, options);
}

Array std(const Array& x, const Axes& axes, const VarOptions& options) {
  return ops::spread_by(ops::plain_variance, ops::Spread::deviation, "std", x, axes, options);
}

Array min(const Array& x, const Axes& axes, const ReduceOptions& options) {
  return Reduction("min", x, axes, options.keepdims).extreme(Op::minimum);
}

Array max(const Array& x, const Axes& axes, const ReduceOptions& options) {
  return Reduction("max", x, axes, options.keepdims).extreme(Op::maximum);
}

Array argmin(const Array& x, const Axes& axes, const ReduceOptions& options) {
  return Reduction("argmin", x, axes, options.keepdims).place_of_extreme(Op::minimum);
}

Array argmax(const Array& x, const Axes& axes, const ReduceOptions& options) {
  return Reduction("argmax", x, axes, options.keepdims).place_of_extreme(Op::maximum);
}

Array any(const Array& x, const Axes& axes, const ReduceOptions& options) {
  return fold_truths("any", x, axes, options,
                     [](const Reduction& it) { return it.simple(Op::bit_or, bool_); });
}

Array all(const Array& x, const Axes& axes, const ReduceOptions& options) {
  return fold_truths("all", x, axes, options,
                     [](const Reduction& it) { return it.simple(Op::bit_and, bool_); });
}

Array count_nonzero(const Array& x, const Axes& axes, const ReduceOptions& options) {
  return fold_truths("count_nonzero", x, axes, options,
                     [](const Reduction& it) { return astype(it.nonzero(), int64); });
}

}  // namespace plait
