// The scalar operations that both the element-wise loops and the atomics apply.
#pragma once

#include <hwy/base.h>

#include <bit>
#include <cmath>
#include <type_traits>

namespace plait::cpu {

template <class T>
inline constexpr bool kReal = std::is_floating_point_v<T>;

template <class T>
using Unsigned = hwy::MakeUnsigned<T>;

/// A type in which arithmetic on T wraps: C++ would promote the narrow ones to signed int.
template <class T>
using Wrapping = std::conditional_t<kReal<T>, T, decltype(Unsigned<T>{} + 0U)>;

// clang-format off
template <class T> HWY_INLINE T add(T a, T b) { return T(Wrapping<T>(a) + Wrapping<T>(b)); }
template <class T> HWY_INLINE T multiply(T a, T b) { return T(Wrapping<T>(a) * Wrapping<T>(b)); }
template <class T> HWY_INLINE T bit_and(T a, T b) { return a & b; }
template <class T> HWY_INLINE T bit_or(T a, T b) { return a | b; }
template <class T> HWY_INLINE T bit_xor(T a, T b) { return a ^ b; }
// clang-format on

// Comparing both ways round gives both operands when they are equal, whose signs then combine. Of
// two NaNs the first wins. A NaN in `b` goes by a mask, as a second choice triples the blends.
template <class T>
HWY_INLINE T minimum(T a, T b) {
  T least = a < b ? a : b;
  if constexpr (kReal<T>) {
    Unsigned<T> other = std::bit_cast<Unsigned<T>>(b < a ? b : a) & -Unsigned<T>{!std::isnan(b)};
    return std::isnan(a) ? a : std::bit_cast<T>(std::bit_cast<Unsigned<T>>(least) | other);
  }
  return least;
}

template <class T>
HWY_INLINE T maximum(T a, T b) {
  T greatest = a > b ? a : b;
  if constexpr (kReal<T>) {
    Unsigned<T> other = std::bit_cast<Unsigned<T>>(b > a ? b : a) | -Unsigned<T>{std::isnan(b)};
    return std::isnan(a) ? a : std::bit_cast<T>(std::bit_cast<Unsigned<T>>(greatest) & other);
  }
  return greatest;
}

}  // namespace plait::cpu
