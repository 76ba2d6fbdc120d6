// Spells out the integer and boolean operations that shading languages lack or leave undefined.
#include "ir/lower/passes.h"

namespace plait::ir {
namespace {

Value shift(Op op, Value x, Value count) {
  Builder& builder = x.builder();
  DType dtype = x.dtype();
  int last = bit_width(dtype) - 1;
  Value distance = bitcast(count, unsigned_like(dtype));  // Negative counts become huge.
  Value in_range = distance <= last;
  if (builder.known(in_range).value_or(0) != 0) return apply(op, {x, count});
  if (op == Op::shift_right && is_signed_integer(dtype)) {
    return x >> bitcast(minimum(distance, last), dtype);
  }
  return select(in_range, apply(op, {x, count & last}), 0);
}

Value multiply_high(Value a, Value b, const Target& target) {
  if (target.has_64_bit_types) return high_word(cast(a, uint64) * cast(b, uint64));
  Value middle = (a >> 16) * (b & 0xffff) + (((a & 0xffff) * (b & 0xffff)) >> 16);
  Value other_middle = (a & 0xffff) * (b >> 16) + (middle & 0xffff);
  return (a >> 16) * (b >> 16) + (middle >> 16) + (other_middle >> 16);
}

// Goes one step at a time, since languages disagree on whose sign extends a value.
Value convert(Value x, DType to) {
  if (to == bool_) return x != 0;
  if (x.dtype() == bool_) return select(x, x.builder().integer(to, 1), 0);
  DType signed_like = itemsize(to) == 8 ? int64 : int32;
  Value resized = cast(x, is_signed_integer(x.dtype()) ? signed_like : unsigned_like(to));
  // lavapipe gets some comparisons wrong if it can see that an operand was sign-extended.
  bool extended = x.dtype() == int32 && resized.dtype() == int64 && !x.builder().known(x);
  return bitcast(extended ? opaque(resized) : resized, to);
}

std::optional<Value> on_bools(Op op, Value a, Value b) {
  switch (op) {
    case Op::minimum: return a & b;
    case Op::maximum: return a | b;
    case Op::bit_xor: return a != b;
    case Op::less: return b & !a;
    case Op::less_equal: return b | !a;
    default: return std::nullopt;
  }
}

std::optional<Value> spell_out(const Instruction& instruction, const Values& operands,
                               const Target& target) {
  if (instruction.kind != Kind::compute) return std::nullopt;
  Value a = operands.front();
  Value b = operands.back();
  if (is_floating(b.dtype()) || is_floating(instruction.dtype)) return std::nullopt;
  switch (instruction.op) {
    case Op::cast: return convert(a, instruction.dtype);
    case Op::negative: return 0 - a;
    case Op::abs: return is_signed_integer(a.dtype()) ? select(a < 0, 0 - a, a) : a;
    case Op::shift_left:
    case Op::shift_right: return shift(instruction.op, a, b);
    case Op::multiply_high: return multiply_high(a, b, target);
    default: return b.dtype() == bool_ ? on_bools(instruction.op, a, b) : std::nullopt;
  }
}

}  // namespace

Program lower_integers(const Program& program, const Target& target) {
  return rewrite(program, [&](Builder&, const Instruction& instruction, const Values& operands) {
    return spell_out(instruction, operands, target);
  });
}

}  // namespace plait::ir
