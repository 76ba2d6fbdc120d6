// Defines the module's functions from their signatures, as Python would spell them.
//
// One text then decides how arguments bind, what `inspect.signature` says, and what the stubs say.
// nanobind's own functions would have that text twice, and give `inspect` nothing.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "argument.h"

namespace plait::python {

struct Signature;

/// The arguments of one call, with the defaults filled in.
class Call {
 public:
  Call(const Signature& signature, std::span<PyObject* const> positional, nb::handle keywords);

  /// The argument of the parameter that has this name.
  Argument operator[](std::string_view name) const;
  /// The arguments of the parameter that has a `*`.
  std::vector<Argument> rest() const;

 private:
  static constexpr std::size_t kMostParameters = 12;

  const Signature& signature_;
  PyObject* values_[kMostParameters] = {};
  std::span<PyObject* const> rest_;
  const Variable* first_array_ = nullptr;
};

/// What a function gives back: a new array, or any Python object.
struct Result {
  Result(Array array) : object(Variable::wrap(std::move(array))) {}
  Result(nb::object result) : object(std::move(result)) {}
  Result(nb::none none) : object(std::move(none)) {}

  nb::object object;
};

/// Adds a function: `define(module, "flip(x: Array, /, *, axis: ShapeLike | None = None) -> Array",
/// "Reverses...", [](const Call& call) { return flip(call["x"].array(), call["axis"].axes()); })`.
/// The annotations may use the aliases in `make_stubs.py`.
void define(nb::module_& module, const std::string& signature, const std::string& doc,
            std::function<Result(const Call&)> body);

/// Makes Python's exception from the one being handled, and returns null.
PyObject* raise_current_exception();

}  // namespace plait::python
