// Records the way of a workgroup through a box.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "kernels/box_shape.h"
#include "kernels/box_slots.h"
#include "kernels/evaluator.h"

namespace plait::kernels {

/// The shared memory that a kernel needs beside the slots of its staged orders.
struct OwnMemory {
  int slot_bytes = 0;  // For each element of a box.
  int other_bytes = 0;
};

/// The most elements that a box may have, with up to `rounds` for a thread, or 0.
int box_room(const plan::Step& step, const Survey& survey, const Capabilities& capabilities,
             std::span<const Order> staged, OwnMemory own, int rounds);

/// Whether combining is cheap enough to be spelled out for each round.
bool suits_boxes(const ir::Reducer& reducer);

/// Of a slot for the values of an order.
std::vector<DType> dtypes_of(const plan::Step& step, const Order& order);

/// Some values, at each spot of a batch.
std::vector<ir::Values> tuples_of(Evaluator& at, std::span<const int> values);

/// The last box of an axis is moved back until it fits, so that every load is in range. It skips
/// what the box before it has.
class Box {
 public:
  /// Where a thread is in one round. Past the side of the box, it repeats the last element.
  struct Spot {
    ir::Value slot;
    ir::Value is_own;         // Whether it is no such repeat.
    ir::Value is_new;         // Nor skipped.
    ir::Values offsets;       // For each axis on which there are several rounds, its coordinate.
    SmallVector<int> rounds;  // Along each axis.
  };
  /// Gets a batch of rounds, which are the chunks of the evaluator's rows.
  using Visitor = std::function<void(Evaluator&, std::span<const Spot>)>;

  Box(KernelWriter& writer, const Survey& survey, const BoxShape& shape);

  /// Goes to box `number` of those along `axes`, fastest first.
  void move_to(const plan::AxisList& axes, ir::Value number);
  /// The coordinates at the start of the box that it skips.
  ir::Value skipped(int axis) const { return skipped_[axis]; }
  ir::Value pitch(int axis) const { return pitches_[axis]; }

  /// A thread's coordinates in the first round, for each axis. It must be below `cover.threads()`.
  ir::Values start_of(const Cover& cover, ir::Value thread);
  std::vector<Spot> spots(const Cover& cover, const ir::Values& start);
  void sweep(const Cover& cover, const Visitor& visit);
  /// The same, with the values of the `staged` orders computed first in their own, and passed on
  /// through shared memory.
  void sweep(std::span<const Order> staged, const Cover& cover, const Visitor& visit);

  /// Puts a tuple in the slot of each spot that is no repeat.
  void put(BoxSlots& slots, std::span<const Spot> batch, const std::vector<ir::Values>& tuples);

 private:
  KernelWriter& writer_;
  const plan::Step& step_;
  const BoxShape& shape_;
  Tiling tiling_;
  // For each axis of the step.
  ir::Values pitches_;
  ir::Values origins_;
  ir::Values skipped_;
};

}  // namespace plait::kernels
