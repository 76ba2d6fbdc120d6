// The operators of an array.
#include <cstddef>
#include <iterator>
#include <string>
#include <utility>

#include "argument.h"
#include "bindings.h"
#include "core/fail.h"
#include "function.h"
#include "host_data.h"
#include "ops/promote.h"
#include "plait/elementwise.h"
#include "plait/products.h"
#include "plait/reduction.h"

namespace plait::python {
namespace {

using Combiner = Variable::Combiner;
using Self = nb::pointer_and_handle<Variable>;

struct Operator {
  const char* stem;      // Of the method's name.
  const char* function;  // That it stands for.
  Combiner combine;
  const char* in_place = nullptr;  // A comparison has no such form, nor a reflected one.
  binaryfunc PyNumberMethods::*slot = nullptr;
};

constexpr Operator kOperators[] = {
    {"add", "add", add, "__iadd__", &PyNumberMethods::nb_add},
    {"sub", "subtract", subtract, "__isub__", &PyNumberMethods::nb_subtract},
    {"mul", "multiply", multiply, "__imul__", &PyNumberMethods::nb_multiply},
    {"truediv", "divide", divide, "__itruediv__", &PyNumberMethods::nb_true_divide},
    {"floordiv", "floor_divide", floor_divide, "__ifloordiv__", &PyNumberMethods::nb_floor_divide},
    {"mod", "remainder", remainder, "__imod__", &PyNumberMethods::nb_remainder},
    {"pow", "pow", pow, "__ipow__"},
    {"and", "bitwise_and", bitwise_and, "__iand__", &PyNumberMethods::nb_and},
    {"or", "bitwise_or", bitwise_or, "__ior__", &PyNumberMethods::nb_or},
    {"xor", "bitwise_xor", bitwise_xor, "__ixor__", &PyNumberMethods::nb_xor},
    {"lshift", "bitwise_left_shift", bitwise_left_shift, "__ilshift__",
     &PyNumberMethods::nb_lshift},
    {"rshift", "bitwise_right_shift", bitwise_right_shift, "__irshift__",
     &PyNumberMethods::nb_rshift},
    {"eq", "equal", equal},
    {"ne", "not_equal", not_equal},
    {"lt", "less", less},
    {"le", "less_equal", less_equal},
    {"gt", "greater", greater},
    {"ge", "greater_equal", greater_equal},
};

enum class Form { plain, reflected, in_place };

bool is_operand(nb::handle other) {
  PyObject* raw = other.ptr();
  if (Variable::inside(other) != nullptr || PyFloat_Check(raw) || PyLong_Check(raw)) return true;
  // Bytes are a buffer, but hardly meant as one beside an operator.
  if (!is_host_data(other) || PyBytes_Check(raw)) return false;
  // This is how a type with operators of its own asks NumPy's arrays to leave them to it.
  return !nb::getattr(other.type(), "__array_ufunc__", other).is_none();
}

// Python would compare identities, and so call a Decimal or a Fraction unequal.
void refuse_if_number(const char* function, nb::handle other) {
  if (nb::isinstance(other, nb::module_::import_("numbers").attr("Number"))) {
    fail<TypeError>("{}: an array cannot be compared with {}", function, name_of_type(other));
  }
}

nb::object apply(const Operator& op, Form form, Self self, nb::handle other) {
  if (!is_operand(other)) {
    if (op.in_place == nullptr) refuse_if_number(op.function, other);
    return nb::not_implemented();
  }
  Variable& x = *self.p;
  Argument y(other, op.function, "the operand", &x);
  if (form != Form::in_place) return combined(x, op.combine, y, form == Form::reflected);
  x.update(op.in_place, op.combine, operand_beside(x, op.combine, y));
  return nb::borrow(self.h);
}

template <std::size_t kRow>
PyObject* apply_by_slot(PyObject* left, PyObject* right) try {
  const Operator& op = kOperators[kRow];
  if (Variable* x = Variable::inside(left)) {
    return apply(op, Form::plain, {x, left}, right).release().ptr();
  }
  if (Variable* x = Variable::inside(right)) {
    return apply(op, Form::reflected, {x, right}, left).release().ptr();
  }
  return nb::not_implemented().release().ptr();
} catch (const std::exception&) {
  return raise_current_exception();
}

// Python's own slots would look each method up by its name, on every use of the operator.
template <std::size_t... kRows>
void fill_slots(PyNumberMethods& slots, std::index_sequence<kRows...> /*rows*/) {
  auto fill = [&](const Operator& op, binaryfunc function) {
    if (op.slot != nullptr) slots.*op.slot = function;
  };
  (fill(kOperators[kRows], apply_by_slot<kRows>), ...);
}

void bind_form(ArrayClass& array, const Operator& op, Form form, const std::string& name,
               const std::string& doc) {
  std::string signature = fmt::format("def {}(self, other: ArrayLike, /) -> Array", name);
  array.def(
      name.c_str(),
      [&op, form](Self self, nb::handle other) { return apply(op, form, self, other); },
      nb::is_operator(), nb::sig(signature.c_str()), doc.c_str());
}

void bind_unary(ArrayClass& array, const char* name, Array (*function)(const Array&)) {
  std::string signature = fmt::format("def {}(self) -> Array", name);
  array.def(
      name, [function](const Variable& x) { return Variable::wrap(function(x.value())); },
      nb::sig(signature.c_str()));
}

// `divmod(x, other)`, or with `reflected` `divmod(other, x)`.
void bind_divmod(ArrayClass& array, const char* name, bool reflected) {
  std::string signature =
      fmt::format("def {}(self, other: ArrayLike, /) -> tuple[Array, Array]", name);
  auto both = [reflected](const Variable& x, nb::handle other) -> nb::object {
    if (!is_operand(other)) return nb::not_implemented();
    Operand a = x.value();
    Operand b = Argument(other, "divmod", "the operand", &x).operand();
    if (reflected) std::swap(a, b);
    return nb::make_tuple(Variable::wrap(floor_divide(a, b)), Variable::wrap(remainder(a, b)));
  };
  array.def(name, both, nb::is_operator(), nb::sig(signature.c_str()));
}

nb::object matrix_product(Form form, Self self, nb::handle other) {
  if (!is_operand(other)) return nb::not_implemented();
  Variable& x = *self.p;
  Array y = Argument(other, "matmul", "the operand", &x).array();
  Array product = form == Form::reflected ? matmul(y, x.value()) : matmul(x.value(), y);
  if (form != Form::in_place) return Variable::wrap(std::move(product));
  if (product.shape() != x.shape()) {
    fail<ValueError>("__imatmul__: a product of shape {} cannot be kept in an array of shape {}",
                     product.shape(), x.shape());
  }
  ops::check_same_kind("__imatmul__", product.dtype(), x.dtype());
  x.assign({}, product);
  return nb::borrow(self.h);
}

void bind_matmul(ArrayClass& array, const char* name, Form form, const char* doc) {
  std::string signature = fmt::format("def {}(self, other: ArrayLike, /) -> Array", name);
  array.def(
      name, [form](Self self, nb::handle other) { return matrix_product(form, self, other); },
      nb::is_operator(), nb::sig(signature.c_str()), doc);
}

bool contains(const Variable& x, nb::handle value) {
  if (!is_operand(value)) {
    refuse_if_number("__contains__", value);
    return false;
  }
  Operand wanted = operand_beside(x, equal, {value, "__contains__", "the value", &x});
  return any(equal(x.value(), wanted)).item<bool>();
}

}  // namespace

void bind_operators(ArrayClass& array) {
  for (const Operator& op : kOperators) {
    bind_form(array, op, Form::plain, fmt::format("__{}__", op.stem),
              fmt::format("`{}(self, other)`.", op.function));
    if (op.in_place == nullptr) continue;
    bind_form(array, op, Form::reflected, fmt::format("__r{}__", op.stem),
              fmt::format("`{}(other, self)`.", op.function));
    bind_form(array, op, Form::in_place, op.in_place,
              fmt::format("Writes `{}(self, other)` to self.", op.function));
  }
  bind_matmul(array, "__matmul__", Form::plain, "`matmul(self, other)`.");
  bind_matmul(array, "__rmatmul__", Form::reflected, "`matmul(other, self)`.");
  bind_matmul(array, "__imatmul__", Form::in_place, "Writes `matmul(self, other)` to self.");
  bind_unary(array, "__neg__", negative);
  bind_unary(array, "__pos__", positive);
  bind_unary(array, "__abs__", abs);
  bind_unary(array, "__invert__", bitwise_invert);
  bind_divmod(array, "__divmod__", false);
  bind_divmod(array, "__rdivmod__", true);
  array.def("__contains__", contains, nb::arg().none(),
            nb::sig("def __contains__(self, value: object, /) -> bool"));
  array.attr("__hash__") = nb::none();
  fill_slots(*reinterpret_cast<PyTypeObject*>(array.ptr())->tp_as_number,
             std::make_index_sequence<std::size(kOperators)>());
}

}  // namespace plait::python
