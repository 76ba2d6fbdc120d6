// The CPU's memory.
#pragma once

#include "backends/cpu/thread_pool.h"
#include "core/memory.h"
#include "core/sharing.h"

namespace plait::cpu {

/// Work on the CPU is done when its call returns, so there is nothing to order.
class HostSharing final : public Sharing {
 public:
  std::optional<int> ordinal() const override { return std::nullopt; }
  void check_range(const char* /*function*/, const void* /*first*/,
                   std::size_t /*bytes*/) override {}
  void* own_stream() const override { return nullptr; }
  void wait_for(const char* /*function*/, void* /*stream*/) override {}
  void wait_for_all_streams() override {}
  void make_wait(const char* /*function*/, void* /*stream*/) override {}
  void release(std::function<void()> deleter, std::size_t bytes) noexcept override;
};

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
  Sharing* sharing() override { return &sharing_; }

 private:
  void* allocate_block(std::size_t bytes) override;
  void free_block(void* block, std::size_t bytes) noexcept override;
  void copy_bytes(const void* from, void* to, std::size_t bytes);

  ThreadPool& pool_;
  HostSharing sharing_;
};

}  // namespace plait::cpu
