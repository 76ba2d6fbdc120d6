// Loops that obey a mask, or move values among lanes.
#include "backends/cpu/loops/lanes.h"

#include <cstring>

#include "backends/cpu/loops/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/loops/lanes.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/loops/map-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plait::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using std::int64_t;
using std::uint32_t;
using std::uint64_t;

template <class T>
void ramp(std::byte* out, int64_t first, const PerAxis& steps, const PerAxis& extents) {
  auto* lanes = reinterpret_cast<T*>(out);
  lanes[0] = static_cast<T>(first);
  int64_t done = 1;
  for (int axis = kLaneAxes - 1; axis >= 0; done *= extents[axis--]) {
    const int64_t extent = extents[axis];
    const auto step = static_cast<T>(steps[axis]);
    if (done == 1) {
      auto next = static_cast<T>(first);
      for (int64_t i = 0; i < extent; ++i, next += step) lanes[i] = next;
      continue;
    }
    T shift = step;
    for (T* row = lanes + done; row < lanes + done * extent; row += done, shift += step) {
      PLAIT_INDEPENDENT
      for (int64_t i = 0; i < done; ++i) row[i] = static_cast<T>(lanes[i] + shift);
    }
  }
}

template <class T>
void blend(std::byte* into, const std::byte* from, std::size_t step, const Mask& mask) {
  for (uint32_t blocks = mask.blocks; blocks != 0; blocks &= blocks - 1) {
    int64_t block = std::countr_zero(blocks);
    T* out = reinterpret_cast<T*>(into) + block * kBlock;
    const auto* in = reinterpret_cast<const T*>(from + block * step);
    const uint32_t word = mask.words[block];
    // As a conditional, this would become a masked store, which some processors do slowly.
    PLAIT_INDEPENDENT
    for (uint32_t i = 0; i < kBlock; ++i) {
      auto chosen = static_cast<T>(T{0} - static_cast<T>(word >> i & 1));
      out[i] ^= (out[i] ^ in[i]) & chosen;
    }
  }
}

// Stale bits may be subnormal floats, which slow the arithmetic of the whole vector.
template <class T>
HWY_INLINE void clear_block(T* lanes) {
  const hn::CappedTag<T, kBlock> tag;
  for (std::size_t i = 0; i < kBlock; i += hn::Lanes(tag))
    hn::StoreU(hn::Zero(tag), tag, lanes + i);
}

template <class T, class Index>
void gather(std::byte* out, const std::byte* memory, const std::byte* indices, const Mask& mask) {
  const auto* elements = reinterpret_cast<const T*>(memory);
  for (uint32_t blocks = mask.blocks; blocks != 0; blocks &= blocks - 1) {
    int64_t block = std::countr_zero(blocks);
    T* lanes = reinterpret_cast<T*>(out) + block * kBlock;
    const Index* at = reinterpret_cast<const Index*>(indices) + block * kBlock;
    uint32_t word = mask.words[block];
    if (word == Mask::kWhole) {
      for (int i = 0; i < kBlock; ++i) lanes[i] = elements[at[i]];
      continue;
    }
    clear_block(lanes);
    for (; word != 0; word &= word - 1) {
      int i = std::countr_zero(word);
      lanes[i] = elements[at[i]];
    }
  }
}

template <class T, class Index>
void scatter(std::byte* memory, const std::byte* values, const std::byte* indices,
             const Mask& mask) {
  auto* elements = reinterpret_cast<T*>(memory);
  for (uint32_t blocks = mask.blocks; blocks != 0; blocks &= blocks - 1) {
    int64_t block = std::countr_zero(blocks);
    const T* lanes = reinterpret_cast<const T*>(values) + block * kBlock;
    const Index* at = reinterpret_cast<const Index*>(indices) + block * kBlock;
    uint32_t word = mask.words[block];
    if (word == Mask::kWhole) {
      for (int i = 0; i < kBlock; ++i) elements[at[i]] = lanes[i];
      continue;
    }
    for (; word != 0; word &= word - 1) {
      int i = std::countr_zero(word);
      elements[at[i]] = lanes[i];
    }
  }
}

// With its length known, a piece moves as a few whole vectors.
template <bool Stores, int Length, class T>
HWY_INLINE void move_whole_piece(T* to, const T* from, int64_t step) {
  const hn::CappedTag<T, Length> tag;
  if (step == 1) {
    for (std::size_t i = 0; i < Length; i += hn::Lanes(tag))
      hn::StoreU(hn::LoadU(tag, from + i), tag, to + i);
  } else if (step == 0 && !Stores) {
    const auto repeated = hn::Set(tag, *from);
    for (std::size_t i = 0; i < Length; i += hn::Lanes(tag)) hn::StoreU(repeated, tag, to + i);
  } else {
    for (int i = 0; i < Length; ++i) to[Stores ? i * step : i] = from[Stores ? i : i * step];
  }
}

