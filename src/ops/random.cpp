// The generator: checks the parameters of each draw, and makes its nodes.
#include "plait/random.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <string>

#include "core/engine_lock.h"
#include "graph/make.h"
#include "ir/philox.h"
#include "ops/check.h"
#include "ops/convert.h"
#include "ops/distributions.h"
#include "ops/operands.h"
#include "ops/promote.h"
#include "ops/recorded_call.h"
#include "ops/requirement.h"
#include "ops/wide_integer.h"
#include "plait/elementwise.h"
#include "plait/indexing.h"
#include "plait/manipulation.h"
#include "plait/reduction.h"
#include "plait/scan.h"
#include "plait/search.h"
#include "plait/sort.h"

namespace plait::random {
namespace {

using ops::Access;
using ops::Frame;
using ops::WideInteger;
using Parameters = std::initializer_list<const Operand*>;

constexpr char kOrderedFloats[] = "low and high must be finite in the dtype, with low <= high";
constexpr char kOrderedIntegers[] =
    "the range from low to high must fit the dtype and not be empty";
constexpr char kScale[] = "scale must not be negative";
constexpr char kProbability[] = "p must be from 0 to 1";
constexpr char kWeights[] = "the weights p must not be negative, and need a finite sum above 0";
constexpr char kEnoughWeights[] = "without replacement, p needs a weight above 0 for each choice";

template <const char* kRule>
std::string broken(const FaultSite& site, std::int32_t /*index*/) {
  return fmt::format("{}: {}", site.function, kRule);
}

// `x`, which cannot be read where the rule does not hold.
template <const char* kRule>
Array provided(const char* function, const Array& holds, const Array& x) {
  Shape shape = ops::common_shape(function, holds.shape(), x.shape());
  return ops::provided_that(function, holds, broadcast_to(x, shape), broken<kRule>);
}

bool is_array(const Operand* x) { return Access::array(*x) != nullptr; }

DType dtype_of(const char* function, const Operand& x) {
  DType dtype = is_array(&x) ? ops::node_of(function, *Access::array(x)).dtype
                             : Access::dtype(Access::scalar(x));
  if (is_complex(dtype)) fail<TypeError>("{}: the parameters cannot be complex", function);
  return dtype;
}

DType floating_dtype(const char* function, Parameters parameters, std::optional<DType> wanted) {
  std::optional<DType> common;
  for (const Operand* x : parameters) {
    DType dtype = dtype_of(function, *x);
    if (is_array(x)) common = result_type(common.value_or(dtype), dtype);
  }
  DType dtype = wanted.value_or(ops::real_dtype(common.value_or(float32)));
  if (!is_floating(dtype)) {
    fail<TypeError>("{}: the dtype must be real floating, not {}", function, dtype);
  }
  return dtype;
}

// A scalar as `dtype` holds it.
double real_value(const char* function, const Operand& x, DType dtype) {
  return real_from_bits(dtype, ops::scalar_bits(function, Access::scalar(x), dtype));
}

// Whether `wrapped`, which is `x - less` modulo the width of its dtype, is that exactly.
Array is_exact(const Array& wrapped, const Array& x, int less) {
  return ((wrapped < 0) == (x < less)) & (astype(wrapped, uint64) + less == astype(x, uint64));
}

}  // namespace

// One call. It takes a value of the counter only once all its arguments have passed.
class Generator::Draw {
 public:
  Draw(Generator& generator, const char* function, DType dtype, const Shape& shape,
       const std::optional<Device>& device, Parameters parameters = {})
      : generator_(generator),
        frame_{function, nullptr, shape},
        has_arrays_(std::any_of(parameters.begin(), parameters.end(), is_array)) {
    ops::check_shape(function, shape);
    if (has_arrays_) frame_ = Frame::of(function, parameters);
    if (!shape.empty()) frame_.shape = shape;
    if (device || !has_arrays_)
      frame_.device = &Access::backend(device ? *device : default_device());
    ops::check_supported(function, *frame_.device, dtype);
    for (const Operand* x : parameters) {
      if (is_array(x)) frame_.fit(*x, Access::array(*x)->dtype());
    }
  }

