// What one launch keeps for the parts of an output that it touches.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <memory_resource>
#include <vector>

#include "backends/check/memory.h"
#include "backends/check/races.h"

namespace plait::check {

/// Holds the histories and the old state of each page from its first use, so a launch pays nothing
/// for the rest of a buffer. Unless committed, it undoes the launch's writes when destroyed.
class Journal {
 public:
  /// One history stands for `cell_bytes`, a power of two that divides every access.
  Journal(const Buffer& buffer, std::size_t cell_bytes);
  ~Journal();
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;

  /// The histories of the access at `offset`. Call it before the access changes anything.
  History* histories(std::size_t offset) {
    if (offset / kPageBytes != current_number_) turn_to(offset / kPageBytes);
    return current_ + (offset % kPageBytes >> cell_bits_);
  }

  void commit();

 private:
  static constexpr std::size_t kPageBytes = 2048;
  static constexpr std::size_t kPageWords = kPageBytes / Block::kWordBits;
  static constexpr std::size_t kPagesPerTable = 256;

  using Table = std::array<History*, kPagesPerTable>;

  // Null stands for a page with nothing written, as in a new array, whose contents are junk anyway.
  struct Original {
    std::size_t number;
    Block::Word* state = nullptr;
    std::byte* contents = nullptr;
  };

  template <class T>
  T* make(std::size_t count);
  void turn_to(std::size_t number);
  void save(std::size_t number);
  std::span<Block::Word> state_of(std::size_t number) const;
  std::span<std::byte> contents_of(std::size_t number) const;

  Block& block_;
  std::size_t size_;
  int cell_bits_;
  std::pmr::monotonic_buffer_resource arena_;
  std::vector<Table*> tables_;
  std::vector<Original> originals_;
  std::size_t current_number_ = SIZE_MAX;
  History* current_ = nullptr;
};

}  // namespace plait::check
