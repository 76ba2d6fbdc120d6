// Collapsing and composing strided views.
#include "graph/layout.h"

namespace plait::graph {
namespace {

Strides coordinates_of(std::int64_t position, const Shape& shape) {
  Strides coordinates(shape.size(), 0);
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    coordinates[axis] = position % shape[axis];
    position /= shape[axis];
  }
  return coordinates;
}

}  // namespace

Layout Layout::row_major(const Shape& shape) {
  Layout layout{shape, Strides(shape.size(), 0)};
  if (element_count(shape) == 0) return layout;
  std::int64_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    layout.strides[axis] = stride;
    stride *= shape[axis];
  }
  return layout;
}

bool Layout::is_contiguous() const {
  Layout flat = collapsed();
  return flat.shape.empty() || (flat.shape.size() == 1 && flat.strides[0] == 1);
}

std::int64_t Layout::distinct_count() const {
  std::int64_t count = 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (strides[axis] != 0) count *= shape[axis];
  }
  return count;
}

Layout Layout::collapsed() const {
  Layout flat{{}, {}, offset};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    if (!flat.shape.empty() && flat.strides.back() == strides[axis] * shape[axis]) {
      flat.shape[flat.shape.size() - 1] *= shape[axis];
      flat.strides.back() = strides[axis];
    } else {
      flat.shape.push_back(shape[axis]);
      flat.strides.push_back(strides[axis]);
    }
  }
  return flat;
}

std::optional<Layout> compose(const Layout& outer, const Layout& inner) {
  Layout flat = inner.collapsed();
  std::size_t rank = flat.shape.size();
  Strides origin = coordinates_of(outer.offset, flat.shape);
  Layout result{outer.shape, Strides(outer.shape.size(), 0), flat.offset};
  for (std::size_t k = 0; k < rank; ++k) result.offset += origin[k] * flat.strides[k];

  // Take the first step along each axis to be typical. That is exact if it keeps every coordinate
  // in range, since a position has only one set of such coordinates.
  Strides least = origin;
  Strides most = origin;
  for (std::size_t axis = 0; axis < outer.shape.size(); ++axis) {
    if (outer.shape[axis] == 1) continue;
    Strides next = coordinates_of(outer.offset + outer.strides[axis], flat.shape);
    for (std::size_t k = 0; k < rank; ++k) {
      std::int64_t step = next[k] - origin[k];
      std::int64_t reach = 0;
      if (__builtin_mul_overflow(step, outer.shape[axis] - 1, &reach)) return std::nullopt;
      (step < 0 ? least : most)[k] += reach;
      if (least[k] < 0 || most[k] >= flat.shape[k]) return std::nullopt;
      result.strides[axis] += step * flat.strides[k];
    }
  }
  return result;
}

}  // namespace plait::graph
