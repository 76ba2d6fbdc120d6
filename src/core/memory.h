// A device's memory: buffers, their pool, and transfers.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace plait {

class Memory;
class Sharing;

/// One allocation, which goes back to its pool when destroyed.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    Buffer(std::move(other)).swap(*this);
    return *this;
  }
  ~Buffer();

  /// Memory that belongs to no pool. It is aligned to `kForeignAlignment` only, and has no spare
  /// capacity. Nothing is done with it when the buffer is destroyed.
  static Buffer foreign(void* block, std::size_t bytes) { return {nullptr, block, bytes, bytes}; }
  /// The widest vector that a kernel loads or stores.
  static constexpr std::size_t kForeignAlignment = 16;

  /// What `Memory::allocate_block` returned: an address, or a handle of the device's API.
  void* block() const { return block_; }
  /// The bytes that were asked for.
  std::size_t size() const { return size_; }
  /// The block's size: at least what was asked for, and in a pool a multiple of `Memory::kGranule`.
  std::size_t capacity() const { return capacity_; }

  /// Whether code outside Plait has, or once had, its address. Nothing may then write to it or take
  /// it over, and a bool in it may be any byte.
  bool is_shared() const { return shared_; }
  void mark_shared() { shared_ = true; }

 private:
  friend class Memory;
  Buffer(Memory* memory, void* block, std::size_t size, std::size_t capacity)
      : memory_(memory), block_(block), size_(size), capacity_(capacity) {}
  void swap(Buffer& other) noexcept {
    std::swap(memory_, other.memory_);
    std::swap(block_, other.block_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
    std::swap(shared_, other.shared_);
  }

  Memory* memory_ = nullptr;
  void* block_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
  bool shared_ = false;
};

/// All work on a device runs in the order of the calls, so a freed block may be reused at once
/// unless it was shared. Offsets and sizes are in bytes and need no alignment.
class Memory {
 public:
  /// Blocks are multiples of this size, and at least this aligned.
  static constexpr std::size_t kGranule = 256;

  /// `device` names the device in errors. No buffer may exceed `max_buffer_bytes`.
  Memory(std::string device, std::size_t max_buffer_bytes)
      : device_(std::move(device)), max_buffer_bytes_(max_buffer_bytes) {}
  virtual ~Memory() = default;

  /// A buffer with unspecified contents. Throws MemoryError if emptying the pool does not help.
  Buffer allocate(std::size_t bytes);
  /// Returns the pool's idle blocks to the device.
  void trim();
  std::size_t max_buffer_bytes() const { return max_buffer_bytes_; }
  /// Caps the blocks, both in use and idle.
  void set_limit(std::optional<std::size_t> bytes);
  std::optional<std::size_t> limit() const { return limit_; }

  /// Fills the start of `to`; bytes after the last may change too. `from` is free on return.
  virtual void upload(const void* from, const Buffer& to, std::size_t bytes) = 0;
  /// Waits for earlier work, then reads.
  virtual void download(const Buffer& from, std::size_t offset, void* to, std::size_t bytes) = 0;
  /// Copies the start of one buffer to the start of another; bytes after the last may change too.
  virtual void copy(const Buffer& from, const Buffer& to, std::size_t bytes) = 0;
  /// Waits for all work on the device.
  virtual void synchronize() = 0;

  /// Null unless blocks are addresses that code outside Plait can use.
  virtual Sharing* sharing() { return nullptr; }

 protected:
  /// Returns null when the device is out of memory.
  virtual void* allocate_block(std::size_t bytes) = 0;
  /// Sees each buffer that `allocate` hands out, whether its block is new or from the pool.
  virtual void on_allocate(const Buffer& /*buffer*/) {}
  /// Work that is still queued may be using the block.
  virtual void free_block(void* block, std::size_t bytes) noexcept = 0;

  /// Whether a block is in the pool, so that its contents no longer matter.
  bool is_idle(void* block, std::size_t capacity) const;

 private:
  friend class Buffer;
  void* take_idle(std::size_t capacity);
  void recycle(const Buffer& buffer) noexcept;
  void make_idle(void* block, std::size_t capacity) noexcept;
  void reclaim_shared();
  void trim_to(std::size_t idle_bytes) noexcept;

  std::string device_;
  std::size_t max_buffer_bytes_;
  std::optional<std::size_t> limit_;
  std::map<std::size_t, std::vector<void*>> idle_;  // By capacity.
  // Blocks that were shared, and their capacities. Others' queued work may still be using them.
  std::vector<std::pair<void*, std::size_t>> once_shared_;
  std::size_t idle_bytes_ = 0;
  std::size_t used_bytes_ = 0;
  std::size_t peak_bytes_ = 0;
};

}  // namespace plait
