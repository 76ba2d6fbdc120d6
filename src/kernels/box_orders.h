// The orders that the large arrays of a step have in memory.
#pragma once

#include <vector>

#include "kernels/tiling.h"

namespace plait::kernels {

/// A run of this many adjacent bytes is read as fast as any.
inline constexpr int kLongRun = 128;

/// A way through the rows of a step, along which some arrays have long runs.
struct Order {
  plan::AxisList axes;           // Fastest first.
  int element_bytes = 1;         // Of the largest of those arrays.
  SmallVector<int> values = {};  // Their loads, or the serial reductions that those are in.
};

/// The row axes that an address depends on, fastest first.
plan::AxisList axes_by_stride(const plan::Step& step, const plan::Address& address);

/// The order of the stores comes first. Nothing if there are too many, or if addresses depend on
/// data.
std::vector<Order> find_orders(const plan::Step& step, const Survey& survey);

/// The same for the loads that depend on the `reduced` axes, the largest first.
std::vector<Order> find_orders_of_loads(const plan::Step& step, const Survey& survey,
                                        plan::AxisSet reduced);

}  // namespace plait::kernels
