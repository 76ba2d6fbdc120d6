// The array type.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <new>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "plait/device.h"
#include "plait/dtype.h"
#include "plait/element.h"
#include "plait/errors.h"
#include "plait/index.h"
#include "plait/scalar.h"
#include "plait/shape.h"

namespace plait {

namespace graph {
class Node;  // Not public API.
}  // namespace graph

class Array;
class Operand;

/// The options of `Selection::update`.
struct UpdateOptions {
  /// How the values combine with the elements.
  Combine op = Combine::assign;
  /// What becomes of a position in an index array that is out of range.
  IndexMode mode = IndexMode::raise;
  /// Whether floating sums and products must have the same bits on every run. It can cost a sort.
  bool deterministic = false;
};

/// The part of an array that `Array::at` names, to be written in the same expression.
///
/// `values` broadcast to the part's shape. `=` ignores their extra leading axes of extent 1, and
/// converts them as `astype` does, but a scalar that an integer dtype cannot hold is a ValueError.
/// The other operators follow those of `Array`. Overlapping reads, and work that was pending, see
/// the old elements.
///
/// Where index arrays name an element twice, the last value wins with `=`, and all count with `+=`,
/// `-=` and `*=`. With index arrays the other operators are a TypeError.
class [[nodiscard]] Selection {
 public:
  Selection(const Selection&) = delete;
  Selection& operator=(const Selection&) = delete;

  /// Replaces the elements.
  void operator=(const Operand& values) &&;  // NOLINT(misc-unconventional-assign-operator)
  /// Combines the elements with `values`.
  void operator+=(const Operand& values) &&;
  void operator-=(const Operand& values) &&;
  void operator*=(const Operand& values) &&;
  void operator/=(const Operand& values) &&;
  void operator%=(const Operand& values) &&;
  void operator&=(const Operand& values) &&;
  void operator|=(const Operand& values) &&;
  void operator^=(const Operand& values) &&;
  void operator<<=(const Operand& values) &&;
  void operator>>=(const Operand& values) &&;
  /// The general form: `x.at(bins).update(y, {.op = Combine::max, .mode = IndexMode::drop})`.
  void update(const Operand& values, const UpdateOptions& options) &&;

 private:
  friend class Array;
  friend struct detail::Access;

  Selection(Array& target, std::span<const Index> index);

  Array* target_;
  std::vector<Index> index_;
};

/// An n-dimensional array on one device, with a dtype and a shape known at run time.
///
/// Arrays are values: copies and views share memory, but a write changes only the array written
/// to. Operations are recorded, and run fused when a result is needed. As with `std::string`,
/// threads may share an `Array` object as long as none of them assigns or writes to it.
class Array {
 public:
  /// An array with no value, like one that has been moved from. It can be assigned to, copied and
  /// printed; any other use throws ValueError.
  Array() = default;
  /// Copying and assigning take constant time.
  Array(const Array& other) noexcept;
  Array(Array&& other) noexcept : node_(other.node_) { other.node_ = nullptr; }
  Array& operator=(const Array& other) & noexcept;
  Array& operator=(Array&& other) & noexcept;
  ~Array();

  /// False if it was default-constructed or moved from.
  bool has_value() const { return node_ != nullptr; }
  /// The type of the elements.
  DType dtype() const;
  /// The extent of each axis. The reference lasts until the array is assigned or written to.
  const Shape& shape() const&;
  Shape shape() const&& { return shape(); }
  /// The extent of one axis. A negative axis counts from the last.
  std::int64_t shape(detail::Int axis) const;
  /// The number of axes.
  int ndim() const;
  /// The number of elements.
  std::int64_t size() const;
  /// The device that holds the elements.
  Device device() const;

  /// The same elements on `device`. Changing device evaluates the array and waits.
  Array to(Device device) const;

