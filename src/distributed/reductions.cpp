// Reductions, sums and histograms of split arrays: each rank does its rows, and they combine those.
#include <limits>

#include "core/hash.h"
#include "distributed/shards.h"
#include "ops/access.h"
#include "ops/bins.h"
#include "ops/check.h"
#include "ops/complex.h"
#include "ops/promote.h"
#include "plait/plait.h"

namespace plait::distributed {
namespace {

constexpr ReduceOptions kKeep{.keepdims = true};

Terms terms_of(const ReduceOptions& options) { return {term("keepdims", options.keepdims)}; }

template <class Options>
Terms terms_of(const Options& options) {
  Terms terms = {term("keepdims", options.keepdims), term("the result's dtype", options.dtype)};
  if constexpr (requires { options.correction; }) {
    terms.push_back(term("the correction", options.correction));
  }
  return terms;
}

// A reduction that includes axis 0. Its parts keep their reduced axes.
struct Reduction {
  // How many elements each result is of, in so many rows.
  std::int64_t count(std::int64_t rows) const { return rows * element_count(with_rows(folded, 1)); }
  std::int64_t count() const { return element_count(folded); }

  Array filled(Scalar value, DType as) const { return full(kept, value, {as, x.device()}); }

  // The same reduction of another array of this shape, which must outlive it.
  Reduction of(const Array& other) const {
    return {call, shards, other, axes, dtype, folded, kept};
  }

  // That of `mean` and `var`.
  DType working() const {
    return ops::widen_halves(
        result_type(is_complex(x.dtype()) ? x.dtype() : ops::real_dtype(x.dtype()), dtype));
  }

