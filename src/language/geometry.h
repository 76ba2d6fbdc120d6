// A launch's grid, checked and filled in.
#pragma once

#include <cstdint>
#include <string>

#include "core/types.h"
#include "plait/kernel/launch.h"

namespace plait::language {

/// All three have the same one to three axes.
struct Geometry {
  /// Throws ValueError, in the name of `kernel`, if the grid is malformed or beyond the limits.
  static Geometry of(const std::string& kernel, const kernel::Grid& grid, const std::string& device,
                     int max_group_size);

  Shape group_size;
  Shape groups;
  Shape threads;  // Those beyond, in the last workgroups, end at once.
};

}  // namespace plait::language
