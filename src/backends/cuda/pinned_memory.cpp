// Asks the driver for pinned blocks, remembers where they are, and copies them for a forked child.
#include "backends/cuda/pinned_memory.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "core/fork.h"
#include "core/host.h"
#include "core/waits.h"

namespace plait::cuda {
namespace {

std::vector<PinnedMemory*>& pools() {
  static auto* const kPools = new std::vector<PinnedMemory*>;  // Under the engine lock.
  return *kPools;
}

}  // namespace

PinnedMemory::PinnedMemory(const Stream& stream)
    : Memory("cuda's pinned host memory", INT64_MAX), stream_(stream) {
  [[maybe_unused]] static const bool kHasHandlers = (install_fork_handlers(), true);
  pools().push_back(this);
}

PinnedMemory::~PinnedMemory() { std::erase(pools(), this); }

void PinnedMemory::install_fork_handlers() {
  pthread_atfork([] { std::ranges::for_each(pools(), &PinnedMemory::save_pages); },
                 [] { std::ranges::for_each(pools(), &PinnedMemory::drop_saved_pages); },
                 [] { std::ranges::for_each(pools(), &PinnedMemory::adopt_saved_pages); });
  hold_engine_first_at_fork();
}

// The driver packs small blocks into one page, perhaps with those of other libraries.
void PinnedMemory::save_pages() {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  for (auto [address, size] : blocks_) {
    auto* block = reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
    if (is_idle(block, size)) continue;
    std::byte* first = block - address % page;
    std::size_t bytes = (address % page + size + page - 1) / page * page;
    void* copy = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (copy != MAP_FAILED) std::memcpy(copy, first, bytes);
    saved_.push_back({first, bytes, copy});
  }
}

void PinnedMemory::drop_saved_pages() {
  for (auto [first, bytes, copy] : saved_) {
    if (copy != MAP_FAILED) munmap(copy, bytes);
  }
  saved_.clear();
}

void PinnedMemory::adopt_saved_pages() {
  for (auto [first, bytes, copy] : saved_) {
    bool has_moved = copy != MAP_FAILED &&
                     mremap(copy, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, first) != MAP_FAILED;
    // A fault is better than reading and writing the parent's arrays.
    if (!has_moved) mprotect(first, bytes, PROT_NONE);
  }
  saved_.clear();
  blocks_.clear();  // They are ordinary memory now.
}

bool PinnedMemory::holds(const void* first, std::size_t bytes) const {
  auto address = reinterpret_cast<std::uintptr_t>(first);
  auto block = blocks_.upper_bound(address);
  if (block == blocks_.begin()) return false;
  --block;
  return address - block->first + bytes <= block->second;
}

void PinnedMemory::upload(const void* from, const Buffer& to, std::size_t bytes) {
  std::memcpy(to.block(), from, bytes);
}

void PinnedMemory::download(const Buffer& from, std::size_t offset, void* to, std::size_t bytes) {
  std::memcpy(to, static_cast<const std::byte*>(from.block()) + offset, bytes);
}

void PinnedMemory::copy(const Buffer& from, const Buffer& to, std::size_t bytes) {
  upload(from.block(), to, bytes);
}

void* PinnedMemory::allocate_block(std::size_t bytes) {
  if (!host_could_hold(bytes)) return nullptr;
  // A fork handler may not throw, so it finds its room made.
  if (saved_.capacity() <= blocks_.size()) saved_.reserve(2 * blocks_.size() + 1);
  LongWork work;
  Stream::Scope scope(stream_);
  void* block = nullptr;
  int status = stream_.api.allocate_pinned(&block, bytes);
  if (status == kOutOfMemory) return nullptr;
  stream_.api.check(status, "pinning host memory");
  blocks_[reinterpret_cast<std::uintptr_t>(block)] = bytes;
  return block;
}

// Every transfer of Plait's has finished with the block by the time that it returns.
void PinnedMemory::free_block(void* block, std::size_t /*bytes*/) noexcept {
  LongWork work;
  Stream::Scope scope(stream_);
  blocks_.erase(reinterpret_cast<std::uintptr_t>(block));
  stream_.api.free_pinned(block);
}

}  // namespace plait::cuda
