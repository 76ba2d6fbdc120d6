// CUDA allocations and transfers.
#pragma once

#include <array>
#include <vector>

#include "backends/cpu/thread_pool.h"
#include "backends/cuda/pinned_memory.h"
#include "backends/cuda/sharing.h"
#include "backends/cuda/stream.h"
#include "core/memory.h"

namespace plait::cuda {

class DeviceMemory final : public Memory {
 public:
  /// `threads` share the copies to and from the stages.
  DeviceMemory(const std::string& device, const Stream& stream, cpu::ThreadPool& threads);
  ~DeviceMemory() override;
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;

  void upload(const void* from, const Buffer& to, std::size_t bytes) override;
  void download(const Buffer& from, std::size_t offset, void* to, std::size_t bytes) override;
  void copy(const Buffer& from, const Buffer& to, std::size_t bytes) override;
  void synchronize() override;
  Sharing* sharing() override { return &sharing_; }
  /// Large transfers to and from its buffers go through no stage.
  PinnedMemory& pinned() { return pinned_; }

 private:
  // Pinned host memory, which the GPU fills or drains while the host works on another stage.
  struct Stage {
    void* bytes = nullptr;
    Handle done = nullptr;
  };
  using Stages = std::array<Stage, 4>;
  class Lease;

  void* allocate_block(std::size_t bytes) override;
  void on_allocate(const Buffer& /*buffer*/) override { sharing_.collect(); }
  void free_block(void* block, std::size_t bytes) noexcept override;
  /// Adds a set of stages to `sets`.
  void make_stages(std::size_t bytes, std::vector<Stages>& sets) const;
  void destroy(const Stages& stages) const noexcept;
  /// The size of the stages for a transfer, of which a set is then free.
  std::size_t prepare_stages(std::size_t transfer_bytes);
  void copy_on_host(const void* from, void* to, std::size_t bytes);
  bool can_go_directly(const void* host, std::size_t bytes);
  void finish_direct_copy(int status, const char* doing);

  const Stream& stream_;
  const DriverApi& api_;
  StreamSharing sharing_;
  cpu::ThreadPool& threads_;
  PinnedMemory pinned_;
  std::vector<Stages> free_stages_;
  std::vector<Stages> free_large_stages_;
  std::size_t turn_ = 0;
};

}  // namespace plait::cuda