template <bool Stores, int Length, class T>
void move_pieces_of(T* to, const T* from, const Pieces& pieces, const Mask& mask) {
  const int64_t step = pieces.step;
  for (uint32_t blocks = mask.blocks; blocks != 0; blocks &= blocks - 1) {
    int64_t block = std::countr_zero(blocks);
    const int64_t* starts = pieces.starts + block * (kBlock / Length);
    T* out = to + (Stores ? 0 : block * kBlock);
    const T* in = from + (Stores ? block * kBlock : 0);
    uint32_t word = mask.words[block];
    if (word == Mask::kWhole) {
      for (int64_t i = 0; i < kBlock / Length; ++i) {
        move_whole_piece<Stores, Length>(out + (Stores ? starts[i] : i * Length),
                                         in + (Stores ? i * Length : starts[i]), step);
      }
      continue;
    }
    if (!Stores) clear_block(out);
    for (; word != 0; word &= word - 1) {
      uint32_t lane = std::countr_zero(word);
      int64_t index = starts[lane / Length] + lane % Length * step;
      out[Stores ? index : lane] = in[Stores ? lane : index];
    }
  }
}

template <bool Stores, class T>
void move_pieces(std::byte* to, const std::byte* from, const Pieces& pieces, const Mask& mask) {
  constexpr int64_t kShortest = Pieces::kShortest;
  static_assert(kBlock == 4 * kShortest);
  auto* loop = pieces.length == kBlock      ? move_pieces_of<Stores, kBlock, T>
               : pieces.length == kShortest ? move_pieces_of<Stores, kShortest, T>
                                            : move_pieces_of<Stores, 2 * kShortest, T>;
  loop(reinterpret_cast<T*>(to), reinterpret_cast<const T*>(from), pieces, mask);
}

template <class T>
void shuffle(std::byte* out, const std::byte* values, const std::byte* sources, const Mask& mask) {
  for (uint32_t blocks = mask.blocks; blocks != 0; blocks &= blocks - 1) {
    int64_t start = std::countr_zero(blocks) * kBlock;
    T* to = reinterpret_cast<T*>(out) + start;
    const T* from = reinterpret_cast<const T*>(values) + start;
    const uint32_t* at = reinterpret_cast<const uint32_t*>(sources) + start;
    for (int i = 0; i < kBlock; ++i) to[i] = from[at[i] % kBlock];
  }
}

// The low bit of each byte of a block.
HWY_INLINE uint32_t pack(const std::byte* bools) {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  __m256i bytes = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(bools));
  return static_cast<uint32_t>(_mm256_movemask_epi8(_mm256_slli_epi16(bytes, 7)));
#else
  constexpr uint64_t kLowBits = 0x0101010101010101;
  constexpr uint64_t kToTopByte = 0x0102040810204080;
  uint32_t word = 0;
  for (int i = 0; i < kBlock; i += 8) {
    uint64_t bytes = 0;
    std::memcpy(&bytes, bools + i, sizeof(bytes));
    word |= static_cast<uint32_t>((bytes & kLowBits) * kToTopByte >> 56) << i;
  }
  return word;
#endif
}

void narrow(Mask& out, const Mask& mask, const std::byte* condition) {
  uint32_t kept = 0;
  int count = 0;
  for (uint32_t blocks = mask.blocks; blocks != 0; blocks &= blocks - 1) {
    int64_t block = std::countr_zero(blocks);
    uint32_t word = mask.words[block] & pack(condition + block * kBlock);
    out.words[block] = word;
    kept |= uint32_t{word != 0} << block;
    count += std::popcount(word);
  }
  out.blocks = kept;
  out.count = count;
}

LaneLoops find_lane_loops(DType dtype, DType index) {
  bool is_wide = itemsize(index) == sizeof(uint64_t);
  return with_width(dtype, [&]<class T>(T) {
    return LaneLoops{ramp<T>,
                     blend<T>,
                     is_wide ? gather<T, uint64_t> : gather<T, uint32_t>,
                     is_wide ? scatter<T, uint64_t> : scatter<T, uint32_t>,
                     move_pieces<false, T>,
                     move_pieces<true, T>,
                     shuffle<T>,
                     fill_loop(dtype),
                     move_loop(Move::copy, dtype)};
  });
}

NarrowLoop find_narrow() { return narrow; }

}  // namespace
}  // namespace plait::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plait::cpu {

HWY_EXPORT(find_lane_loops);
HWY_EXPORT(find_narrow);

LaneLoops lane_loops(DType dtype, DType index) {
  return HWY_DYNAMIC_DISPATCH(find_lane_loops)(dtype, index);
}

NarrowLoop narrow_loop() { return HWY_DYNAMIC_DISPATCH(find_narrow)(); }

}  // namespace plait::cpu
#endif
