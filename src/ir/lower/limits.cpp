// Measures a kernel against the limits of a device.
#include "ir/lower/limits.h"

#include <algorithm>

#include "core/fail.h"
#include "ir/lower/control_flow.h"

namespace plait::ir {
namespace {

std::int64_t bytes_of(DType dtype) { return static_cast<std::int64_t>(itemsize(dtype)); }

std::int64_t bound_buffers(const Program& kernel) {
  std::vector<bool> used = used_storage(kernel);
  std::int64_t count = 0;
  for (std::size_t i = 0; i < used.size(); ++i) {
    if (used[i] && is_global(kernel.storage[i].space)) ++count;
  }
  return count;
}

std::int64_t parameter_bytes(const Program& kernel) {
  std::int64_t bytes = 0;
  for (DType dtype : kernel.parameters) bytes = round_up(bytes, bytes_of(dtype)) + bytes_of(dtype);
  return bytes;
}

}  // namespace

std::vector<bool> used_storage(const Program& kernel) {
  std::vector<bool> used(kernel.storage.size());
  for (const Instruction& access : kernel.code) {
    Kind kind = access.kind;
    if (kind == Kind::load || kind == Kind::store || kind == Kind::atomic) {
      used[access.immediate] = true;
    }
  }
  return used;
}

std::int64_t array_bytes(const Program& kernel, Space space, std::int64_t alignment) {
  std::vector<bool> used = used_storage(kernel);
  std::int64_t bytes = 0;
  for (std::size_t i = 0; i < used.size(); ++i) {
    const Storage& array = kernel.storage[i];
    if (!used[i] || array.space != space) continue;
    bytes += round_up(std::max<std::int64_t>(array.length, 1) * bytes_of(array.dtype), alignment);
  }
  return bytes;
}

std::int64_t deepest_nesting(const Program& kernel) {
  std::int64_t depth = 0;
  std::int64_t deepest = 0;
  for (const Instruction& instruction : kernel.code) {
    if (opens_statement(instruction.kind)) deepest = std::max(deepest, ++depth);
    if (instruction.kind == Kind::end) --depth;
  }
  return deepest;
}

void check_limits(const Program& kernel, const Limits& limits, std::string_view device) {
  auto check = [&](std::int64_t need, std::int64_t limit, std::string_view what) {
    if (need <= limit) return;
    fail<ValueError>("{} needs {} {} on {}, whose limit is {}", kernel.name, need, what, device,
                     limit);
  };
  check(kernel.group_size, limits.group_size, "threads in a workgroup");
  check(bound_buffers(kernel), limits.buffers, "buffers");
  check(array_bytes(kernel, Space::shared, limits.array_alignment), limits.shared_bytes,
        "bytes of shared memory, with padding and scratch space,");
  check(array_bytes(kernel, Space::local, limits.array_alignment), limits.local_bytes,
        "bytes of local arrays, with padding,");
  check(parameter_bytes(kernel), limits.parameter_bytes, "bytes of scalar arguments");
  check(deepest_nesting(kernel), limits.depth, "levels of nested branches and loops");
}

}  // namespace plait::ir
