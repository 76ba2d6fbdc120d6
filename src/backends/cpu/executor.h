// The CPU's executor, with the controls that its own tests need.
#pragma once

#include <memory>
#include <vector>

#include "backends/cpu/code.h"
#include "backends/cpu/host_memory.h"
#include "backends/cpu/thread_pool.h"
#include "plan/executor.h"

namespace plait::cpu {

class Executor final : public plan::Executor {
 public:
  explicit Executor(int threads);
  ~Executor() override;

  const BackendInfo& info() const override { return info_; }
  Memory& memory() override { return memory_; }
  plan::PlanLimits limits() const override;
  std::unique_ptr<plan::PreparedStep> prepare(const plan::Step& step) override;
  std::unique_ptr<plan::PreparedStep> prepare(Code code);
  plan::KernelLimits kernel_limits() const override;
  std::unique_ptr<plan::PreparedKernel> prepare(const ir::Program& kernel) override;
  std::string source(const ir::Program& kernel) const override;

 private:
  class Prepared;
  class Launcher;

  /// Makes sure that the first `threads` threads each have a workspace of `bytes`.
  void reserve_workspaces(int threads, std::size_t bytes);

  struct alignas(kCacheLine) CacheLine {
    std::byte bytes[kCacheLine];
  };

  BackendInfo info_;
  ThreadPool pool_;
  HostMemory memory_;
  std::vector<std::vector<CacheLine>> workspaces_;  // By thread.
};

}  // namespace plait::cpu
