// Loops for the operations that have exact results, and for reductions by them.
#include <bit>
#include <cmath>
#include <cstring>
#include <type_traits>

#include "backends/cpu/loops/combiners.h"
#include "backends/cpu/loops/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/loops/arithmetic.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/loops/map-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plait::cpu::HWY_NAMESPACE {
namespace {

using ir::Op;
using Word = std::uint32_t;

// clang-format off
template <class T> HWY_INLINE T copy(T a) { return a; }
template <class T> HWY_INLINE T negative(T a) { return T(-Wrapping<T>(a)); }
template <class T> HWY_INLINE T subtract(T a, T b) { return T(Wrapping<T>(a) - Wrapping<T>(b)); }
template <class T> HWY_INLINE Boolean equal(T a, T b) { return a == b; }
template <class T> HWY_INLINE Boolean not_equal(T a, T b) { return a != b; }
template <class T> HWY_INLINE Boolean less(T a, T b) { return a < b; }
template <class T> HWY_INLINE Boolean less_equal(T a, T b) { return a <= b; }
template <class T> HWY_INLINE T bit_not(T a) { return T(~a); }
template <class T> HWY_INLINE Boolean is_nan(T a) { return std::isnan(a); }
template <class T> HWY_INLINE T floor(T a) { return std::floor(a); }
template <class T> HWY_INLINE T ceil(T a) { return std::ceil(a); }
template <class T> HWY_INLINE T trunc(T a) { return std::trunc(a); }
template <class T> HWY_INLINE T round(T a) { return std::nearbyint(a); }
template <class T> HWY_INLINE T sqrt(T a) { return std::sqrt(a); }
template <class T> HWY_INLINE T fma(T a, T b, T c) { return std::fma(a, b, c); }
HWY_INLINE Boolean logical_not(Boolean a) { return a ^ 1; }
HWY_INLINE Word multiply_high(Word a, Word b) { return Word(std::uint64_t{a} * b >> 32); }
HWY_INLINE Word population_count(Word a) { return std::popcount(a); }
HWY_INLINE Word count_leading_zeros(Word a) { return std::countl_zero(a); }
// clang-format on

// As a conditional, GCC 12 would leave it as branches for 64 bits on AVX-512.
template <class T>
HWY_INLINE T select_lane(Boolean c, T a, T b) {
  T mask = negative(T(c != 0));
  return T((a & mask) | (b & T(~mask)));
}

// Widening the conditions is most of the work, and those of index checks and of running extremes
// are nearly always all alike.
template <class T>
HWY_INLINE void select(T* out, const Boolean* c, const T* a, const T* b) {
  constexpr std::uint64_t kAllTrue = 0x0101010101010101;
  std::uint64_t words[kBlock / sizeof(std::uint64_t)];
  std::memcpy(words, c, sizeof(words));
  std::uint64_t uniform = (words[0] & 1) * kAllTrue;
  std::uint64_t differences = 0;
  for (std::uint64_t word : words) differences |= word ^ uniform;
  if (sizeof(T) == 1 || differences != 0) return each_lane<select_lane<T>, 3>(out, c, a, b);
  each_lane<copy<T>, 1>(out, uniform != 0 ? a : b, a, b);
}

template <class T>
HWY_INLINE T abs(T a) {
  if constexpr (kReal<T>) return std::fabs(a);
  if constexpr (std::is_signed_v<T>) return a < 0 ? negative(a) : a;
  return a;
}

template <class T>
HWY_INLINE T divide(T a, T b) {
  if constexpr (kReal<T>) {
    return a / b;
  } else {
    bool negates = std::is_signed_v<T> && b == T(-1);
    T divisor = b == 0 || negates ? T{1} : b;
    // Floats divide in vectors, and with twice the bits no quotient rounds up to an integer.
    using Exact =
        std::conditional_t<sizeof(T) == 8, T, std::conditional_t<sizeof(T) == 4, double, float>>;
    T quotient = T(Exact(a) / Exact(divisor));
    return b == 0 ? T{0} : negates ? negative(a) : quotient;
  }
}

template <class T>
HWY_INLINE T fmod(T a, T b) {
  return b == 0 ? T{0} : subtract(a, multiply(divide(a, b), b));
}

template <class T>
HWY_INLINE T shift_left(T a, T count) {
  constexpr T kLast = 8 * sizeof(T) - 1;
  T shifted = T(Wrapping<T>(a) << (count & kLast));
  return count <= kLast ? shifted : T{0};
}

template <class T>
HWY_INLINE T shift_right(T a, T count) {
  // Vectors shift by lane only at 32 bits and above.
  using Wide = decltype(+a);
  constexpr Unsigned<Wide> kLast = 8 * sizeof(Wide) - 1;
  auto distance = static_cast<Unsigned<Wide>>(Wide{count});
  Wide shifted = Wide{a} >> (distance < kLast ? distance : kLast);
  return T(distance <= kLast || std::is_signed_v<Wide> ? shifted : 0);
}

#define PLAIT_CASE(name) \
  case Op::name: return kMap<name<T>>

// The operations that do not depend on an integer's sign.
template <class T>
MapLoop wrapping_loop(Op op) {
  switch (op) {
    PLAIT_CASE(negative);
    PLAIT_CASE(add);
    PLAIT_CASE(subtract);
    PLAIT_CASE(multiply);
    PLAIT_CASE(equal);
    PLAIT_CASE(not_equal);
    default: break;
  }
  if constexpr (kReal<T>) {
    switch (op) {
      PLAIT_CASE(is_nan);
      PLAIT_CASE(floor);
      PLAIT_CASE(ceil);
      PLAIT_CASE(trunc);
      PLAIT_CASE(round);
      PLAIT_CASE(sqrt);
      PLAIT_CASE(fma);
      default: break;
    }
  } else {
    if (op == Op::select) return map_blocks<select<T>, T, Boolean, T, T>;
    switch (op) {
      PLAIT_CASE(copy);
      PLAIT_CASE(bit_not);
      PLAIT_CASE(bit_and);
      PLAIT_CASE(bit_or);
      PLAIT_CASE(bit_xor);
      PLAIT_CASE(shift_left);
      default: break;
    }
  }
  return nullptr;
}

template <class T>
MapLoop signed_loop(Op op) {
  switch (op) {
    PLAIT_CASE(abs);
    PLAIT_CASE(divide);
    PLAIT_CASE(minimum);
    PLAIT_CASE(maximum);
    PLAIT_CASE(less);
    PLAIT_CASE(less_equal);
    default: break;
  }
  if constexpr (!kReal<T>) {
    switch (op) {
      PLAIT_CASE(fmod);
      PLAIT_CASE(shift_right);
      default: break;
    }
  }
  return nullptr;
}

#undef PLAIT_CASE

template <class T, T (*Function)(T, T)>
struct Fold {
  static HWY_INLINE void merge(T* HWY_RESTRICT into, const T* HWY_RESTRICT from) {
    for (int i = 0; i < kBlock; ++i) into[i] = Function(into[i], from[i]);
  }

