// Gathers and scatters: each works out which elements its indices address.
#include "plait/indexing.h"

#include <algorithm>
#include <vector>

#include "graph/make.h"
#include "ops/check.h"
#include "ops/operands.h"
#include "ops/promote.h"
#include "plait/control.h"
#include "plait/reduction.h"

namespace plait {
namespace {

using graph::Layout;
using graph::NodeRef;

graph::Bounds bounds_of(IndexMode mode) {
  switch (mode) {
    case IndexMode::drop: return graph::Bounds::drop;
    case IndexMode::clip: return graph::Bounds::clip;
    case IndexMode::wrap: return graph::Bounds::wrap;
    default: return graph::Bounds::raise;
  }
}

// The elements of an array that some indices address.
struct Addressing {
  Layout layout;
  std::vector<graph::Indices> indices;
  bool drops_all = false;  // An indexed axis is empty, and the mode allows that.
};

// Which axes of an array are indexed, and how the indices are laid out.
struct Pattern {
  std::size_t first_axis = 0;  // The axes before it stay, as do those after the indexed ones.
  std::size_t axis_count = 1;
  std::size_t batch_count = 0;  // Leading axes of the indices that run along the array's own.
  bool has_tuples = false;      // Whether the last axis of the indices holds their coordinates.
  IndexMode mode = IndexMode::raise;
  bool from_end = true;
};

NodeRef checked_indices(const char* function, const Array& indices, const Backend& device) {
  NodeRef node = ops::ref_of(function, indices);
  ops::check_same_device(function, device, node->device);
  if (!is_integer(node->dtype)) {
    fail<TypeError>("{}: indices must be integers, not {}", function, node->dtype);
  }
  return node;
}

Addressing address(const char* function, const Shape& shape, const NodeRef& indices,
                   const Pattern& pattern) {
  graph::Strides strides = Layout::row_major(shape).strides;
  graph::Strides index_strides = Layout::row_major(indices->shape).strides;
  Addressing result;
  Layout coordinates;  // Of the first coordinate of each element, in `indices`.
  auto add_axis = [&](std::int64_t extent, std::int64_t stride, std::int64_t index_stride) {
    result.layout.shape.push_back(extent);
    result.layout.strides.push_back(stride);
    coordinates.strides.push_back(index_stride);
  };
  std::size_t end_axis = pattern.first_axis + pattern.axis_count;
  std::size_t index_rank = indices->shape.size() - (pattern.has_tuples ? 1 : 0);
  for (std::size_t axis = 0; axis < pattern.first_axis; ++axis) {
    add_axis(shape[axis], strides[axis], axis < pattern.batch_count ? index_strides[axis] : 0);
  }
  for (std::size_t axis = pattern.batch_count; axis < index_rank; ++axis) {
    add_axis(indices->shape[axis], 0, index_strides[axis]);
  }
  for (std::size_t axis = end_axis; axis < shape.size(); ++axis) {
    add_axis(shape[axis], strides[axis], 0);
  }
  ops::check_shape(function, result.layout.shape);
  coordinates.shape = result.layout.shape;

  for (std::size_t axis = pattern.first_axis; axis < end_axis; ++axis, ++coordinates.offset) {
    if (shape[axis] == 0 && element_count(coordinates.shape) > 0) {
      if (pattern.mode != IndexMode::drop) {
        fail<IndexError>("{}: every index is out of range for axis {} of size 0", function, axis);
      }
      result.drops_all = true;
    }
    result.indices.push_back({ops::view(indices, coordinates),
                              {shape[axis], strides[axis], bounds_of(pattern.mode),
                               pattern.from_end, function, static_cast<int>(axis)}});
  }
  return result;
}

// The pattern of `gather_nd` and `scatter_nd`.
Pattern tuple_pattern(const char* function, const Shape& shape, const Shape& indices,
                      std::int64_t batch_dims, IndexMode mode) {
  if (indices.empty()) fail<ValueError>("{}: indices must have at least one axis", function);
  auto batch = static_cast<std::size_t>(batch_dims);
  if (batch_dims < 0 || batch >= indices.size() || batch > shape.size() ||
      !std::equal(shape.begin(), shape.begin() + batch, indices.begin())) {
    fail<ValueError>("{}: shape {} and indices {} do not share {} batch axes", function, shape,
                     indices, batch_dims);
  }
  bool has_tuples = indices.size() > 1;
  auto length = static_cast<std::size_t>(has_tuples ? indices[indices.size() - 1] : 1);
  if (length == 0 || length > shape.size() - batch) {
    fail<ValueError>("{}: indices {} have {} coordinates each, and shape {} has {} axes to index",
                     function, indices, length, shape, shape.size() - batch);
  }
  return {batch, length, batch, has_tuples, mode};
}

Array gathered(const NodeRef& source, Addressing where) {
  NodeRef node = where.drops_all
                     ? graph::constant(source->device, source->dtype, where.layout.shape, 0)
                     : graph::gather(source, where.layout, where.indices);
  where.indices.clear();  // Or the planner would take them for arrays that the user still names.
  return ops::admitted(std::move(node));
}

NodeRef scattered(NodeRef target, Addressing where, NodeRef updates, graph::Update update) {
  if (where.drops_all || updates->size == 0) return target;
  target = graph::scatter(target, where.layout, where.indices, updates, update);
  where.indices.clear();  // As in `gathered`.
  updates = {};
  return plan::admit(std::move(target));
}

// The dtype in which a scatter adds elements of `dtype`.
DType adding_dtype(DType dtype, std::int64_t update_count) {
  return dtype == bool_ ? counting_dtype(update_count + 1) : ops::widen_halves(dtype);
}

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

}  // namespace

Array take(const Array& x, const Array& indices, std::optional<detail::Int> axis,
           const TakeOptions& options) {
  NodeRef source = ops::ref_of("take", x);
  if (!axis && source->shape.size() > 1) {
    fail<ValueError>("take: an array of shape {} needs an axis", source->shape);
  }
  Pattern pattern{.first_axis = ops::checked_axis("take", axis.value_or(0), source->shape.size()),
                  .mode = options.mode};
  NodeRef index = checked_indices("take", indices, source->device);
  return gathered(source, address("take", source->shape, index, pattern));
}

Array gather_nd(const Array& x, const Array& indices, const GatherOptions& options) {
  NodeRef source = ops::ref_of("gather_nd", x);
  NodeRef index = checked_indices("gather_nd", indices, source->device);
  Pattern pattern =
      tuple_pattern("gather_nd", source->shape, index->shape, options.batch_dims, options.mode);
  return gathered(source, address("gather_nd", source->shape, index, pattern));
}

Array scatter_nd(const Array& target, const Array& indices, const Operand& updates,
                 const ScatterOptions& options) {
  const char* function = "scatter_nd";
  NodeRef base = ops::ref_of(function, target);
  DType dtype = base->dtype;
  NodeRef index = checked_indices(function, indices, base->device);
  Addressing where = address(function, base->shape, index,
                             tuple_pattern(function, base->shape, index->shape, 0, options.mode));
  ops::Frame frame{function, &base->device, where.layout.shape};
  const Array* given = ops::Access::array(updates);
  if (given != nullptr && !ops::broadcasts_to(ops::node_of(function, *given).shape, frame.shape)) {
    fail<ValueError>(
        "scatter_nd: updates of shape {} do not fit indices {} into a target of shape {}; "
        "expected {}",
        given->shape(), index->shape, base->shape, frame.shape);
  }
  if (options.op == Combine::assign) {
    return ops::wrap(
        scattered(base, std::move(where), frame.fit(updates, dtype), graph::Update::assign));
  }
  ops::check_same_kind(function, ops::promote(function, target, updates), dtype);
  DType adding = adding_dtype(dtype, element_count(frame.shape));
  // A scalar is weak, so it rounds to the target's dtype first.
  NodeRef addends = ops::cast(frame.fit(updates, given != nullptr ? adding : dtype), adding);
  NodeRef sums =
      scattered(ops::cast(base, adding), std::move(where), std::move(addends), graph::Update::add);
  return ops::wrap(ops::cast(std::move(sums), dtype));
}

Array bincount(const Array& x, const BincountOptions& options) {
  const char* function = "bincount";
  Backend& device = ops::node_of(function, x).device;
  NodeRef index = x.dtype() == bool_ ? ops::cast(ops::ref_of(function, x), uint8)
                                     : checked_indices(function, x, device);
  DType dtype = int64;
  DType adding = counting_dtype(index->size);
  if (options.weights) {
    const graph::Node& weights = ops::node_of(function, *options.weights);
    if (weights.shape != index->shape) {
      fail<ValueError>("bincount: weights of shape {} do not match values of shape {}",
                       weights.shape, index->shape);
    }
    dtype = ops::real_dtype(weights.dtype);
    adding = ops::widen_halves(dtype);
  }
  Shape bins = options.length ? std::int64_t{*options.length} : bins_needed(x, options.mode);
  ops::check_shape(function, bins);

  ops::Frame frame{function, &device, index->shape};
  NodeRef sums =
      scattered(graph::constant(device, adding, bins, 0),
                address(function, bins, index, {.mode = options.mode, .from_end = false}),
                options.weights ? frame.fit(*options.weights, adding) : frame.fit(1, adding),
                graph::Update::add);
  return ops::wrap(ops::cast(std::move(sums), dtype));
}

}  // namespace plait
