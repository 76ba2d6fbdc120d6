// Page-locked host memory, which a GPU reads and writes directly.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "backends/cuda/stream.h"
#include "core/memory.h"

namespace plait::cuda {

/// A pool of buffers for arrays of the CPU. Those are copied by the CPU's own `Memory`.
///
/// The driver's pages are not copied on a write after a fork, so a child is given copies of those
/// that are in use.
class PinnedMemory final : public Memory {
 public:
  explicit PinnedMemory(const Stream& stream);
  ~PinnedMemory() override;
  PinnedMemory(const PinnedMemory&) = delete;
  PinnedMemory& operator=(const PinnedMemory&) = delete;

  /// Whether the bytes lie within one of its blocks.
  bool holds(const void* first, std::size_t bytes) const;

  void upload(const void* from, const Buffer& to, std::size_t bytes) override;
  void download(const Buffer& from, std::size_t offset, void* to, std::size_t bytes) override;
  void copy(const Buffer& from, const Buffer& to, std::size_t bytes) override;
  void synchronize() override {}

 private:
  // The pages of a block, and their contents just before a fork.
  struct SavedPages {
    void* first;
    std::size_t bytes;
    void* copy;  // MAP_FAILED if there was no room.
  };

  static void install_fork_handlers();
  void save_pages();
  void drop_saved_pages();
  void adopt_saved_pages();

  void* allocate_block(std::size_t bytes) override;
  void free_block(void* block, std::size_t bytes) noexcept override;

  const Stream& stream_;
  std::map<std::uintptr_t, std::size_t> blocks_;  // Their sizes, by address.
  std::vector<SavedPages> saved_;
};

}  // namespace plait::cuda
