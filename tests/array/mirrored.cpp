// Each operation of a random program: its naive definition, and then the library's.
#include "array/mirrored.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "core/types.h"

namespace plait::test {
namespace {

std::string spell(const Integers& list) { return to_string(Shape(list)); }

std::string spell(const std::vector<Range>& ranges) {
  std::string text;
  for (const Range& range : ranges) {
    text += fmt::format("[{} from {} by {}]", range.count, range.first, range.step);
  }
  return text;
}

const char* spell(IndexMode mode) {
  return std::array{"raise", "drop", "clip", "wrap"}[static_cast<std::size_t>(mode)];
}

const char* spell(Combine op) { return op == Combine::add ? "+=" : "="; }

std::vector<Index> index_of(const std::vector<Range>& ranges) {
  std::vector<Index> index;
  for (const Range& range : ranges) {
    std::optional<std::int64_t> stop = range.first + range.count * range.step;
    if (*stop < 0) stop.reset();
    index.emplace_back(Slice(range.first, stop, range.step));
  }
  return index;
}

Integers shape_of(const std::vector<Range>& ranges) {
  Integers shape;
  for (const Range& range : ranges) shape.push_back(range.count);
  return shape;
}

Integers locate(const std::vector<Range>& ranges, Integers at) {
  for (std::size_t i = 0; i < at.size(); ++i) at[i] = ranges[i].first + at[i] * ranges[i].step;
  return at;
}

// Nothing for an index that is dropped.
std::optional<std::int64_t> resolve(std::int64_t index, std::int64_t extent, IndexMode mode) {
  if (index < 0) index += extent;
  if (mode == IndexMode::clip) return std::clamp<std::int64_t>(index, 0, extent - 1);
  if (mode == IndexMode::wrap) return (index % extent + extent) % extent;
  if (index < 0 || index >= extent) return std::nullopt;
  return index;
}

std::int64_t apply(Binary op, std::int64_t a, std::int64_t b) {
  auto wrapping = static_cast<std::uint64_t>(a);
  switch (op) {
    case Binary::add: return static_cast<std::int64_t>(wrapping + b);
    case Binary::subtract: return static_cast<std::int64_t>(wrapping - b);
    case Binary::multiply: return static_cast<std::int64_t>(wrapping * b);
    case Binary::minimum: return std::min(a, b);
    case Binary::maximum: return std::max(a, b);
    case Binary::less: return a < b ? 1 : 0;
    default: return a == b ? 1 : 0;
  }
}

// A sum of floats is exact in every order if float32 holds the sum of their magnitudes.
std::int64_t add_up(DType dtype, const Integers& terms) {
  std::int64_t total = 0;
  std::int64_t magnitude = 0;
  for (std::int64_t term : terms) {
    total = apply(Binary::add, total, term);
    if (is_floating(dtype)) magnitude = fit(float32, magnitude + std::abs(term));
  }
  return total;
}

std::int64_t fold(Reduction op, DType dtype, const Integers& group) {
  auto first = group.begin();
  auto last = group.end();
  switch (op) {
    case Reduction::sum: return add_up(dtype, group);
    case Reduction::min: return *std::min_element(first, last);
    case Reduction::max: return *std::max_element(first, last);
    case Reduction::argmin: return std::min_element(first, last) - first;
    case Reduction::argmax: return std::max_element(first, last) - first;
    case Reduction::any: return std::count(first, last, 0) < last - first ? 1 : 0;
    case Reduction::all: return std::count(first, last, 0) == 0 ? 1 : 0;
    default: break;
  }
  if (is_floating(dtype)) throw Inexact();
  std::int64_t total = 1;
  for (std::int64_t factor : group) total = apply(Binary::multiply, total, factor);
  return total;
}

DType reduced_dtype(Reduction op, DType dtype) {
  if (op == Reduction::any || op == Reduction::all) return bool_;
  if (op == Reduction::argmin || op == Reduction::argmax) return int64;
  return op == Reduction::min || op == Reduction::max || is_floating(dtype) ? dtype : int64;
}

double moment(Reduction op, const Integers& group) {
  auto count = static_cast<double>(group.size());
  double mean = static_cast<double>(add_up(float32, group)) / count;
  if (op == Reduction::mean) return mean;
  double squares = 0;
  for (std::int64_t element : group) squares += std::pow(static_cast<double>(element) - mean, 2);
  return squares / count;
}

// floor(moment * scale + offset), provided that rounding errors cannot carry any across a step.
Mirrored quantised_moment(Reduction op, const Mirrored& source, const Integers& axes,
                          const Integers& shape) {
  constexpr double kSteps = 256;
  constexpr double kOffset = 0.3137;  // Far from the simple fractions that moments often are.
  constexpr double kMargin = 0.002;
  Mirrored x = cast(source, float32);
  std::vector<double> moments;
  double largest = 1;
  for (const Integers& group : reduction_groups(x.host, axes)) {
    moments.push_back(moment(op, group));
    // A variance is only as precise as the mean that its deviations are from.
    largest =
        std::max({largest, std::abs(moments.back()), std::abs(moment(Reduction::mean, group))});
  }
  double scale = std::ldexp(kSteps, -std::ilogb(largest));
  HostArray host = {float32, shape, {}};
  for (double value : moments) {
    double scaled = value * scale + kOffset;
    if (std::abs(scaled - std::round(scaled)) < kMargin) throw Inexact();
    host.elements.push_back(static_cast<std::int64_t>(std::floor(scaled)));
  }
  bool is_mean = op == Reduction::mean;
  Array result =
      is_mean ? mean(x.array, axes, {.keepdims = true}) : var(x.array, axes, {.keepdims = true});
  return {host, floor(result * scale + kOffset),
          fmt::format("floor({}({}, {}) * {} + {})", is_mean ? "mean" : "var", x.text, spell(axes),
                      scale, kOffset)};
}

// `sum` or `prod`, with the signature of the other reductions.
template <auto Function>
Array total(const Array& x, const Axes& axes, const ReduceOptions& options) {
  return Function(x, axes, {.keepdims = options.keepdims});
}

}  // namespace

Mirrored upload(const HostArray& host) {
  return {host, array(host.elements, host.shape, {.dtype = host.dtype}),
          fmt::format("{}{}", to_string(host.dtype), spell(host.shape))};
}

Mirrored constant(DType dtype, const Integers& shape, std::int64_t value) {
  return {generate(dtype, shape, [&](const Integers&) { return value; }),
          full(shape, value, {.dtype = dtype}),
          fmt::format("full({}, {}, {})", spell(shape), value, to_string(dtype))};
}

Mirrored counting(const Integers& shape) {
  std::int64_t next = 0;
  return {generate(int32, shape, [&](const Integers&) { return next++; }),
          reshape(arange(product(shape), {.dtype = int32}), shape), "arange" + spell(shape)};
}

Mirrored slice(const Mirrored& x, const std::vector<Range>& ranges) {
  auto element = [&](const Integers& at) { return x.host[locate(ranges, at)]; };
  return {generate(x.host.dtype, shape_of(ranges), element), x.array(index_of(ranges)),
          x.text + spell(ranges)};
}

Mirrored permute(const Mirrored& x, const Integers& axes) {
  Integers shape;
  for (std::int64_t axis : axes) shape.push_back(x.host.shape[axis]);
  Integers source(axes.size());
  auto element = [&](const Integers& at) {
    for (std::size_t i = 0; i < axes.size(); ++i) source[axes[i]] = at[i];
    return x.host[source];
  };
  return {generate(x.host.dtype, shape, element), permute_dims(x.array, axes),
          fmt::format("permute({}, {})", x.text, spell(axes))};
}

Mirrored reshape(const Mirrored& x, const Integers& shape) {
  return {{x.host.dtype, shape, x.host.elements},
          reshape(x.array, shape),
          fmt::format("reshape({}, {})", x.text, spell(shape))};
}

Mirrored broadcast(const Mirrored& x, const Integers& shape) {
  return {generate(x.host.dtype, shape, [&](const Integers& at) { return x.host[at]; }),
          broadcast_to(x.array, shape), fmt::format("broadcast({}, {})", x.text, spell(shape))};
}

Mirrored concat(const Mirrored& a, const Mirrored& b, int axis) {
  Integers shape = a.host.shape;
  shape[axis] += b.host.shape[axis];
  auto element = [&](Integers at) {
    if (at[axis] < a.host.shape[axis]) return a.host[at];
    at[axis] -= a.host.shape[axis];
    return b.host[at];
  };
  return {generate(a.host.dtype, shape, element), plait::concat({a.array, b.array}, axis),
          fmt::format("concat({}, {}, {})", a.text, b.text, axis)};
}

Mirrored cast(const Mirrored& x, DType dtype) {
  if (dtype == x.host.dtype) return x;
  return {convert(x.host, dtype), astype(x.array, dtype),
          fmt::format("{}({})", to_string(dtype), x.text)};
}

Mirrored combine(Binary op, const Mirrored& a, const Mirrored& b) {
  using Function = Array (*)(const Operand&, const Operand&);
  static constexpr std::pair<const char*, Function> kFunctions[] = {
      {"add", add},         {"subtract", subtract}, {"multiply", multiply}, {"minimum", minimum},
      {"maximum", maximum}, {"less", less},         {"equal", equal}};
  auto [name, function] = kFunctions[static_cast<std::size_t>(op)];
  auto element = [&](const Integers& at) { return apply(op, a.host[at], b.host[at]); };
  return {generate(op >= Binary::less ? bool_ : a.host.dtype, a.host.shape, element),
          function(a.array, b.array), fmt::format("{}({}, {})", name, a.text, b.text)};
}

Mirrored choose(const Mirrored& condition, const Mirrored& a, const Mirrored& b) {
  auto element = [&](const Integers& at) { return (condition.host[at] != 0 ? a : b).host[at]; };
  return {generate(a.host.dtype, a.host.shape, element), where(condition.array, a.array, b.array),
          fmt::format("where({}, {}, {})", condition.text, a.text, b.text)};
}

Mirrored reduce(Reduction op, const Mirrored& x, const Integers& axes) {
  Integers shape = x.host.shape;
  for (std::int64_t axis : axes) shape[axis] = 1;
  if (op >= Reduction::mean) return quantised_moment(op, x, axes, shape);

  using Function = Array (*)(const Array&, const Axes&, const ReduceOptions&);
  static constexpr std::pair<const char*, Function> kFunctions[] = {
      {"sum", total<sum>}, {"prod", total<prod>}, {"min", min}, {"max", max},
      {"argmin", argmin},  {"argmax", argmax},    {"any", any}, {"all", all}};
  auto [name, function] = kFunctions[static_cast<std::size_t>(op)];
  HostArray host = {reduced_dtype(op, x.host.dtype), shape, {}};
  for (const Integers& group : reduction_groups(x.host, axes)) {
    host.elements.push_back(fit(host.dtype, fold(op, x.host.dtype, group)));
  }
  return {host, function(x.array, axes, {.keepdims = true}),
          fmt::format("{}({}, {})", name, x.text, spell(axes))};
}

Mirrored take(const Mirrored& x, const Mirrored& indices, int axis, IndexMode mode) {
  Integers shape = x.host.shape;
  shape.insert(shape.erase(shape.begin() + axis), indices.host.shape.begin(),
               indices.host.shape.end());
  auto element = [&](Integers at) -> std::int64_t {
    auto first = at.begin() + axis;
    auto last = first + indices.host.ndim();
    auto index = resolve(indices.host[Integers(first, last)], x.host.shape[axis], mode);
    if (!index) return 0;
    at.insert(at.erase(first, last), *index);
    return x.host[at];
  };
  return {generate(x.host.dtype, shape, element),
          take(x.array, indices.array, axis, {.mode = mode}),
          fmt::format("take({}, {}, {}, {})", x.text, indices.text, axis, spell(mode))};
}

Mirrored scatter(const Mirrored& target, const Mirrored& indices, const Mirrored& updates,
                 ScatterOptions options) {
  HostArray host = target.host;
  std::int64_t depth = indices.host.shape[1];
  Integers shape(host.shape.begin() + depth - 1, host.shape.end());
  shape[0] = indices.host.shape[0];
  std::vector<Integers> terms;
  for (std::int64_t element : host.elements) terms.push_back({element});
  for_each_position(shape, [&](const Integers& at) {
    Integers place;
    for (std::int64_t axis = 0; axis < depth; ++axis) {
      auto index = resolve(indices.host[{at[0], axis}], host.shape[axis], options.mode);
      if (!index) return;
      place.push_back(*index);
    }
    place.insert(place.end(), at.begin() + 1, at.end());
    terms[host.offset(place)].push_back(updates.host[at]);
  });
  for (std::size_t i = 0; i < terms.size(); ++i) {
    bool adds = options.op == Combine::add;
    host.elements[i] = adds ? fit(host.dtype, add_up(host.dtype, terms[i])) : terms[i].back();
  }
  return {host, scatter_nd(target.array, indices.array, updates.array, options),
          fmt::format("scatter({} at {} {} {}, {})", target.text, indices.text, spell(options.op),
                      updates.text, spell(options.mode))};
}

std::string write(Mirrored& target, const std::vector<Range>& ranges, const Mirrored& values,
                  Combine op) {
  HostArray host = target.host;
  for_each_position(shape_of(ranges), [&](const Integers& at) {
    std::int64_t& element = host.elements[host.offset(locate(ranges, at))];
    element =
        fit(host.dtype, apply(Binary::add, op == Combine::add ? element : 0, values.host[at]));
  });
  target.host = std::move(host);
  if (op == Combine::add) {
    target.array.at(index_of(ranges)) += values.array;
  } else {
    target.array.at(index_of(ranges)) = values.array;
  }
  return fmt::format("{}{} {} {}", target.text, spell(ranges), spell(op), values.text);
}

}  // namespace plait::test
