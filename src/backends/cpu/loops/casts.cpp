// Loops that convert between dtypes.
#include <bit>
#include <cmath>
#include <limits>
#include <type_traits>

#include "backends/cpu/loops/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/loops/casts.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/loops/map-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plait::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using std::bit_cast;
using std::uint16_t;
using std::uint32_t;

template <class From>
HWY_INLINE Boolean to_boolean(From x) {
  return x != 0;
}

template <class To, class From>
HWY_INLINE To convert(From x) {
  return static_cast<To>(x);
}

template <class To, class From>
HWY_INLINE void saturate(To* out, const From* in, const From* /*b*/, const From* /*c*/) {
  using Limits = std::numeric_limits<To>;
  constexpr auto kLow = static_cast<From>(Limits::min());
  constexpr auto kHigh = static_cast<From>(Limits::max());
  // Left to itself, the compiler turns each bound into masks as narrow as the result.
  const hn::CappedTag<From, kBlock> tag;
  From bounded[kBlock];
  for (std::size_t i = 0; i < kBlock; i += hn::Lanes(tag)) {
    auto x = hn::LoadU(tag, in + i);
    x = hn::Max(hn::IfThenZeroElse(hn::IsNaN(x), x), hn::Set(tag, kLow));
    hn::StoreU(hn::Min(x, hn::Set(tag, kHigh)), tag, bounded + i);
  }
  for (int i = 0; i < kBlock; ++i) {
    // Where `From` has too few digits, kHigh has rounded up to the first value that does not fit.
    bool fits = Limits::digits <= std::numeric_limits<From>::digits || bounded[i] < kHigh;
    auto truncated = static_cast<To>(fits ? bounded[i] : From{0});
    out[i] = fits ? truncated : Limits::max();
  }
}

// `x` as a float whose last bit is set if it is inexact. Rounding that to a half is the same as
// rounding `x` once.
template <class From>
HWY_INLINE float round_to_odd(From x) {
  if constexpr (sizeof(From) <= 2 || std::is_same_v<From, float>) {
    return static_cast<float>(x);
  } else if constexpr (std::is_same_v<From, double>) {
    auto nearest = static_cast<float>(x);
    uint32_t away = std::fabs(double{nearest}) > std::fabs(x) ? 1 : 0;
    uint32_t inexact = double{nearest} != x ? 1 : 0;
    return bit_cast<float>((bit_cast<uint32_t>(nearest) - away) | inexact);
  } else {
    if constexpr (sizeof(From) == 8) {
      constexpr From kLost = 0x7FF;  // The bits that a double may have no room for.
      if (std::fabs(static_cast<double>(x)) >= 0x1p53 && (x & kLost) != 0) {
        x = (x & ~kLost) | (kLost + 1);
      }
    }
    return round_to_odd(static_cast<double>(x));
  }
}

// Drops the low `Bits` bits, rounding to nearest even.
template <int Bits>
HWY_INLINE uint32_t shift_rounding(uint32_t x) {
  return (x + ((1U << (Bits - 1)) - 1) + (x >> Bits & 1)) >> Bits;
}

struct BFloat16 {
  static HWY_INLINE void widen(float* out, const uint16_t* in) {
    PLAIT_INDEPENDENT
    for (int i = 0; i < kBlock; ++i) out[i] = bit_cast<float>(uint32_t{in[i]} << 16);
  }

  static HWY_INLINE void narrow(uint16_t* out, const float* in) {
    constexpr uint32_t kQuiet = 0x40;
    PLAIT_INDEPENDENT
    for (int i = 0; i < kBlock; ++i) {
      auto bits = bit_cast<uint32_t>(in[i]);
      out[i] =
          static_cast<uint16_t>(std::isnan(in[i]) ? bits >> 16 | kQuiet : shift_rounding<16>(bits));
    }
  }
};

// Highway's own conversions mishandle infinities on some targets.
struct Float16 {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  static HWY_INLINE void widen(float* out, const uint16_t* in) {
    for (int i = 0; i < kBlock; i += 8) {
      __m128i halves = _mm_loadu_si128(reinterpret_cast<const __m128i*>(in + i));
      _mm256_storeu_ps(out + i, _mm256_cvtph_ps(halves));
    }
  }

