// The positions behind an `Index` that is an array.
#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "plait/array.h"

namespace plait::detail {

struct IndexArray {
  /// The positions, unless they are on the host.
  std::optional<Array> on_device = {};
  /// Otherwise they are these, in row-major order.
  std::vector<std::int64_t> on_host = {};
  Shape host_shape = {};

  std::atomic<std::size_t> handles = 1;
};

}  // namespace plait::detail