  // Whether some parameters are on the device, and must be checked there.
  bool has_arrays() const { return has_arrays_; }

  // A parameter in `dtype` and its own shape.
  Array parameter(const Operand& x, DType dtype) const {
    Shape shape = is_array(&x) ? Access::array(x)->shape() : Shape();
    return ops::wrap(Frame{frame_.function, frame_.device, shape}.fit(x, dtype));
  }

  Array constant(DType dtype, Bits bits) const {
    return ops::wrap(graph::constant(*frame_.device, dtype, {}, bits));
  }

  Array operator()(const ops::ScalarFunction& distribution, DType dtype, const Operand& first = 0,
                   const Operand& second = 0) const {
    graph::NodeRef node = take(distribution, frame_.fit(first, dtype), frame_.fit(second, dtype));
    return ops::admitted(std::move(node));
  }

 private:
  graph::NodeRef take(const ops::ScalarFunction& distribution, const graph::NodeRef& first,
                      const graph::NodeRef& second) const {
    auto word = [&](Bits bits) {
      return graph::constant(first->device, uint64, first->shape, bits);
    };
    graph::NodeRef seed = word(generator_.seed_);
    graph::NodeRef counter = word(generator_.counter_++);
    if (ops::CallRecorder* recorder = ops::call_recorder()) {
      EngineLock lock;
      if (!generator_.lifetime_) generator_.lifetime_ = std::make_shared<char>();
      recorder->add_draw({generator_.lifetime_, &generator_.seed_, &generator_.counter_}, *seed,
                         *counter);
    }
    return ops::draw(distribution, seed, counter, first, second);
  }

