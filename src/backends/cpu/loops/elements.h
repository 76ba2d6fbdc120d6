// The C++ types that hold each dtype's elements in a loop.
#pragma once

#include <cstdint>

#include "core/types.h"

namespace plait::cpu {

/// Holds 0 or 1. It is not `bool` because padding lanes hold any bits.
using Boolean = std::uint8_t;

/// Calls `visit` with a zero of the unsigned type as wide as `dtype`.
template <class Visit>
auto with_width(DType dtype, const Visit& visit) {
  switch (itemsize(dtype)) {
    case 1: return visit(std::uint8_t{});
    case 2: return visit(std::uint16_t{});
    case 4: return visit(std::uint32_t{});
    default: return visit(std::uint64_t{});
  }
}

/// Likewise with the type of any dtype but the halves, where signed integers count as unsigned.
/// It serves the operations that wrap, which are the same for both.
template <class Visit>
auto with_wrapping_type(DType dtype, const Visit& visit) {
  if (dtype == float32) return visit(float{});
  if (dtype == float64) return visit(double{});
  return with_width(dtype, visit);
}

/// Likewise, but keeps the sign.
template <class Visit>
auto with_type(DType dtype, const Visit& visit) {
  switch (dtype) {
    case int8: return visit(std::int8_t{});
    case int16: return visit(std::int16_t{});
    case int32: return visit(std::int32_t{});
    case int64: return visit(std::int64_t{});
    default: return with_wrapping_type(dtype, visit);
  }
}

}  // namespace plait::cpu
