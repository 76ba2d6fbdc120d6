// Picks elements by a condition, or the first of each run.
#include "plait/select.h"

#include <utility>

#include "graph/make.h"
#include "ops/along_axis.h"
#include "ops/check.h"
#include "ops/masks.h"
#include "ops/operands.h"
#include "ops/primitives.h"
#include "ops/runs.h"
#include "ops/scatter.h"
#include "plait/complex.h"
#include "plait/creation.h"
#include "plait/elementwise.h"
#include "plait/indexing.h"
#include "plait/manipulation.h"
#include "plait/scan.h"
#include "plait/sort.h"

namespace plait {
namespace {

Array flattened(const char* function, const Array& x) {
  return reshape(x, ops::node_of(function, x).size);
}

// How often `flags` holds up to each place, and at it.
Array running_count(const Array& flags, std::size_t axis) {
  return cumulative_sum(flags, axis, {.dtype = counting_dtype(flags.shape()[axis])});
}

// `x` with each element moved along `axis` to its entry of `places`, which permute each line.
Array moved(const Array& x, const Array& places, std::size_t axis) {
  graph::NodeRef base = graph::constant(ops::Access::node(x)->device, x.dtype(), x.shape(), 0);
  ops::Addressing where =
      ops::address_along_axis("", *base, places, static_cast<std::int64_t>(axis), IndexMode::clip);
  return ops::wrap(ops::scattered(
      std::move(base),
      {std::move(where), graph::NodeRef(ops::Access::node(x)), graph::Update::place}));
}

// The runs of an array of one axis.
class Runs {
 public:
  explicit Runs(const Array& x) : offsets_(ops::run_offsets(x)) {}

  // The first of each run, from an array of the same length.
  Array firsts(const Array& x) const { return take(x, starts(), 0, {IndexMode::clip}); }
  Array lengths() const { return astype(offsets_(Slice(1, {})) - starts(), int64); }

 private:
  Array starts() const { return offsets_(Slice(0, -1)); }

  Array offsets_;
};

// The elements in order, and the row-major position that each came from. Complex ones go by their
// real parts, and then by the imaginary.
SortByKeyResult sorted_with_origins(const char* function, const Array& x) {
  Array flat = flattened(function, x);
  Array origins = ops::places_along(flat, 0);
  if (!is_complex(x.dtype())) return sort_by_key(flat, origins);
  ops::Arrays columns = ops::sorted({}, {imag(flat), real(flat), origins}, 0);
  columns = ops::sorted({}, {columns[1], columns[0], columns[2]}, 0);
  return {make_complex(columns[0], columns[1]), columns[2]};
}

Array in_order(const char* function, const Array& x) {
  Array flat = flattened(function, x);
  return is_complex(x.dtype()) ? sorted_with_origins(function, flat).keys : sort(flat);
}

// For each element before the sort, the number of its run after it.
Array inverse_indices(const SortByKeyResult& sorted, const Shape& shape) {
  Array runs = astype(running_count(ops::run_heads(sorted.keys), 0) - 1, int64);
  return reshape(moved(runs, sorted.values, 0), shape);
}

Array distinct(const Array& sorted) { return ops::selected(ops::run_heads(sorted), {sorted})[0]; }

}  // namespace

std::vector<Array> nonzero(const Array& x) {
  if (ops::node_of("nonzero", x).shape.empty()) {
    fail<ValueError>("nonzero: the array must have at least one axis; reshape it to (1,)");
  }
  // Positions along one axis are the result itself. Others are divided, which is cheaper if narrow.
  DType dtype = x.ndim() == 1 ? int64 : counting_dtype(x.size());
  std::vector<Array> coordinates =
      ops::unraveled(ops::true_positions(astype(x, bool_), dtype), x.shape());
  for (Array& along : coordinates) along = astype(along, int64);
  return coordinates;
}

PartitionResult stable_partition(const Array& x, const Array& mask, detail::Int axis) {
  const char* function = "stable_partition";
  const graph::Node& node = ops::node_of(function, x);
  std::size_t along = ops::checked_axis(function, axis, node.shape.size());
  if (ops::node_of(function, mask).dtype != bool_) {
    fail<TypeError>("stable_partition: the mask must be bool, not {}", mask.dtype());
  }
  ops::check_same_device(function, node.device, ops::Access::node(mask)->device);
  if (!ops::broadcasts_to(mask.shape(), node.shape)) {
    fail<ValueError>("stable_partition: a mask of shape {} cannot be broadcast to {}", mask.shape(),
                     node.shape);
  }
  Shape lines = node.shape;
  lines[along] = 1;
  if (node.shape[along] == 0) {
    return {empty_like(x), squeeze(zeros(lines, {int64, x.device()}), along)};
  }

  // Lines that share their mask share its scan.
  Shape counted = node.shape;
  std::size_t missing = counted.size() - mask.shape().size();
  for (std::size_t i = 0; i < counted.size(); ++i) {
    if (i != along) counted[i] = i < missing ? 1 : mask.shape()[i - missing];
  }
  Array chosen = broadcast_to(mask, counted);
  Array so_far = running_count(chosen, along);
  std::vector<Index> end(along);
  end.emplace_back(Slice(-1, {}));
  Array total = so_far(end);
  Array places = where(chosen, so_far - 1, total - so_far + ops::places_along(chosen, along));
  return {moved(x, places, along), squeeze(broadcast_to(astype(total, int64), lines), along)};
}

RunLengthResult run_length_encode(const Array& x) {
  Array flat = flattened("run_length_encode", x);
  Runs runs(flat);
  return {runs.firsts(flat), runs.lengths()};
}

Array unique_values(const Array& x) { return distinct(in_order("unique_values", x)); }

UniqueCountsResult unique_counts(const Array& x) {
  auto [values, counts] = run_length_encode(in_order("unique_counts", x));
  return {values, counts};
}

UniqueInverseResult unique_inverse(const Array& x) {
  SortByKeyResult sorted = sorted_with_origins("unique_inverse", x);
  return {distinct(sorted.keys), inverse_indices(sorted, x.shape())};
}

UniqueAllResult unique_all(const Array& x) {
  SortByKeyResult sorted = sorted_with_origins("unique_all", x);
  Runs runs(sorted.keys);
  return {runs.firsts(sorted.keys), astype(runs.firsts(sorted.values), int64),
          inverse_indices(sorted, x.shape()), runs.lengths()};
}

}  // namespace plait
