// The symbolic scalars of the kernel language, and their operators.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <vector>

#include "ir/program.h"

namespace plait::ir {

class Builder;

/// The result of an instruction. Operating on values records more instructions.
class Value {
 public:
  Value() = default;
  Value(Builder* builder, Id id, DType dtype) : builder_(builder), id_(id), dtype_(dtype) {}

  Builder& builder() const { return *builder_; }
  Id id() const { return id_; }
  DType dtype() const { return dtype_; }
  /// False for a default-constructed value.
  bool exists() const { return builder_ != nullptr; }

 private:
  Builder* builder_ = nullptr;
  Id id_ = 0;
  DType dtype_ = bool_;
};

using Values = std::vector<Value>;

/// A value, or a host number that becomes a constant of the dtype of the value beside it.
class Operand {
 public:
  Operand(Value value) : value_(value) {}
  Operand(double real) : real_(real), is_real_(true) {}
  template <std::integral T>
  Operand(T integer) : integer_(static_cast<std::int64_t>(integer)) {}

  const Value& value() const { return value_; }
  Value resolve(Builder& builder, DType dtype) const;

 private:
  Value value_;
  std::int64_t integer_ = 0;
  double real_ = 0;
  bool is_real_ = false;
};

/// Any operation but the casts and `select`. At least one operand must be a value.
Value apply(Op op, std::initializer_list<Operand> operands);
Value cast(Value x, DType dtype);
Value bitcast(Value x, DType dtype);
/// At least one of the two choices must be a value.
Value select(Value condition, Operand if_true, Operand if_false);

// The operators have the meanings that the table of operations gives: `/` and `%` truncate.
inline Value operator-(Value a) { return apply(Op::negative, {a}); }
inline Value operator~(Value a) { return apply(Op::bit_not, {a}); }
inline Value operator!(Value a) { return apply(Op::bit_not, {a}); }
inline Value operator+(Operand a, Operand b) { return apply(Op::add, {a, b}); }
inline Value operator-(Operand a, Operand b) { return apply(Op::subtract, {a, b}); }
inline Value operator*(Operand a, Operand b) { return apply(Op::multiply, {a, b}); }
inline Value operator/(Operand a, Operand b) { return apply(Op::divide, {a, b}); }
inline Value operator%(Operand a, Operand b) { return apply(Op::fmod, {a, b}); }
inline Value operator&(Operand a, Operand b) { return apply(Op::bit_and, {a, b}); }
inline Value operator|(Operand a, Operand b) { return apply(Op::bit_or, {a, b}); }
inline Value operator^(Operand a, Operand b) { return apply(Op::bit_xor, {a, b}); }
inline Value operator<<(Operand a, Operand b) { return apply(Op::shift_left, {a, b}); }
inline Value operator>>(Operand a, Operand b) { return apply(Op::shift_right, {a, b}); }
inline Value operator==(Operand a, Operand b) { return apply(Op::equal, {a, b}); }
inline Value operator!=(Operand a, Operand b) { return apply(Op::not_equal, {a, b}); }
inline Value operator<(Operand a, Operand b) { return apply(Op::less, {a, b}); }
inline Value operator<=(Operand a, Operand b) { return apply(Op::less_equal, {a, b}); }
inline Value operator>(Operand a, Operand b) { return apply(Op::less, {b, a}); }
inline Value operator>=(Operand a, Operand b) { return apply(Op::less_equal, {b, a}); }
inline Value minimum(Operand a, Operand b) { return apply(Op::minimum, {a, b}); }
inline Value maximum(Operand a, Operand b) { return apply(Op::maximum, {a, b}); }
inline Value abs(Value a) { return apply(Op::abs, {a}); }
inline Value is_nan(Value a) { return apply(Op::is_nan, {a}); }
inline Value opaque(Value a) { return apply(Op::opaque, {a}); }
inline Value fma(Operand a, Operand b, Operand c) { return apply(Op::fma, {a, b, c}); }

/// A mutable scalar.
class Variable {
 public:
  explicit Variable(Value initial);
  Value get() const;
  void set(Operand value) const;

 private:
  Value declaration_;
};

}  // namespace plait::ir
