// Turns an index into a layout, and the coordinates that its arrays add.
#include "ops/subscript.h"

#include <algorithm>
#include <vector>

#include "ops/check.h"
#include "ops/index_array.h"
#include "ops/operands.h"
#include "plait/elementwise.h"
#include "plait/manipulation.h"
#include "plan/executor.h"

namespace plait::ops {
namespace {

using graph::Layout;
using graph::NodeRef;
using Kind = Access::IndexKind;

// What a gather or scatter may bind beside its index arrays: the array, the updates, the indices
// from the host, the fault table and scratch space.
constexpr int kOtherBuffers = 5;

struct Range {
  std::int64_t first;
  std::int64_t count;
  std::int64_t step;
};

Range resolve(const char* function, const Slice& slice, std::int64_t extent) {
  if (slice.step == 0) fail<ValueError>("{}: a slice cannot have a step of 0", function);
  // Going backwards, the place before the first element is -1.
  std::int64_t direction = slice.step > 0 ? 1 : -1;
  std::int64_t low = direction > 0 ? 0 : -1;
  std::int64_t high = extent + low;
  auto place = [&](std::optional<std::int64_t> bound, std::int64_t otherwise) {
    return bound ? std::clamp(*bound < 0 ? *bound + extent : *bound, low, high) : otherwise;
  };
  std::int64_t first = place(slice.start, direction > 0 ? low : high);
  std::int64_t distance = place(slice.stop, direction > 0 ? high : low) - first;
  std::int64_t count = distance * direction > 0 ? (distance - direction) / slice.step + 1 : 0;
  // A step that is never taken may be large enough to overflow a stride.
  return {first, count, count > 1 ? slice.step : 1};
}

// `position` counted from the start of its axis.
std::int64_t checked_position(const char* function, std::int64_t position, int axis,
                              std::int64_t extent) {
  if (position < -extent || position >= extent) {
    fail<IndexError>("{}: index {} is out of range for axis {} of size {}", function, position,
                     axis, extent);
  }
  return position < 0 ? position + extent : position;
}

// The number of axes that no entry names.
std::size_t spare_axes(const char* function, const Shape& shape, std::span<const Index> index) {
  std::size_t named = 0;
  std::size_t ellipses = 0;
  for (const Index& entry : index) {
    Kind kind = Access::kind(entry);
    if (kind == Kind::rest) ++ellipses;
    if (kind != Kind::rest && kind != Kind::new_axis) ++named;
  }
  if (ellipses > 1) fail<IndexError>("{}: an index can have only one ellipsis", function);
  if (named > shape.size()) {
    fail<IndexError>("{}: {} indices are too many for shape {}", function, named, shape);
  }
  return shape.size() - named;
}

// An index array. Its coordinates are the elements of `source` from `offset` on.
struct Term {
  const detail::IndexArray* array;
  graph::IndexAxis axis;
  Shape shape = {};
  NodeRef source = {};
  std::int64_t offset = 0;
};

struct Parsed {
  Layout layout;  // Without the axes of the index arrays.
  std::vector<Term> terms;
  std::size_t place = 0;  // Where those axes go.
};

// Whether nothing, not even an ellipsis that stands for no axes, lies between integers and arrays.
bool positions_are_adjacent(std::span<const Index> index) {
  auto is_position = [](const Index& entry) {
    return Access::kind(entry) == Kind::position || Access::kind(entry) == Kind::array;
  };
  auto first = std::find_if(index.begin(), index.end(), is_position);
  return std::is_partitioned(first, index.end(), is_position);
}

Parsed parse(const char* function, const Layout& source, std::span<const Index> index) {
  const Shape& shape = source.shape;
  const graph::Strides& strides = source.strides;
  std::size_t spare = spare_axes(function, shape, index);
  Parsed result{{.offset = source.offset}};
  Layout& layout = result.layout;
  int axis = 0;
  auto keep = [&](Range range) {
    layout.offset += range.first * strides[axis];
    layout.shape.push_back(range.count);
    layout.strides.push_back(range.step * strides[axis]);
    ++axis;
  };

  for (const Index& entry : index) {
    switch (Access::kind(entry)) {
      case Kind::position:
        layout.offset +=
            checked_position(function, Access::position(entry), axis, shape[axis]) * strides[axis];
        ++axis;
        break;
      case Kind::array:
        result.terms.push_back(
            {&Access::index_array(entry),
             {.extent = shape[axis], .stride = strides[axis], .function = function, .axis = axis}});
        result.place = layout.shape.size();
        ++axis;
        break;
      case Kind::slice: keep(resolve(function, Access::slice(entry), shape[axis])); break;
      case Kind::new_axis:
        layout.shape.push_back(1);
        layout.strides.push_back(0);
        break;
      case Kind::rest:
        for (std::size_t i = 0; i < spare; ++i) keep({0, shape[axis], 1});
        break;
    }
  }
  while (axis < std::ssize(shape)) keep({0, shape[axis], 1});
  check_rank(function, layout.shape.size());
  if (result.place > 0 && !positions_are_adjacent(index)) result.place = 0;
  return result;
}

NodeRef checked_array(const char* function, const Array& positions, const Backend& device) {
  NodeRef node = ref_of(function, positions);
  check_same_device(function, device, node->device);
  if (node->dtype == bool_) {
    fail<TypeError>("{}: an index cannot be a mask of bools; use integers, or where", function);
  }
  if (!is_integer(node->dtype)) {
    fail<IndexError>("{}: index arrays must be integers, not {}", function, node->dtype);
  }
  return node;
}

Shape common_index_shape(const char* function, std::span<const Term> terms) {
  Shape common;
  for (const Term& term : terms) {
    if (!are_broadcastable(common, term.shape)) {
      fail<IndexError>("{}: index arrays of shapes {} and {} cannot be broadcast together",
                       function, common, term.shape);
    }
    common = common_shape(function, common, term.shape);
  }
  return common;
}

// Checks the host's positions, and sends them all to the device in one buffer.
void upload_host_positions(std::span<Term> terms, const Shape& common, Backend& device) {
  std::vector<std::int64_t> positions;
  std::int64_t longest = 0;
  for (Term& term : terms) {
    if (term.array->on_device) continue;
    graph::IndexAxis& axis = term.axis;
    term.offset = std::ssize(positions);
    longest = std::max(longest, axis.extent);
    // They are known to be in range, which spares the kernel its check and the next read its wait.
    axis.bounds = graph::Bounds::clip;
    axis.from_end = false;
    // As in NumPy, arrays that broadcast to nothing name no position, but an integer still does.
    if (element_count(common) == 0 && !term.shape.empty()) continue;
    for (std::int64_t position : term.array->on_host) {
      positions.push_back(checked_position(axis.function, position, axis.axis, axis.extent));
    }
  }
  NodeRef source;
  if (counting_dtype(longest) == int32) {
    std::vector<std::int32_t> narrow(positions.begin(), positions.end());
    source = graph::upload(device, int32, positions.size(), narrow.data());
  } else {
    source = graph::upload(device, int64, positions.size(), positions.data());
  }
  source = plan::admit(std::move(source));
  for (Term& term : terms) {
    if (!term.array->on_device) term.source = source;
  }
}

// Joins the device's index arrays into one, if a kernel could not bind them all.
void join_if_too_many(std::span<Term> terms, Backend& device) {
  auto is_on_device = [](const Term& term) { return term.array->on_device.has_value(); };
  int room = static_cast<plan::Executor&>(device).limits().max_buffers - kOtherBuffers;
  if (std::count_if(terms.begin(), terms.end(), is_on_device) <= room) return;
  std::vector<Array> parts;
  std::int64_t offset = 0;
  for (Term& term : terms) {
    if (!is_on_device(term)) continue;
    Array part = wrap(term.source);
    if (part.dtype() == uint64) part = minimum(part, INT64_MAX);  // It must not turn negative.
    parts.push_back(astype(part, int64));
    term.offset = std::exchange(offset, offset + part.size());
  }
  Array joined = concat(parts, std::nullopt);
  for (Term& term : terms) {
    if (is_on_device(term)) term.source = ref_of(term.axis.function, joined);
  }
}

// `outer` with the axes of `inner` put before its axis `place`.
Layout spliced(const Layout& outer, std::size_t place, const Layout& inner) {
  Layout result{{}, {}, outer.offset + inner.offset};
  auto append = [&](const Layout& from, std::size_t first, std::size_t end) {
    for (std::size_t axis = first; axis < end; ++axis) {
      result.shape.push_back(from.shape[axis]);
      result.strides.push_back(from.strides[axis]);
    }
  };
  append(outer, 0, place);
  append(inner, 0, inner.shape.size());
  append(outer, place, outer.shape.size());
  return result;
}

}  // namespace

bool has_arrays(std::span<const Index> index) {
  return std::any_of(index.begin(), index.end(),
                     [](const Index& entry) { return Access::kind(entry) == Kind::array; });
}

Layout subscript(const char* function, const Shape& shape, std::span<const Index> index) {
  if (has_arrays(index)) {
    fail<TypeError>("{}: index arrays do not make a view; use integers and slices", function);
  }
  return parse(function, Layout::row_major(shape), index).layout;
}

Addressing address(const char* function, const graph::Node& array, std::span<const Index> index) {
  return address(function, array.device, Layout::row_major(array.shape), index);
}

Addressing address(const char* function, Backend& device, const Layout& part,
                   std::span<const Index> index) {
  auto [layout, terms, place] = parse(function, part, index);
  if (terms.empty()) return {layout};
  for (Term& term : terms) {
    const std::optional<Array>& on_device = term.array->on_device;
    if (on_device) term.source = checked_array(function, *on_device, device);
    term.shape = on_device ? term.source->shape : term.array->host_shape;
  }
  Shape common = common_index_shape(function, terms);
  Addressing result{spliced(layout, place, broadcast_layout({}, common)), place,
                    place + common.size()};
  check_shape(function, result.layout.shape);

  upload_host_positions(terms, common, device);
  join_if_too_many(terms, device);
  Layout repeats = broadcast_layout({}, layout.shape);
  for (const Term& term : terms) {
    Layout coordinates = broadcast_layout(term.shape, common);
    coordinates.offset = term.offset;
    result.add(term.source, spliced(repeats, place, coordinates), term.axis);
  }
  return result;
}

}  // namespace plait::ops
