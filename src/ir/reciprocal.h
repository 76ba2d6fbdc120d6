// Division of an index by a launch argument, as a multiplication.
#pragma once

#include <bit>
#include <cstdint>

#include "ir/value.h"

namespace plait::ir {

/// Granlund and Montgomery's reciprocal of a divisor from 1 to 2^31.
struct Reciprocal {
  explicit Reciprocal(std::int64_t divisor)
      : shift(static_cast<int>(std::bit_width(static_cast<std::uint64_t>(divisor - 1)))),
        magic((((std::int64_t{1} << shift) - divisor) << 32) / divisor + 1) {}

  /// The quotient of a uint32 below 2^31, for which the sum cannot overflow.
  static Value divide(Value index, Value magic, Value shift) {
    // The mask shows a compiler that the shift is in range.
    return (apply(Op::multiply_high, {index, magic}) + index) >> (shift & 31);
  }

  int shift;
  std::int64_t magic;
};

}  // namespace plait::ir
