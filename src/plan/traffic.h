// The bytes that a step or a kernel has to move, whatever the device.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/memory.h"
#include "ir/program.h"
#include "plan/step.h"

namespace plait::plan {

/// Counts each element that a step reads once, and each that it writes once more. Indexed accesses
/// count as if their indices were all different.
class StepTraffic {
 public:
  explicit StepTraffic(const Step& step);
  /// The scalars hold the offsets, which decide whether two slices of a buffer overlap.
  std::int64_t bytes(std::span<const Bits> scalars) const;

 private:
  struct Side {
    std::int64_t stride;  // Positive.
    std::int64_t extent;
  };

  // The elements of one access.
  struct Box {
    std::int64_t first = 0;
    int offset_slot = kNone;
    SmallVector<Side> sides;  // Longest stride first.
    std::int64_t most = 0;    // The number of times that it is made.

    std::int64_t count() const;
    /// Grows to cover `other` too, if that counts less than the two apart.
    bool absorb(const Box& other);
  };

  struct Use {
    std::int64_t size = 0;
    std::int64_t bytes_per_element = 0;
    std::vector<Box> boxes;
  };

  static Box box_of(const Step& step, const Address& address);

  std::vector<Use> buffers_;
};

/// An upper bound, since a user's kernel computes its own addresses. A buffer counts whole for its
/// reads and again for its writes, or for less if the threads have too few accesses to cover it.
class KernelTraffic {
 public:
  explicit KernelTraffic(const ir::Program& kernel);
  std::int64_t bytes(std::uint32_t groups, std::span<const Buffer* const> buffers) const;

 private:
  // The bytes for one workgroup, which are infinite for accesses in loops.
  struct Use {
    double read = 0;
    double written = 0;
  };

  std::vector<Use> buffers_;
};

}  // namespace plait::plan