  Call& call;
  const Shards& shards;
  const Array& x;
  const Axes& axes;
  DType dtype;        // Of the result.
  Shape folded = {};  // The whole array's, with 1 for each axis that stays.
  Shape kept = {};    // With 1 for each of the others.
};

template <class Options, class Across>
Array reduce(const Communicator& comm, const char* function,
             Array (*alone)(const Array&, const Axes&, const Options&), const Array& x,
             const Axes& axes, const Options& options, Across across) {
  return together(comm, function, [&](Call& call) {
    const std::size_t rank = ops::node_of(function, x).shape.size();
    const ops::AxisMask reduced(function, axes, rank);
    Shape named;
    for (std::size_t axis = 0; axis < rank; ++axis) {
      if (reduced.contains(axis)) named.push_back(static_cast<std::int64_t>(axis));
    }
    Terms terms = terms_of(options);
    terms.push_back(term("the axes", named));
    const Shards shards(call, x, terms);
    if (!reduced.contains(0)) return alone(x, axes, options);

    const Array model = alone(shards.stand_in(), axes, options);
    Reduction it{call, shards, x, axes, model.dtype()};
    for (std::size_t axis = 0; axis < rank; ++axis) {
      it.folded.push_back(reduced.contains(axis) ? shards.shape()[axis] : 1);
      it.kept.push_back(reduced.contains(axis) ? 1 : shards.shape()[axis]);
    }
    return reshape(astype(across(it), it.dtype), model.shape());
  });
}

Array total(const Reduction& it, Combine op, DType dtype) {
  const SumOptions wide{ops::widen_halves(dtype), true};
  const Array elements = astype(it.x, dtype);
  return combined(it.call,
                  op == Combine::add ? sum(elements, it.axes, wide) : prod(elements, it.axes, wide),
                  op);
}

// What loses to, or ties with, every element.
Scalar worst(DType dtype, Combine op) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const bool is_min = op == Combine::min;
  if (dtype == bool_) return is_min;
  if (is_floating(dtype)) return is_min ? kInfinity : -kInfinity;
  return is_min ? Scalar(iinfo(dtype).max) : Scalar(iinfo(dtype).min);
}

Array own_extreme(const Array& x, const Axes& axes, const Shape& kept, Combine op) {
  if (x.size() == 0) return full(kept, worst(x.dtype(), op), {x.dtype(), x.device()});
  return op == Combine::min ? min(x, axes, kKeep) : max(x, axes, kKeep);
}

Array extreme(const Reduction& it, Combine op) {
  return combined(it.call, own_extreme(it.x, it.axes, it.kept, op), op);
}

// The lowest of the indices that the ranks with the best value offer.
Array place_of_extreme(const Reduction& it, Combine op) {
  constexpr std::int64_t kNowhere = std::numeric_limits<std::int64_t>::max();
  const Array own = own_extreme(it.x, it.axes, it.kept, op);
  Array place = it.filled(kNowhere, int64);
  if (it.x.size() > 0) {
    place = (op == Combine::min ? argmin(it.x, it.axes, kKeep) : argmax(it.x, it.axes, kKeep)) +
            it.count(it.shards.own().start);
  }
  eval(own, place);
  const Array wins = (own == combined(it.call, own, op)) | isnan(own);
  return combined(it.call, where(wins, place, kNowhere), Combine::min);
}

// `a - b` as a float. Integers are subtracted first, since it could round them.
Array difference(const Array& a, const Array& b, DType real) {
  if (!is_integer(a.dtype())) return astype(a, real) - astype(b, real);
  const DType word = unsigned_like(a.dtype());
  const Array lesser = astype(minimum(a, b), word);
  return astype(astype(a, word) - lesser, real) - astype(astype(b, word) - lesser, real);
}

// The ranks' variances, and that of their means. A mean far from 0 would be too coarse for this, so
// all are measured from the whole array's first element.
Array real_variance(const Reduction& it, double correction) {
  const DType real = it.working();
  const double freedom = static_cast<double>(it.count()) - correction;
  if (it.count() == 0 || freedom <= 0) {
    return it.filled(std::numeric_limits<double>::quiet_NaN(), real);
  }
  const std::int64_t own_count = it.count(it.shards.own().count());
  std::vector<Index> corner;
  for (std::int64_t extent : it.kept) corner.emplace_back(Slice(0, extent));
  const Array first = copied_from(
      it.call, own_count > 0 ? it.x(corner) : it.filled(false, it.x.dtype()), it.shards.owner(0));
  Array own_mean = it.filled(0, real);
  Array own_variance = own_mean;
  if (own_count > 0) {
    own_mean = mean(difference(it.x, first, real), it.axes, {.keepdims = true});
    own_variance = var(it.x, it.axes, {.dtype = real, .keepdims = true});
    eval(own_mean, own_variance);
  }
  const double weight = static_cast<double>(own_count) / static_cast<double>(it.count());
  Array spread = square(own_mean - combined(it.call, own_mean * weight, Combine::add));
  spread = own_count > 0 ? (own_variance + spread) * (static_cast<double>(own_count) / freedom)
                         : own_variance;
  return combined(it.call, spread, Combine::add);
}

Array variance(const Reduction& it, double correction) {
  if (!is_complex(it.x.dtype())) return real_variance(it, correction);
  // Two statements, since the ranks must take the parts in the same order.
  const Array of_real_parts = real_variance(it.of(real(it.x)), correction);
  return of_real_parts + real_variance(it.of(imag(it.x)), correction);
}

Array running_sum(Call& call, const Array& x, std::optional<detail::Int> axis,
                  const CumulativeSumOptions& options) {
  const std::size_t rank = ops::node_of(call.function, x).shape.size();
  const std::size_t along = rank > 0 ? ops::checked_axis(call.function, axis.value_or(0), rank) : 0;
  const Shards shards(call, x,
                      {term("the axis", along), term("the result's dtype", options.dtype),
                       term("include_initial", options.include_initial),
                       term("exclusive", options.exclusive), term("reverse", options.reverse)});
  if (along != 0) return cumulative_sum(x, axis, options);

  const DType dtype = cumulative_sum(x(Slice(0, 0)), axis, options).dtype();
  const bool is_first = call.rank == (options.reverse ? call.size - 1 : 0);
  const Array elements = astype(x, dtype);
  CumulativeSumOptions own = options;
  own.dtype = ops::widen_halves(dtype);
  own.include_initial = options.include_initial && is_first;
  const Array totals = stacked(call, sum(elements, 0, {.dtype = own.dtype}));
  const Array sums = cumulative_sum(elements, 0, own);
  if (is_first) return astype(sums, dtype);
  const Slice earlier = options.reverse ? Slice(call.rank + 1, {}) : Slice(0, call.rank);
  return astype(sums + sum(totals(earlier), 0, {.dtype = own.dtype}), dtype);
}

Terms terms_of(const HistogramOptions& options, std::string bins) {
  const auto& range = options.range;
  return {{"the bins", std::move(bins)},
          {"the range", range ? fmt::format("({}, {})", range->first, range->second) : "none"},
          term("the dtype of the weights",
               options.weights ? std::optional(options.weights->dtype()) : std::nullopt)};
}

// Adds up what `count` gives on each rank. Halves are rounded only then.
template <class Count>
HistogramResult summed(Call& call, HistogramOptions options, Count count) {
  const DType dtype = options.weights ? options.weights->dtype() : int64;
  if (is_half(dtype)) options.weights = astype(*options.weights, float32);
  HistogramResult own = count(options);
  const Array counts = combined(call, own.counts, Combine::add);
  return {is_half(dtype) ? astype(counts, dtype) : counts, std::move(own.edges)};
}

HistogramResult in_even_bins(Call& call, const Array& x, std::int64_t bins,
                             const HistogramOptions& options) {
  const Shards shards(call, x, terms_of(options, std::to_string(bins)));
  if (options.range || shards.stand_in().size() == 0) {
    return summed(call, options, [&](const auto& wide) { return histogram(x, bins, wide); });
  }
  ops::check_real(call.function, x.dtype());
  const Shape one(std::vector(x.shape().size(), 1));
  const Array least = combined(call, own_extreme(x, all_axes, one, Combine::min), Combine::min);
  const Array greatest = combined(call, own_extreme(x, all_axes, one, Combine::max), Combine::max);
  const ops::Range range = ops::range_of(concat({least, greatest}));
  return summed(call, options,
                [&](const auto& wide) { return ops::histogram_over(x, bins, range, wide); });
}

HistogramResult between_edges(Call& call, const Array& x, const Array& edges,
                              const HistogramOptions& options) {
  const std::vector<double> values = edges.to_vector<double>();
  const Digest digest =
      digest_of({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double)});
  const Shards shards(call, x,
                      terms_of(options, fmt::format("edges {} (checksum {:08x})", to_string(edges),
                                                    digest.low >> 32)));
  return summed(call, options, [&](const auto& wide) { return histogram(x, edges, wide); });
}

}  // namespace

