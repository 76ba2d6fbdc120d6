// Runs one launch under the checker.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "backends/cpu/workgroups/interpreter.h"
#include "core/memory.h"
#include "ir/program.h"

namespace plait::check {

/// How a program uses one storage.
struct StorageUse {
  /// The size of its smallest access, or 0 if it has none. Accesses are aligned to their sizes, so
  /// following cells of this size is as exact as following bytes.
  std::size_t cell_bytes = 0;
  /// The size of the elements that it stores, or 0 if it only reads.
  std::size_t stored_bytes = 0;
};

std::vector<StorageUse> storage_uses(const ir::Program& program);

struct Launch {
  const ir::Program& program;
  std::span<const StorageUse> uses;
  std::uint32_t groups;
  std::span<const Buffer* const> buffers;
  std::span<const Bits> parameters;
};

/// Throws KernelError at the first fault. After any exception, no buffer has changed.
void run_checked(const Launch& launch, const cpu::Interpreter& interpreter, std::byte* workspace);

}  // namespace plait::check
