// Host memory that knows which of its bytes have been written.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/memory.h"

namespace plait::check {

/// What `Buffer::block()` points to on this device.
class Block {
 public:
  /// The written-state has a bit for each byte.
  using Word = std::uint64_t;
  static constexpr std::size_t kWordBits = 64;
  /// What unwritten bytes hold: far from zero as any number.
  static constexpr std::byte kJunk{0x7b};

  /// The launch that first wrote to a block, which is most likely to blame for any gap in it.
  struct Writer {
    std::string description;  // Empty if there was none.
    std::size_t element_bytes = 1;
  };

  explicit Block(std::size_t capacity);
  static Block& of(const Buffer& buffer) { return *static_cast<Block*>(buffer.block()); }

  std::size_t capacity() const { return capacity_; }
  std::byte* data() const { return reinterpret_cast<std::byte*>(granules_.get()); }
  std::span<Word> state() { return state_; }

  /// Makes the block `size` bytes of junk, none of them written.
  void reset(std::size_t size);

  // These two take an access, which is aligned to its size and so lies within one word.
  bool is_written(std::size_t offset, std::size_t bytes) const {
    return (bits(offset, bytes) & ~state_[offset / kWordBits]) == 0;
  }
  void mark_written(std::size_t offset, std::size_t bytes) {
    state_[offset / kWordBits] |= bits(offset, bytes);
  }

  /// The first byte from `offset` on that is unwritten, or `end` if there is none before it.
  std::size_t first_unwritten(std::size_t offset, std::size_t end) const;
  /// All the bytes below this are written, so most reads need not look at the state.
  std::size_t written_prefix() const { return written_prefix_; }
  /// Brings the prefix up to date, once writes can no longer be undone.
  void settle();

  /// Gives the first `bytes` the state that they have in `source`, or with none marks them written.
  void take_state(const Block* source, std::size_t bytes);

  Writer first_writer;

 private:
  struct alignas(Memory::kGranule) Granule {
    std::byte bytes[Memory::kGranule];
  };

  static Word bits(std::size_t offset, std::size_t bytes) {
    return ((Word{1} << bytes) - 1) << offset % kWordBits;
  }

  std::size_t capacity_;
  std::unique_ptr<Granule[]> granules_;
  std::vector<Word> state_;
  std::size_t written_prefix_ = 0;
};

/// Uploads write, copies carry the state over, and a download of unwritten bytes is a KernelError.
class CheckedMemory final : public Memory {
 public:
  explicit CheckedMemory(const std::string& device);
  ~CheckedMemory() override { trim(); }

  void upload(const void* from, const Buffer& to, std::size_t bytes) override;
  void download(const Buffer& from, std::size_t offset, void* to, std::size_t bytes) override;
  void copy(const Buffer& from, const Buffer& to, std::size_t bytes) override;
  void synchronize() override {}

 private:
  void* allocate_block(std::size_t bytes) override;
  void on_allocate(const Buffer& buffer) override;
  void free_block(void* block, std::size_t bytes) noexcept override;
};

}  // namespace plait::check
