// CUDA allocations and transfers.
#pragma once

#include <array>
#include <vector>

#include "backends/cuda/sharing.h"
#include "backends/cuda/stream.h"
#include "core/memory.h"

namespace plait::cuda {

class DeviceMemory final : public Memory {
 public:
  DeviceMemory(const std::string& device, const Stream& stream);

  void upload(const void* from, const Buffer& to, std::size_t bytes) override;
  void download(const Buffer& from, std::size_t offset, void* to, std::size_t bytes) override;
  void copy(const Buffer& from, const Buffer& to, std::size_t bytes) override;
  void synchronize() override;
  Sharing* sharing() override { return &sharing_; }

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
  Stages make_stages() const;

  const Stream& stream_;
  const DriverApi& api_;
  StreamSharing sharing_;
  std::vector<Stages> free_stages_;
  std::size_t turn_ = 0;
};

}  // namespace plait::cuda
