// Loops for the functions that SLEEF is slow at, from the polynomials of `ir/maths`. Each computes
// both of its ranges and then chooses, so that the compiler can vectorise it.
#include "backends/cpu/loops/polynomials.h"

#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "backends/cpu/loops/combiners.h"
#include "backends/cpu/loops/targets.h"
#include "ir/maths/coefficients.h"
#include "ir/maths/series_ends.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/loops/polynomials.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/loops/map-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plait::cpu::HWY_NAMESPACE {
namespace {

using ir::maths::kErfSeriesEnd;
using ir::maths::kTanhSeriesEnd;
using ir::maths::Table;

// The polynomials are accurate enough whether or not this rounds once.
template <class T>
HWY_INLINE T multiply_add(T a, T b, T c) {
  return HWY_NATIVE_FMA ? std::fma(a, b, c) : a * b + c;
}

template <class T>
constexpr std::span<const double> terms_of(const Table& table) {
  return sizeof(T) == 4 ? table.for_float32 : table.for_float64;
}

template <const Table& Terms, std::size_t Power = 0, class T>
HWY_INLINE T polynomial(T x) {
  constexpr auto kTerm = static_cast<T>(terms_of<T>(Terms)[Power]);
  if constexpr (Power + 1 == terms_of<T>(Terms).size()) {
    return kTerm;
  } else {
    return multiply_add(polynomial<Terms, Power + 1>(x), x, kTerm);
  }
}

template <class T>
constexpr int kFractionBits = std::numeric_limits<T>::digits - 1;

// exp(x) as `fraction` times a power of two, whose exponent is in the low bits of `octaves`.
template <class T>
struct Exponential {
  HWY_INLINE explicit Exponential(T x) {
    constexpr auto kLn2High = static_cast<T>(terms_of<T>(ir::maths::kLn2)[0]);
    constexpr auto kLn2Low = static_cast<T>(terms_of<T>(ir::maths::kLn2)[1]);
    // A sum with this is rounded to an integer, which its low bits then hold.
    constexpr auto kRounder = static_cast<T>(Unsigned<T>{3} << (kFractionBits<T> - 1));
    T rounded = multiply_add(x, std::numbers::log2e_v<T>, kRounder);
    T whole = rounded - kRounder;
    T r = multiply_add(whole, -kLn2Low, multiply_add(whole, -kLn2High, x));
    fraction = 1 + multiply_add(r * r, polynomial<ir::maths::kExp>(r), r);
    octaves = std::bit_cast<Unsigned<T>>(rounded);
  }

  T fraction;
  Unsigned<T> octaves;
};

// For an `x` and a result that are normal numbers.
template <class T>
HWY_INLINE T scale(T x, Unsigned<T> octaves) {
  return std::bit_cast<T>(std::bit_cast<Unsigned<T>>(x) + (octaves << kFractionBits<T>));
}

// For an `x` whose result is a normal number.
template <class T>
HWY_INLINE T moderate_exp(T x) {
  Exponential<T> e(x);
  return scale(e.fraction, e.octaves);
}

// The power comes in two halves, so that only the last product overflows or underflows.
template <class T>
HWY_INLINE T exp(T x) {
  constexpr T kSaturates = sizeof(T) == 4 ? 128 : 1024;
  Exponential<T> e(std::fabs(x) > kSaturates ? std::copysign(kSaturates, x) : x);
  Unsigned<T> half = e.octaves >> 1;
  return e.fraction * scale(T{1}, half) * scale(T{1}, e.octaves - half);
}

// Here and below, a NaN takes the near branch, which keeps it.
template <class T>
HWY_INLINE T tanh(T x) {
  constexpr T kSaturates = 20;
  T a = std::fabs(x);
  T near = multiply_add(a * a * polynomial<ir::maths::kTanh>(a * a), a, a);
  T far = 1 - 2 / (moderate_exp(2 * (a < kSaturates ? a : kSaturates)) + 1);
  return std::copysign(a > T{kTanhSeriesEnd} ? far : near, x);
}

template <class T>
HWY_INLINE T erf(T x) {
  constexpr T kSaturates = sizeof(T) == 4 ? 4 : 6;
  T a = std::fabs(x);
  T near = a * polynomial<ir::maths::kErf>(a * a);
  T beyond = (a < kSaturates ? a : kSaturates) - T{kErfSeriesEnd};
  T far = 1 - moderate_exp(polynomial<ir::maths::kErfTail>(beyond));
  return std::copysign(a > T{kErfSeriesEnd} ? far : near, x);
}

template <class T>
MapLoop loop_of(ir::Op op) {
  if (op == ir::Op::exp) return kMap<exp<T>>;
  if (op == ir::Op::tanh) return kMap<tanh<T>>;
  return op == ir::Op::erf ? kMap<erf<T>> : nullptr;
}

MapLoop find_polynomial(ir::Op op, DType dtype) {
  if (dtype == float32) return loop_of<float>(op);
  return dtype == float64 ? loop_of<double>(op) : nullptr;
}

}  // namespace
}  // namespace plait::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plait::cpu {

HWY_EXPORT(find_polynomial);

MapLoop polynomial_loop(ir::Op op, DType operands) {
  return HWY_DYNAMIC_DISPATCH(find_polynomial)(op, operands);
}

}  // namespace plait::cpu
#endif
