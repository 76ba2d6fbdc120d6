// NumPy's indexing.
#pragma once

#include <span>

#include "ops/addressing.h"
#include "plait/index.h"

namespace plait::ops {

/// Whether any entry is an index array.
bool has_arrays(std::span<const Index> index);

/// The view that `index` names in an array of `shape`. Throws TypeError if it has arrays.
graph::Layout subscript(const char* function, const Shape& shape, std::span<const Index> index);

/// The elements that any `index` names in `array`.
Addressing address(const char* function, const graph::Node& array, std::span<const Index> index);

}  // namespace plait::ops
