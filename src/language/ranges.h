// What is known of the integers of a program as it is recorded, so that checks can be left out.
#pragma once

#include <vector>

#include "ir/program.h"

namespace plait::language {

/// The least and the greatest that a value can be.
struct Range {
  using Bound = __int128;  // Holds both 64-bit types, and their sums.

  /// Every value of an integer dtype. Any other dtype gets the range of bool, which nothing uses.
  static Range of(DType dtype);
  bool within(const Range& other) const { return low >= other.low && high <= other.high; }

  Bound low = 0;
  Bound high = 0;
};

/// Interval arithmetic over a program that only grows.
class Ranges {
 public:
  explicit Ranges(const ir::Program& program) : program_(program) {}

  Range of(ir::Id id);
  /// Narrows the range of a value, for the instructions that are recorded from now on.
  void assume(ir::Id id, Range range);

 private:
  Range derive(const ir::Instruction& instruction) const;

  const ir::Program& program_;
  std::vector<Range> ranges_;
};

}  // namespace plait::language
