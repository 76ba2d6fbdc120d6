// Integer scalars in a type in which their sums and differences cannot overflow.
#pragma once

#include <cstdint>

#include "ops/access.h"

namespace plait::ops {

__extension__ using WideInteger = __int128;

/// The value of a scalar that is an integer or a bool.
inline WideInteger integer_value(const Scalar& scalar) {
  Bits bits = Access::bits(scalar);
  return Access::dtype(scalar) == int64 ? WideInteger{static_cast<std::int64_t>(bits)} : bits;
}

}  // namespace plait::ops
