// Reads and writes at positions that are themselves in arrays, of any integer dtype.
#pragma once

#include <cstdint>
#include <optional>

#include "plait/array.h"

namespace plait {

/// What becomes of an index outside its axis, after a negative one has been counted from the end.
enum class IndexMode : std::uint8_t {
  /// It touches no memory, and every read of a result that used it throws IndexError.
  raise,
  /// A read gives 0, and a write is left out.
  drop,
  /// It becomes the nearest index of the axis.
  clip,
  /// It is taken modulo the extent.
  wrap,
};

/// How a scatter combines an update with the element that is there.
enum class Combine : std::uint8_t {
  /// Replaces it. Of updates with equal indices the last wins, as a whole slice.
  assign,
  /// Adds every update to it.
  add,
};

/// The options of `take`.
struct TakeOptions {
  /// What becomes of an index out of range.
  IndexMode mode = IndexMode::raise;
};

/// The slices of `x` at `indices` along `axis`, which the axes of `indices` replace in the result.
/// `axis` may be left out if `x` has only one.
Array take(const Array& x, const Array& indices, std::optional<detail::Int> axis = {},
           const TakeOptions& options = {});

/// The options of `gather_nd`.
struct GatherOptions {
  /// How many leading axes `x` and `indices` share. Each batch indexes its own part of `x`.
  detail::Int batch_dims = 0;
  /// What becomes of an index out of range.
  IndexMode mode = IndexMode::raise;
};

/// The slices of `x` at the coordinates on the last axis of `indices`: shape (..., k) indexes the
/// first k axes of `x` after the batch. `indices` of shape (n,) are n indices into axis 0.
Array gather_nd(const Array& x, const Array& indices, const GatherOptions& options = {});

/// The options of `scatter_nd`.
struct ScatterOptions {
  /// How updates combine with the target.
  Combine op = Combine::assign;
  /// What becomes of an index out of range.
  IndexMode mode = IndexMode::raise;
};

/// A new array: `target` with `updates` written where `gather_nd(target, indices)` would read.
/// `updates` broadcast to the shape of that gather, and convert as `=` or `+=` on `at()` does.
Array scatter_nd(const Array& target, const Array& indices, const Operand& updates,
                 const ScatterOptions& options = {});

/// The options of `bincount`.
struct BincountOptions {
  /// What each element counts for, in the shape of `x`. The result then has their dtype, or float32
  /// if they are integers.
  std::optional<Array> weights = {};
  /// The number of bins. If left out it is `max(x) + 1`, which the call has to wait for.
  std::optional<detail::Int> length = {};
  /// What becomes of a value that has no bin. Negative values do not count from the end.
  IndexMode mode = IndexMode::raise;
};

/// How often each of 0, 1, 2, ... occurs in the integers or bools `x`, of any shape, as int64.
Array bincount(const Array& x, const BincountOptions& options = {});

}  // namespace plait
