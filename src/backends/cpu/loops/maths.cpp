// Loops for the transcendental functions, by SLEEF.
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

#include "backends/cpu/loops/polynomials.h"
#include "backends/cpu/loops/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/loops/maths.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/loops/map-inl.h"

// sleef.h hides the functions of instruction sets that are chosen at run time, so they are
// declared here. These are the "finz" and "cinz" versions: in the others, one lane's argument can
// change another lane's result.
#undef PLAIT_VECTOR_BYTES
#undef PLAIT_SLEEF_FLOAT
#undef PLAIT_SLEEF_DOUBLE
#if HWY_TARGET == HWY_AVX3
#define PLAIT_VECTOR_BYTES 64
#define PLAIT_SLEEF_FLOAT(name, ulp) Sleef_finz_##name##f16_##ulp##avx512f
#define PLAIT_SLEEF_DOUBLE(name, ulp) Sleef_finz_##name##d8_##ulp##avx512f
#elif HWY_TARGET == HWY_AVX2
#define PLAIT_VECTOR_BYTES 32
#define PLAIT_SLEEF_FLOAT(name, ulp) Sleef_finz_##name##f8_##ulp##avx2
#define PLAIT_SLEEF_DOUBLE(name, ulp) Sleef_finz_##name##d4_##ulp##avx2
#elif HWY_ARCH_X86_64
#define PLAIT_VECTOR_BYTES 16
#define PLAIT_SLEEF_FLOAT(name, ulp) Sleef_cinz_##name##f4_##ulp##sse2
#define PLAIT_SLEEF_DOUBLE(name, ulp) Sleef_cinz_##name##d2_##ulp##sse2
#elif HWY_ARCH_ARM_A64
#define PLAIT_VECTOR_BYTES 16
#define PLAIT_SLEEF_FLOAT(name, ulp) Sleef_finz_##name##f4_##ulp##advsimd
#define PLAIT_SLEEF_DOUBLE(name, ulp) Sleef_finz_##name##d2_##ulp##advsimd
#else
#define PLAIT_SLEEF_FLOAT(name, ulp) Sleef_cinz_##name##f1_##ulp##purec
#define PLAIT_SLEEF_DOUBLE(name, ulp) Sleef_cinz_##name##d1_##ulp##purec
#endif

// Each function, its bound in tenths of an ULP, and the arguments that SLEEF is right for.
#define PLAIT_UNARY_MATHS(X)     \
  X(expm1, u10, NotOverflowed)   \
  X(log, u35, Everywhere)        \
  X(log1p, u10, NormalBelowRoot) \
  X(log2, u35, Everywhere)       \
  X(log10, u10, Everywhere)      \
  X(sin, u35, Everywhere)        \
  X(cos, u35, Everywhere)        \
  X(tan, u35, Everywhere)        \
  X(asin, u35, Everywhere)       \
  X(acos, u35, Everywhere)       \
  X(atan, u35, Everywhere)       \
  X(sinh, u35, BelowLog)         \
  X(cosh, u35, BelowLog)         \
  X(asinh, u10, NormalBelowRoot) \
  X(acosh, u10, BelowRoot)       \
  X(atanh, u10, Everywhere)
#define PLAIT_BINARY_MATHS(X) \
  X(pow, u10, NotOverflowed)  \
  X(atan2, u35, Moderate)     \
  X(fmod, , Moderate)

