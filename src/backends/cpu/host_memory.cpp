// Allocates and copies host memory.
#include "backends/cpu/host_memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <utility>

#include "core/engine_lock.h"
#include "core/host.h"

namespace plait::cpu {
namespace {

// Blocks this large come straight from the system, and go straight back when the pool is trimmed.
constexpr std::size_t kMappedBytes = std::size_t{4} << 20;
// A share of a copy that is worth waking a thread for.
constexpr std::size_t kCopyTaskBytes = std::size_t{4} << 20;
// Far beyond any machine, and far enough from the largest offset that sizes cannot overflow.
constexpr std::size_t kMaxBufferBytes = std::numeric_limits<std::size_t>::max() / 4;

}  // namespace

void HostSharing::release(std::function<void()> deleter, std::size_t /*bytes*/) noexcept {
  call_after_unlock(std::move(deleter));
}

HostMemory::HostMemory(ThreadPool& pool) : Memory("cpu", kMaxBufferBytes), pool_(pool) {}

void* HostMemory::allocate_block(std::size_t bytes) {
  if (bytes < kMappedBytes) return std::aligned_alloc(kGranule, bytes);
  if (!host_could_hold(bytes)) return nullptr;
  void* block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) return nullptr;
#ifdef MADV_HUGEPAGE
  madvise(block, bytes, MADV_HUGEPAGE);  // Only advice, so a refusal does not matter.
#endif
  return block;
}

void HostMemory::free_block(void* block, std::size_t bytes) noexcept {
  if (bytes < kMappedBytes) {
    std::free(block);
  } else {
    munmap(block, bytes);
  }
}

void HostMemory::copy_bytes(const void* from, void* to, std::size_t bytes) {
  if (bytes == 0) return;
  if (bytes < 2 * kCopyTaskBytes) {
    std::memcpy(to, from, bytes);
    return;
  }
  auto tasks = static_cast<std::int64_t>((bytes + kCopyTaskBytes - 1) / kCopyTaskBytes);
  pool_.run(tasks, [&](std::int64_t task, int /*thread*/) {
    std::size_t first = task * kCopyTaskBytes;
    std::memcpy(static_cast<std::byte*>(to) + first, static_cast<const std::byte*>(from) + first,
                std::min(kCopyTaskBytes, bytes - first));
  });
}

void HostMemory::upload(const void* from, const Buffer& to, std::size_t bytes) {
  copy_bytes(from, to.block(), bytes);
}

void HostMemory::download(const Buffer& from, std::size_t offset, void* to, std::size_t bytes) {
  copy_bytes(static_cast<const std::byte*>(from.block()) + offset, to, bytes);
}

void HostMemory::copy(const Buffer& from, const Buffer& to, std::size_t bytes) {
  copy_bytes(from.block(), to.block(), bytes);
}

}  // namespace plait::cpu
