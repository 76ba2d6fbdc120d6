// The CPU's memory.
#pragma once

#include "backends/cpu/thread_pool.h"
#include "core/memory.h"

namespace plait::cpu {

/// A block is an address. Work on the CPU is done when its call returns, so nothing here waits.
class HostMemory final : public Memory {
 public:
  /// Large copies are shared among the threads of `pool`.
  explicit HostMemory(ThreadPool& pool);
  ~HostMemory() override { trim(); }

  void upload(const void* from, const Buffer& to, std::size_t bytes) override;
  void download(const Buffer& from, std::size_t offset, void* to, std::size_t bytes) override;
  void copy(const Buffer& from, const Buffer& to, std::size_t bytes) override;
  void synchronize() override {}

 private:
  void* allocate_block(std::size_t bytes) override;
  void free_block(void* block, std::size_t bytes) noexcept override;
  void copy_bytes(const void* from, void* to, std::size_t bytes);

  ThreadPool& pool_;
};

}  // namespace plait::cpu
