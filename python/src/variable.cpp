// Reads and writes through views.
#include "variable.h"

#include <algorithm>
#include <new>
#include <utility>

#include "core/engine_lock.h"
#include "graph/make.h"
#include "ops/operands.h"
#include "ops/promote.h"
#include "plait/creation.h"
#include "plait/elementwise.h"
#include "plait/interop.h"
#include "plait/manipulation.h"
#include "plan/write.h"

namespace plait::python {
namespace {

using graph::Layout;
using graph::NodeRef;
using ops::Access;

PyTypeObject* array_type = nullptr;

// Each element's row-major position.
Array positions(Device device, const Shape& shape) {
  DType dtype = counting_dtype(element_count(shape));
  return ops::wrap(graph::iota(Access::backend(device), dtype, shape));
}

Array viewed_as(const Array& x, const Layout& layout) {
  return ops::wrap(ops::view(ops::ref_of("view", x), layout));
}

bool has_arrays(std::span<const Index> index) {
  return std::any_of(index.begin(), index.end(), [](const Index& entry) {
    return Access::kind(entry) == Access::IndexKind::array;
  });
}

// Runs `change` on `value` flattened, with no other handle left to stop it writing in place.
template <class Change>
void change_flat(Array& value, Change change) {
  const Shape shape = value.shape();
  Array flat = reshape(value, value.size());
  value = Array();
  try {
    change(flat);
  } catch (...) {
    value = reshape(flat, shape);
    throw;
  }
  value = reshape(flat, shape);
}

}  // namespace

Variable::Variable(Array value)
    : value_(std::move(value)),
      layout_{value_.shape()},
      dtype_(value_.dtype()),
      device_(value_.device()) {}

Variable::Variable(nb::handle base, const Layout& layout, bool read_only)
    : base_(nb::borrow(base)),
      layout_(layout),
      dtype_(inside(base)->dtype_),
      device_(inside(base)->device_),
      read_only_(read_only) {}

void Variable::set_type(nb::handle type) {
  array_type = reinterpret_cast<PyTypeObject*>(type.ptr());
}

Variable* Variable::inside(nb::handle object) {
  // `Array.__new__` makes one that is not ready.
  if (Py_TYPE(object.ptr()) != array_type || !nb::inst_ready(object)) return nullptr;
  return nb::inst_ptr<Variable>(object);
}

nb::object Variable::wrap(Array value) {
  value = copy(value);  // A window would follow memory that others write to.
  nb::object object = nb::inst_alloc(array_type);
  new (nb::inst_ptr<Variable>(object)) Variable(std::move(value));
  nb::inst_mark_ready(object);
  return object;
}

Array Variable::probe() const { return positions(device_, shape()); }

std::optional<Layout> Variable::locate(const Array& viewed) const {
  const graph::Node& node = ops::node_of("view", viewed);
  if (node.size == 0) return Layout::row_major(node.shape);
  Layout own = node.kind == graph::Kind::view ? node.layout() : Layout::row_major(node.shape);
  return is_view() ? graph::compose(own, layout_) : own;
}

std::optional<nb::object> Variable::view(nb::handle parent, const Array& viewed, bool read_only) {
  const Variable& source = *inside(parent);
  std::optional<Layout> layout = source.locate(viewed);
  if (!layout) return std::nullopt;
  nb::object object = nb::inst_alloc(array_type);
  new (nb::inst_ptr<Variable>(object))
      Variable(source.is_view() ? nb::handle(source.base_) : parent, *layout,
               read_only || source.read_only_);
  nb::inst_mark_ready(object);
  return object;
}

Layout Variable::layout() const { return is_view() ? layout_ : Layout::row_major(shape()); }

Array& Variable::storage() const { return is_view() ? inside(base_)->value_ : value_; }

Array Variable::value() const {
  EngineLock lock;
  return is_view() ? viewed_as(storage(), layout_) : value_;
}

void Variable::check_writable(const char* function) const {
  if (read_only_) {
    fail<ValueError>(
        "{}: a broadcast view is read-only; write to a copy, made by asarray(x, copy=True)",
        function);
  }
}

void Variable::write(const Layout& region, Array values) {
  NodeRef updates = ops::ref_of("at", values);
  values = Array();
  // The planner writes in place only through a node's sole handle.
  graph::Node*& owned = Access::node(storage());
  NodeRef lent = NodeRef::adopt(std::exchange(owned, nullptr));
  try {
    plan::write(lent, region, std::move(updates));
  } catch (...) {
    owned = std::move(lent).leak();
    throw;
  }
  owned = std::move(lent).leak();
}

void Variable::scatter(std::span<const Index> index, const Operand& values) {
  Array targets = viewed_as(positions(device_, storage().shape()), layout_)(index);
  change_flat(storage(), [&](Array& flat) { flat.at(targets) = values; });
}

void Variable::assign(std::span<const Index> index, const Operand& values) {
  check_writable("__setitem__");
  EngineLock lock;
  if (!is_view()) return value_.at(index) = values;
  if (has_arrays(index)) return scatter(index, values);
  Layout region = locate(probe()(index)).value();
  // A write to the whole of an array stores nothing: it only converts and broadcasts.
  Array part = empty(region.shape, {dtype_, device_});
  part.at() = values;
  write(region, std::move(part));
}

bool Variable::is_same_part(std::span<const Index> index, const Variable& values) const {
  if (read_only_ || &values.storage() != &storage() || has_arrays(index)) return false;
  return locate(probe()(index)) == values.layout();
}

void Variable::update(const char* function, Combiner combine, const Operand& other) {
  check_writable(function);
  const Array* array = Access::array(other);
  if (array != nullptr && !ops::broadcasts_to(array->shape(), shape())) {
    fail<ValueError>("{}: shape {} cannot be broadcast to {}", function, array->shape(), shape());
  }
  EngineLock lock;
  Array result = combine(value(), other);
  ops::check_same_kind(function, result.dtype(), dtype_);
  result = astype(result, dtype_);
  if (is_view()) return write(layout_, std::move(result));
  value_ = std::move(result);
}

}  // namespace plait::python
