// The atomic operations of a batch's lanes.
#pragma once

#include <array>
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
  /// For one element, at `memory`. The lanes take their turns on a copy, which goes back at once.
  Loop together = nullptr;
};

AtomicLoops atomic_loops(ir::AtomicOp op, DType dtype);

/// Holds back a host thread's updates to the start of a buffer that the kernel only accumulates
/// into. Threads that shared the few cache lines of a histogram would spend their time passing
/// them round. Most operations keep a total for each element. A sum of floats keeps a queue, since
/// another grouping of its terms would not be the result of any order of the threads.
class Tally {
 public:
  static constexpr std::size_t kBytes = 128 << 10;

  /// Whether the order of updates by `op` is the target's to choose.
  static bool suits(ir::AtomicOp op);

  /// `room` has `kBytes`.
  Tally(ir::AtomicOp op, DType dtype, std::byte* buffer, std::byte* room);

  /// Takes the updates, unless one of them lies too far in.
  bool absorb(AtomicLanes lanes, const Mask& mask);
  /// Applies all that it holds to the buffer.
  void flush();

 private:
  static constexpr std::int64_t kMaxTotals = kBytes / sizeof(Bits);
  static constexpr std::int64_t kQueueLength = 16;
  static constexpr std::int64_t kMaxQueues = kMaxTotals / kQueueLength;

  void enqueue(const AtomicLanes& lanes, const Mask& mask);
  void apply(std::int64_t index, const std::byte* values, std::int64_t count) const;

  AtomicLoops loops_;
  DType dtype_;
  bool queues_;
  Bits identity_;
  std::byte* buffer_;
  std::byte* room_;
  std::int64_t used_ = 0;                        // The totals or queues that have been started.
  std::array<std::uint8_t, kMaxQueues> queued_;  // Their lengths.
};

}  // namespace plait::cpu::workgroups
