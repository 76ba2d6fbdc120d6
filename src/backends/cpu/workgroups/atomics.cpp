// Atomic operations on every dtype, as loops over lanes.
#include "backends/cpu/workgroups/atomics.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "backends/cpu/loops/combiners.h"
#include "backends/cpu/loops/elements.h"

namespace plait::cpu::workgroups {
namespace {

using ir::AtomicOp;
using std::int64_t;

constexpr auto kRelaxed = std::memory_order_relaxed;

// An update gives an element's new bits from its old ones, a value and an expected value.
template <class T, T (*Function)(T, T)>
Unsigned<T> combine(Unsigned<T> old, Unsigned<T> value, Unsigned<T> /*expected*/) {
  return std::bit_cast<Unsigned<T>>(Function(std::bit_cast<T>(old), std::bit_cast<T>(value)));
}

template <DType Half, float (*Function)(float, float)>
std::uint16_t combine_halves(std::uint16_t old, std::uint16_t value, std::uint16_t /*expected*/) {
  auto widen = [](Bits bits) { return static_cast<float>(real_from_bits(Half, bits)); };
  return static_cast<std::uint16_t>(bits_from_real(Half, Function(widen(old), widen(value))));
}

// clang-format off
template <class T> T keep(T old, T /*value*/, T /*expected*/) { return old; }
template <class T> T replace(T /*old*/, T value, T /*expected*/) { return value; }
template <class T> T replace_if(T old, T value, T expected) { return old == expected ? value : old; }
// clang-format on

template <class T, T (*Update)(T, T, T)>
struct Updates {
  template <class Apply>
  static void each(const AtomicLanes& lanes, const Mask& mask, const Apply& apply) {
    auto* memory = reinterpret_cast<T*>(lanes.memory);
    const int64_t* indices = lanes.indices;
    const auto* values = reinterpret_cast<const T*>(lanes.values);
    const auto* expected = reinterpret_cast<const T*>(lanes.expected);
    auto* old = reinterpret_cast<T*>(lanes.old);
    mask.for_each_lane(
        [=](int64_t i) { old[i] = apply(memory[indices[i]], values[i], expected[i]); });
  }

  // Returns the bits that `change` last saw.
  template <class Change>
  static T retry(T& element, const Change& change) {
    std::atomic_ref<T> shared(element);
    T old = shared.load(kRelaxed);
    for (;;) {
      T next = change(old);
      if (next == old || shared.compare_exchange_weak(old, next, kRelaxed)) return old;
    }
  }

  static void plain(const AtomicLanes& lanes, const Mask& mask) {
    each(lanes, mask, [](T& element, T value, T expected) {
      T old = element;
      element = Update(old, value, expected);
      return old;
    });
  }

  static void contended(const AtomicLanes& lanes, const Mask& mask) {
    each(lanes, mask, [](T& element, T value, T expected) {
      return retry(element, [&](T old) { return Update(old, value, expected); });
    });
  }

  static void together(const AtomicLanes& lanes, const Mask& mask) {
    retry(*reinterpret_cast<T*>(lanes.memory), [&](T copy) {
      AtomicLanes on_copy = lanes;
      on_copy.memory = reinterpret_cast<std::byte*>(&copy);
      plain(on_copy, mask);
      return copy;
    });
  }

  static constexpr AtomicLoops kLoops{plain, contended, together};
};

template <class T, T (*Function)(T, T)>
constexpr AtomicLoops kCombining = Updates<Unsigned<T>, combine<T, Function>>::kLoops;

template <DType Half>
AtomicLoops half_loops(AtomicOp op) {
  using T = std::uint16_t;
  if (op == AtomicOp::minimum) return Updates<T, combine_halves<Half, minimum<float>>>::kLoops;
  if (op == AtomicOp::maximum) return Updates<T, combine_halves<Half, maximum<float>>>::kLoops;
  return Updates<T, combine_halves<Half, add<float>>>::kLoops;
}

// Null for the operations that depend on more than the width.
template <class T>
AtomicLoops bitwise_loops(AtomicOp op) {
  switch (op) {
    case AtomicOp::bit_and: return kCombining<T, bit_and<T>>;
    case AtomicOp::bit_or: return kCombining<T, bit_or<T>>;
    case AtomicOp::bit_xor: return kCombining<T, bit_xor<T>>;
    case AtomicOp::exchange:
    case AtomicOp::store: return Updates<T, replace<T>>::kLoops;
    case AtomicOp::compare_exchange: return Updates<T, replace_if<T>>::kLoops;
    case AtomicOp::load: return Updates<T, keep<T>>::kLoops;
    default: return {};
  }
}

Bits identity_of(AtomicOp op, DType dtype) {
  switch (op) {
    case AtomicOp::minimum:
    case AtomicOp::bit_and:
      return op == AtomicOp::bit_and && dtype != bool_ ? bit_mask(dtype) : highest_bits(dtype);
    case AtomicOp::maximum: return lowest_bits(dtype);
    default: return is_floating(dtype) ? bits_from_real(dtype, -0.0) : 0;
  }
}

}  // namespace

AtomicLoops atomic_loops(AtomicOp op, DType dtype) {
  bool adds = op == AtomicOp::add || op == AtomicOp::fetch_add;
  if (adds && dtype == bool_) op = AtomicOp::bit_or;
  AtomicLoops loops = with_width(dtype, [&]<class T>(T) { return bitwise_loops<T>(op); });
  if (loops.plain != nullptr) return loops;
  if (is_half(dtype)) return dtype == float16 ? half_loops<float16>(op) : half_loops<bfloat16>(op);
  if (adds) return with_wrapping_type(dtype, []<class T>(T) { return kCombining<T, add<T>>; });
  return with_type(dtype, [&]<class T>(T) {
    return op == AtomicOp::minimum ? kCombining<T, minimum<T>> : kCombining<T, maximum<T>>;
  });
}

bool Tally::suits(AtomicOp op, DType dtype) {
  // A sum of floats in another grouping is not that of any order of the threads.
  if (op == AtomicOp::add) return !is_floating(dtype);
  return op >= AtomicOp::minimum && op <= AtomicOp::bit_xor;
}

Tally::Tally(AtomicOp op, DType dtype, std::byte* totals)
    : loops_(atomic_loops(op, dtype)),
      identity_(identity_of(op, dtype)),
      width_(itemsize(dtype)),
      totals_(totals) {}

bool Tally::absorb(AtomicLanes lanes, const Mask& mask) {
  int64_t last = 0;  // No index is greater, and it is below a power of two if they all are.
  mask.for_each_lane([&](int64_t i) { last |= lanes.indices[i]; });
  static_assert(std::has_single_bit(std::uint64_t{kLength}));
  if (last >= kLength) return false;
  for (; used_ <= last; ++used_) std::memcpy(totals_ + used_ * width_, &identity_, width_);
  lanes.memory = totals_;
  loops_.plain(lanes, mask);
  return true;
}

void Tally::flush(std::byte* buffer) const {
  const Mask one = Mask::first(1);
  for (int64_t index = 0; index < used_; ++index) {
    const std::byte* total = totals_ + index * width_;
    // This also skips the elements beyond the buffer's end.
    if (std::memcmp(total, &identity_, width_) == 0) continue;
    alignas(Bits) std::byte old[sizeof(Bits)];
    loops_.contended({buffer, &index, total, total, old}, one);
  }
}

}  // namespace plait::cpu::workgroups
