// Compound assignment, and writes through `at`.
#include "ops/operands.h"
#include "ops/promote.h"
#include "ops/subscript.h"
#include "plait/elementwise.h"
#include "plait/manipulation.h"
#include "plan/write.h"

namespace plait {
namespace {

using graph::NodeRef;
using ops::Access;
using Combiner = Array (*)(const Operand&, const Operand&);

// The new value of `old` after an operator such as `+=`.
Array combined(const char* function, Combiner combine, const Array& old, const Operand& other) {
  const graph::Node& node = ops::node_of(function, old);
  if (const Array* array = Access::array(other)) {
    const Shape& shape = ops::node_of(function, *array).shape;
    if (!ops::broadcasts_to(shape, node.shape)) {
      fail<ValueError>("{}: shape {} cannot be broadcast to {}", function, shape, node.shape);
    }
  }
  Array result = combine(old, other);
  ops::check_same_kind(function, result.dtype(), node.dtype);
  return astype(result, node.dtype);
}

// Lends an array's own handle to the planner, which writes in place only through a sole handle.
class Loan {
 public:
  explicit Loan(Array& owner)
      : owner_(owner), handle_(NodeRef::adopt(std::exchange(Access::node(owner), nullptr))) {}
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() { Access::node(owner_) = std::move(handle_).leak(); }

  NodeRef& handle() { return handle_; }

 private:
  Array& owner_;
  NodeRef handle_;
};

// `x` without the leading axes of extent 1 that it has beyond `rank`, if that is all of them.
Array without_extra_axes(const Array& x, std::size_t rank) {
  const Shape& shape = x.shape();
  std::span<const std::int64_t> extents(shape.begin(), shape.end());
  while (extents.size() > rank && extents.front() == 1) extents = extents.subspan(1);
  return extents.size() == rank ? reshape(x, extents) : x;
}

void write(Array& target, const graph::Layout& region, NodeRef values) {
  if (values->size == 0) return;
  Loan loan(target);
  plan::write(loan.handle(), region, std::move(values));
}

void update(const Selection& part, const char* function, Combiner combine, const Operand& values) {
  Array& target = Access::target(part);
  graph::Layout region =
      ops::subscript("at", ops::node_of("at", target).shape, Access::index(part));
  // The view of the old elements is gone after this statement, so it does not force a copy.
  NodeRef result = ops::ref_of(
      function,
      combined(function, combine, ops::wrap(ops::view(ops::ref_of("at", target), region)), values));
  write(target, region, std::move(result));
}

}  // namespace

Selection::Selection(Array& target, std::span<const Index> index)
    : target_(&target), index_(index.begin(), index.end()) {}

void Selection::operator=(const Operand& values) && {
  const graph::Node& node = ops::node_of("at", *target_);
  graph::Layout region = ops::subscript("at", node.shape, index_);
  ops::Frame frame{"at", &node.device, region.shape};
  const Array* array = Access::array(values);
  bool has_extra_axes =
      array != nullptr && ops::node_of("at", *array).shape.size() > region.shape.size();
  NodeRef fitted = has_extra_axes
                       ? frame.fit(without_extra_axes(*array, region.shape.size()), node.dtype)
                       : frame.fit(values, node.dtype);
  write(*target_, region, std::move(fitted));
}

void Selection::operator+=(const Operand& values) && { update(*this, "operator+=", add, values); }
void Selection::operator-=(const Operand& values) && {
  update(*this, "operator-=", subtract, values);
}
void Selection::operator*=(const Operand& values) && {
  update(*this, "operator*=", multiply, values);
}
void Selection::operator/=(const Operand& values) && {
  update(*this, "operator/=", divide, values);
}
void Selection::operator%=(const Operand& values) && {
  update(*this, "operator%=", remainder, values);
}
void Selection::operator&=(const Operand& values) && {
  update(*this, "operator&=", bitwise_and, values);
}
void Selection::operator|=(const Operand& values) && {
  update(*this, "operator|=", bitwise_or, values);
}
void Selection::operator^=(const Operand& values) && {
  update(*this, "operator^=", bitwise_xor, values);
}
void Selection::operator<<=(const Operand& values) && {
  update(*this, "operator<<=", bitwise_left_shift, values);
}
void Selection::operator>>=(const Operand& values) && {
  update(*this, "operator>>=", bitwise_right_shift, values);
}

Array& Array::operator+=(const Operand& other) & {
  return *this = combined("operator+=", add, *this, other);
}
Array& Array::operator-=(const Operand& other) & {
  return *this = combined("operator-=", subtract, *this, other);
}
Array& Array::operator*=(const Operand& other) & {
  return *this = combined("operator*=", multiply, *this, other);
}
Array& Array::operator/=(const Operand& other) & {
  return *this = combined("operator/=", divide, *this, other);
}
Array& Array::operator%=(const Operand& other) & {
  return *this = combined("operator%=", remainder, *this, other);
}
Array& Array::operator&=(const Operand& other) & {
  return *this = combined("operator&=", bitwise_and, *this, other);
}
Array& Array::operator|=(const Operand& other) & {
  return *this = combined("operator|=", bitwise_or, *this, other);
}
Array& Array::operator^=(const Operand& other) & {
  return *this = combined("operator^=", bitwise_xor, *this, other);
}
Array& Array::operator<<=(const Operand& other) & {
  return *this = combined("operator<<=", bitwise_left_shift, *this, other);
}
Array& Array::operator>>=(const Operand& other) & {
  return *this = combined("operator>>=", bitwise_right_shift, *this, other);
}

}  // namespace plait
