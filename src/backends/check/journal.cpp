// Opens pages, and puts them back as they were.
#include "backends/check/journal.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace plait::check {

Journal::Journal(const Buffer& buffer, std::size_t cell_bytes)
    : block_(Block::of(buffer)),
      size_(buffer.size()),
      cell_bits_(std::countr_zero(cell_bytes)),
      tables_(size_ / (kPageBytes * kPagesPerTable) + 1) {}

Journal::~Journal() {
  for (const Original& original : originals_) {
    std::span<Block::Word> state = state_of(original.number);
    std::span<std::byte> contents = contents_of(original.number);
    if (original.state == nullptr) {
      std::fill(state.begin(), state.end(), 0);
      std::fill(contents.begin(), contents.end(), Block::kJunk);
    } else {
      std::copy_n(original.state, state.size(), state.begin());
      std::copy_n(original.contents, contents.size(), contents.begin());
    }
  }
}

void Journal::commit() {
  originals_.clear();
  block_.settle();
}

template <class T>
T* Journal::make(std::size_t count) {
  auto* first = static_cast<T*>(arena_.allocate(count * sizeof(T), alignof(T)));
  std::memset(static_cast<void*>(first), 0, count * sizeof(T));
  return first;
}

void Journal::turn_to(std::size_t number) {
  Table*& table = tables_[number / kPagesPerTable];
  if (table == nullptr) table = make<Table>(1);
  History*& page = (*table)[number % kPagesPerTable];
  if (page == nullptr) {
    save(number);
    page = make<History>((contents_of(number).size() >> cell_bits_));
  }
  current_number_ = number;
  current_ = page;
}

void Journal::save(std::size_t number) {
  Original original{number};
  std::span<Block::Word> state = state_of(number);
  if (std::any_of(state.begin(), state.end(), [](Block::Word word) { return word != 0; })) {
    std::span<std::byte> contents = contents_of(number);
    original.state = make<Block::Word>(state.size());
    original.contents = make<std::byte>(contents.size());
    std::copy(state.begin(), state.end(), original.state);
    std::copy(contents.begin(), contents.end(), original.contents);
  }
  originals_.push_back(original);
}

std::span<Block::Word> Journal::state_of(std::size_t number) const {
  std::span<Block::Word> rest = block_.state().subspan(number * kPageWords);
  return rest.first(std::min(rest.size(), kPageWords));
}

std::span<std::byte> Journal::contents_of(std::size_t number) const {
  std::size_t first = number * kPageBytes;
  return {block_.data() + first, std::min(size_ - first, kPageBytes)};
}

}  // namespace plait::check
