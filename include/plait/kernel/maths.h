// The maths library of the kernel language.
#pragma once

#include <cstdint>

#include "plait/bits.h"
#include "plait/elementwise.h"
#include "plait/kernel/value.h"
#include "plait/special.h"

namespace plait::kernel {

/// Each gives the bits that the array function of its name does, for the types that its row names.
/// As with the operators, either operand of two may be a host number.
#define PLAIT_UNARY(name, Takes, Gives)                                                 \
  template <detail::Takes T>                                                            \
  Value<Gives> name(const Value<T>& x) {                                                \
    return detail::typed<Gives>(detail::record::apply(plait::name, detail::symbol(x))); \
  }
#define PLAIT_BINARY(name, Takes)                                                        \
  template <class A, class B>                                                            \
  requires detail::Terms<A, B> && Takes<detail::Common<A, B>>                            \
  auto name(A a, B b) {                                                                  \
    using T = detail::Common<A, B>;                                                      \
    return detail::typed<T>(                                                             \
        detail::record::apply(plait::name, detail::symbol<T>(a), detail::symbol<T>(b))); \
  }
PLAIT_UNARY(abs, Number, T)
PLAIT_UNARY(sign, Number, T)
PLAIT_UNARY(square, Number, T)
PLAIT_UNARY(reciprocal, Real, T)
PLAIT_UNARY(floor, Real, T)
PLAIT_UNARY(ceil, Real, T)
PLAIT_UNARY(trunc, Real, T)
PLAIT_UNARY(round, Real, T)
PLAIT_UNARY(sqrt, Real, T)
PLAIT_UNARY(exp, Real, T)
PLAIT_UNARY(expm1, Real, T)
PLAIT_UNARY(log, Real, T)
PLAIT_UNARY(log1p, Real, T)
PLAIT_UNARY(log2, Real, T)
PLAIT_UNARY(log10, Real, T)
PLAIT_UNARY(sin, Real, T)
PLAIT_UNARY(cos, Real, T)
PLAIT_UNARY(tan, Real, T)
PLAIT_UNARY(asin, Real, T)
PLAIT_UNARY(acos, Real, T)
PLAIT_UNARY(atan, Real, T)
PLAIT_UNARY(sinh, Real, T)
PLAIT_UNARY(cosh, Real, T)
PLAIT_UNARY(tanh, Real, T)
PLAIT_UNARY(asinh, Real, T)
PLAIT_UNARY(acosh, Real, T)
PLAIT_UNARY(atanh, Real, T)
PLAIT_UNARY(erf, Real, T)
PLAIT_UNARY(erfc, Real, T)
PLAIT_UNARY(erfinv, Real, T)
PLAIT_UNARY(lgamma, Real, T)
PLAIT_UNARY(isnan, Real, bool)
PLAIT_UNARY(isinf, Real, bool)
PLAIT_UNARY(isfinite, Real, bool)
PLAIT_UNARY(signbit, Real, bool)
PLAIT_UNARY(bitwise_count, Integer, std::uint8_t)
PLAIT_BINARY(minimum, RealElement)
PLAIT_BINARY(maximum, RealElement)
PLAIT_BINARY(floor_divide, detail::Number)
PLAIT_BINARY(remainder, detail::Number)
PLAIT_BINARY(trunc_divide, detail::Number)
PLAIT_BINARY(fmod, detail::Number)
PLAIT_BINARY(divide_or_zero, detail::Real)
PLAIT_BINARY(pow, detail::Number)
PLAIT_BINARY(atan2, detail::Real)
PLAIT_BINARY(hypot, detail::Real)
PLAIT_BINARY(logaddexp, detail::Real)
PLAIT_BINARY(xlogy, detail::Real)
PLAIT_BINARY(xlog1py, detail::Real)
PLAIT_BINARY(gammainc, detail::Real)
PLAIT_BINARY(gammaincc, detail::Real)
PLAIT_BINARY(copysign, detail::Real)
PLAIT_BINARY(nextafter, detail::Real)
PLAIT_BINARY(rotate_left, detail::Integer)
PLAIT_BINARY(rotate_right, detail::Integer)
#undef PLAIT_BINARY
#undef PLAIT_UNARY

/// `minimum` and `maximum` as operators for a reduction or a scan, like `std::plus`.
struct Minimum {
  /// The lesser.
  template <RealElement T>
  Value<T> operator()(const Value<T>& a, const Value<T>& b) const {
    return minimum(a, b);
  }
};
struct Maximum {
  /// The greater.
  template <RealElement T>
  Value<T> operator()(const Value<T>& a, const Value<T>& b) const {
    return maximum(a, b);
  }
};

/// `x` limited to the range from `low` to `high`. NaN propagates.
template <RealElement T, detail::Term Low, detail::Term High>
Value<T> clip(const Value<T>& x, Low low, High high) {
  return kernel::minimum(kernel::maximum(x, low), high);
}

/// `a * b + c`, which the operators never contract. It rounds once, but WebGPU may round twice, and
/// halves round to float32 first.
template <class A, class B, class C>
requires detail::Terms<A, B, C> && detail::Real<detail::Common<A, B, C>>
auto fma(A a, B b, C c) {
  using T = detail::Common<A, B, C>;
  return detail::apply<T, T>("fma", a, b, c);
}

/// The number of set bits, as in a ballot.
inline Int popcount(const Value<std::uint32_t>& x) {
  return cast<std::int32_t>(detail::apply<std::uint32_t, std::uint32_t>("population_count", x));
}

/// The number of clear bits above the highest set one, or 32.
inline Int countl_zero(const Value<std::uint32_t>& x) {
  return cast<std::int32_t>(detail::apply<std::uint32_t, std::uint32_t>("count_leading_zeros", x));
}

/// The number of clear bits below the lowest set one, or 32.
inline Int countr_zero(const Value<std::uint32_t>& x) { return popcount(~x & (x - 1)); }

}  // namespace plait::kernel
