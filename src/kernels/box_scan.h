// Scans whose operands are permuted, or too narrow to address one by one.
#pragma once

#include <optional>

#include "kernels/lines.h"

namespace plait::kernels {

/// Nothing where another method does as well.
std::optional<Recipe> box_scan_recipe(const graph::Scan& scan, const Lines& lines,
                                      const Capabilities& capabilities);

}  // namespace plait::kernels
