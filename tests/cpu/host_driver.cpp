// Passes a driver's calls on to the CPU's executor.
#include "cpu/host_driver.h"

#include "backends/cpu/executor.h"

namespace plait::test {
namespace {

class HostDriver final : public kernels::Driver {
 public:
  const BackendInfo& info() const override { return executor_.info(); }
  Memory& memory() override { return executor_.memory(); }
  const kernels::Capabilities& capabilities() const override { return capabilities_; }
  std::string source(const ir::Program& program) const override {
    return executor_.source(program);
  }

  std::unique_ptr<kernels::Kernel> compile(const ir::Program& program) override {
    auto kernel = std::make_unique<Kernel>(std::span(program.code).size_bytes());
    kernel->prepared = executor_.prepare(program);
    return kernel;
  }

  void launch(kernels::Kernel& kernel, std::uint32_t groups, std::span<const Buffer* const> buffers,
              std::span<const Bits> parameters) override {
    static_cast<Kernel&>(kernel).prepared->run(groups, buffers, parameters);
  }

 private:
  struct Kernel : kernels::Kernel {
    using kernels::Kernel::Kernel;
    std::unique_ptr<plan::PreparedKernel> prepared;
  };

  cpu::Executor executor_{3};
  plan::KernelLimits limits_ = executor_.kernel_limits();
  kernels::Capabilities capabilities_{.max_buffers = limits_.max_buffers,
                                      .max_group_size = limits_.max_group_size,
                                      .shared_bytes = limits_.shared_bytes,
                                      .fast_shuffles = limits_.has_fast_shuffles,
                                      .has_64_bit_atomics = limits_.has_64_bit_atomics};
};

}  // namespace

std::unique_ptr<kernels::Driver> open_host_driver() { return std::make_unique<HostDriver>(); }

}  // namespace plait::test
