// Chooses the block of adjacent elements that each thread works on.
#pragma once

#include <span>
#include <vector>

#include "plan/step.h"

namespace plait::kernels {

/// A narrower store is a read-modify-write on WebGPU.
inline constexpr int kWordBytes = 4;
/// The most that one instruction moves.
inline constexpr int kVectorBytes = 16;
/// The least that memory delivers.
inline constexpr int kSectorBytes = 32;

/// A load or a store of a step.
struct Access {
  const plan::Address* address;
  DType dtype;
  bool is_store;
};

/// The elements of a tile that are adjacent in memory for one access.
struct Run {
  plan::AxisList axes;  // Fastest first. All but the last are unrolled.
  int length = 1;
  int vector = 1;  // How many of them one aligned instruction moves.
};

/// A thread takes `width[axis]` adjacent coordinates of each axis, from a multiple of that width.
struct Tiling {
  SmallVector<int> width;
  /// Axes whose width is their extent, which is built into the kernel.
  plan::AxisSet unrolled = 0;

  /// The elements of a tile, counting only `axes`.
  int count(plan::AxisSet axes) const;
  Run run_of(const plan::Address& address, DType dtype) const;
};

/// Whether a scalar function takes `value` as an element's position, as random draws do. Adjacent
/// elements may then share work, so it is tiled as a load of words would be.
bool is_argument_position(const plan::Step& step, const plan::Value& value);

/// About how many instructions computing each value of a step once takes.
std::int64_t code_of(const plan::Step& step);

/// What the algorithms need to know of a step in order to schedule it.
class Survey {
 public:
  explicit Survey(const plan::Step& step);

  const Tiling& tiling() const { return tiling_; }
  /// Whether the work is enough to pay for compiling a kernel for its short extents.
  bool is_large() const { return is_large_; }
  /// The accesses that move most of the bytes, largest first.
  std::span<const Access> dominant() const { return dominant_; }
  /// The axis, unrolled ones aside, along which an access has its smallest stride; or `kNone`.
  int fastest_axis(const Access& access) const;
  /// How many tiles spread over `axes` a thread should take at once to have `bytes` in
  /// flight. A power of two.
  int chunks_for(plan::AxisSet axes, int bytes) const;
  /// Whether the kernel stays a fair size with `chunks` tiles along `axes`.
  bool is_affordable(plan::AxisSet axes, int chunks) const;
  /// A bound on the iterations of a thread's serial loops for one tile.
  std::int64_t serial_iterations() const;

 private:
  void find_dominant();
  void unroll_short_axes();
  void try_unrolling(plan::AxisSet axes);
  void widen(int axis, bool may_be_ragged);
  void widen_stencil(bool may_be_ragged);
  std::int64_t bytes_of(const Access& access) const;

  const plan::Step& step_;
  Tiling tiling_;
  bool is_large_ = false;
  std::vector<Access> dominant_;
};

}  // namespace plait::kernels
