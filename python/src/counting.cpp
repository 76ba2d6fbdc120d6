// The functions that count elements into bins.
#include "plait/counting.h"

#include <algorithm>
#include <cmath>

#include "bindings.h"
#include "core/fail.h"
#include "counting.h"
#include "host_values.h"
#include "index_mode.h"
#include "named_tuple.h"

namespace plait::python {
namespace {

Result count(const Call& call) {
  BincountOptions options{.length = call["length"].optional_integer(), .mode = mode_of(call)};
  if (!call["weights"].is_none()) options.weights = call["weights"].array();
  return bincount(call["x"].indices(), options);
}

std::pair<double, double> range_of(const Argument& range) {
  nb::handle object = range.object();
  if (PySequence_Check(object.ptr()) == 0) range.refuse("a pair of numbers");
  nb::object ends = checked(PySequence_Tuple(object.ptr()));
  std::vector<Argument> each = Argument::each(items_of(ends), range.function(), "range");
  if (each.size() != 2) fail<ValueError>("histogram: a range has 2 ends, not {}", each.size());
  return {each[0].real(), each[1].real()};
}

HistogramResult count_into_bins(const Call& call) {
  HistogramOptions options = histogram_options(call);
  Argument bins = call["bins"];
  if (is_count(bins)) return histogram(call["x"].array(), bins.integer(), options);
  HistogramResult result = histogram(call["x"].array(), bins.array(), options);
  std::vector<double> edges = host_values(bins);
  auto is_out_of_order = [](double a, double b) { return a > b || std::isunordered(a, b); };
  auto bad = std::adjacent_find(edges.begin(), edges.end(), is_out_of_order);
  if (bad != edges.end()) {
    fail<ValueError>("histogram: the edges must not decrease or be NaN, and {} follows {}", bad[1],
                     bad[0]);
  }
  return result;
}

}  // namespace

HistogramOptions histogram_options(const Call& call) {
  HistogramOptions options;
  if (!call["range"].is_none()) options.range = range_of(call["range"]);
  if (!call["weights"].is_none()) options.weights = call["weights"].array();
  return options;
}

bool is_count(const Argument& bins) { return Number::from(bins.object()).has_value(); }

void bind_counting(nb::module_& module) {
  define(
      module,
      "bincount(x: Array, weights: ArrayLike | None = None, length: SupportsIndex | None = None, " +
          kMode + ") -> Array",
      "How often each of 0, 1, 2, ... occurs in `x`, or the sum of its `weights`. Without "
      "`length` there are `max(x) + 1` bins, which the call has to wait for." +
          kModeDoc,
      count);
  NamedTuple result(module, "HistogramResult", "What `histogram` gives.",
                    {{"counts", "For each bin, as from `bincount`."},
                     {"edges", "One more than there are bins."}});
  define(module, "histogram(x: Array, " + kHistogramRest,
         "Counts the elements of `x`, or sums their `weights`, in so many even `bins` or between "
         "these edges. Bin i holds those with `edges[i] <= x < edges[i + 1]`, and the last also "
         "its right edge.\n\nWithout a `range`, even bins run from the least element to the "
         "greatest, which the call has to wait for.",
         [result](const Call& call) {
           auto [counts, edges] = count_into_bins(call);
           return result({counts, edges});
         });
}

}  // namespace plait::python
