// Records the operators of the kernel language.
#include "ir/value.h"

#include <stdexcept>

#include "ir/builder.h"

namespace plait::ir {
namespace {

const Value& first_value(std::initializer_list<Operand> operands) {
  for (const Operand& operand : operands) {
    if (operand.value().exists()) return operand.value();
  }
  throw std::logic_error("kernel language: an operation has no symbolic operand");
}

}  // namespace

Value Operand::resolve(Builder& builder, DType dtype) const {
  if (value_.exists()) return value_;
  return is_real_ ? builder.real(dtype, real_) : builder.integer(dtype, integer_);
}

Value apply(Op op, std::initializer_list<Operand> operands) {
  const Value& model = first_value(operands);
  Values resolved;
  for (const Operand& operand : operands) {
    resolved.push_back(operand.resolve(model.builder(), model.dtype()));
  }
  return model.builder().compute(op, result_dtype(op, model.dtype()), resolved);
}

Value cast(Value x, DType dtype) { return x.builder().compute(Op::cast, dtype, {x}); }
Value bitcast(Value x, DType dtype) { return x.builder().compute(Op::bitcast, dtype, {x}); }

Value select(Value condition, Operand if_true, Operand if_false) {
  Builder& builder = condition.builder();
  DType dtype = first_value({if_true, if_false}).dtype();
  return builder.compute(
      Op::select, dtype,
      {condition, if_true.resolve(builder, dtype), if_false.resolve(builder, dtype)});
}

Variable::Variable(Value initial)
    : declaration_(initial.builder().emit(
          {.kind = Kind::variable, .dtype = initial.dtype(), .operands = {initial.id()}})) {}

Value Variable::get() const {
  return declaration_.builder().emit(
      {.kind = Kind::get, .dtype = declaration_.dtype(), .operands = {declaration_.id()}});
}

void Variable::set(Operand value) const {
  Builder& builder = declaration_.builder();
  Value resolved = value.resolve(builder, declaration_.dtype());
  builder.emit({.kind = Kind::set,
                .dtype = declaration_.dtype(),
                .operands = {declaration_.id(), resolved.id()}});
}

}  // namespace plait::ir
