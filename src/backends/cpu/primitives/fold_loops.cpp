// The order in which these loops add is written out, so it is the same on every processor.
#include "backends/cpu/primitives/fold_loops.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>

#include "backends/cpu/loops/combiners.h"
#include "backends/cpu/loops/elements.h"

namespace plait::cpu {
namespace {

using ir::Op;
using std::int64_t;

// Narrower rows do not fill a vector, so each of their columns goes by itself.
constexpr int64_t kWideRow = 8;
// So many elements are combined apart from the running total, which hides the operation's latency.
constexpr int kGroup = 8;

template <Op How, class T>
struct Loops {
  static constexpr bool kIsRealExtreme = kReal<T> && (How == Op::minimum || How == Op::maximum);

  static HWY_INLINE T combine(T a, T b) {
    if constexpr (How == Op::add) return add(a, b);
    if constexpr (How == Op::multiply) return multiply(a, b);
    if constexpr (How == Op::minimum) return minimum(a, b);
    if constexpr (How == Op::maximum) return maximum(a, b);
  }

  // It changes nothing that it meets, not even the sign of a zero.
  static constexpr T neutral() {
    using Limits = std::numeric_limits<T>;
    if constexpr (How == Op::add) return kReal<T> ? static_cast<T>(-0.0) : T{0};
    if constexpr (How == Op::multiply) return 1;
    if constexpr (How == Op::minimum) return kReal<T> ? Limits::infinity() : Limits::max();
    if constexpr (How == Op::maximum) return kReal<T> ? -Limits::infinity() : Limits::min();
  }

  // An extreme rarely changes, or else nearly always does, so a branch on that is predicted well.
  // Ties come at any time, and so must not take it.
  static T scan_extremes(T* HWY_RESTRICT out, const T* HWY_RESTRICT in, int64_t rows,
                         int64_t stride, T carry) {
    T total = neutral();
    for (int64_t at = 0; at < rows * stride; at += stride) {
      bool loses = How == Op::minimum ? in[at] > total : in[at] < total;
      auto difference = std::bit_cast<Unsigned<T>>(in[at]) ^ std::bit_cast<Unsigned<T>>(total);
      if ((difference & (Unsigned<T>{loses} - 1)) != 0) {
        total = combine(total, in[at]);
        carry = combine(carry, total);
      }
      if (out != nullptr) out[at] = carry;
    }
    return total;
  }

  template <bool Writes>
  static T scan_column(T* HWY_RESTRICT out, const T* HWY_RESTRICT in, int64_t rows, int64_t stride,
                       T carry) {
    if constexpr (kIsRealExtreme) return scan_extremes(out, in, rows, stride, carry);
    T total = neutral();
    int64_t at = 0;
    for (; rows >= kGroup; rows -= kGroup) {
      T before = combine(carry, total);
      T group = neutral();
      for (int i = 0; i < kGroup; ++i, at += stride) {
        group = i == 0 ? in[at] : combine(group, in[at]);
        if (Writes) out[at] = combine(before, group);
      }
      total = combine(total, group);
    }
    for (; rows > 0; --rows, at += stride) {
      total = combine(total, in[at]);
      if (Writes) out[at] = combine(carry, total);
    }
    return total;
  }

  static HWY_NOINLINE void add_rows(T* HWY_RESTRICT totals, const T* HWY_RESTRICT in, int64_t rows,
                                    int64_t lanes) {
    for (; rows > 0; --rows, in += lanes) {
      for (int64_t i = 0; i < lanes; ++i) totals[i] = combine(totals[i], in[i]);
    }
  }

  static void scan_rows(T* HWY_RESTRICT out, const T* HWY_RESTRICT in, int64_t rows, int64_t lanes,
                        const T* HWY_RESTRICT carry, T* HWY_RESTRICT totals) {
    for (; rows > 0; --rows, in += lanes, out += lanes) {
      for (int64_t i = 0; i < lanes; ++i) {
        totals[i] = combine(totals[i], in[i]);
        out[i] = carry == nullptr ? totals[i] : combine(carry[i], totals[i]);
      }
    }
  }

