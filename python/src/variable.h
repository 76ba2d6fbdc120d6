// What a `plait.Array` is: a value that can be written to, or a path into one.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "core/engine_lock.h"
#include "graph/layout.h"
#include "plait/array.h"

namespace plait::python {

namespace nb = nanobind;

/// What a view shows of each element of its base.
enum class Component : std::uint8_t { whole, real, imag };

/// A base, which holds an `Array`, or a view, which holds its base and strides over it. A view has
/// no `Array` of its own, since that would make every write to the base a copy.
///
/// Other threads run while one waits for a device, perhaps in the middle of a write. So a base's
/// value is used only under the engine lock, and all else never changes.
class Variable {
 public:
  using Combiner = Array (*)(const Operand&, const Operand&);

  Variable(const Variable&) = delete;
  ~Variable();

  /// Tells the class what Python calls it.
  static void set_type(nb::handle type);
  /// The variable inside `object`, or null if that is no `plait.Array`.
  static Variable* inside(nb::handle object);
  /// A new `plait.Array`, independent of all others.
  static nb::object wrap(Array value);
  /// The same for what `make` returns. That runs under the engine lock, so it must not use Python.
  template <class Make>
  static nb::object made_by(const Make& make) {
    Array value;
    {
      EngineLock lock;
      value = independent(make());
    }
    return hold(std::move(value));
  }

  /// The view that `index`, which has no arrays, names.
  nb::object view(std::span<const Index> index) const;
  /// A stand-in with the same shape, to which to apply a function that makes a view.
  Array probe() const;
  /// The view of this that `viewed` is of the probe; one with repeats must be `read_only`. There is
  /// none where strides cannot describe it, which only a reshape can bring about.
  std::optional<nb::object> view(const Array& viewed, bool read_only = false) const;
  /// `x.real` or `x.imag`: a view, but for the read-only zeros that a real array has as the latter.
  nb::object view(Component component) const;

  const Shape& shape() const { return layout_.shape; }
  std::int64_t size() const { return element_count(layout_.shape); }
  DType dtype() const { return dtype_; }
  Device device() const { return device_; }
  bool is_view() const { return base_ != this; }
  Component component() const { return component_; }
  bool is_read_only() const { return read_only_; }
  /// Throws ValueError if it is read-only.
  void check_writable(const char* function) const;
  /// The positions of the elements in `storage()`.
  graph::Layout layout() const;
  /// The base's own value. Hold the engine lock while using it, and keep its shape and dtype. While
  /// this thread records a compiled function, it is what that has in its place.
  Array& storage() const;
  /// The object that holds `storage()`. The reference is borrowed.
  nb::handle base_object() const { return base_object_; }

  /// The elements as they are now.
  Array value() const;
  /// The same, for as long as the caller holds the engine lock.
  Operand operand() const { return is_view() ? Operand(value()) : Operand(storage()); }
  /// `storage()`, or the part of it that this shows. Hold the engine lock.
  Array source() const;
  /// `self[index] = values`. Here and below, a failure leaves the elements as they were.
  void assign(std::span<const Index> index, const Operand& values);
  /// Whether that would write each element of `values` onto itself, as `x[i] += v` ends by doing.
  bool is_same_part(std::span<const Index> index, const Variable& values) const;
  /// An operator such as `+=`, which errors call `function`.
  void update(const char* function, Combiner combine, const Operand& other);

 private:
  Variable(nb::handle self, Array&& value);
  Variable(const Variable& base, const graph::Layout& layout, bool read_only, Component component);

  static Array independent(Array&& value);
  static nb::object hold(Array&& value);

  nb::object view(const graph::Layout& layout, bool read_only,
                  std::optional<Component> component = {}) const;
  void write(const std::function<void(Array& source)>& change);
  graph::Layout part(const char* function, std::span<const Index> index) const;

  mutable Array value_;     // Of a base.
  const Variable* base_;    // Never a view, so chains cost nothing. A base is its own.
  nb::handle base_object_;  // A view owns a reference to it.
  graph::Layout layout_;    // A base has only the shape.
  DType dtype_;
  Device device_;
  bool read_only_ = false;
  Component component_ = Component::whole;
  mutable std::shared_ptr<const void> lifetime_;  // Of a view that a compiled function has used.
};

/// `x` as it is now. If it is a window, its owner may write at once afterwards, in any stream.
Array finished_copy(const Array& x);

}  // namespace plait::python
