// Carries 64-bit integers as two uint32.
#include <stdexcept>

#include "core/fail.h"
#include "ir/lower/passes.h"

namespace plait::ir {
namespace {

// A value of any other dtype has only `low`.
struct Pair {
  Value low;
  Value high = {};
};

bool is_long(DType dtype) { return dtype == int64 || dtype == uint64; }

Pair choose(Value condition, const Pair& a, const Pair& b) {
  return {select(condition, a.low, b.low), select(condition, a.high, b.high)};
}

Pair add(const Pair& a, const Pair& b) {
  Value low = a.low + b.low;
  return {low, a.high + b.high + cast(low < a.low, uint32)};
}

Pair negate(const Pair& a) { return {-a.low, -a.high - cast(a.low != 0, uint32)}; }

Pair multiply(const Pair& a, const Pair& b) {
  return {a.low * b.low,
          apply(Op::multiply_high, {a.low, b.low}) + a.low * b.high + a.high * b.low};
}

Value equal(const Pair& a, const Pair& b) { return (a.low == b.low) & (a.high == b.high); }

Value less(const Pair& a, const Pair& b, bool is_signed) {
  DType top = is_signed ? int32 : uint32;
  return select(a.high == b.high, a.low < b.low, bitcast(a.high, top) < bitcast(b.high, top));
}

Value shift_in_sign(Value word, Operand count) {
  Value resolved = count.resolve(word.builder(), uint32);
  return bitcast(bitcast(word, int32) >> bitcast(resolved, int32), uint32);
}

// Both shifts rely on a word's shift by a negative count, or by 32 or more, leaving none of it.
Value shift_count(const Pair& count) { return select(count.high == 0, count.low, 64); }

Pair shift_left(const Pair& a, Value n) {
  return {a.low << n, select(n < 32, (a.high << n) | (a.low >> (32 - n)), a.low << (n - 32))};
}

Pair shift_right(const Pair& a, Value n, bool is_signed) {
  auto high_by = [&](Value count) {
    return is_signed ? shift_in_sign(a.high, count) : a.high >> count;
  };
  return {select(n < 32, (a.low >> n) | (a.high << (32 - n)), high_by(n - 32)), high_by(n)};
}

Pair convert(const Pair& x, DType from, DType to) {
  if (to == bool_) return {(x.low | x.high) != 0};
  if (!is_long(to)) return {cast(x.low, to)};
  if (is_long(from)) return x;
  Value low = cast(x.low, uint32);
  return {low, from == int32 ? shift_in_sign(low, 31) : low.builder().integer(uint32, 0)};
}

Pair compute(Op op, DType from, DType to, const std::vector<Pair>& operands) {
  const Pair& a = operands.front();
  const Pair& b = operands.back();
  bool is_signed = from == int64;
  switch (op) {
    case Op::cast:
    case Op::bitcast: return convert(a, from, to);
    case Op::select: return choose(a.low, operands[1], b);
    case Op::negative: return negate(a);
    case Op::abs: return is_signed ? choose(bitcast(a.high, int32) < 0, negate(a), a) : a;
    case Op::add: return add(a, b);
    case Op::subtract: return {a.low - b.low, a.high - b.high - cast(a.low < b.low, uint32)};
    case Op::multiply: return multiply(a, b);
    case Op::minimum: return choose(less(a, b, is_signed), a, b);
    case Op::maximum: return choose(less(a, b, is_signed), b, a);
    case Op::equal: return {equal(a, b)};
    case Op::not_equal: return {!equal(a, b)};
    case Op::less: return {less(a, b, is_signed)};
    case Op::less_equal: return {!less(b, a, is_signed)};
    case Op::bit_not:
    case Op::opaque: return {apply(op, {a.low}), apply(op, {a.high})};
    case Op::bit_and:
    case Op::bit_or:
    case Op::bit_xor: return {apply(op, {a.low, b.low}), apply(op, {a.high, b.high})};
    case Op::shift_left: return shift_left(a, shift_count(b));
    case Op::shift_right: return shift_right(a, shift_count(b), is_signed);
    default: fail<std::logic_error>("kernel language: {} does not take {}", info(op).name, from);
  }
}

// A constant, or an instruction that only moves a value: once for each word.
Pair split(Builder& builder, Instruction instruction, const std::vector<Pair>& operands) {
  Bits bits = instruction.immediate;
  if (instruction.kind == Kind::constant) {
    return {builder.constant(uint32, bits & bit_mask(uint32)),
            builder.constant(uint32, bits >> 32)};
  }
  Values lows;
  Values highs;
  for (const Pair& operand : operands) {
    lows.push_back(operand.low);
    highs.push_back(operand.high.exists() ? operand.high : operand.low);
  }
  instruction.dtype = uint32;
  return {builder.emit(instruction, lows), builder.emit(instruction, highs)};
}

}  // namespace

Program lower_to_pairs(const Program& program) {
  Values highs(program.code.size());  // `rewrite` keeps track of the low words.
  return rewrite(
      program, [&](Builder& builder, const Instruction& instruction, const Values& lows) {
        bool computes = instruction.kind == Kind::compute;
        DType from = computes ? operand_dtype(program, instruction) : instruction.dtype;
        if (!is_long(from) && !is_long(instruction.dtype)) return std::optional<Value>();
        std::vector<Pair> operands;
        for (std::size_t i = 0; i < lows.size(); ++i) {
          operands.push_back({lows[i], highs[instruction.operands[i]]});
        }
        Pair result = computes ? compute(instruction.op, from, instruction.dtype, operands)
                               : split(builder, instruction, operands);
        highs[id_of(program, instruction)] = result.high;
        return std::optional(result.low);
      });
}

}  // namespace plait::ir
