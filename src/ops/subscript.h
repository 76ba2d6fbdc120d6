// Python's basic indexing.
#pragma once

#include <span>

#include "graph/layout.h"
#include "plait/index.h"

namespace plait::ops {

/// The elements that `index` names in an array of `shape`.
graph::Layout subscript(const char* function, const Shape& shape, std::span<const Index> index);

}  // namespace plait::ops
