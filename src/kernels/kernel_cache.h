// The compiled kernels that a device keeps in memory.
#pragma once

#include <cstddef>
#include <memory>

#include "core/lru_cache.h"
#include "kernels/driver.h"

namespace plait::kernels {

class KernelCache {
 public:
  /// Drivers take memory in proportion to a kernel's code, and kernels differ a hundredfold in
  /// size, so the bound is on `Kernel::code_bytes` and not on their number.
  static constexpr std::size_t kMaxCodeBytes = std::size_t{32} << 20;

  explicit KernelCache(Driver& driver, std::size_t max_code_bytes = kMaxCodeBytes);

  bool contains(const ir::Program& program) const { return kernels_.contains(program.digest); }

  /// A compile shows in the counters, the trace and PLAIT_DUMP_KERNELS.
  std::shared_ptr<Kernel> find_or_compile(const ir::Program& program);

 private:
  std::shared_ptr<Kernel> compile(const ir::Program& program);

  Driver& driver_;
  LruCache<Kernel> kernels_;
};

}  // namespace plait::kernels
