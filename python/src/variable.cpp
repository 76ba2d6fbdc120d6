// Reads and writes through views.
#include "variable.h"

#include <new>
#include <utility>

#include "core/engine_lock.h"
#include "core/waits.h"
#include "graph/exposure.h"
#include "graph/make.h"
#include "ops/complex.h"
#include "ops/operands.h"
#include "ops/subscript.h"
#include "ops/update.h"
#include "plait/complex.h"
#include "plait/control.h"
#include "plait/interop.h"
#include "shadows.h"

namespace plait::python {
namespace {

using graph::Layout;
using ops::Access;

PyTypeObject* array_type = nullptr;

}  // namespace

Variable::Variable(nb::handle self, Array&& value)
    : value_(std::move(value)),
      base_(this),
      base_object_(self),
      dtype_(Access::node(value_)->dtype),
      device_(Access::device(Access::node(value_)->device)) {
  layout_.shape = Access::node(value_)->shape;
}

Variable::Variable(const Variable& base, const Layout& layout, bool read_only, Component component)
    : base_(&base),
      base_object_(base.base_object_.inc_ref()),
      layout_(layout),
      dtype_(component == Component::whole ? base.dtype_ : real_like(base.dtype_)),
      device_(base.device_),
      read_only_(read_only),
      component_(component) {}

Variable::~Variable() {
  if (is_view()) {
    base_object_.dec_ref();
  } else {
    Shadows::forget(*this);
  }
}

Array& Variable::storage() const {
  if (is_view()) Shadows::meet_view(lifetime_);
  return Shadows::value_of(*base_, base_->value_);
}

void Variable::set_type(nb::handle type) {
  array_type = reinterpret_cast<PyTypeObject*>(type.ptr());
}

Variable* Variable::inside(nb::handle object) {
  // `Array.__new__` makes one that is not ready.
  if (Py_TYPE(object.ptr()) != array_type || !nb::inst_ready(object)) return nullptr;
  return nb::inst_ptr<Variable>(object);
}

nb::object Variable::wrap(Array value) {
  return made_by([&] { return std::move(value); });
}

// A window would follow memory that others write to.
Array Variable::independent(Array&& value) {
  return graph::is_window(ops::node_of("copy", value)) ? copy(value) : std::move(value);
}

nb::object Variable::hold(Array&& value) {
  nb::object object = nb::inst_alloc(array_type);
  new (nb::inst_ptr<Variable>(object)) Variable(object, std::move(value));
  nb::inst_mark_ready(object);
  return object;
}

Array Variable::probe() const {
  return ops::wrap(graph::iota(Access::backend(device_), int64, shape()));
}

std::optional<nb::object> Variable::view(const Array& viewed, bool read_only) const {
  const graph::Node& node = ops::node_of("view", viewed);
  Layout own = node.kind == graph::Kind::view ? node.layout() : Layout::row_major(node.shape);
  if (!is_view() || node.size == 0) return view(own, read_only);
  std::optional<Layout> composed = graph::compose(own, layout_);
  return composed ? std::optional(view(*composed, read_only)) : std::nullopt;
}

nb::object Variable::view(std::span<const Index> index) const {
  return view(part("__getitem__", index), false);
}

nb::object Variable::view(Component component) const {
  if (is_complex(dtype_)) return view(layout(), false, component);
  if (component != Component::imag) return view(layout(), false);
  return inside(wrap(imag(value())))->view(Layout::row_major(shape()), /*read_only=*/true);
}

nb::object Variable::view(const Layout& layout, bool read_only,
                          std::optional<Component> component) const {
  if (is_view()) Shadows::meet_view(lifetime_);
  nb::object object = nb::inst_alloc(array_type);
  new (nb::inst_ptr<Variable>(object))
      Variable(*base_, layout, read_only || read_only_, component.value_or(component_));
  nb::inst_mark_ready(object);
  return object;
}

Layout Variable::part(const char* function, std::span<const Index> index) const {
  return ops::address(function, Access::backend(device_), layout(), index).layout;
}

Layout Variable::layout() const { return is_view() ? layout_ : Layout::row_major(shape()); }

Array Variable::source() const {
  if (component_ == Component::whole) return storage();
  return component_ == Component::real ? real(storage()) : imag(storage());
}

void Variable::write(const std::function<void(Array& source)>& change) {
  if (component_ == Component::whole) return change(storage());
  ops::change_part(storage(), component_ == Component::real ? 0 : 1, change);
}

Array Variable::value() const {
  EngineLock lock;
  return is_view() ? ops::wrap(ops::view(ops::ref_of("view", source()), layout_)) : storage();
}

void Variable::check_writable(const char* function) const {
  if (read_only_) {
    fail<ValueError>(
        "{}: a view that repeats elements is read-only, as is .imag of a real array; write to "
        "plait.copy(x) instead",
        function);
  }
}

void Variable::assign(std::span<const Index> index, const Operand& values) {
  check_writable("__setitem__");
  EngineLock lock;
  write([&](Array& source) { ops::assign(source, layout(), index, values); });
}

bool Variable::is_same_part(std::span<const Index> index, const Variable& values) const {
  if (read_only_ || values.base_ != base_ || ops::has_arrays(index)) return false;
  return component_ == values.component_ && part("__setitem__", index) == values.layout();
}

void Variable::update(const char* function, Combiner combine, const Operand& other) {
  check_writable(function);
  EngineLock lock;
  if (is_view()) {
    return write(
        [&](Array& source) { ops::update_part(source, layout_, function, combine, other); });
  }
  storage() = ops::combined(function, combine, storage(), other);
}

Array finished_copy(const Array& x) {
  EngineLock lock;
  if (!graph::is_window(ops::node_of("copy", x))) return x;
  Array result = copy(x);
  eval(result);
  WaitPolicy policy(WaitPolicy::yielding);
  Access::backend(result.device()).memory().synchronize();
  return result;
}

}  // namespace plait::python