  static void absorb(std::byte* const* partials, const std::byte* const* in, std::int64_t lanes) {
    auto* totals = reinterpret_cast<T*>(partials[0]);
    const auto* next = reinterpret_cast<const T*>(in[0]);
    if (lanes >= kBlock) {
      T tile[kBlock];
      std::memcpy(tile, next, sizeof(tile));
      for (next += kBlock, lanes -= kBlock; lanes >= kBlock; next += kBlock, lanes -= kBlock) {
        merge(tile, next);
      }
      merge(totals, tile);
    }
    if (lanes == 0) return;
    // The input is readable to the end of its last block.
    PLAIT_INDEPENDENT
    for (int i = 0; i < kBlock; ++i) {
      T merged = Function(totals[i], next[i]);
      totals[i] = i < static_cast<int>(lanes) ? merged : totals[i];
    }
  }

  static void finish(std::byte* out, const std::byte* partials) {
    T result = fold_block<Function>(reinterpret_cast<const T*>(partials));
    for (int i = 0; i < kBlock; ++i) reinterpret_cast<T*>(out)[i] = result;
  }

  static constexpr FoldLoops kLoops{absorb, finish};
};

template <class T>
FoldLoops wrapping_fold(Op op) {
  if (op == Op::add) return Fold<T, add<T>>::kLoops;
  if (op == Op::multiply) return Fold<T, multiply<T>>::kLoops;
  if constexpr (!kReal<T>) {
    if (op == Op::bit_and) return Fold<T, bit_and<T>>::kLoops;
    if (op == Op::bit_or) return Fold<T, bit_or<T>>::kLoops;
  }
  return {};
}

MapLoop find_arithmetic(Op op, DType dtype) {
  if (op == Op::bit_not && dtype == bool_) return kMap<logical_not>;
  if (dtype == uint32) {
    if (op == Op::multiply_high) return kMap<multiply_high>;
    if (op == Op::population_count) return kMap<population_count>;
    if (op == Op::count_leading_zeros) return kMap<count_leading_zeros>;
  }
  if (op == Op::copy || op == Op::select) dtype = unsigned_like(dtype);
  MapLoop loop = with_wrapping_type(dtype, [&]<class T>(T) { return wrapping_loop<T>(op); });
  return loop != nullptr ? loop : with_type(dtype, [&]<class T>(T) { return signed_loop<T>(op); });
}

FoldLoops find_fold(Op op, DType dtype) {
  if (op != Op::minimum && op != Op::maximum) {
    return with_wrapping_type(dtype, [&]<class T>(T) { return wrapping_fold<T>(op); });
  }
  return with_type(dtype, [&]<class T>(T) {
    return op == Op::minimum ? Fold<T, minimum<T>>::kLoops : Fold<T, maximum<T>>::kLoops;
  });
}

}  // namespace
}  // namespace plait::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plait::cpu {

HWY_EXPORT(find_arithmetic);
HWY_EXPORT(find_fold);

MapLoop arithmetic_loop(ir::Op op, DType operands) {
  return HWY_DYNAMIC_DISPATCH(find_arithmetic)(op, operands);
}

FoldLoops fold_loops(ir::Op op, DType dtype) { return HWY_DYNAMIC_DISPATCH(find_fold)(op, dtype); }

}  // namespace plait::cpu
#endif
