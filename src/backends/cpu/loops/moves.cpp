// Loops that move elements: fills, strided copies, gathers and scatters.
#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "backends/cpu/loops/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/loops/moves.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/loops/map-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plait::cpu::HWY_NAMESPACE {
namespace {

using std::int64_t;

// Below this length, starting a vector loop costs more than it saves.
constexpr int64_t kShortRun = 8;

template <class T>
void fill(std::byte* out, const MapInputs& in, int64_t blocks) {
  T element;
  std::memcpy(&element, in.data[0], sizeof(T));
  for (auto* lanes = reinterpret_cast<T*>(out); blocks > 0; --blocks, lanes += kBlock) {
    for (int i = 0; i < kBlock; ++i) lanes[i] = element;
  }
}

// With a stride that it knows, the compiler loads whole vectors and shuffles them.
template <int Stride, class T>
HWY_INLINE void pack(T* HWY_RESTRICT to, const T* HWY_RESTRICT from, int64_t count) {
  for (int64_t i = 0; i < count; ++i) to[i] = from[i * Stride];
}

template <class T>
HWY_INLINE void copy_run(T* HWY_RESTRICT to, const T* HWY_RESTRICT from, Side side) {
  if (side.to == 1) {
    switch (side.from) {
      case -1: return pack<-1>(to, from, side.count);
      case 0: return pack<0>(to, from, side.count);
      case 1: return pack<1>(to, from, side.count);
      case 2: return pack<2>(to, from, side.count);
      case 3: return pack<3>(to, from, side.count);
      case 4: return pack<4>(to, from, side.count);
      default: break;
    }
  }
#pragma GCC unroll 4
  for (int64_t i = 0; i < side.count; ++i) to[i * side.to] = from[i * side.from];
}

template <class T>
void copy(std::byte* to, const std::byte* from, const int64_t* /*offsets*/, const Side& outer,
          const Side& inner) {
  // Strides of many pages map to few cache sets, so finish each cache line while it is there.
  auto reach = [](const Side& side) { return std::max(std::abs(side.to), std::abs(side.from)); };
  bool swap = inner.count < kShortRun ? outer.count > inner.count
                                      : outer.count >= kShortRun && reach(outer) < reach(inner);
  const Side across = swap ? inner : outer;
  const Side along = swap ? outer : inner;
  for (int64_t i = 0; i < across.count; ++i) {
    copy_run(reinterpret_cast<T*>(to) + i * across.to,
             reinterpret_cast<const T*>(from) + i * across.from, along);
  }
}

template <Move How, class T>
HWY_INLINE void move_one(T* to, const T* from, int64_t offset) {
  if constexpr (How == Move::gather) *to = from[offset];
  if constexpr (How == Move::scatter) to[offset] = *from;
  if constexpr (How == Move::scatter_add) to[offset] = static_cast<T>(to[offset] + *from);
}

template <Move How, class T>
void move_indexed(std::byte* to_bytes, const std::byte* from_bytes, const int64_t* offsets,
                  const Side& outer_side, const Side& inner_side) {
  const Side outer = outer_side;  // Copies, which no store can alias.
  const Side inner = inner_side;
  auto* to = reinterpret_cast<T*>(to_bytes);
  const auto* from = reinterpret_cast<const T*>(from_bytes);
  bool slices = inner.offsets == 0 && inner.to == 1 && inner.from == 1 && inner.count >= kShortRun;
  for (int64_t row = 0; row < outer.count; ++row) {
    if (!slices) {
      for (int64_t i = 0; i < inner.count; ++i) {
        int64_t offset = offsets[i * inner.offsets];
        if (How != Move::gather && offset == kSkipped) continue;
        move_one<How>(to + i * inner.to, from + i * inner.from, offset);
      }
    } else if (int64_t offset = *offsets; offset != kSkipped) {
      PLAIT_INDEPENDENT
      for (int64_t i = 0; i < inner.count; ++i) move_one<How>(to + i, from + i, offset);
    }
    to += outer.to;
    from += outer.from;
    offsets += outer.offsets;
  }
}

const char* target_name() {
  return HWY_TARGET >= HWY_EMU128 ? "baseline instructions" : hwy::TargetName(HWY_TARGET);
}

MapLoop find_fill(DType dtype) {
  return with_width(dtype, []<class T>(T) -> MapLoop { return fill<T>; });
}

MoveLoop find_move(Move move, DType dtype) {
  if (move == Move::scatter_add) {
    return with_wrapping_type(
        dtype, []<class T>(T) -> MoveLoop { return move_indexed<Move::scatter_add, T>; });
  }
  return with_width(dtype, [&]<class T>(T) -> MoveLoop {
    if (move == Move::gather) return move_indexed<Move::gather, T>;
    if (move == Move::scatter) return move_indexed<Move::scatter, T>;
    return copy<T>;
  });
}

}  // namespace
}  // namespace plait::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plait::cpu {

HWY_EXPORT(find_fill);
HWY_EXPORT(find_move);
HWY_EXPORT(target_name);

const char* instruction_set() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

MapLoop fill_loop(DType dtype) { return HWY_DYNAMIC_DISPATCH(find_fill)(dtype); }

MoveLoop move_loop(Move move, DType dtype) { return HWY_DYNAMIC_DISPATCH(find_move)(move, dtype); }

}  // namespace plait::cpu
#endif
