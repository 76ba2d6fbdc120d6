// The driver of the `check` device.
#include "backends/check/check.h"

#include <algorithm>
#include <new>
#include <utility>

#include "backends/check/launch.h"
#include "backends/check/memory.h"
#include "backends/check/races.h"
#include "backends/cuda/cuda.h"
#include "backends/through_host.h"
#include "core/fail.h"

namespace plait::check {
namespace {

// Few, so that small arrays already take the strategies that fill a device.
constexpr int kMultiprocessors = 8;

struct InterpretedKernel final : kernels::Kernel {
  explicit InterpretedKernel(const ir::Program& kernel)
      : Kernel(std::span(kernel.code).size_bytes()),
        program(kernel),
        interpreter(program, true),
        uses(storage_uses(program)) {}

  ir::Program program;
  cpu::Interpreter interpreter;
  std::vector<StorageUse> uses;
};

class CheckDriver final : public kernels::Driver {
 public:
  explicit CheckDriver(const std::string& name)
      : info_{.name = name, .description = "an interpreter that reports faults in kernels"},
        memory_(name),
        capabilities_(cuda::capabilities_of(kMultiprocessors)) {
    capabilities_.max_group_size = std::min(capabilities_.max_group_size, History::kMaxThreads);
    capabilities_.checks = true;
  }

  const BackendInfo& info() const override { return info_; }
  Memory& memory() override { return memory_; }
  const kernels::Capabilities& capabilities() const override { return capabilities_; }

  std::string source(const ir::Program& program) const override {
    return cpu::Interpreter(program, true).listing();
  }

  std::unique_ptr<kernels::Kernel> compile(const ir::Program& program) override {
    if (std::cmp_greater(program.group_size, capabilities_.max_group_size)) {
      fail<ValueError>("{}: a workgroup of {} threads is over the limit of {} on {}", program.name,
                       program.group_size, capabilities_.max_group_size, info_.name);
    }
    return std::make_unique<InterpretedKernel>(program);
  }

  void launch(kernels::Kernel& compiled, std::uint32_t groups,
              std::span<const Buffer* const> buffers, std::span<const Bits> parameters) override {
    auto& kernel = static_cast<InterpretedKernel&>(compiled);
    try {
      run_checked({kernel.program, kernel.uses, groups, buffers, parameters}, kernel.interpreter,
                  workspace(kernel.interpreter.workspace_bytes()));
    } catch (const std::bad_alloc&) {
      fail<MemoryError>("{} is out of memory: it has no room to follow the accesses of {}",
                        info_.name, kernel.program.name);
    }
  }

  std::unique_ptr<plan::PreparedStep> prepare_routine(const plan::Step& step) override {
    return backends::through_host(step, memory_);
  }

 private:
  std::byte* workspace(std::size_t bytes) {
    if (!workspace_ || workspace_->capacity() < bytes) {
      workspace_ = std::make_unique<Block>(bytes);
      workspace_->reset(bytes);
    }
    return workspace_->data();
  }

  BackendInfo info_;
  CheckedMemory memory_;
  kernels::Capabilities capabilities_;
  std::unique_ptr<Block> workspace_;
};

}  // namespace

std::unique_ptr<kernels::Driver> open_driver(int /*ordinal*/, const std::string& name) {
  return std::make_unique<CheckDriver>(name);
}

}  // namespace plait::check
