// Strided views over the row-major elements of an array.
#pragma once

#include <cstdint>
#include <optional>

#include "core/types.h"

namespace plait::graph {

using Strides = SmallVector<std::int64_t>;

/// Element (i, j, ...) of a view is element `offset + i * strides[0] + j * strides[1] + ...` of
/// its source, counted in row-major order. Strides may be negative or zero.
struct Layout {
  Shape shape;
  Strides strides;
  std::int64_t offset = 0;

  static Layout row_major(const Shape& shape);

  /// Whether the elements are adjacent and in order, from `offset` on.
  bool is_contiguous() const;
  /// The number of elements, leaving out the repeats of a broadcast.
  std::int64_t distinct_count() const;
  /// The same elements in the same order, on as few axes as possible.
  Layout collapsed() const;

  friend bool operator==(const Layout&, const Layout&) = default;
};

/// `outer`, a view of the view `inner`, as a view of `inner`'s source. There is none if a step
/// along an axis of `outer` sometimes carries from one axis of `inner` into the next.
std::optional<Layout> compose(const Layout& outer, const Layout& inner);

}  // namespace plait::graph
