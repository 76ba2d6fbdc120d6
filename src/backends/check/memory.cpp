// Blocks, their written-state, and transfers.
#include "backends/check/memory.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <new>

#include "backends/check/report.h"
#include "core/host.h"

namespace plait::check {
namespace {

constexpr std::size_t kMaxBufferBytes = std::numeric_limits<std::size_t>::max() / 4;

}  // namespace

Block::Block(std::size_t capacity)
    : capacity_(capacity),
      granules_(std::make_unique_for_overwrite<Granule[]>(capacity / Memory::kGranule + 1)) {
  state_.reserve(capacity / kWordBits + 1);
}

void Block::reset(std::size_t size) {
  std::memset(data(), std::to_integer<int>(kJunk), size);
  state_.assign(size / kWordBits + 1, 0);
  written_prefix_ = 0;
  first_writer = {};
}

std::size_t Block::first_unwritten(std::size_t offset, std::size_t end) const {
  offset = std::max(offset, written_prefix_);
  while (offset < end) {
    Word gaps = ~state_[offset / kWordBits] >> offset % kWordBits;
    if (gaps != 0) return std::min(offset + std::countr_zero(gaps), end);
    offset += kWordBits - offset % kWordBits;
  }
  return end;
}

void Block::settle() { written_prefix_ = first_unwritten(0, state_.size() * kWordBits); }

void Block::take_state(const Block* source, std::size_t bytes) {
  auto word = [&](std::size_t i) { return source != nullptr ? source->state_[i] : ~Word{0}; };
  std::size_t whole = bytes / kWordBits;
  for (std::size_t i = 0; i < whole; ++i) state_[i] = word(i);
  Word rest = bits(0, bytes % kWordBits);
  state_[whole] = (state_[whole] & ~rest) | (word(whole) & rest);
  first_writer = source != nullptr ? source->first_writer : Writer{};
  written_prefix_ = 0;
  settle();
}

CheckedMemory::CheckedMemory(const std::string& device) : Memory(device, kMaxBufferBytes) {}

void CheckedMemory::upload(const void* from, const Buffer& to, std::size_t bytes) {
  if (bytes == 0) return;
  std::memcpy(Block::of(to).data(), from, bytes);
  Block::of(to).take_state(nullptr, bytes);
}

void CheckedMemory::download(const Buffer& from, std::size_t offset, void* to, std::size_t bytes) {
  if (bytes == 0) return;
  const Block& block = Block::of(from);
  std::size_t gap = block.first_unwritten(offset, offset + bytes);
  if (gap != offset + bytes) report_unwritten_download(block.first_writer, gap);
  std::memcpy(to, block.data() + offset, bytes);
}

void CheckedMemory::copy(const Buffer& from, const Buffer& to, std::size_t bytes) {
  if (bytes == 0) return;
  std::memcpy(Block::of(to).data(), Block::of(from).data(), bytes);
  Block::of(to).take_state(&Block::of(from), bytes);
}

void* CheckedMemory::allocate_block(std::size_t bytes) {
  if (!host_could_hold(bytes + bytes / 8)) return nullptr;
  try {
    return new Block(bytes);
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

void CheckedMemory::on_allocate(const Buffer& buffer) { Block::of(buffer).reset(buffer.size()); }

void CheckedMemory::free_block(void* block, std::size_t /*bytes*/) noexcept {
  delete static_cast<Block*>(block);
}

}  // namespace plait::check
