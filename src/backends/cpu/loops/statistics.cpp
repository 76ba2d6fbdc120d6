// Loops for the library's reducers of several accumulators: the first extreme, and the moments.
// Each sums up a whole tile with a few vector operations, and updates lane 0 of the totals once.
#include <cmath>
#include <type_traits>

#include "backends/cpu/loops/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/loops/statistics.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/loops/map-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plait::cpu::HWY_NAMESPACE {
namespace {

using std::int64_t;

template <class T>
HWY_INLINE bool is_nan(T x) {
  if constexpr (std::is_floating_point_v<T>) return std::isnan(x);
  return false;
}

template <class T, class Test>
HWY_INLINE int64_t find_first(const T* x, int64_t lanes, const Test& test) {
  int64_t lane = 0;
  for (; lane + kBlock <= lanes; lane += kBlock) {
    hwy::MakeUnsigned<T> found = 0;
    for (int i = 0; i < kBlock; ++i) found |= test(x[lane + i]) ? 1 : 0;
    if (found != 0) break;
  }
  while (lane < lanes && !test(x[lane])) ++lane;
  return lane;
}

template <class T, bool Greatest>
struct Extreme {
  static HWY_INLINE bool beats(T a, T b) { return Greatest ? a > b : a < b; }
  static HWY_INLINE T better(T a, T b) { return beats(a, b) ? a : b; }

  // The lane of the first element that is better than `best` and than all others, or `lanes`.
  static int64_t winner(const T* x, int64_t lanes, T best) {
    hwy::MakeUnsigned<T> nans[kBlock] = {};
    T peaks[kBlock];
    for (T& peak : peaks) peak = best;
    auto visit = [&](int i, T element) HWY_ATTR {
      peaks[i] = better(element, peaks[i]);
      nans[i] |= is_nan(element) ? ~hwy::MakeUnsigned<T>{0} : 0;
    };
    int64_t lane = 0;
    for (; lane + kBlock <= lanes; lane += kBlock) {
      for (int i = 0; i < kBlock; ++i) visit(i, x[lane + i]);
    }
    // The input is readable to the end of its last block.
    for (int i = 0, rest = static_cast<int>(lanes - lane); rest != 0 && i < kBlock; ++i) {
      T element = x[lane + i];
      visit(i, i < rest ? element : best);
    }
    hwy::MakeUnsigned<T> any_nan = 0;
    for (auto nan : nans) any_nan |= nan;
    if (any_nan != 0) return find_first(x, lanes, [](T element) { return is_nan(element); });
    T peak = fold_block<better>(peaks);
    if (!beats(peak, best)) return lanes;
    return find_first(x, lanes, [peak](T element) { return element == peak; });
  }

  template <class Index>
  static void absorb(std::byte* const* totals, const std::byte* const* in, int64_t lanes) {
    const auto* x = reinterpret_cast<const T*>(in[0]);
    T& best = *reinterpret_cast<T*>(totals[0]);
    int64_t lane = is_nan(best) ? lanes : winner(x, lanes, best);
    if (lane == lanes) return;
    best = x[lane];
    *reinterpret_cast<Index*>(totals[1]) = reinterpret_cast<const Index*>(in[1])[lane];
  }
};

template <class T>
HWY_INLINE T add(T a, T b) {
  return a + b;
}

template <class T, class Term>
HWY_INLINE T sum(int64_t lanes, const Term& term) {
  T sums[kBlock] = {};
  int64_t lane = 0;
  for (; lane + kBlock <= lanes; lane += kBlock) {
    for (int i = 0; i < kBlock; ++i) sums[i] += term(lane + i);
  }
  for (int i = 0, rest = static_cast<int>(lanes - lane); rest != 0 && i < kBlock; ++i) {
    T value = term(lane + i);
    sums[i] += i < rest ? value : 0;
  }
  return fold_block<add<T>>(sums);
}

// Two passes, in which the totals count as one more element. Measuring from the first element keeps
// a large mean from cancelling.
template <class T>
void absorb_moments(std::byte* const* totals, const std::byte* const* in, int64_t lanes) {
  const auto* counts = reinterpret_cast<const T*>(in[0]);
  const auto* means = reinterpret_cast<const T*>(in[1]);
  const auto* squares = reinterpret_cast<const T*>(in[2]);
  T& total_count = *reinterpret_cast<T*>(totals[0]);
  T& total_mean = *reinterpret_cast<T*>(totals[1]);
  T& total_squares = *reinterpret_cast<T*>(totals[2]);

  const T origin = means[0];
  const T count = total_count + sum<T>(lanes, [&](int64_t i) { return counts[i]; });
  const T earlier = total_mean - origin;
  const T shift = (total_count * earlier +
                   sum<T>(lanes, [&](int64_t i) { return counts[i] * (means[i] - origin); })) /
                  count;
  total_squares +=
      total_count * (earlier - shift) * (earlier - shift) + sum<T>(lanes, [&](int64_t i) {
        T deviation = (means[i] - origin) - shift;
        return squares[i] + counts[i] * deviation * deviation;
      });
  total_mean = origin + shift;
  total_count = count;
}

template <class T, bool Greatest>
FoldLoops extreme_with(DType index) {
  using Loops = Extreme<T, Greatest>;
  return {index == int32 ? Loops::template absorb<std::int32_t> : Loops::template absorb<int64_t>};
}

FoldLoops find_extreme(ir::Op op, DType dtype, DType index) {
  return with_type(dtype, [&]<class T>(T) {
    return op == ir::Op::maximum ? extreme_with<T, true>(index) : extreme_with<T, false>(index);
  });
}

FoldLoops find_moments(DType dtype) {
  return {dtype == float32 ? absorb_moments<float> : absorb_moments<double>};
}

}  // namespace
}  // namespace plait::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plait::cpu {

HWY_EXPORT(find_extreme);
HWY_EXPORT(find_moments);

FoldLoops extreme_loops(ir::Op op, DType dtype, DType index) {
  return HWY_DYNAMIC_DISPATCH(find_extreme)(op, dtype, index);
}

FoldLoops moments_loops(DType dtype) { return HWY_DYNAMIC_DISPATCH(find_moments)(dtype); }

}  // namespace plait::cpu
#endif
