// The extents of an array.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string>

#include "plait/detail/integer.h"
#include "plait/detail/small_vector.h"

namespace plait {

/// The most axes that an array may have.
inline constexpr int max_ndim = 32;

/// The extent of each axis of an array, outermost first.
class Shape {
 public:
  using value_type = std::int64_t;
  using iterator = std::int64_t*;
  using const_iterator = const std::int64_t*;

  /// The shape of a single value, which has no axes.
  Shape() = default;

  /// From extents of any mix of integer types: `{rows, v.size(), 3}`.
  template <detail::Integer First, detail::Integer... Rest>
  Shape(First first, Rest... rest) : extents_{detail::Int(first), detail::Int(rest)...} {}

  /// From a container of integers.
  template <detail::IntegerRange Range>
  Shape(const Range& extents) {
    for (auto extent : extents) push_back(detail::Int(extent));
  }

  /// The number of axes.
  std::size_t size() const { return extents_.size(); }
  /// Whether there are no axes.
  bool empty() const { return extents_.empty(); }
  /// The extent of an axis, which must be below `size()`.
  std::int64_t operator[](std::size_t axis) const { return extents_[axis]; }
  std::int64_t& operator[](std::size_t axis) { return extents_[axis]; }
  /// Iterators over the extents.
  const_iterator begin() const { return extents_.begin(); }
  const_iterator end() const { return extents_.end(); }
  iterator begin() { return extents_.begin(); }
  iterator end() { return extents_.end(); }
  /// Appends an innermost axis.
  void push_back(std::int64_t extent) { extents_.push_back(extent); }

  /// Whether the ranks and all extents are equal.
  friend bool operator==(const Shape&, const Shape&) = default;

 private:
  detail::SmallVector<std::int64_t> extents_;
};

/// The shape as Python spells it, such as "(2, 3)" or "(4,)".
std::string to_string(const Shape& shape);

/// Writes the shape as `to_string` spells it.
std::ostream& operator<<(std::ostream& out, const Shape& shape);

}  // namespace plait