HWY_BEFORE_NAMESPACE();
namespace plait::cpu::HWY_NAMESPACE {

#ifdef PLAIT_VECTOR_BYTES
using Floats = float __attribute__((vector_size(PLAIT_VECTOR_BYTES)));
using Doubles = double __attribute__((vector_size(PLAIT_VECTOR_BYTES)));
#else
using Floats = float;
using Doubles = double;
#endif

#define PLAIT_DECLARE_UNARY(name, ulp, domain)            \
  extern "C" Floats PLAIT_SLEEF_FLOAT(name, ulp)(Floats); \
  extern "C" Doubles PLAIT_SLEEF_DOUBLE(name, ulp)(Doubles);
#define PLAIT_DECLARE_BINARY(name, ulp, domain)                   \
  extern "C" Floats PLAIT_SLEEF_FLOAT(name, ulp)(Floats, Floats); \
  extern "C" Doubles PLAIT_SLEEF_DOUBLE(name, ulp)(Doubles, Doubles);
PLAIT_UNARY_MATHS(PLAIT_DECLARE_UNARY)
PLAIT_BINARY_MATHS(PLAIT_DECLARE_BINARY)

namespace {

template <class T>
constexpr T by_width(double narrow, double wide) {
  return static_cast<T>(sizeof(T) == 4 ? narrow : wide);
}

struct Everywhere {};

// In float64, SLEEF overflows a little too early. It takes the result to tell where.
struct NotOverflowed {
  static HWY_INLINE bool excludes(auto result, auto... /*x*/) {
    return sizeof(result) == 8 && std::isinf(result);
  }
};

// Where exp(|x|) is finite.
struct BelowLog {
  template <class T>
  static HWY_INLINE bool excludes(T /*result*/, T x) {
    return std::fabs(x) > by_width<T>(88, 709);
  }
};

// Where x * x is finite.
struct BelowRoot {
  template <class T>
  static HWY_INLINE bool excludes(T /*result*/, T x) {
    return std::fabs(x) > by_width<T>(1e18, 1e150);
  }
};

// The same without the denormals, of which SLEEF turns the least negative one into +0.
struct NormalBelowRoot {
  template <class T>
  static HWY_INLINE bool excludes(T result, T x) {
    return BelowRoot::excludes(result, x) |
           ((std::fabs(x) < std::numeric_limits<T>::min()) & (x != 0));
  }
};

// Where the quotient of the arguments neither overflows nor underflows.
struct Moderate {
  template <class T>
  static HWY_INLINE bool excludes(T result, T x, T y) {
    constexpr T kTiny = by_width<T>(1e-18, 1e-150);
    T a = std::fabs(x);
    T b = std::fabs(y);
    return BelowRoot::excludes(result, a > b ? a : b) || (a < kTiny && a != 0) ||
           (b < kTiny && b != 0);
  }
};

template <class V>
HWY_INLINE V load(const void* lanes) {
  V vector;
  std::memcpy(&vector, lanes, sizeof(V));
  return vector;
}

template <auto Vector, class V, class T, class... In>
HWY_INLINE void by_vectors(T* out, const In*... in) {
  for (int i = 0; i < kBlock; i += sizeof(V) / sizeof(T)) {
    V result = Vector(load<V>(in + i)...);
    std::memcpy(out + i, &result, sizeof(V));
  }
}

// The rare lanes outside SLEEF's domain go to the C library, one by one.
template <class Domain, auto Vector, auto Scalar, class V, class T, class... In>
HWY_INLINE void evaluate(T* out, const In*... in) {
  if constexpr (std::is_same_v<Domain, Everywhere>) {
    by_vectors<Vector, V>(out, in...);
  } else {
    T results[kBlock];  // `out` may be an input.
    by_vectors<Vector, V>(results, in...);
    hwy::MakeUnsigned<T> outside = 0;
    for (int i = 0; i < kBlock; ++i) outside |= Domain::excludes(results[i], in[i]...);
    for (int i = 0; outside != 0 && i < kBlock; ++i) {
      if (Domain::excludes(results[i], in[i]...)) results[i] = static_cast<T>(Scalar(in[i]...));
    }
    PLAIT_INDEPENDENT
    for (int i = 0; i < kBlock; ++i) out[i] = results[i];
  }
}

template <class Domain, auto Vector, double (*Scalar)(double), class V, class T>
HWY_INLINE void unary(T* out, const T* a, const T* /*b*/, const T* /*c*/) {
  evaluate<Domain, Vector, Scalar, V>(out, a);
}

template <class Domain, auto Vector, double (*Scalar)(double, double), class V, class T>
HWY_INLINE void binary(T* out, const T* a, const T* b, const T* /*c*/) {
  evaluate<Domain, Vector, Scalar, V>(out, a, b);
}

#define PLAIT_CASE(arity, name, Domain, for_floats, for_doubles)                         \
  case ir::Op::name:                                                                     \
    if (dtype == float32) {                                                              \
      return map_blocks<arity<Domain, for_floats, ::name, Floats, float>, float, float>; \
    }                                                                                    \
    return map_blocks<arity<Domain, for_doubles, ::name, Doubles, double>, double, double>;
#define PLAIT_UNARY_CASE(name, ulp, Domain) \
  PLAIT_CASE(unary, name, Domain, PLAIT_SLEEF_FLOAT(name, ulp), PLAIT_SLEEF_DOUBLE(name, ulp))
#define PLAIT_BINARY_CASE(name, ulp, Domain) \
  PLAIT_CASE(binary, name, Domain, PLAIT_SLEEF_FLOAT(name, ulp), PLAIT_SLEEF_DOUBLE(name, ulp))

MapLoop find_maths(ir::Op op, DType dtype) {
  if (dtype != float32 && dtype != float64) return nullptr;
  switch (op) {
    PLAIT_UNARY_MATHS(PLAIT_UNARY_CASE)
    PLAIT_BINARY_MATHS(PLAIT_BINARY_CASE)
    default: return nullptr;
  }
}

}  // namespace
}  // namespace plait::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plait::cpu {

HWY_EXPORT(find_maths);

MapLoop maths_loop(ir::Op op, DType operands) {
  MapLoop loop = HWY_DYNAMIC_DISPATCH(find_maths)(op, operands);
  return loop != nullptr ? loop : polynomial_loop(op, operands);
}

}  // namespace plait::cpu
#endif
