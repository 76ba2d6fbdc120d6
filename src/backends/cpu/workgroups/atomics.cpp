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
    const auto* values = reinterpret_cast<const T*>(lanes.values);
    const auto* expected = reinterpret_cast<const T*>(lanes.expected);
    auto* old = reinterpret_cast<T*>(lanes.old);
    retry(*reinterpret_cast<T*>(lanes.memory), [&](T copy) {
      mask.for_each_lane([&](int64_t i) {
        old[i] = copy;
        copy = Update(copy, values[i], expected[i]);
      });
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
    case AtomicOp::minimum: return highest_bits(dtype);
    case AtomicOp::maximum: return lowest_bits(dtype);
    case AtomicOp::bit_and: return dtype == bool_ ? 1 : bit_mask(dtype);
    default: return 0;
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

bool Tally::suits(AtomicOp op) {
  return op == AtomicOp::add || (op >= AtomicOp::minimum && op <= AtomicOp::bit_xor);
}

Tally::Tally(AtomicOp op, DType dtype, std::byte* buffer, std::byte* room)
    : loops_(atomic_loops(op, dtype)),
      dtype_(dtype),
      queues_(op == AtomicOp::add && is_floating(dtype)),
      identity_(identity_of(op, dtype)),
      buffer_(buffer),
      room_(room) {}

bool Tally::absorb(AtomicLanes lanes, const Mask& mask) {
  int64_t last = 0;  // No index is greater, and it is below a power of two if they all are.
  mask.for_each_lane([&](int64_t i) { last |= lanes.indices[i]; });
  if (last >= (queues_ ? kMaxQueues : kMaxTotals)) return false;
  if (queues_) {
    for (; used_ <= last; ++used_) queued_[used_] = 0;
    enqueue(lanes, mask);
    return true;
  }
  std::size_t width = itemsize(dtype_);
  for (; used_ <= last; ++used_) std::memcpy(room_ + used_ * width, &identity_, width);
  lanes.memory = room_;
  loops_.plain(lanes, mask);
  return true;
}

void Tally::enqueue(const AtomicLanes& lanes, const Mask& mask) {
  with_width(dtype_, [&]<class T>(T) {
    const int64_t* indices = lanes.indices;
    const auto* values = reinterpret_cast<const T*>(lanes.values);
    auto* queues = reinterpret_cast<T*>(room_);
    mask.for_each_lane([=, this](int64_t i) {
      int64_t index = indices[i];
      T* queue = queues + index * kQueueLength;
      int64_t length = queued_[index];
      queue[length++] = values[i];
      queued_[index] = length % kQueueLength;
      if (length == kQueueLength) apply(index, reinterpret_cast<std::byte*>(queue), length);
    });
  });
}

// Elements with nothing to apply are left alone, and so are any beyond the buffer's end.
void Tally::flush() {
  std::size_t width = itemsize(dtype_);
  for (int64_t index = 0; index < used_; ++index) {
    if (queues_) {
      if (queued_[index] != 0) apply(index, room_ + index * kQueueLength * width, queued_[index]);
    } else if (std::memcmp(room_ + index * width, &identity_, width) != 0) {
      apply(index, room_ + index * width, 1);
    }
  }
  used_ = 0;
}

void Tally::apply(int64_t index, const std::byte* values, int64_t count) const {
  alignas(Bits) std::byte old[kQueueLength * sizeof(Bits)];
  loops_.together({buffer_ + index * itemsize(dtype_), nullptr, values, values, old},
                  Mask::first(count));
}

}  // namespace plait::cpu::workgroups
