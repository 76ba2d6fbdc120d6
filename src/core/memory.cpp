// The pool that every device's buffers come from.
#include "core/memory.h"

#include <algorithm>
#include <bit>
#include <new>

#include "core/counters.h"
#include "core/fail.h"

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

}  // namespace

Buffer::~Buffer() {
  if (memory_ != nullptr) memory_->recycle(block_, capacity_);
}

Buffer Memory::allocate(std::size_t bytes) {
  std::size_t largest = max_buffer_bytes_ / kGranule * kGranule;
  if (bytes > largest) {
    fail<MemoryError>("{} cannot hold an array of {} bytes: its limit for one array is {} bytes",
                      device_, bytes, largest);
  }
  std::size_t capacity = std::min(size_class(bytes), largest);
  void* block = nullptr;
  if (auto found = idle_.find(capacity); found != idle_.end() && !found->second.empty()) {
    block = found->second.back();
    found->second.pop_back();
    idle_bytes_ -= capacity;
  } else {
    trim_to(std::max(kIdleAllowance, peak_bytes_));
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
  Buffer buffer(this, block, bytes, capacity);
  on_allocate(buffer);
  return buffer;
}

void Memory::trim() { trim_to(0); }

void Memory::recycle(void* block, std::size_t capacity) noexcept {
  used_bytes_ -= capacity;
  counters().bytes_in_use -= static_cast<std::int64_t>(capacity);
  try {
    idle_[capacity].push_back(block);
    idle_bytes_ += capacity;
  } catch (const std::bad_alloc&) {
    free_block(block, capacity);
  }
}

void Memory::trim_to(std::size_t idle_bytes) noexcept {
  for (auto size = idle_.rbegin(); size != idle_.rend() && idle_bytes_ > idle_bytes; ++size) {
    while (!size->second.empty() && idle_bytes_ > idle_bytes) {
      free_block(size->second.back(), size->first);
      size->second.pop_back();
      idle_bytes_ -= size->first;
    }
  }
}

}  // namespace plait
