// Users' kernels on the CPU.
#include "backends/cpu/executor.h"
#include "core/fail.h"

namespace plait::cpu {

plan::KernelLimits Executor::kernel_limits() const { return {}; }

std::unique_ptr<plan::PreparedKernel> Executor::prepare(const ir::Program& kernel) {
  fail<DeviceError>("cpu cannot run {}", kernel.name);
}

std::string Executor::source(const ir::Program& kernel) const { return kernel.name; }

}  // namespace plait::cpu
