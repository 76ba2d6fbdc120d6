// The compiled kernels that a device keeps in memory.
#pragma once

#include <chrono>
#include <cstddef>
#include <memory>

#include "core/lru_cache.h"
#include "kernels/driver.h"

namespace plait::kernels {

/// Drivers take memory in proportion to a kernel's code, and kernels differ a hundredfold in size,
/// so the bound is on their code and not on their number. Only the kernels that plans and users
/// hold can take it past that: a loop whose plans are cached must not compile again.
class KernelCache {
 public:
  static constexpr std::size_t kMaxCodeBytes = std::size_t{32} << 20;
  /// Counted for each kernel, since even an empty one costs a driver about as much as this code.
  static constexpr std::size_t kOverheadBytes = std::size_t{8} << 10;

  explicit KernelCache(Driver& driver, std::size_t max_code_bytes = kMaxCodeBytes);

  bool contains(const ir::Program& program) const { return kernels_.contains(program.digest); }

  /// A compile shows in the counters, the trace and PLAIT_DUMP_KERNELS.
  std::shared_ptr<Kernel> find_or_compile(const ir::Program& program);

 private:
  using Clock = std::chrono::steady_clock;

  std::shared_ptr<Kernel> compile(const ir::Program& program);
  void trim_heap_after(Clock::duration compile_time);

  Driver& driver_;
  LruCache<Kernel> kernels_;
  Clock::duration time_for_trims_ = {};  // Negative until compiles have paid for the latest.
};

}  // namespace plait::kernels
