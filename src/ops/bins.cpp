// Chooses even edges as NumPy does, and compares elements with edges exactly.
#include "ops/bins.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <new>
#include <optional>
#include <vector>

#include "core/fail.h"
#include "core/host.h"
#include "ir/builder.h"
#include "ops/promote.h"
#include "ops/recorded.h"
#include "plait/creation.h"
#include "plait/elementwise.h"
#include "plait/indexing.h"
#include "plait/search.h"

namespace plait::ops {
namespace {

using ir::Value;
using ir::Values;
using Edges = std::vector<long double>;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

// Every integer up to this is a float32.
constexpr double kDenseIntegers = 0x1p24;

// The estimate of an edge's number must be off by less than a half. This leaves some room.
constexpr double kWorstEstimate = 0.49;

// The estimate for integers is that good for so many bins, if float64 divides their range finely:
// no edge is more than so many bins from 0.
constexpr std::int64_t kMostEstimatedBins = 1 << 20;
constexpr double kFarthestEstimatedBin = 0x1p48;

// A device may flush differences below the least normal number, so bins must be this much wider.
constexpr double kClearOfSubnormals = 0x1p24;

// The float at or next below the integer `x`, or above it, given the `nearest`.
Value rounded(Value x, Value nearest, bool up) {
  int digits = bit_width(x.dtype()) - (is_signed_integer(x.dtype()) ? 1 : 0);
  Value is_beyond = nearest >= std::ldexp(1.0, digits);  // Converting it back saturates.
  Value back = cast(nearest, x.dtype());
  Value is_wrong = up ? back < x : (back > x) | is_beyond;
  Value bits = bitcast(nearest, unsigned_like(nearest.dtype()));
  Value moved = select(up ? nearest > 0 : nearest < 0, bits + 1, bits - 1);
  return bitcast(select(is_wrong, moved, bits), nearest.dtype());
}

constexpr ScalarFunction kRoundDown{"round_down",
                                    [](const Values& v) { return rounded(v[0], v[1], false); }};
constexpr ScalarFunction kRoundUp{"round_up",
                                  [](const Values& v) { return rounded(v[0], v[1], true); }};

// An integer is at least a float just if it is so when rounded down, and likewise upwards.
Array converted(const ScalarFunction& rounding, const Array& x, DType dtype) {
  if (!is_floating(dtype)) return x;
  Array nearest = astype(x, dtype);
  bool is_exact = is_floating(x.dtype()) || itemsize(x.dtype()) < itemsize(dtype);
  return is_exact ? nearest : rounding(x, nearest);
}

// The last of `starts` that `key` has reached, or -1. An `estimate` of how many bins it lies from
// the first edge saves the search: rounded, it names one of the two edges of its bin.
Array last_reached(const Array& starts, const Array& key, const std::optional<Array>& estimate) {
  DType counting = counting_dtype(starts.size());
  if (!estimate) return astype(searchsorted(starts, key, {.side = Side::right}), counting) - 1;
  Array edge = clip(astype(round(*estimate), counting), 0, starts.size() - 1);
  return edge - (key < take(starts, edge, 0, {.mode = IndexMode::clip}));
}

double round_to(DType dtype, double value) {
  if (dtype == float64) return value;
  return real_from_bits(dtype, bits_from_real(dtype, value));
}

// Those of integers are float64. Nothing if there are too few values for them to increase.
std::optional<Edges> even_edges(DType elements, std::int64_t bins, const Range& range) {
  DType working = range.is_divided_in_float32 ? float32 : float64;
  auto in_working = [&](long double x) { return round_to(working, static_cast<double>(x)); };
  // Halves are exact, and their difference cannot overflow.
  double scale = std::isinf(in_working(range.last - range.first)) ? 2 : 1;
  double start = in_working(range.first) / scale;
  double width = in_working(in_working(range.last) / scale - start);
  double step = in_working(width / in_working(bins));

  Edges edges;
  try {
    std::size_t count = static_cast<std::size_t>(bins) + 1;
    if (count > edges.max_size() || !host_could_hold(count * sizeof(edges[0]))) {
      throw std::bad_alloc();
    }
    edges.reserve(count);
  } catch (const std::bad_alloc&) {
    fail<MemoryError>("histogram: the host has no room for the edges of {} bins", bins);
  }
  for (std::int64_t i = 0; i <= bins; ++i) {
    long double edge = in_working(in_working(in_working(i) * step) + start) * scale;
    if (i == 0 || i == bins) edge = i == 0 ? range.first + 0.0 : range.last;  // NumPy's is not -0.
    edges.push_back(is_floating(elements) ? round_to(elements, in_working(edge)) : edge);
    if (!std::isfinite(edges.back()) || (i > 0 && edges[i] <= edges[i - 1])) return std::nullopt;
  }
  return edges;
}

// One value gets NumPy's margin of a half, doubled until the dtype can tell the edges apart.
std::optional<Edges> edges_around(DType elements, std::int64_t bins, const Range& range) {
  for (long double margin = 0.5;; margin *= 2) {
    Range wider{range.first - margin, range.last + margin, range.is_divided_in_float32};
    std::optional<Edges> edges = even_edges(elements, bins, wider);
    if (edges || margin > std::abs(range.first)) return edges;
  }
}

// The factor by which an edge's distance from the first gives its number, when computed in
// `working` and rounded. Nothing if that fails for any edge, as for bins only a few floats wide.
std::optional<double> bins_per_unit(const std::vector<double>& edges, DType working) {
  double step = (edges.back() - edges[0]) / static_cast<double>(edges.size() - 1);
  double least = kClearOfSubnormals * (working == float64 ? 0x1p-1022 : 0x1p-126);
  double factor = round_to(working, 1 / step);
  if (step < least || factor < least) return std::nullopt;
  for (std::size_t i = 0; i < edges.size(); ++i) {
    double estimate = round_to(working, round_to(working, edges[i] - edges[0]) * factor);
    if (std::abs(estimate - static_cast<double>(i)) > kWorstEstimate) return std::nullopt;
  }
  return factor;
}

Binning bins_of_floats(const Array& x, const std::vector<double>& edges) {
  Array table = array(edges, {x.dtype(), x.device()});
  Array key = astype(x, widen_halves(x.dtype()));
  std::optional<Array> estimate;
  if (auto factor = bins_per_unit(edges, key.dtype())) estimate = (key - edges[0]) * *factor;
  Array places = last_reached(table(Slice(0, -1)), key, estimate);
  return {where(key <= edges.back(), places, -1), table};
}

// Integers are measured from the least that has a bin, so that no float need tell them apart.
Array places_of_integers(const Array& x, const Edges& edges) {
  long double values = std::ldexp(1.0L, x.dtype() == bool_ ? 1 : bit_width(x.dtype()));
  long double least = is_signed_integer(x.dtype()) ? -values / 2 : 0;
  long double low = std::max(std::ceil(edges.front()), least);
  long double high = std::min(std::floor(edges.back()), least + (values - 1));
  if (low > high) return full(x.shape(), -1, {int32, x.device()});

  std::int64_t bins = std::ssize(edges) - 1;
  std::vector<std::uint64_t> starts;
  for (std::int64_t i = 0; i < bins && edges[i] <= high; ++i) {
    starts.push_back(static_cast<std::uint64_t>(std::max(std::ceil(edges[i]), low) - low));
  }
  // What lies below `low` wraps to beyond `high`.
  DType word = x.dtype() == bool_ ? uint8 : unsigned_like(x.dtype());
  Array key = astype(x, word) - static_cast<std::uint64_t>(low < 0 ? low + values : low);

  long double step = (edges.back() - edges.front()) / bins;
  long double farthest = std::max({-edges.front(), edges.back(), 1.0L}) / step;
  std::optional<Array> estimate;
  if (bins <= kMostEstimatedBins && farthest <= kFarthestEstimatedBin) {
    estimate = astype(key, float32) * static_cast<double>(1 / step) +
               static_cast<double>((low - edges.front()) / step);
  }
  Array places = last_reached(array(starts, {word, x.device()}), key, estimate);
  return where(key <= static_cast<std::uint64_t>(high - low), places, -1);
}

// The float32 for an edge between integers. It has the same ones on each side if any float32 does,
// and otherwise an outer edge moves outwards.
float edge_for_integers(long double edge, bool is_first, bool is_last) {
  auto nearest = static_cast<float>(edge);
  bool is_low = is_last && nearest < edge;
  bool is_high = is_first && nearest > edge;
  if (std::abs(edge) <= kDenseIntegers) {
    is_low = !is_last && std::ceil(nearest) < std::ceil(edge);
    is_high = is_last && std::floor(nearest) > std::floor(edge);
  }
  return is_low || is_high ? std::nextafter(nearest, is_low ? kInfinity : -kInfinity) : nearest;
}

Binning bins_of_integers(const Array& x, const Edges& edges) {
  std::vector<float> shown;
  for (std::size_t i = 0; i < edges.size(); ++i) {
    float edge = edge_for_integers(edges[i], i == 0, i + 1 == edges.size());
    shown.push_back(i == 0 ? edge : std::max(edge, shown.back()));
  }
  return {places_of_integers(x, edges), array(shown, {float32, x.device()})};
}

}  // namespace

Binning even_bins(const Array& x, std::int64_t bins, Range range) {
  DType dtype = real_dtype(x.dtype());
  auto first = static_cast<double>(range.first);
  auto last = static_cast<double>(range.last);
  if (!std::isfinite(round_to(dtype, first)) || !std::isfinite(round_to(dtype, last))) {
    fail<ValueError>("histogram: the range from {} to {} is not finite in {}; give one that is",
                     first, last, dtype);
  }
  if (first > last) fail<ValueError>("histogram: the range from {} to {} decreases", first, last);
  std::optional<Edges> edges = range.first == range.last ? edges_around(x.dtype(), bins, range)
                                                         : even_edges(x.dtype(), bins, range);
  if (!edges) {
    fail<ValueError>(
        "histogram: {} has too few values from {} to {} for {} bins; ask for fewer, or give the "
        "edges",
        is_floating(x.dtype()) ? dtype : float64, first, last, bins);
  }
  return is_floating(x.dtype()) ? bins_of_floats(x, {edges->begin(), edges->end()})
                                : bins_of_integers(x, *edges);
}

Array bins_between(const Array& x, const Array& edges) {
  // Integers of any two dtypes compare exactly as they are.
  bool has_floats = is_floating(x.dtype()) || is_floating(edges.dtype());
  DType common = has_floats ? widen_halves(result_type(x.dtype(), edges.dtype())) : int64;
  Array places = last_reached(converted(kRoundUp, edges(Slice(0, -1)), common),
                              converted(kRoundDown, x, common), std::nullopt);
  Array last = converted(kRoundDown, edges(-1), common);
  return where(converted(kRoundUp, x, common) <= last, places, -1);
}

}  // namespace plait::ops
