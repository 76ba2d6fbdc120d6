// Carries 8- and 16-bit integers in 32 bits, extended as their signedness says.
#include "ir/lower/passes.h"

namespace plait::ir {
namespace {

bool is_narrow(DType dtype) { return is_integer(dtype) && itemsize(dtype) < 4; }

DType carrier(DType dtype) {
  if (!is_narrow(dtype)) return dtype;
  return is_signed_integer(dtype) ? int32 : uint32;
}

Value wrap(Value x, DType dtype) {
  if (is_unsigned_integer(dtype)) return x & bit_mask(dtype);
  int spare = 32 - bit_width(dtype);
  return (x << spare) >> spare;
}

bool stays_in_range(Op op) {
  switch (op) {
    case Op::select:
    case Op::fmod:
    case Op::minimum:
    case Op::maximum:
    case Op::bit_and:
    case Op::bit_or:
    case Op::bit_xor:
    case Op::shift_right:
    case Op::opaque: return true;
    default: return false;
  }
}

std::optional<Value> widen(Builder& builder, const Instruction& instruction,
                           const Values& operands) {
  DType dtype = instruction.dtype;
  // The only halves left are those that the target converts.
  if (instruction.op == Op::bitcast && dtype == float16) {
    return bitcast(cast(operands[0], uint16), float16);
  }
  if (instruction.op == Op::bitcast && operands[0].dtype() == float16) {
    return cast(bitcast(operands[0], uint16), uint32);
  }
  if (!is_narrow(dtype)) return std::nullopt;
  if (instruction.kind == Kind::constant) {
    return builder.integer(carrier(dtype), integer_from_bits(dtype, instruction.immediate));
  }
  Instruction wide = instruction;
  wide.dtype = carrier(dtype);
  Value result = builder.emit(wide, operands);
  bool may_overflow = instruction.kind == Kind::compute && !stays_in_range(instruction.op);
  return may_overflow ? wrap(result, dtype) : result;
}

}  // namespace

Program lower_narrow_integers(const Program& program) { return rewrite(program, widen); }

}  // namespace plait::ir
