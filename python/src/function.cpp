// Parses signatures, and binds arguments to them.
#include "function.h"

#include <nanobind/eval.h>

#include <algorithm>
#include <stdexcept>

#include "core/fail.h"
#include "graph/complex.h"

namespace plait::python {

struct Signature {
  struct Parameter {
    std::string name;
    nb::object default_value;  // Null if the argument is required.
  };

  std::size_t find(std::string_view wanted) const {
    std::size_t i = 0;
    while (i < parameters.size() && parameters[i].name != wanted) ++i;
    return i;
  }

  std::string name;
  std::vector<Parameter> parameters;
  std::size_t positional_only = 0;  // How many parameters precede the `/`.
  std::size_t positional = 0;       // How many precede the `*`.
  std::string rest;                 // The name that follows the `*`, if any.
  std::string plain;                // The parameters without their annotations.
};

namespace {

// Splits at the commas that are outside brackets.
std::vector<std::string> split(const std::string& list) {
  std::vector<std::string> entries(list.empty() ? 0 : 1);
  int depth = 0;
  for (char c : list) {
    if (c == '[' || c == '(') ++depth;
    if (c == ']' || c == ')') --depth;
    if (c == ',' && depth == 0) {
      entries.emplace_back();
    } else if (c != ' ') {
      entries.back() += c;
    }
  }
  return entries;
}

Signature parse(const std::string& text) {
  std::size_t open = text.find('(');
  Signature signature{.name = text.substr(0, open)};
  bool is_past_star = false;
  for (const std::string& entry : split(text.substr(open + 1, text.rfind(") ->") - open - 1))) {
    std::string name = entry.substr(0, entry.find(':'));
    std::string suffix = entry.substr(std::min(entry.find('='), entry.size()));
    signature.plain += (signature.plain.empty() ? "" : ", ") + name + suffix;
    if (name == "/") {
      signature.positional_only = signature.parameters.size();
    } else if (name.starts_with('*')) {
      signature.rest = name.substr(1);
      is_past_star = true;
    } else {
      nb::object value;
      if (!suffix.empty()) value = nb::eval(nb::str(suffix.c_str() + 1), nb::dict());
      signature.parameters.push_back({name, value});
      if (!is_past_star) ++signature.positional;
    }
  }
  return signature;
}

struct Function {
  Signature signature;
  std::function<Result(const Call&)> body;
  std::string doc;
  PyMethodDef method;
};

// Python prints, pickles and documents a built-in as a plain function only if its `self` is a
// module. So each has a module of its own, whose state points at the `Function`.
PyModuleDef holder_definition = {PyModuleDef_HEAD_INIT, "plait", nullptr, sizeof(void*)};

Function*& function_in(PyObject* holder) {
  return *static_cast<Function**>(PyModule_GetState(holder));
}

PyObject* invoke(PyObject* holder, PyObject* const* values, Py_ssize_t count, PyObject* keywords) {
  const Function& function = *function_in(holder);
  try {
    Call call(function.signature, {values, static_cast<std::size_t>(count)}, keywords);
    return function.body(call).object.release().ptr();
  } catch (const graph::ComplexRefusal& refusal) {
    // It may have come from one that this function is built on.
    graph::ComplexRefusal own(function.signature.name.c_str(), refusal.dtype);
    PyErr_SetString(PyExc_TypeError, own.what());
    return nullptr;
  } catch (const std::exception&) {
    return raise_current_exception();
  }
}

}  // namespace

// It is thrown into nanobind's translators.
PyObject* raise_current_exception() {
  static const nb::handle kRethrow = nb::cpp_function([] { throw; }).release();
  return PyObject_CallNoArgs(kRethrow.ptr());
}

Call::Call(const Signature& signature, std::span<PyObject* const> positional, nb::handle keywords)
    : signature_(signature) {
  auto refuse = [&](const std::string& cause) {
    fail<TypeError>("{0}: {1}; the signature is {0}({2})", signature.name, cause, signature.plain);
  };
  if (signature.parameters.size() > kMostParameters) throw std::logic_error("too many parameters");
  std::size_t named = std::min(positional.size(), signature.positional);
  std::copy_n(positional.begin(), named, values_);
  rest_ = positional.subspan(named);
  if (!rest_.empty() && signature.rest.empty()) refuse("there are too many positional arguments");

  // The values of the keywords follow the positional ones.
  Py_ssize_t keyword_count = keywords.is_valid() ? PyTuple_GET_SIZE(keywords.ptr()) : 0;
  for (Py_ssize_t k = 0; k < keyword_count; ++k) {
    const char* keyword = PyUnicode_AsUTF8(PyTuple_GET_ITEM(keywords.ptr(), k));
    if (keyword == nullptr) throw nb::python_error();
    std::size_t i = signature.find(keyword);
    if (i < signature.positional_only || i == signature.parameters.size()) {
      refuse(fmt::format("there is no keyword '{}'", keyword));
    }
    if (values_[i] != nullptr) refuse(fmt::format("'{}' is given twice", keyword));
    values_[i] = positional.data()[positional.size() + static_cast<std::size_t>(k)];
  }

  for (std::size_t i = 0; i < signature.parameters.size(); ++i) {
    if (values_[i] == nullptr) values_[i] = signature.parameters[i].default_value.ptr();
    if (values_[i] == nullptr) refuse(fmt::format("'{}' is missing", signature.parameters[i].name));
    if (first_array_ == nullptr) first_array_ = Variable::inside(values_[i]);
  }
}

Argument Call::operator[](std::string_view name) const {
  std::size_t i = signature_.find(name);
  const char* lasting_name = signature_.parameters.at(i).name.c_str();
  return {values_[i], signature_.name.c_str(), lasting_name, first_array_};
}

std::vector<Argument> Call::rest() const {
  return Argument::each(rest_, signature_.name.c_str(), signature_.rest.c_str());
}

void define(nb::module_& module, const std::string& signature, const std::string& doc,
            std::function<Result(const Call&)> body) {
  auto* function = new Function{parse(signature), std::move(body)};  // Lasts as the module does.
  const char* name = function->signature.name.c_str();
  function->doc =
      fmt::format("{}({})\n--\n\n{}\n\n{}", name, function->signature.plain, signature, doc);
  function->method = {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(invoke)),
                      METH_FASTCALL | METH_KEYWORDS, function->doc.c_str()};
  nb::object holder = checked(PyModule_Create(&holder_definition));
  function_in(holder.ptr()) = function;
  nb::object module_name = module.attr("__name__");
  module.attr(name) =
      checked(PyCFunction_NewEx(&function->method, holder.ptr(), module_name.ptr()));
}

}  // namespace plait::python
