// The pool that every device's buffers come from.
#include "core/memory.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <new>

#include "core/counters.h"
#include "core/fail.h"
#include "core/failure_points.h"
#include "core/fork.h"
#include "core/sharing.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace plait {
namespace {

// Sixteen size classes an octave waste at most 6%, and let nearby sizes share blocks.
constexpr std::size_t kClassesPerOctave = 16;

// The pool may hold this much idle, or as much as was ever in use at once if that is more.
constexpr std::size_t kIdleAllowance = std::size_t{256} << 20;

std::size_t size_class(std::size_t bytes) {
  std::size_t step = std::max(Memory::kGranule, std::bit_floor(bytes) / kClassesPerOctave);
  return std::max(step, (bytes + step - 1) / step * step);
}

#ifdef __SANITIZE_ADDRESS__
// AddressSanitizer would take all of a pooled block for valid: its spare end, and while it is idle.
void mark_usable(Memory& memory, void* block, std::size_t usable, std::size_t capacity) {
  const Sharing* sharing = memory.sharing();
  if (sharing == nullptr || sharing->ordinal()) return;  // It is not the host's memory.
  ASAN_UNPOISON_MEMORY_REGION(block, usable);
  ASAN_POISON_MEMORY_REGION(static_cast<std::byte*>(block) + usable, capacity - usable);
}
#else
void mark_usable(Memory&, void*, std::size_t, std::size_t) {}
#endif

}  // namespace

Buffer::~Buffer() {
  if (memory_ != nullptr) memory_->recycle(*this);
}

Buffer Memory::allocate(std::size_t bytes) {
  check_not_inherited(device_);
  may_fail_at(FailurePoint::allocation);
  std::size_t largest = max_buffer_bytes_ / kGranule * kGranule;
  if (bytes > largest) {
    fail<MemoryError>("{} cannot hold an array of {} bytes: its limit for one array is {} bytes",
                      device_, bytes, largest);
  }
  std::size_t capacity = std::min(size_class(bytes), largest);
  std::size_t limit = limit_.value_or(SIZE_MAX);
  if (used_bytes_ + capacity > limit) {
    fail<MemoryError>(
        "{} is at its memory limit: {} bytes were asked for, with {} of the {} allowed in use. "
        "Free some arrays, or raise it with set_memory_limit",
        device_, bytes, used_bytes_, limit);
  }
  void* block = take_idle(capacity);
  if (block == nullptr && !once_shared_.empty()) {
    reclaim_shared();
    block = take_idle(capacity);
  }
  if (block == nullptr) {
    trim_to(std::min(std::max(kIdleAllowance, peak_bytes_), limit - used_bytes_ - capacity));
    block = allocate_block(capacity);
    if (block == nullptr) {
      trim();
      synchronize();
      block = allocate_block(capacity);
    }
    if (block == nullptr) {
      fail<MemoryError>("{} is out of memory: {} bytes were asked for, with {} bytes in use",
                        device_, bytes, used_bytes_);
    }
  }
  used_bytes_ += capacity;
  peak_bytes_ = std::max(peak_bytes_, used_bytes_);
  Counters& totals = counters();
  totals.bytes_in_use += static_cast<std::int64_t>(capacity);
  totals.peak_bytes = std::max(totals.peak_bytes, totals.bytes_in_use);
  // A kernel sends a bad index to the start of the block, even if the array is empty.
  mark_usable(*this, block, bytes == 0 ? Buffer::kForeignAlignment : bytes, capacity);
  Buffer buffer(this, block, bytes, capacity);
  on_allocate(buffer);
  return buffer;
}

void Memory::trim() {
  if (is_inherited(device_)) return;  // The blocks are the parent's.
  reclaim_shared();
  trim_to(0);
}

void Memory::set_limit(std::optional<std::size_t> bytes) {
  if (bytes) trim();
  limit_ = bytes;
}

bool Memory::is_idle(void* block, std::size_t capacity) const {
  auto found = idle_.find(capacity);
  return found != idle_.end() && std::ranges::find(found->second, block) != found->second.end();
}

void* Memory::take_idle(std::size_t capacity) {
  auto found = idle_.find(capacity);
  if (found == idle_.end() || found->second.empty()) return nullptr;
  void* block = found->second.back();
  found->second.pop_back();
  idle_bytes_ -= capacity;
  return block;
}

void Memory::recycle(const Buffer& buffer) noexcept {
  used_bytes_ -= buffer.capacity();
  counters().bytes_in_use -= static_cast<std::int64_t>(buffer.capacity());
  if (!buffer.is_shared()) return make_idle(buffer.block(), buffer.capacity());
  try {
    once_shared_.emplace_back(buffer.block(), buffer.capacity());
  } catch (const std::bad_alloc&) {
    free_block(buffer.block(), buffer.capacity());
  }
}

// Put off until a block is needed, since it makes Plait's work follow everybody else's.
void Memory::reclaim_shared() {
  if (once_shared_.empty()) return;
  if (Sharing* others = sharing()) others->wait_for_all_streams();
  for (auto [block, capacity] : once_shared_) make_idle(block, capacity);
  once_shared_.clear();
}

void Memory::make_idle(void* block, std::size_t capacity) noexcept {
  try {
    idle_[capacity].push_back(block);
    idle_bytes_ += capacity;
    mark_usable(*this, block, 0, capacity);
  } catch (const std::bad_alloc&) {
    free_block(block, capacity);
  }
}

void Memory::trim_to(std::size_t idle_bytes) noexcept {
  for (auto size = idle_.rbegin(); size != idle_.rend() && idle_bytes_ > idle_bytes; ++size) {
    while (!size->second.empty() && idle_bytes_ > idle_bytes) {
      mark_usable(*this, size->second.back(), size->first, size->first);
      free_block(size->second.back(), size->first);
      size->second.pop_back();
      idle_bytes_ -= size->first;
    }
  }
}

}  // namespace plait
