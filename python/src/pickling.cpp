// Copies and pickles of arrays.
//
// A pickle is the call `plait._unpickle(1, dtype, shape, elements)`: the format's version, the
// dtype's name, a tuple, and little-endian bytes in row-major order. Files hold these, so a change
// needs a new version, and the old ones must still load.
#include <algorithm>

#include "bindings.h"
#include "core/fail.h"
#include "function.h"
#include "host_data.h"
#include "ops/check.h"
#include "plait/control.h"
#include "plait/creation.h"

namespace plait::python {
namespace {

constexpr int kVersion = 1;

nb::object pickled(const Variable& x) {
  Array value = x.value();
  eval(value);  // The device goes first, so that an array too large for anything gets its error.
  auto bytes = x.size() * static_cast<Py_ssize_t>(itemsize(x.dtype()));
  nb::object elements = checked(PyBytes_FromStringAndSize(nullptr, bytes));
  download(value, PyBytes_AS_STRING(elements.ptr()));
  return nb::make_tuple(
      nb::module_::import_("plait").attr("_unpickle"),
      nb::make_tuple(kVersion, nb::str(to_python(x.dtype())), to_python(x.shape()), elements));
}

Result unpickled(const Call& call) {
  std::int64_t version = call["version"].integer();
  if (version != kVersion) {
    fail<ValueError>("unpickle: the format is version {}, and this Plait reads only version {}",
                     version, kVersion);
  }
  std::vector<Argument> fields = call.rest();
  if (fields.size() != 3 || !PyBytes_Check(fields[2].object().ptr())) {
    fail<ValueError>("unpickle: expected a dtype, a shape and bytes");
  }
  DType dtype = fields[0].dtype();
  Shape shape = fields[1].shape();
  auto elements = nb::borrow<nb::bytes>(fields[2].object());
  ops::check_shape("unpickle", shape);
  if (elements.size() != static_cast<std::size_t>(element_count(shape)) * itemsize(dtype)) {
    fail<ValueError>("unpickle: {} bytes do not make an array of {} and shape {}", elements.size(),
                     dtype, shape);
  }
  const auto* first = static_cast<const std::uint8_t*>(elements.data());
  if (dtype == bool_ && std::any_of(first, first + elements.size(), [](int b) { return b > 1; })) {
    fail<ValueError>("unpickle: a bool is neither 0 nor 1");
  }
  return detail::from_host(first, dtype, std::nullopt, shape, {});
}

}  // namespace

void bind_pickling(nb::module_& module, ArrayClass& array) {
  array
      .def(
          "__copy__", [](const Variable& x) { return Variable::wrap(finished_copy(x.value())); },
          nb::sig("def __copy__(self) -> Array"), "The same as `plait.copy(self)`.")
      .def(
          "__deepcopy__",
          [](const Variable& x, nb::handle /*memo*/) {
            return Variable::wrap(finished_copy(x.value()));
          },
          nb::arg().none(), nb::sig("def __deepcopy__(self, memo: object, /) -> Array"),
          "The same as `__copy__`.")
      .def("__reduce__", pickled, nb::sig("def __reduce__(self) -> tuple[Any, ...]"),
           "Pickles the dtype, shape and elements. They load on the default device.");
  define(module, "_unpickle(version: int, /, *fields: object) -> Array",
         "The array that a pickle holds, on the default device.", unpickled);
}

}  // namespace plait::python