Array sum(const Communicator& comm, const Array& shard, const Axes& axes,
          const SumOptions& options) {
  return reduce(comm, "sum", plait::sum, shard, axes, options,
                [](const Reduction& it) { return total(it, Combine::add, it.dtype); });
}

Array prod(const Communicator& comm, const Array& shard, const Axes& axes,
           const SumOptions& options) {
  return reduce(comm, "prod", plait::prod, shard, axes, options,
                [](const Reduction& it) { return total(it, Combine::mul, it.dtype); });
}

Array mean(const Communicator& comm, const Array& shard, const Axes& axes,
           const MeanOptions& options) {
  return reduce(comm, "mean", plait::mean, shard, axes, options, [](const Reduction& it) {
    const Array sums = total(it, Combine::add, it.working());
    if (!is_complex(sums.dtype())) return sums / it.count();
    return make_complex(real(sums) / it.count(), imag(sums) / it.count());
  });
}

Array var(const Communicator& comm, const Array& shard, const Axes& axes,
          const VarOptions& options) {
  return reduce(comm, "var", plait::var, shard, axes, options,
                [&](const Reduction& it) { return variance(it, options.correction); });
}

Array std(const Communicator& comm, const Array& shard, const Axes& axes,
          const VarOptions& options) {
  return reduce(comm, "std", plait::std, shard, axes, options,
                [&](const Reduction& it) { return sqrt(variance(it, options.correction)); });
}

Array min(const Communicator& comm, const Array& shard, const Axes& axes,
          const ReduceOptions& options) {
  return reduce(comm, "min", plait::min, shard, axes, options,
                [](const Reduction& it) { return extreme(it, Combine::min); });
}

Array max(const Communicator& comm, const Array& shard, const Axes& axes,
          const ReduceOptions& options) {
  return reduce(comm, "max", plait::max, shard, axes, options,
                [](const Reduction& it) { return extreme(it, Combine::max); });
}

Array argmin(const Communicator& comm, const Array& shard, const Axes& axes,
             const ReduceOptions& options) {
  return reduce(comm, "argmin", plait::argmin, shard, axes, options,
                [](const Reduction& it) { return place_of_extreme(it, Combine::min); });
}

Array argmax(const Communicator& comm, const Array& shard, const Axes& axes,
             const ReduceOptions& options) {
  return reduce(comm, "argmax", plait::argmax, shard, axes, options,
                [](const Reduction& it) { return place_of_extreme(it, Combine::max); });
}

Array any(const Communicator& comm, const Array& shard, const Axes& axes,
          const ReduceOptions& options) {
  return reduce(comm, "any", plait::any, shard, axes, options, [](const Reduction& it) {
    return combined(it.call, any(it.x, it.axes, kKeep), Combine::max);
  });
}

Array all(const Communicator& comm, const Array& shard, const Axes& axes,
          const ReduceOptions& options) {
  return reduce(comm, "all", plait::all, shard, axes, options, [](const Reduction& it) {
    return combined(it.call, all(it.x, it.axes, kKeep), Combine::min);
  });
}

Array count_nonzero(const Communicator& comm, const Array& shard, const Axes& axes,
                    const ReduceOptions& options) {
  return reduce(comm, "count_nonzero", plait::count_nonzero, shard, axes, options,
                [](const Reduction& it) {
                  return combined(it.call, count_nonzero(it.x, it.axes, kKeep), Combine::add);
                });
}

Array cumulative_sum(const Communicator& comm, const Array& shard, std::optional<detail::Int> axis,
                     const CumulativeSumOptions& options) {
  return together(comm, "cumulative_sum",
                  [&](Call& call) { return running_sum(call, shard, axis, options); });
}

HistogramResult histogram(const Communicator& comm, const Array& shard, detail::Int bins,
                          const HistogramOptions& options) {
  return together(comm, "histogram",
                  [&](Call& call) { return in_even_bins(call, shard, bins, options); });
}

HistogramResult histogram(const Communicator& comm, const Array& shard, const Array& edges,
                          const HistogramOptions& options) {
  return together(comm, "histogram",
                  [&](Call& call) { return between_edges(call, shard, edges, options); });
}

}  // namespace plait::distributed
