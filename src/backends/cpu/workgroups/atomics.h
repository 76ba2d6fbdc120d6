// The atomic operations of a batch's lanes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/loops/lanes.h"
#include "ir/program.h"

namespace plait::cpu::workgroups {

/// All but `memory` have an element for each lane.
struct AtomicLanes {
  std::byte* memory;
  const std::int64_t* indices;
  const std::byte* values;
  const std::byte* expected;
  std::byte* old;
};

/// Each applies one operation for the lanes of a mask, in order.
struct AtomicLoops {
  using Loop = void (*)(const AtomicLanes& lanes, const Mask& mask);

  Loop plain = nullptr;      // For memory that no other host thread touches.
  Loop contended = nullptr;  // For any.
  /// For lanes whose indices are all 0. They take their turns on a copy, which goes back at once.
  Loop together = nullptr;
};

AtomicLoops atomic_loops(ir::AtomicOp op, DType dtype);

/// A host thread's own totals for the start of a buffer that the kernel only accumulates into.
/// Threads that shared the few cache lines of a histogram would spend their time passing them
/// round.
class Tally {
 public:
  static constexpr std::int64_t kLength = 1 << 14;

  /// Whether updates by `op` can be combined with each other before they meet the buffer.
  static bool suits(ir::AtomicOp op, DType dtype);

  /// `totals` has room for `kLength` elements.
  Tally(ir::AtomicOp op, DType dtype, std::byte* totals);

  /// Takes the updates, unless one of them lies too far in.
  bool absorb(AtomicLanes lanes, const Mask& mask);
  /// Applies the totals to the buffer.
  void flush(std::byte* buffer) const;

 private:
  AtomicLoops loops_;
  Bits identity_;
  std::size_t width_;
  std::byte* totals_;
  std::int64_t used_ = 0;
};

}  // namespace plait::cpu::workgroups
