// Turns the library's exceptions into Python's.
#include "plait/errors.h"

#include <cerrno>
#include <new>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "bindings.h"

namespace plait::python {
namespace {

// Never released.
nb::handle device_error;
nb::handle kernel_error;

using Respelling = std::pair<std::string_view, std::string_view>;

// Messages start with the C++ function, and some end by naming another.
constexpr Respelling kFunctions[] = {{"operator():", "__getitem__:"}, {"at:", "__setitem__:"},
                                     {"array:", "asarray:"},          {"to:", "to_device:"},
                                     {"to_string:", "str:"},          {"to_vector:", "str:"}};
constexpr Respelling kRemedies[] = {{"with to()", "with to_device()"}};

nb::object message_of(const Error& error) {
  std::string text = error.what();
  for (auto [cpp, python] : kFunctions) {
    if (text.starts_with(cpp)) text.replace(0, cpp.size(), python);
  }
  for (auto [cpp, python] : kRemedies) {
    if (text.ends_with(cpp)) text.replace(text.size() - cpp.size(), cpp.size(), python);
  }
  return nb::steal(PyUnicode_DecodeFSDefault(text.c_str()));  // It may hold a path.
}

void set_error(nb::handle type, const Error& error) {
  if (nb::object message = message_of(error)) PyErr_SetObject(type.ptr(), message.ptr());
}

// With a code, OSError becomes FileNotFoundError or the like.
void set_file_error(const FileError& error) {
  for (int code : {ENOENT, EACCES, EPERM, EISDIR, ENOTDIR, ENOSPC, EROFS}) {
    if (std::string_view(error.what()).ends_with(std::generic_category().message(code))) {
      return PyErr_SetObject(PyExc_OSError, nb::make_tuple(code, message_of(error)).ptr());
    }
  }
  set_error(PyExc_OSError, error);
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const ValueError& error) {
    set_error(PyExc_ValueError, error);
  } catch (const TypeError& error) {
    set_error(PyExc_TypeError, error);
  } catch (const IndexError& error) {
    set_error(PyExc_IndexError, error);
  } catch (const MemoryError& error) {
    set_error(PyExc_MemoryError, error);
  } catch (const FileError& error) {
    set_file_error(error);
  } catch (const DeviceError& error) {
    set_error(device_error, error);
  } catch (const KernelError& error) {
    set_error(kernel_error, error);
  } catch (const std::bad_alloc&) {
    PyErr_SetString(PyExc_MemoryError, "the host has no room for the array");
  }
}

nb::handle add_error(nb::module_& module, const std::string& name, const char* doc) {
  PyObject* type =
      PyErr_NewExceptionWithDoc(("plait." + name).c_str(), doc, PyExc_RuntimeError, nullptr);
  if (type == nullptr) throw nb::python_error();
  module.attr(name.c_str()) = nb::handle(type);
  return type;
}

}  // namespace

void bind_errors(nb::module_& module) {
  device_error = add_error(module, "DeviceError", "A device is missing or has failed.");
  kernel_error =
      add_error(module, "KernelError", "The `check` device has found a fault in a kernel.");
  nb::register_exception_translator(translate);
}

}  // namespace plait::python
