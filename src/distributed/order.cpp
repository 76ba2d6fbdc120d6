// The best few of a split array, and its sample sort.
#include <algorithm>
#include <utility>

#include "distributed/shards.h"
#include "ops/access.h"
#include "ops/check.h"
#include "plait/plait.h"

namespace plait::distributed {
namespace {

// A cut misses its place by at most about this part of an even share.
constexpr std::int64_t kCutsPerShare = 8;

std::size_t axis_of(const Call& call, const Array& x, std::int64_t axis) {
  return ops::checked_axis(call.function, axis, ops::node_of(call.function, x).shape.size());
}

// Rows arrive in the order of the ranks, so ties still go to the lowest index.
TopKResult best(Call& call, const Array& x, std::int64_t k, std::int64_t axis,
                const TopKOptions& options) {
  const std::size_t along = axis_of(call, x, axis);
  const Shards shards(call, x,
                      {term("k", k), term("the axis", along), term("largest", options.largest)});
  if (along != 0) return top_k(x, k, axis, options);
  top_k(shards.stand_in(), k, 0, options);

  Counts offered;
  for (Rows run : shards.runs()) offered.push_back(std::min(k, run.count()));
  const TopKResult own = top_k(x, offered[call.rank], 0, options);
  const TopKResult top = top_k(gathered(call, own.values, offered), k, 0, options);
  const Array indices = gathered(call, own.indices + shards.own().start, offered);
  return {top.values, take_along_axis(indices, top.indices, 0)};
}

// How many of `sorted` come before each of `values`, and perhaps how many equal it as well.
Counts places_in(const Array& sorted, const Array& values, bool descending, bool with_equals) {
  const SearchSortedOptions side{.side = with_equals != descending ? Side::right : Side::left};
  const Array places = descending ? sorted.size() - searchsorted(flip(sorted), values, side)
                                  : searchsorted(sorted, values, side);
  return places.to_vector<std::int64_t>();
}

// The run of this rank's `sorted` elements that goes to each rank. Every rank samples at one
// stride, so each sample stands for equally many. A sample's rank and place break its ties, which
// keeps the sort stable and the shares even however many elements are equal.
std::vector<Rows> runs_for_ranks(Call& call, const Shards& shards, const Array& sorted,
                                 const SortOptions& options) {
  const std::int64_t total = shards.shape()[0];
  if (total == 0) return divided(0, call.size);
  const std::int64_t stride =
      std::max<std::int64_t>(total / call.size / call.size / kCutsPerShare, 1);
  Counts sampled;
  for (Rows run : shards.runs()) sampled.push_back(ceil_div(run.count(), stride));
  const Array samples = gathered(call, sorted(Slice({}, {}, stride)), sampled);

  Counts marks;
  for (int rank = 1; rank < call.size; ++rank) marks.push_back(samples.size() * rank / call.size);
  const Array chosen = argsort(samples, 0, options)(marks);
  const Counts before = places_in(sorted, samples(chosen), options.descending, false);
  const Counts through = places_in(sorted, samples(chosen), options.descending, true);

  const Rows own = adjoining(sampled)[call.rank];
  std::vector<Rows> runs = {{0, sorted.size()}};
  for (std::int64_t sample : chosen.to_vector<std::int64_t>()) {
    const std::size_t i = runs.size() - 1;
    runs.back().stop = sample < own.start   ? before[i]
                       : sample >= own.stop ? through[i]
                                            : (sample - own.start) * stride;
    runs.push_back({runs.back().stop, sorted.size()});
  }
  return runs;
}

Array sample_sort(Call& call, const Array& x, std::int64_t axis, const SortOptions& options,
                  bool gives_indices) {
  const std::size_t along = axis_of(call, x, axis);
  const Shards shards(call, x, {term("the axis", along), term("descending", options.descending)});
  if (along != 0) return gives_indices ? argsort(x, axis, options) : sort(x, axis, options);
  if (x.ndim() > 1) {
    fail<ValueError>(
        "{}: only an array of one axis can be sorted across ranks, not one of shape {}",
        call.function, shards.shape());
  }
  SortByKeyResult own;
  if (gives_indices) {
    own = sort_by_key(x, arange(shards.own().start, shards.own().stop, {.device = x.device()}), 0,
                      options);
  } else {
    own.keys = sort(x, 0, options);
  }
  const std::vector<Rows> outgoing = runs_for_ranks(call, shards, own.keys, options);
  const Counts incoming = call.trade({}, counts_of(outgoing));
  const Array keys = route(call, std::exchange(own.keys, {}), outgoing, incoming);
  if (!gives_indices) return sort(keys, 0, options);
  return sort_by_key(keys, route(call, own.values, outgoing, incoming), 0, options).values;
}

}  // namespace

TopKResult top_k(const Communicator& comm, const Array& shard, detail::Int k, detail::Int axis,
                 const TopKOptions& options) {
  return together(comm, "top_k", [&](Call& call) { return best(call, shard, k, axis, options); });
}

Array sort(const Communicator& comm, const Array& shard, detail::Int axis,
           const SortOptions& options) {
  return together(comm, "sort",
                  [&](Call& call) { return sample_sort(call, shard, axis, options, false); });
}

Array argsort(const Communicator& comm, const Array& shard, detail::Int axis,
              const SortOptions& options) {
  return together(comm, "argsort",
                  [&](Call& call) { return sample_sort(call, shard, axis, options, true); });
}

}  // namespace plait::distributed
