// Cuts the rows of a step into boxes in which each large array has long runs of adjacent elements.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "kernels/box_orders.h"

namespace plait::kernels {

/// How a workgroup goes through a box in some order. Its threads form a smaller box, which moves
/// on in rounds.
struct Cover {
  struct Leg {
    int axis;
    int threads;
    int rounds = 1;
    int spacing = 1;  // Between the coordinates of neighbouring threads.
  };

  int threads() const;
  int rounds() const;
  /// Numbers the rounds, given one for each axis of the step. Legs with a single round are ignored.
  int number_of(const SmallVector<int>& along_axes) const;

  std::vector<Leg> legs;  // Fastest first. Sides of 1 have none.
};

/// The sides of a box, and where its elements lie in shared memory.
class BoxShape {
 public:
  /// A single element, which may grow to `room`.
  BoxShape(const plan::Step& step, int room);

  /// With padding, and at the end a spare one for each thread.
  static int slots_for(int room);
  int slots() const { return slots_for(room_); }

  int side(int axis) const { return sides_[axis]; }
  /// The slots from one coordinate to the next.
  int pitch(int axis) const { return pitches_[axis]; }
  // The elements of a box, and the boxes of the step, counting only `axes`.
  int volume(const plan::AxisList& axes) const;
  std::int64_t count(const plan::AxisList& axes) const;
  /// The row axes, fastest first, so that boxes next to each other in memory have close numbers.
  plan::AxisList numbering(std::span<const Order> orders) const;
  std::string describe() const;

  /// Lengthens the runs along `axes` to `length` elements, if there is room.
  void lengthen(const plan::AxisList& axes, std::int64_t length);
  /// Lengthens the runs of all `orders` alike, to at most `bytes`.
  void lengthen(std::span<const Order> orders, int bytes);
  /// Gives what room is left to the first of `axes` that is cut.
  void fill(const plan::AxisList& axes);
  /// Gives all the room to `orders`.
  void fill(std::span<const Order> orders);
  /// Shortens the sides to what the rounds of `cover` reach, and gives up the room that this frees.
  void shrink_to(const Cover& cover);

  /// The cover of `axes` with the fewest rounds in which a subgroup has whole runs.
  Cover cover(const plan::AxisList& axes) const;
  /// Chooses the pitches, so that under each cover a subgroup's slots are in many banks.
  void lay_out(std::span<const Cover> covers, int slot_bytes);

 private:
  bool is_cut(int axis) const { return sides_[axis] < step_->extents[axis]; }
  int first_cut(const plan::AxisList& axes) const;
  int lay_out(const Cover& like, std::span<const Cover> covers, int slot_bytes);

  const plan::Step* step_;
  int room_;
  SmallVector<int> sides_;  // For each axis of the step.
  SmallVector<int> pitches_;
};

}  // namespace plait::kernels
