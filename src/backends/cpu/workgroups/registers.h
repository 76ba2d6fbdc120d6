// The registers of a running batch. A value has lanes in memory only if it needs them, and
// registers share those until one is changed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>

#include "backends/cpu/workgroups/ramp.h"
#include "core/bits.h"

namespace plait::cpu::workgroups {

/// Room for the lanes of one value.
struct Room {
  std::byte* bytes;
  Room* next_vacant;
  int owners;
};

struct Register {
  Ramp ramp;  // `first` also holds the bits of a uniform value that is no ramp.
  /// Null until a ramp or a uniform value is written out; a uniform one fills only one block. They
  /// mean something only in the lanes that were active when the value was made.
  const std::byte* lanes;
  Room* room;  // Null if the lanes lie in an input buffer.
  bool is_ramp;
  bool is_uniform;

  /// Says that the register holds its `ramp`.
  void mark_ramp() {
    is_ramp = true;
    is_uniform = ramp.is_flat();
  }

  /// `range` is that of `dtype`.
  void mark_uniform(Bits bits, DType dtype, const Range& range) {
    int spare = is_signed_integer(dtype) ? 64 - bit_width(dtype) : 0;
    ramp.set_flat(static_cast<std::int64_t>(bits << spare) >> spare);
    is_ramp = range.contains(ramp.range);
    is_uniform = true;
  }
};

/// Hands out the room that was given back last, which is the likeliest to be in cache.
class Rooms {
 public:
  /// Each of the `count` rooms takes `pitch` of the `bytes`.
  Rooms(Room* rooms, std::byte* bytes, std::size_t count, std::size_t pitch) {
    while (count-- > 0) vacant_ = new (rooms + count) Room{bytes + count * pitch, vacant_, 0};
  }

  /// Leaves a register with no lanes.
  void release(Register& reg) {
    if (reg.room != nullptr && --reg.room->owners == 0) {
      reg.room->next_vacant = vacant_;
      vacant_ = reg.room;
    }
    reg.room = nullptr;
    reg.lanes = nullptr;
  }

  /// Gives room to a register that has none.
  std::byte* attach(Register& reg) {
    reg.room = vacant_;
    vacant_ = vacant_->next_vacant;
    reg.room->owners = 1;
    reg.lanes = reg.room->bytes;
    return reg.room->bytes;
  }

  /// Room for a new value that differs from lane to lane.
  std::byte* renew(Register& reg) {
    reg.is_ramp = reg.is_uniform = false;
    if (reg.room != nullptr && reg.room->owners == 1) return reg.room->bytes;
    release(reg);
    return attach(reg);
  }

  void share(Register& to, const Register& from) {
    if (&to == &from) return;
    release(to);
    to = from;
    if (to.room != nullptr) ++to.room->owners;
  }

 private:
  Room* vacant_ = nullptr;
};

}  // namespace plait::cpu::workgroups