  static HWY_INLINE void narrow(uint16_t* out, const float* in) {
    for (int i = 0; i < kBlock; i += 8) {
      __m128i halves = _mm256_cvtps_ph(_mm256_loadu_ps(in + i), _MM_FROUND_TO_NEAREST_INT);
      _mm_storeu_si128(reinterpret_cast<__m128i*>(out + i), halves);
    }
  }
#else
  static constexpr uint32_t kSignBit = 0x80000000;
  static constexpr uint32_t kInfinity = 0x7C00;
  static constexpr uint32_t kLeastNormal = 0x0400;
  static constexpr uint32_t kQuiet = 0x0200;
  static constexpr uint32_t kRebias = (127 - 15) << 23;

  static HWY_INLINE void widen(float* out, const uint16_t* in) {
    PLAIT_INDEPENDENT
    for (int i = 0; i < kBlock; ++i) {
      uint32_t magnitude = in[i] & 0x7FFFU;
      uint32_t normal = (magnitude << 13) + (magnitude >= kInfinity ? 2 * kRebias : kRebias);
      auto tiny = bit_cast<uint32_t>(static_cast<float>(static_cast<int>(magnitude)) * 0x1p-24F);
      uint32_t sign = uint32_t{in[i]} << 16 & kSignBit;
      out[i] = bit_cast<float>(sign | (magnitude < kLeastNormal ? tiny : normal));
    }
  }

  static HWY_INLINE void narrow(uint16_t* out, const float* in) {
    PLAIT_INDEPENDENT
    for (int i = 0; i < kBlock; ++i) {
      float size = std::fabs(in[i]);
      auto magnitude = bit_cast<uint32_t>(size);
      // The last place of 0.5 is the least float16, so this addition does the rounding.
      uint32_t tiny = bit_cast<uint32_t>(size + 0.5F) - bit_cast<uint32_t>(0.5F);
      uint32_t bits = size < 0x1p-14F ? tiny : shift_rounding<13>(magnitude - kRebias);
      bits = bits < kInfinity ? bits : kInfinity;
      bits |= std::isnan(size) ? kQuiet : 0;
      out[i] = static_cast<uint16_t>((bit_cast<uint32_t>(in[i]) & kSignBit) >> 16 | bits);
    }
  }
#endif
};

template <class Half>
HWY_INLINE void from_half(float* out, const uint16_t* in, const uint16_t* /*b*/,
                          const uint16_t* /*c*/) {
  Half::widen(out, in);
}

template <class Half, class From>
HWY_INLINE void to_half(uint16_t* out, const From* in, const From* /*b*/, const From* /*c*/) {
  if constexpr (std::is_same_v<From, float>) {
    Half::narrow(out, in);
  } else {
    float odd[kBlock];
    for (int i = 0; i < kBlock; ++i) odd[i] = round_to_odd(in[i]);
    Half::narrow(out, odd);
  }
}

template <class From>
MapLoop cast_from(DType to) {
  if (to == bool_) return kMap<to_boolean<From>>;
  if (to == float16) return map_blocks<to_half<Float16, From>, uint16_t, From>;
  if (to == bfloat16) return map_blocks<to_half<BFloat16, From>, uint16_t, From>;
  if constexpr (std::is_integral_v<From>) {
    return with_wrapping_type(to, []<class To>(To) { return kMap<convert<To, From>>; });
  } else {
    return with_type(to, []<class To>(To) {
      if constexpr (std::is_integral_v<To>) {
        return MapLoop{map_blocks<saturate<To, From>, To, From>};
      } else {
        return kMap<convert<To, From>>;
      }
    });
  }
}

MapLoop find_cast(DType from, DType to) {
  if (!is_half(from)) return with_type(from, [&]<class From>(From) { return cast_from<From>(to); });
  if (to != float32) return nullptr;
  if (from == float16) return map_blocks<from_half<Float16>, float, uint16_t>;
  return map_blocks<from_half<BFloat16>, float, uint16_t>;
}

}  // namespace
}  // namespace plait::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plait::cpu {

HWY_EXPORT(find_cast);

MapLoop cast_loop(DType from, DType to) { return HWY_DYNAMIC_DISPATCH(find_cast)(from, to); }

}  // namespace plait::cpu
#endif
