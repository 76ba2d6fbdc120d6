// Turns integers, slices, new axes and an ellipsis into a layout.
#include "ops/subscript.h"

#include <algorithm>

#include "ops/access.h"
#include "ops/check.h"

namespace plait::ops {
namespace {

using Kind = Access::IndexKind;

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

// The number of axes that no entry names.
std::size_t spare_axes(const char* function, const Shape& shape, std::span<const Index> index) {
  std::size_t named = 0;
  std::size_t ellipses = 0;
  for (const Index& entry : index) {
    Kind kind = Access::kind(entry);
    if (kind == Kind::array) {
      fail<TypeError>("{}: index arrays do not make a view; use integers and slices", function);
    }
    if (kind == Kind::rest) ++ellipses;
    if (kind == Kind::position || kind == Kind::slice) ++named;
  }
  if (ellipses > 1) fail<IndexError>("{}: an index can have only one ellipsis", function);
  if (named > shape.size()) {
    fail<IndexError>("{}: {} indices are too many for shape {}", function, named, shape);
  }
  return shape.size() - named;
}

}  // namespace

graph::Layout subscript(const char* function, const Shape& shape, std::span<const Index> index) {
  std::size_t spare = spare_axes(function, shape, index);
  graph::Strides strides = graph::Layout::row_major(shape).strides;
  graph::Layout result;
  std::size_t axis = 0;
  auto keep = [&](Range range) {
    result.offset += range.first * strides[axis];
    result.shape.push_back(range.count);
    result.strides.push_back(range.step * strides[axis]);
    ++axis;
  };

  for (const Index& entry : index) {
    switch (Access::kind(entry)) {
      case Kind::position: {
        std::int64_t position = Access::position(entry);
        if (position < -shape[axis] || position >= shape[axis]) {
          fail<IndexError>("{}: index {} is out of range for axis {} of size {}", function,
                           position, axis, shape[axis]);
        }
        result.offset += (position < 0 ? position + shape[axis] : position) * strides[axis];
        ++axis;
        break;
      }
      case Kind::slice: keep(resolve(function, Access::slice(entry), shape[axis])); break;
      case Kind::new_axis:
        result.shape.push_back(1);
        result.strides.push_back(0);
        break;
      case Kind::array: break;
      case Kind::rest:
        for (std::size_t i = 0; i < spare; ++i) keep({0, shape[axis], 1});
        break;
    }
  }
  while (axis < shape.size()) keep({0, shape[axis], 1});
  check_rank(function, result.shape.size());
  return result;
}

}  // namespace plait::ops