  /// Indexes as in NumPy: `x(0, Slice(1, {}), newaxis, ellipsis)`, `x(rows, columns)`. Axes left
  /// over are kept whole. Without index arrays the result is a view. Throws IndexError for a host
  /// integer outside its axis, and for index arrays that do not broadcast or are floats. With a
  /// mask the call waits, as the shape of the result depends on it.
  template <std::convertible_to<Index>... Entries>
  Array operator()(const Entries&... entries) const {
    const std::initializer_list<Index> index = {Index(entries)...};
    return (*this)(std::span<const Index>(index.begin(), index.size()));
  }
  /// The same, for an index built at run time.
  Array operator()(std::span<const Index> index) const;

  /// Names a part to write to: `x.at(0, Slice()) = 1`, `x.at(rows) += y`.
  template <std::convertible_to<Index>... Entries>
  Selection at(const Entries&... entries) & {
    const std::initializer_list<Index> index = {Index(entries)...};
    return at(std::span<const Index>(index.begin(), index.size()));
  }
  /// The same, for an index built at run time.
  Selection at(std::span<const Index> index) & { return {*this, index}; }

  /// `x += y` is `x = x + y`, but keeps the shape and dtype of `x`. A result of a higher kind (in
  /// the order bool, unsigned, signed, floating) is a TypeError, so integers have no `/=`.
  Array& operator+=(const Operand& other) &;
  Array& operator-=(const Operand& other) &;
  Array& operator*=(const Operand& other) &;
  Array& operator/=(const Operand& other) &;
  Array& operator%=(const Operand& other) &;
  Array& operator&=(const Operand& other) &;
  Array& operator|=(const Operand& other) &;
  Array& operator^=(const Operand& other) &;
  Array& operator<<=(const Operand& other) &;
  Array& operator>>=(const Operand& other) &;

  /// Waits for the only element, and converts it to `T` as `astype` would. Throws ValueError unless
  /// the size is 1.
  template <Element T>
  T item() const {
    T value{};
    read_item(dtype_of<T>, &value);
    return value;
  }

  /// Waits for all the elements, and gives them in row-major order, converted as `astype` would.
  template <Element T>
  std::vector<T> to_vector() const {
    using Stored = std::conditional_t<std::same_as<T, bool>, std::uint8_t, T>;
    try {
      std::vector<Stored> values(prepare_read(dtype_of<T>));
      read(dtype_of<T>, values.data());
      if constexpr (std::same_as<T, bool>) {
        return std::vector<T>(values.begin(), values.end());
      } else {
        return values;
      }
    } catch (const std::bad_alloc&) {
      fail_for_host_memory("to_vector");
    }
  }

 private:
  friend struct detail::Access;
  std::size_t prepare_read(DType as) const;  // Evaluates, and gives the size.
  [[noreturn]] void fail_for_host_memory(const char* function) const;
  void read(DType as, void* destination) const;
  void read_item(DType as, void* destination) const;

  graph::Node* node_ = nullptr;
};

/// An array or a scalar, as an argument.
class Operand {
 public:
  /// Refers to an array variable, which must outlive the operand and its copies.
  Operand(const Array& array) : borrowed_(&array) {}
  /// Owns a temporary array.
  Operand(Array&& array) : owned_(std::move(array)) {}
  Operand(const Array&& array) : owned_(array) {}
  /// From a scalar.
  Operand(Scalar scalar) : scalar_(scalar) {}
  template <Element T>
  Operand(T value) : scalar_(value) {}

 private:
  friend struct detail::Access;

  // A handle on a variable would make a write to that variable copy it.
  const Array* borrowed_ = nullptr;
  std::optional<Array> owned_;
  Scalar scalar_ = false;
};

/// The elements as NumPy prints them. Of an array with over 1000, it reads and shows only the
/// three at each end of each axis.
std::string to_string(const Array& x);

/// Writes the elements as `to_string` spells them.
std::ostream& operator<<(std::ostream& out, const Array& x);

}  // namespace plait