  static void scan(std::byte* out_bytes, const std::byte* in_bytes, int64_t rows, int64_t lanes,
                   const std::byte* carry_bytes, std::byte* total_bytes) {
    auto* out = reinterpret_cast<T*>(out_bytes);
    auto* totals = reinterpret_cast<T*>(total_bytes);
    const auto* in = reinterpret_cast<const T*>(in_bytes);
    const auto* carry = reinterpret_cast<const T*>(carry_bytes);
    if (lanes >= kWideRow) {
      std::fill_n(totals, lanes, neutral());
      out == nullptr ? add_rows(totals, in, rows, lanes)
                     : scan_rows(out, in, rows, lanes, carry, totals);
    }
    for (int64_t i = 0; lanes < kWideRow && i < lanes; ++i) {
      T before = carry == nullptr ? neutral() : carry[i];
      totals[i] = out == nullptr ? scan_column<false>(out, in + i, rows, lanes, before)
                                 : scan_column<true>(out + i, in + i, rows, lanes, before);
    }
    // Of two NaNs, the loop that writes may keep another than the one that does not.
    if constexpr (kReal<T>) {
      for (int64_t i = 0; i < lanes; ++i)
        totals[i] = std::isnan(totals[i]) ? std::numeric_limits<T>::quiet_NaN() : totals[i];
    }
  }

  template <auto Combine = combine>
  static HWY_INLINE T fold_by(T total, const T* in, int64_t rows, int64_t stride) {
    if (rows >= 2 * kGroup) {
      T partials[kGroup];
      std::fill_n(partials, kGroup, neutral());
      for (; rows >= kGroup; rows -= kGroup, in += kGroup * stride) {
        for (int i = 0; i < kGroup; ++i) partials[i] = Combine(partials[i], in[i * stride]);
      }
      for (T partial : partials) total = Combine(total, partial);
    }
    for (int i = 0; i < 2 * kGroup && i < rows; ++i) total = Combine(total, in[i * stride]);
    return total;
  }

  static HWY_INLINE T plain_extreme(T a, T b) {
    return (How == Op::minimum ? a < b : a > b) ? a : b;
  }

  static HWY_INLINE T fold_column(T total, const T* in, int64_t rows, int64_t stride) {
    // Plain comparisons are several times as fast, and right but for NaN, which a sum reveals, and
    // the sign of zero.
    if constexpr (kIsRealExtreme) {
      T extreme = fold_by<plain_extreme>(total, in, rows, stride);
      if (extreme != 0 && !std::isnan(Loops<Op::add, T>::fold_by(0, in, rows, stride)))
        return extreme;
    }
    return fold_by(total, in, rows, stride);
  }

  static void fold(std::byte* out_bytes, const std::byte* in_bytes, std::span<const int64_t> bounds,
                   int64_t lanes, Bits identity) {
    T start;
    std::memcpy(&start, &identity, sizeof(T));
    auto* out = reinterpret_cast<T*>(out_bytes);
    for (std::size_t piece = 0; piece + 1 < bounds.size(); ++piece, out += lanes) {
      const T* in = reinterpret_cast<const T*>(in_bytes) + bounds[piece] * lanes;
      int64_t rows = bounds[piece + 1] - bounds[piece];
      if (lanes == 1) {
        *out = fold_column(start, in, rows, 1);
      } else if (lanes < kWideRow) {
        for (int64_t i = 0; i < lanes; ++i) out[i] = fold_column(start, in + i, rows, lanes);
      } else {
        std::fill_n(out, lanes, start);
        add_rows(out, in, rows, lanes);
      }
    }
  }
};

template <Op How>
constexpr auto kLoopsOf = []<class T>(T) -> TileLoops {
  if constexpr (sizeof(T) >= 4) return {Loops<How, T>::scan, Loops<How, T>::fold};
  return {};
};

}  // namespace

TileLoops tile_loops(Op op, DType dtype) {
  switch (op) {
    case Op::add: return with_wrapping_type(dtype, kLoopsOf<Op::add>);
    case Op::multiply: return with_wrapping_type(dtype, kLoopsOf<Op::multiply>);
    case Op::minimum: return with_type(dtype, kLoopsOf<Op::minimum>);
    case Op::maximum: return with_type(dtype, kLoopsOf<Op::maximum>);
    default: return {};
  }
}

}  // namespace plait::cpu
