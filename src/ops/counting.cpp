// The functions that count elements into bins.
#include "plait/counting.h"

#include <string>
#include <utility>

#include "graph/complex.h"
#include "ops/bins.h"
#include "ops/check.h"
#include "ops/operands.h"
#include "ops/promote.h"
#include "ops/requirement.h"
#include "ops/scatter.h"
#include "plait/control.h"
#include "plait/elementwise.h"
#include "plait/interop.h"
#include "plait/reduction.h"

namespace plait {
namespace {

using graph::NodeRef;
using ops::address;
using ops::checked_indices;

std::int64_t bins_needed(const Array& x, IndexMode mode) {
  if (x.size() == 0) return 0;
  Array greatest = max(x);
  if (is_signed_integer(x.dtype())) {
    Array least = min(x);
    eval(least, greatest);
    bool has_bins = greatest.item<std::int64_t>() >= 0;
    if (!has_bins && mode == IndexMode::drop) return 0;
    auto first = least.item<std::int64_t>();
    if (first < 0 && (mode == IndexMode::raise || !has_bins)) {
      fail<IndexError>("bincount: index {} is negative, so it has no bin", first);
    }
  }
  auto last = greatest.item<std::uint64_t>();
  if (last >= ops::kMaxElements) fail<ValueError>("bincount: the value {} is too large", last);
  return static_cast<std::int64_t>(last) + 1;
}

// The counts or the sums of the weights at each of the `length` values of `index`.
Array counted(const char* function, const NodeRef& index, std::int64_t length,
              const std::optional<Array>& weights, IndexMode mode) {
  DType dtype = weights ? ops::real_dtype(weights->dtype()) : int64;
  DType adding = weights ? ops::widen_halves(dtype) : counting_dtype(index->size);
  ops::check_shape(function, length);
  ops::Frame frame{function, &index->device, index->shape};
  NodeRef sums = ops::scattered(
      graph::constant(index->device, adding, length, 0),
      {address(function, length, index, {.mode = mode, .from_end = false}),
       weights ? frame.fit(*weights, adding) : frame.fit(1, adding), graph::Update::add});
  return ops::wrap(ops::cast(std::move(sums), dtype));
}

void check_weights(const char* function, const graph::Node& x,
                   const std::optional<Array>& weights) {
  graph::check_real(function, x.dtype);
  if (!weights) return;
  const graph::Node& given = ops::node_of(function, *weights);
  graph::check_real(function, given.dtype);
  ops::check_same_device(function, x.device, given.device);
  if (given.shape != x.shape) {
    fail<ValueError>("{}: weights of shape {} do not match values of shape {}", function,
                     given.shape, x.shape);
  }
}

Array binned(const Array& places, std::int64_t bins, const HistogramOptions& options) {
  return counted("histogram", ops::ref_of("histogram", places), bins, options.weights,
                 IndexMode::drop);
}

void check_even_bins(const Array& x, std::int64_t bins, const HistogramOptions& options) {
  check_weights("histogram", ops::node_of("histogram", x), options.weights);
  if (bins < 1) fail<ValueError>("histogram: bins must be at least 1, not {}", bins);
  ops::check_shape("histogram", bins);
}

std::string bad_edges(const FaultSite& /*site*/, std::int32_t /*index*/) {
  return "histogram: the edges must not decrease or be NaN";
}

}  // namespace

Array bincount(const Array& x, const BincountOptions& options) {
  const char* function = "bincount";
  Backend& device = ops::node_of(function, x).device;
  NodeRef index = x.dtype() == bool_ ? ops::cast(ops::ref_of(function, x), uint8)
                                     : checked_indices(function, x, device);
  check_weights(function, *index, options.weights);
  std::int64_t length =
      options.length ? std::int64_t{*options.length} : bins_needed(x, options.mode);
  return counted(function, index, length, options.weights, options.mode);
}

ops::Range ops::range_of(const Array& x) {
  if (x.size() == 0) return {0, 1};
  Array least = min(x);
  Array greatest = max(x);
  eval(least, greatest);
  auto read = [](const Array& end) -> long double {
    if (is_floating(end.dtype())) return end.item<double>();
    if (is_signed_integer(end.dtype())) return end.item<std::int64_t>();
    return end.item<std::uint64_t>();
  };
  // NumPy then divides the range in the dtype of the elements.
  return {read(least), read(greatest), is_floating(x.dtype()) && x.dtype() != float64};
}

HistogramResult ops::histogram_over(const Array& x, std::int64_t bins, Range range,
                                    const HistogramOptions& options) {
  check_even_bins(x, bins, options);
  Binning binning = even_bins(x, bins, range);
  return {binned(binning.places, bins, options), std::move(binning.edges)};
}

HistogramResult histogram(const Array& x, detail::Int bins, const HistogramOptions& options) {
  check_even_bins(x, bins, options);  // Before any wait for the range.
  ops::Range range =
      options.range ? ops::Range{options.range->first, options.range->second} : ops::range_of(x);
  return ops::histogram_over(x, bins, range, options);
}

HistogramResult histogram(const Array& x, const Array& edges, const HistogramOptions& options) {
  const char* function = "histogram";
  const graph::Node& values = ops::node_of(function, x);
  check_weights(function, values, options.weights);
  ops::check_same_device(function, values.device, ops::node_of(function, edges).device);
  graph::check_real(function, edges.dtype());
  if (edges.ndim() != 1 || edges.size() < 2) {
    fail<ValueError>("histogram: the edges need one axis and two elements, not shape {}",
                     edges.shape());
  }
  if (options.range) fail<ValueError>("histogram: give edges or a range, not both");
  Array counts = binned(ops::bins_between(x, edges), edges.size() - 1, options);
  Array ascend = all(edges(Slice(0, -1)) <= edges(Slice(1, {})));
  return {ops::provided_that(function, ascend, counts, bad_edges), copy(edges)};
}

}  // namespace plait
