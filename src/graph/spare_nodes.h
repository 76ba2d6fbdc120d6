// The memory of dead nodes, kept for new ones. An expression makes and frees more of them at once
// than `malloc` keeps at hand.
#pragma once

#include <array>
#include <cstddef>
#include <new>

#include "graph/node.h"

namespace plait::graph {

/// Use it under the engine lock. Its blocks are those of a plain `new Node`.
class SpareNodes {
 public:
  void* take() { return count_ > 0 ? blocks_[--count_] : ::operator new(sizeof(Node)); }

  void give(void* block) noexcept {
    if (count_ == blocks_.size()) return ::operator delete(block);
    blocks_[count_++] = block;
  }

 private:
#ifdef __SANITIZE_ADDRESS__
  static constexpr std::size_t kMost = 0;  // Reuse would hide a dangling pointer.
#else
  static constexpr std::size_t kMost = 256;
#endif

  std::array<void*, kMost> blocks_{};
  std::size_t count_ = 0;
};

/// It has no destructor, as global arrays outlive statics.
inline constinit SpareNodes spare_nodes;

}  // namespace plait::graph

/// For `new (spare_nodes) Node(...)`.
inline void* operator new(std::size_t /*bytes*/, plait::graph::SpareNodes& spares) {
  return spares.take();
}
inline void operator delete(void* block, plait::graph::SpareNodes& spares) noexcept {
  spares.give(block);
}
