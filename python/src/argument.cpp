// The conversions of arguments.
#include "argument.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "host_data.h"
#include "io/npy_header.h"
#include "ops/complex.h"
#include "plait/creation.h"
#include "plait/elementwise.h"
#include "runtime_number.h"

namespace plait::python {
namespace {

std::optional<std::string_view> text_of(nb::handle object) {
  if (!PyUnicode_Check(object.ptr())) return std::nullopt;
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(object.ptr(), &size);
  if (text == nullptr) throw nb::python_error();
  return std::string_view(text, static_cast<std::size_t>(size));
}

// The name of a NumPy dtype or scalar type, or what Plait makes of a Python type by default.
nb::object dtype_name(nb::handle object) {
  if (object.is(nb::handle(&PyLong_Type))) return nb::str("int64");
  if (object.is(nb::handle(&PyFloat_Type))) return nb::str("float32");
  if (object.is(nb::handle(&PyComplex_Type))) return nb::str("complex64");
  if (PyUnicode_Check(object.ptr())) return nb::borrow(object);
  return nb::getattr(object, object.is_type() ? "__name__" : "name", nb::none());
}

}  // namespace

std::vector<Argument> Argument::each(std::span<PyObject* const> objects, const char* function,
                                     const char* name) {
  auto first = std::find_if(objects.begin(), objects.end(), Variable::inside);
  const Variable* neighbour = first == objects.end() ? nullptr : Variable::inside(*first);
  std::vector<Argument> arguments;
  arguments.reserve(objects.size());
  for (PyObject* object : objects) arguments.emplace_back(object, function, name, neighbour);
  return arguments;
}

void Argument::refuse(const char* expected) const {
  fail<TypeError>("{}: {} must be {}, not {}", function_, name_, expected, name_of_type(object_));
}

std::optional<Device> Argument::neighbours_device() const {
  return neighbour_ != nullptr ? std::optional(neighbour_->device()) : std::nullopt;
}

nb::object Argument::array_object() const {
  return Variable::inside(object_) != nullptr ? nb::borrow(object_) : Variable::wrap(array());
}

Array Argument::array() const {
  if (const Variable* variable = Variable::inside(object_)) return variable->value();
  if (!is_host_data(object_)) refuse("an array");
  // Python's floats keep their full precision beside float64.
  bool is_precise = neighbour_ != nullptr && real_like(neighbour_->dtype()) == float64;
  DType real = is_precise ? float64 : float32;
  if (is_runtime_number(object_)) return runtime_array(object_, real, {}, neighbours_device());
  return HostData(function_, object_, {}, real).upload(neighbours_device());
}

Array Argument::indices() const {
  Array values = array();
  return values.size() == 0 && !nb::hasattr(object_, "dtype") ? astype(values, int64) : values;
}

std::vector<Array> Argument::arrays() const {
  if (!PyList_Check(object_.ptr()) && !PyTuple_Check(object_.ptr())) {
    refuse("a list or tuple of arrays");
  }
  nb::object entries = checked(PySequence_Tuple(object_.ptr()));  // A list might change.
  std::vector<Array> values;
  for (const Argument& entry : each(items_of(entries), function_, name_)) {
    values.push_back(entry.array());
  }
  return values;
}

Operand Argument::operand() const {
  if (Variable::inside(object_) != nullptr) return array();
  std::optional<Number> number = Number::from(object_);
  if (!number) return array();
  bool beside_numbers = neighbour_ != nullptr && neighbour_->dtype() != bool_;
  return number->scalar_for(function_, beside_numbers ? neighbour_->dtype() : int64);
}

Operand Argument::operand(DType dtype) const {
  if (Variable::inside(object_) != nullptr) return array();
  if (auto number = Number::from(object_)) return number->scalar_for(function_, dtype);
  if (!is_host_data(object_)) refuse("an array or a number");
  return HostData(function_, object_, dtype).upload(neighbours_device());
}

Scalar Argument::scalar(std::optional<DType> dtype) const {
  const Variable* variable = Variable::inside(object_);
  bool is_element = variable != nullptr && variable->shape().empty();
  std::optional<Number> number =
      Number::from(is_element ? to_list(variable->value()) : nb::borrow(object_));
  if (!number) refuse("a number");
  return number->scalar_for(function_, dtype.value_or(int64));
}

bool Argument::flag() const {
  std::optional<Number> number = Number::from(object_);
  if (!number || is_floating(real_like(number->dtype))) refuse("True or False");
  return PyObject_IsTrue(object_.ptr()) == 1;
}

std::int64_t Argument::integer() const {
  if (PyBool_Check(object_.ptr()) || PyIndex_Check(object_.ptr()) == 0) refuse("an integer");
  Py_ssize_t value = PyNumber_AsSsize_t(object_.ptr(), nullptr);
  if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return value;
}

double Argument::real() const {
  // NumPy's complex scalars would drop their imaginary parts with only a warning.
  std::optional<Number> number = Number::from(object_);
  if (PyNumber_Check(object_.ptr()) == 0 || (number && is_complex(number->dtype))) {
    refuse("a real number");
  }
  double value = PyFloat_AsDouble(object_.ptr());
  if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return value;
}

Shape Argument::shape() const {
  // Arrays pass for both integers and sequences, whatever their shape.
  bool is_sequence = PySequence_Check(object_.ptr()) != 0 && !PyUnicode_Check(object_.ptr());
  bool is_integer = PyIndex_Check(object_.ptr()) != 0;
  if (is_integer && is_sequence)
    is_integer = nb::getattr(object_, "ndim", nb::int_(0)).equal(nb::int_(0));
  if (is_integer) return integer();
  if (!is_sequence) refuse("an integer or a sequence of integers");
  nb::object entries = checked(PySequence_Tuple(object_.ptr()));
  std::string name = std::string("each entry of ") + name_;
  Shape values;
  for (PyObject* entry : items_of(entries)) {
    values.push_back(Argument(entry, function_, name.c_str()).integer());
  }
  return values;
}

Axes Argument::axes() const { return is_none() ? Axes(all_axes) : Axes(shape()); }

std::size_t Argument::choice(std::initializer_list<std::string_view> choices) const {
  std::optional<std::string_view> text = text_of(object_);
  if (!text) refuse("a string");
  const auto* found = std::find(choices.begin(), choices.end(), *text);
  if (found != choices.end()) return static_cast<std::size_t>(found - choices.begin());
  std::string list;
  for (std::string_view name : choices)
    list += fmt::format("{}'{}'", list.empty() ? "" : ", ", name);
  fail<ValueError>("{}: {} must be one of {}, not '{}'", function_, name_, list, *text);
}

std::string Argument::path() const {
  bool is_text = PyUnicode_Check(object_.ptr()) || PyBytes_Check(object_.ptr());
  if (!is_text && !nb::hasattr(object_, "__fspath__")) refuse("a path");
  auto bytes = nb::borrow<nb::bytes>(nb::module_::import_("os").attr("fsencode")(object_));
  return {bytes.c_str(), bytes.size()};
}

DType Argument::dtype() const {
  if (std::optional<DType> own = dtype_inside(object_)) return *own;
  nb::object name = dtype_name(object_);
  std::optional<std::string_view> text = text_of(name);
  if (!text) refuse("a dtype");
  for (int i = 0; i < kArrayDTypeCount; ++i) {
    if (to_string(static_cast<DType>(i)) == *text) return static_cast<DType>(i);
  }
  if (std::optional<DType> coded = io::dtype_of_descr(*text)) return *coded;
  fail<TypeError>("{}: Plait has no dtype '{}'", function_, *text);
}

Device Argument::device() const {
  if (nb::isinstance<Device>(object_)) return nb::cast<Device>(object_);
  std::optional<std::string_view> name = text_of(object_);
  if (!name) refuse("a Device or the name of one");
  return *name;
}

std::optional<bool> Argument::optional_flag() const {
  return is_none() ? std::nullopt : std::optional(flag());
}

std::optional<std::int64_t> Argument::optional_integer() const {
  return is_none() ? std::nullopt : std::optional(integer());
}

std::optional<DType> Argument::optional_dtype() const {
  return is_none() ? std::nullopt : std::optional(dtype());
}

std::optional<Device> Argument::optional_device() const {
  return is_none() ? std::nullopt : std::optional(device());
}

nb::object to_python(const Shape& shape) {
  nb::object tuple = checked(PyTuple_New(static_cast<Py_ssize_t>(shape.size())));
  Py_ssize_t axis = 0;
  for (std::int64_t extent : shape) {
    PyTuple_SET_ITEM(tuple.ptr(), axis++, nb::int_(extent).release().ptr());
  }
  return tuple;
}

Operand operand_beside(const Variable& x, Variable::Combiner combine, const Argument& other) {
  if (Variable::inside(other.object()) != nullptr) return other.array();
  std::optional<Number> number = Number::from(other.object());
  if (!number) return other.array();
  if (!number->is_huge || is_floating(real_like(x.dtype()))) {
    return number->scalar_for(other.function(), x.dtype());
  }
  DType result = combine(empty(0, {x.dtype(), x.device()}), 1).dtype();
  // Infinity compares with every integer as the number does, and cannot round to one.
  if (result == bool_) return std::copysign(HUGE_VAL, number->real());
  return number->scalar_for(other.function(), result);
}

nb::object combined(const Variable& x, Variable::Combiner combine, const Argument& other,
                    bool reflected) {
  auto with = [&](const Operand& y) {
    return reflected ? combine(y, x.operand()) : combine(x.operand(), y);
  };
  if (const Variable* y = Variable::inside(other.object())) {
    return Variable::made_by([&] { return with(y->operand()); });
  }
  Operand y = operand_beside(x, combine, other);
  return Variable::made_by([&] { return with(y); });
}

}  // namespace plait::python
