// What a kernel takes of a device, and whether the device has that much.
#pragma once

#include <cstdint>
#include <string_view>

#include "ir/program.h"

namespace plait::ir {

struct Limits {
  std::int64_t group_size = 0;
  std::int64_t buffers = 0;
  std::int64_t shared_bytes = 0;     // For one workgroup.
  std::int64_t local_bytes = 0;      // For one thread.
  std::int64_t array_alignment = 1;  // Each array takes a multiple of this.
  std::int64_t parameter_bytes = 0;  // Each parameter is aligned to its size.
  std::int64_t depth = 0;            // Of nested branches and loops.
};

/// For each storage, whether the code accesses it. The others take no room.
std::vector<bool> used_storage(const Program& kernel);

/// The room that the shared or the local arrays take.
std::int64_t array_bytes(const Program& kernel, Space space, std::int64_t alignment);

/// The most branches and loops around any instruction.
std::int64_t deepest_nesting(const Program& kernel);

/// Throws ValueError with the kernel's name, its need and the limit of `device`.
void check_limits(const Program& kernel, const Limits& limits, std::string_view device);

}  // namespace plait::ir
