// Converts Python's arguments to the library's.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "variable.h"

namespace plait::python {

/// Owns the result of a function of Python's C API, and throws if that failed.
inline nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

/// One argument of a call. A conversion that fails throws an error that names both.
class Argument {
 public:
  /// Host data goes to the device of `neighbour`, an array of the same call, if there is one.
  Argument(nb::handle object, const char* function, const char* name,
           const Variable* neighbour = nullptr)
      : object_(object), function_(function), name_(name), neighbour_(neighbour) {}
  /// Arguments that share a name, and are each other's neighbours.
  static std::vector<Argument> each(std::span<PyObject* const> objects, const char* function,
                                    const char* name);

  nb::handle object() const { return object_; }
  const char* function() const { return function_; }
  bool is_none() const { return object_.is_none(); }
  /// Throws TypeError: the argument must be `expected`.
  [[noreturn]] void refuse(const char* expected) const;

  /// A `plait.Array` itself, or a new one from anything else that `asarray` takes.
  nb::object array_object() const;
  /// The value of that.
  Array array() const;
  /// The same, but int64 for an empty list.
  Array indices() const;
  /// A list or tuple of arrays.
  std::vector<Array> arrays() const;
  /// A number as a weak scalar, and anything else as an array.
  Operand operand() const;
  /// Likewise, for a write to an array of `dtype`.
  Operand operand(DType dtype) const;
  /// A number, for an array of `dtype` if that is known.
  Scalar scalar(std::optional<DType> dtype = {}) const;

  bool flag() const;
  /// Saturates, so that the library refuses what is too large.
  std::int64_t integer() const;
  double real() const;
  /// An integer, or a sequence of them.
  Shape shape() const;
  /// Likewise, or None for all axes.
  Axes axes() const;
  /// The place in `choices` of a string.
  std::size_t choice(std::initializer_list<std::string_view> choices) const;
  /// A string, bytes or an `os.PathLike`.
  std::string path() const;
  DType dtype() const;
  Device device() const;

  // The same, or nothing for None.
  std::optional<bool> optional_flag() const;
  std::optional<std::int64_t> optional_integer() const;
  std::optional<DType> optional_dtype() const;
  std::optional<Device> optional_device() const;

 private:
  std::optional<Device> neighbours_device() const;

  nb::handle object_;
  const char* function_;
  const char* name_;
  const Variable* neighbour_;
};

/// `other` as an operand of `combine` beside the array `x`. Unlike `Argument::operand`, it takes an
/// integer of any size where the result would not be an integer.
Operand operand_beside(const Variable& x, Variable::Combiner combine, const Argument& other);

/// `combine(x, other)`, or with `reflected` `combine(other, x)`.
nb::object combined(const Variable& x, Variable::Combiner combine, const Argument& other,
                    bool reflected);

/// `shape` as a tuple.
nb::object to_python(const Shape& shape);
/// The one Python object for `dtype`.
nb::object to_python(DType dtype);
/// The dtype that `object` is, if it is one of those.
std::optional<DType> dtype_inside(nb::handle object);

}  // namespace plait::python
