// The ways to name parts and axes of an array.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "plait/detail/small_vector.h"
#include "plait/shape.h"

namespace plait {

class Array;

namespace detail {
struct Access;
struct IndexArray;

// Shares an `IndexArray`. `std::shared_ptr` would slow down the compiling of every user's file.
class IndexArrayRef {
 public:
  IndexArrayRef() = default;
  explicit IndexArrayRef(const Array& positions);
  IndexArrayRef(std::vector<std::int64_t> positions, const std::optional<Shape>& shape);
  IndexArrayRef(const IndexArrayRef& other) noexcept : array_(other.array_) {
    if (array_ != nullptr) retain(array_);
  }
  IndexArrayRef& operator=(IndexArrayRef other) noexcept {
    std::swap(array_, other.array_);
    return *this;
  }
  ~IndexArrayRef() {
    if (array_ != nullptr) release(array_);
  }

  const IndexArray& operator*() const { return *array_; }

 private:
  static void retain(IndexArray* array) noexcept;
  static void release(IndexArray* array) noexcept;

  IndexArray* array_ = nullptr;
};

template <IntegerRange Range>
std::vector<std::int64_t> to_int64s(const Range& values) {
  std::vector<std::int64_t> result;
  if constexpr (requires { values.size(); }) result.reserve(values.size());
  for (auto value : values) result.push_back(Int(value));
  return result;
}
}  // namespace detail

/// Python's `start:stop:step`, with `{}` for a bound left out: `Slice(1, {})` is `1:`, and
/// `Slice({}, {}, -1)` is `::-1`. Negative bounds count from the end; both are clamped to the axis.
struct Slice {
  /// The whole axis.
  constexpr Slice() = default;
  /// From `from` up to, but not including, `to`, in steps of `by` or else 1. A step of 0 is a
  /// ValueError when it is used.
  constexpr Slice(std::optional<detail::Int> from, std::optional<detail::Int> to,
                  std::optional<detail::Int> by = {})
      : start(from), stop(to), step(by.value_or(1)) {}

  /// The first position. If left out, the end of the axis from which `step` leads away.
  std::optional<std::int64_t> start;
  /// The position before which it ends. If left out, it runs to the other end.
  std::optional<std::int64_t> stop;
  /// The distance from each position to the next.
  std::int64_t step = 1;
};

/// The type of `newaxis`.
struct NewAxis {
  explicit NewAxis() = default;
};
/// In an index, inserts an axis of extent 1.
inline constexpr NewAxis newaxis{};

/// The type of `ellipsis`.
struct Ellipsis {
  explicit Ellipsis() = default;
};
/// In an index, stands for all the axes that the other entries leave, as Python's `...` does.
inline constexpr Ellipsis ellipsis{};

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

/// How a scatter combines an update with the element that is there, and how a segment folds.
enum class Combine : std::uint8_t {
  /// Replaces it. Of updates with equal indices the last wins, as a whole slice.
  assign,
  /// Adds every update to it.
  add,
  /// Multiplies it by every update.
  mul,
  /// Keeps the least of it and the updates, or NaN if there is one.
  min,
  /// Keeps the greatest likewise.
  max,
};

/// One entry of an index: an integer, a `Slice`, `newaxis`, `ellipsis`, an index array or a mask.
///
/// Index arrays broadcast together, with any integers beside them. As in NumPy, their common axes
/// take the place of the axes that they index if those entries are adjacent, and else come first.
class Index {
 public:
  /// The whole axis.
  Index() = default;
  /// One position, which removes the axis. A negative one counts from the end.
  template <detail::Integer T>
  Index(T position) : kind_(Kind::position), position_(detail::Int(position)) {}
  /// A range of positions.
  Index(const Slice& slice) : slice_(slice) {}
  /// A new axis.
  Index(NewAxis /*tag*/) : kind_(Kind::new_axis) {}
  /// The remaining axes.
  Index(Ellipsis /*tag*/) : kind_(Kind::rest) {}
  /// An index array of any integer dtype, on the device of the array that it indexes. A position
  /// out of range is treated as `IndexMode::raise` says. A bool array is a mask: it covers as many
  /// axes as it has, and stands for the index arrays that `nonzero` gives.
  Index(const Array& positions) : kind_(Kind::array), array_(positions) {}
  /// An index array copied from a container of integers: `x(std::vector{2, 0})`. A position out of
  /// range throws IndexError at the call that uses it.
  template <detail::IntegerRange Range>
  Index(const Range& positions) : kind_(Kind::array), array_(detail::to_int64s(positions), {}) {}
  /// The same with any `shape`, which the row-major `positions` must fill exactly.
  template <detail::IntegerRange Range>
  Index(const Range& positions, const Shape& shape)
      : kind_(Kind::array), array_(detail::to_int64s(positions), shape) {}

 private:
  friend struct detail::Access;
  enum class Kind : std::uint8_t { position, slice, new_axis, rest, array };

  Kind kind_ = Kind::slice;
  std::int64_t position_ = 0;
  Slice slice_;
  detail::IndexArrayRef array_;
};

/// The type of `all_axes`.
struct AllAxes {
  explicit AllAxes() = default;
};
/// Every axis of an array, as Python's `axis=None`.
inline constexpr AllAxes all_axes{};

/// One axis, a list of axes, or `all_axes`. Negative axes count from the last. It takes integers
/// only, so that options in its place fail to compile rather than name an axis.
class Axes {
 public:
  /// Every axis, in order.
  Axes(AllAxes /*tag*/) : all_(true) {}
  /// From integers of any mix of types: `1` or `{0, -1}`.
  template <detail::Integer First, detail::Integer... Rest>
  Axes(First first, Rest... rest) : axes_{detail::Int(first), detail::Int(rest)...} {}
  /// From a container of integers. An empty one names no axis.
  template <detail::IntegerRange Range>
  Axes(const Range& axes) {
    for (auto axis : axes) axes_.push_back(detail::Int(axis));
  }

 private:
  friend struct detail::Access;

  detail::SmallVector<std::int64_t> axes_;
  bool all_ = false;
};

}  // namespace plait
