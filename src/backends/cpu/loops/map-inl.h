// Makes loops over blocks from scalar functions. Highway includes this once for each target.
#if defined(PLAIT_CPU_MAP_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PLAIT_CPU_MAP_INL_H
#undef PLAIT_CPU_MAP_INL_H
#else
#define PLAIT_CPU_MAP_INL_H
#endif

#include <hwy/highway.h>

#include "backends/cpu/loops/elements.h"
#include "backends/cpu/loops/loops.h"
#include "backends/cpu/loops/targets.h"

HWY_BEFORE_NAMESPACE();
namespace plait::cpu::HWY_NAMESPACE {

/// Calls `Block(out, a, b, c)` for each block.
template <auto Block, class Out, class A, class B = A, class C = A>
void map_blocks(std::byte* out, const MapInputs& inputs, std::int64_t blocks) {
  const std::byte* a = inputs.data[0];
  const std::byte* b = inputs.data[1];
  const std::byte* c = inputs.data[2];
  const std::size_t a_step = inputs.step[0];
  const std::size_t b_step = inputs.step[1];
  const std::size_t c_step = inputs.step[2];
  for (; blocks > 0; --blocks, out += kBlock * sizeof(Out), a += a_step, b += b_step, c += c_step) {
    Block(reinterpret_cast<Out*>(out), reinterpret_cast<const A*>(a), reinterpret_cast<const B*>(b),
          reinterpret_cast<const C*>(c));
  }
}

template <auto Function, int Arity, class Out, class A, class B, class C>
HWY_INLINE void each_lane(Out* out, const A* a, const B* b, const C* c) {
  PLAIT_INDEPENDENT
  for (int i = 0; i < kBlock; ++i) {
    if constexpr (Arity == 1) out[i] = Function(a[i]);
    if constexpr (Arity == 2) out[i] = Function(a[i], b[i]);
    if constexpr (Arity == 3) out[i] = Function(a[i], b[i], c[i]);
  }
}

template <auto Function, int Arity, class Out, class A, class B = A, class C = A>
inline constexpr MapLoop kEachLane =
    map_blocks<each_lane<Function, Arity, Out, A, B, C>, Out, A, B, C>;

template <auto Function, class Out, class... In>
constexpr MapLoop map_with(Out (* /*signature*/)(In...)) {
  return kEachLane<Function, sizeof...(In), Out, In...>;
}

/// The loop that applies a function of one to three scalars.
template <auto Function>
inline constexpr MapLoop kMap = map_with<Function>(Function);

/// Combines the lanes of a block in a tree.
template <auto Function, int Lanes = kBlock, class T>
HWY_INLINE T fold_block(const T* lanes) {
  if constexpr (Lanes == 1) {
    return lanes[0];
  } else {
    T half[Lanes / 2];
    for (int i = 0; i < Lanes / 2; ++i) half[i] = Function(lanes[i], lanes[i + Lanes / 2]);
    return fold_block<Function, Lanes / 2>(half);
  }
}

}  // namespace plait::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