  Generator& generator_;
  Frame frame_;
  bool has_arrays_;
};

Generator& Generator::operator=(const Generator& other) & {
  ops::check_not_recording("Generator", "assign to a generator");
  seed_ = other.seed_;
  counter_ = other.counter();
  return *this;
}

Array Generator::random(const Shape& shape, const CreateOptions& options) {
  DType dtype = floating_dtype("random", {}, options.dtype);
  return Draw(*this, "random", dtype, shape, options.device)(ops::kFractionDraw, dtype);
}

Array Generator::uniform(const Operand& low, const Operand& high, const Shape& shape,
                         const CreateOptions& options) {
  const char* function = "uniform";
  DType dtype = floating_dtype(function, {&low, &high}, options.dtype);
  Draw draw(*this, function, dtype, shape, options.device, {&low, &high});
  if (draw.has_arrays()) {
    Array from = draw.parameter(low, dtype);
    Array to = draw.parameter(high, dtype);
    from = provided<kOrderedFloats>(function, isfinite(from) & isfinite(to) & (from <= to), from);
    return draw(ops::kUniformDraw, dtype, from, to);
  }
  double from = real_value(function, low, dtype);
  double to = real_value(function, high, dtype);
  if (!std::isfinite(from) || !std::isfinite(to) || from > to) {
    fail<ValueError>("uniform: {}; in {} they are {} and {}", kOrderedFloats, dtype, from, to);
  }
  return draw(ops::kUniformDraw, dtype, low, high);
}

Array Generator::standard_normal(const Shape& shape, const CreateOptions& options) {
  DType dtype = floating_dtype("standard_normal", {}, options.dtype);
  Draw draw(*this, "standard_normal", dtype, shape, options.device);
  return astype(draw(ops::kNormalDraw, ops::widen_halves(dtype)), dtype);
}

Array Generator::normal(const Operand& loc, const Operand& scale, const Shape& shape,
                        const CreateOptions& options) {
  const char* function = "normal";
  DType dtype = floating_dtype(function, {&loc, &scale}, options.dtype);
  DType working = ops::widen_halves(dtype);
  Draw draw(*this, function, dtype, shape, options.device, {&loc, &scale});
  Array spread = draw.parameter(scale, working);
  if (is_array(&scale)) {
    spread = provided<kScale>(function, ~(spread < 0), spread);
  } else if (double value = real_value(function, scale, float64); value < 0) {
    fail<ValueError>("normal: {}, but is {}", kScale, value);
  }
  return astype(draw.parameter(loc, working) + spread * draw(ops::kNormalDraw, working), dtype);
}

Array Generator::integers(const Operand& low, const Operand& high, const Shape& shape,
                          const IntegersOptions& options) {
  const char* function = "integers";
  DType dtype = options.dtype;
  if (!is_integer(dtype)) {
    fail<TypeError>("integers: the dtype must be an integer one, not {}{}", dtype,
                    dtype == bool_ ? "; use bernoulli" : "");
  }
  if (!is_integer(dtype_of(function, low)) || !is_integer(dtype_of(function, high))) {
    fail<TypeError>("integers: low and high must be integers");
  }
  Draw draw(*this, function, dtype, shape, options.device, {&low, &high});
  int excluded = options.endpoint ? 0 : 1;
  if (draw.has_arrays()) {
    Array from = draw.parameter(low, dtype_of(function, low));
    Array to = draw.parameter(high, dtype_of(function, high));
    Array first = astype(from, dtype);
    Array last = astype(to, dtype) - excluded;
    Array holds = is_exact(first, from, 0) & is_exact(last, to, excluded) & (first <= last);
    return draw(ops::kIntegerDraw, dtype, provided<kOrderedIntegers>(function, holds, first), last);
  }
  WideInteger first = ops::integer_value(Access::scalar(low));
  WideInteger last = ops::integer_value(Access::scalar(high)) - excluded;
  bool lacks_values = first > last && element_count(shape) > 0;
  if (lacks_values || first < integer_from_bits(dtype, lowest_bits(dtype)) ||
      std::max(first, last) > highest_bits(dtype)) {
    fail<ValueError>("integers: {}; it is [{}, {}{} in {}", kOrderedIntegers, first,
                     last + excluded, options.endpoint ? ']' : ')', dtype);
  }
  return draw(ops::kIntegerDraw, dtype, low,
              draw.constant(dtype, static_cast<Bits>(last) & bit_mask(dtype)));
}

Array Generator::bernoulli(const Operand& p, const Shape& shape, const CreateOptions& options) {
  const char* function = "bernoulli";
  constexpr double kCertain = 0x1p63;
  DType dtype = options.dtype.value_or(bool_);
  DType working = ops::widen_halves(floating_dtype(function, {&p}, {}));
  Draw draw(*this, function, dtype, shape, options.device, {&p});
  Array limit;
  if (draw.has_arrays()) {
    Array chance = draw.parameter(p, working);
    limit = provided<kProbability>(function, (chance >= 0) & (chance <= 1),
                                   astype(chance * kCertain, uint64));
  } else if (double chance = real_value(function, p, float64); chance >= 0 && chance <= 1) {
    limit = draw.constant(uint64, static_cast<Bits>(chance * kCertain));
  } else {
    fail<ValueError>("bernoulli: {}, not {}", kProbability, chance);
  }
  return astype(draw(ops::kBernoulliDraw, uint64, std::move(limit)), dtype);
}

Array Generator::permutation(detail::Int n, const PermutationOptions& options) {
  Draw draw(*this, "permutation", uint64, std::int64_t{n}, options.device);
  return argsort(draw(ops::kBitsDraw, uint64));
}

Array Generator::permutation(const Array& x, detail::Int axis) {
  const Shape& shape = ops::node_of("permutation", x).shape;
  std::int64_t n = shape[ops::checked_axis("permutation", axis, shape.size())];
  return take(x, permutation(n, {x.device()}), axis, {IndexMode::clip});
}

Array Generator::choice(detail::Int n, const Shape& shape, const ChoiceOptions& options) {
  const char* function = "choice";
  std::int64_t candidates = n;
  ops::check_shape(function, shape);
  std::int64_t count = element_count(shape);
  if (candidates < (options.replace ? std::min<std::int64_t>(count, 1) : count)) {
    fail<ValueError>("choice: cannot choose {} from {} candidates{}", count, candidates,
                     options.replace ? "" : " without replacement");
  }
  std::optional<Device> device = options.device;
  Array weights;
  if (options.p) {
    DType dtype = ops::widen_halves(ops::real_dtype(dtype_of(function, *options.p)));
    if (options.p->shape() != Shape(candidates)) {
      fail<ValueError>("choice: p has shape {}, but there are {} candidates", options.p->shape(),
                       candidates);
    }
    if (!device) device = options.p->device();
    ops::check_same_device(function, Access::backend(*device), Access::node(*options.p)->device);
    weights = astype(*options.p, dtype);
  }
  // Without replacement each candidate draws a key, and the best keys win.
  Draw draw(*this, function, int64, options.replace || count == 0 ? shape : candidates, device);
  if (count == 0 || (options.replace && !options.p)) {
    return draw(ops::kIntegerDraw, int64, 0, candidates - 1);
  }
  if (!options.p) {
    return reshape(top_k(draw(ops::kBitsDraw, uint64), count, 0, {.largest = false}).indices,
                   shape);
  }

  Array total = sum(weights);
  Array chosen;
  if (options.replace) {
    // Integer sums are exact, so no weight is lost beside the sum of those before it.
    Array ends = cumulative_sum(ops::kFixedPointWeight(weights, broadcast_to(total, candidates)));
    chosen = searchsorted(ends, draw(ops::kIntegerDraw, int64, 0, ends(-1) - 1), {Side::right});
  } else {
    // A denormal that the device flushes must still come before a weight of 0.
    constexpr double kBelowAnyLogarithm = -1000;
    Array logarithms = where(weights == 0, log(weights), maximum(log(weights), kBelowAnyLogarithm));
    Array keys = logarithms + draw(ops::kGumbelDraw, weights.dtype());
    chosen = provided<kEnoughWeights>(function, count_nonzero(weights) >= count,
                                      reshape(top_k(keys, count).indices, shape));
  }
  return provided<kWeights>(function, all(weights >= 0) & isfinite(total) & (total > 0), chosen);
}

Array Generator::choice(const Array& candidates, const Shape& shape, const ChoiceOptions& options) {
  const char* function = "choice";
  const graph::Node& node = ops::node_of(function, candidates);
  std::size_t axis = ops::checked_axis(function, options.axis, node.shape.size());
  ops::check_rank(function, node.shape.size() - 1 + shape.size());
  ChoiceOptions of_indices = options;
  if (!options.device) of_indices.device = candidates.device();
  ops::check_same_device(function, Access::backend(*of_indices.device), node.device);
  return take(candidates, choice(node.shape[axis], shape, of_indices), axis, {IndexMode::clip});
}

std::vector<Generator> Generator::spawn(detail::Int n_children) {
  std::int64_t count = n_children;
  if (count < 0 || count > UINT32_MAX) {
    fail<ValueError>("spawn: the number of children must be from 0 to 2^32 - 1, not {}", count);
  }
  ops::check_not_recording("spawn", "spawn generators");
  std::vector<Generator> children;
  children.reserve(static_cast<std::size_t>(count));
  std::uint64_t counter = counter_++;
  for (std::int64_t i = 0; i < count; ++i) {
    auto words = ir::random_block(static_cast<std::uint64_t>(i), seed_, counter, 0);
    children.emplace_back(words[0] | std::uint64_t{words[1]} << 32,
                          words[2] | std::uint64_t{words[3]} << 32);
  }
  return children;
}

Generator default_rng(std::optional<std::uint64_t> seed) {
  if (seed) return Generator(*seed);
  ops::check_not_recording("default_rng", "take a new seed from the operating system");
  std::random_device entropy;
  return Generator(std::uniform_int_distribution<std::uint64_t>()(entropy));
}

}  // namespace plait::random
