// The rules of a grid.
#include "language/geometry.h"

#include <algorithm>

#include "core/fail.h"

namespace plait::language {
namespace {

constexpr std::size_t kMaxAxes = 3;

// 256 threads, with a whole subgroup along the last axis, where neighbours share memory.
Shape default_group_size(std::size_t rank) {
  if (rank == 1) return {256};
  return rank == 2 ? Shape{8, 32} : Shape{2, 4, 32};
}

// Whether every extent, and their product, is at most `limit`.
bool fits(const Shape& shape, std::int64_t limit) {
  std::int64_t product = 1;
  for (std::int64_t extent : shape) {
    if (extent > limit) return false;
    product = std::min(product * extent, limit + 1);
  }
  return product <= limit;
}

}  // namespace

Geometry Geometry::of(const std::string& kernel, const kernel::Grid& grid,
                      const std::string& device, int max_group_size) {
  bool exact = !grid.threads.empty();
  if (exact != grid.groups.empty()) {
    fail<ValueError>("{}: the grid needs either threads or groups, and has {}", kernel,
                     exact ? "both" : "neither; for an array of rank 0, give its size()");
  }
  const Shape& given = exact ? grid.threads : grid.groups;
  const char* what = exact ? "threads" : "groups";
  if (given.size() > kMaxAxes || *std::min_element(given.begin(), given.end()) < 0) {
    fail<ValueError>(
        "{}: {} must be one to three extents of 0 or more, not {}; x.size() serves any rank",
        kernel, what, given);
  }
  Geometry geometry{grid.group_size.empty() ? default_group_size(given.size()) : grid.group_size};
  const Shape& size = geometry.group_size;
  if (size.size() != given.size() || *std::min_element(size.begin(), size.end()) < 1) {
    fail<ValueError>("{}: group_size {} needs an extent of 1 or more for each axis of {} {}",
                     kernel, size, what, given);
  }
  if (!fits(size, max_group_size)) {
    fail<ValueError>("{}: group_size {} is beyond the {} threads that {} allows a workgroup",
                     kernel, size, max_group_size, device);
  }
  for (std::size_t axis = 0; axis < given.size(); ++axis) {
    std::int64_t count = given[axis];
    geometry.groups.push_back(exact ? count / size[axis] + (count % size[axis] != 0 ? 1 : 0)
                                    : count);
  }
  if (!fits(geometry.groups, INT32_MAX)) {
    fail<ValueError>("{}: {} workgroups are beyond the limit of {} for a launch", kernel,
                     geometry.groups, INT32_MAX);
  }
  for (std::size_t axis = 0; axis < given.size(); ++axis) {
    geometry.threads.push_back(exact ? given[axis] : given[axis] * size[axis]);
  }
  return geometry;
}

}  // namespace plait::language
