// Total integer division, from unsigned division by a divisor that is not 0.
//
// Signed division is avoided because Vulkan leaves the remainder of negative operands undefined.
// Long division has no loop, which would count against the iterations that a thread may run.
#include "ir/lower/passes.h"

namespace plait::ir {
namespace {

// One step of Knuth's algorithm D in base 2^16: brings `digit` down beside `remainder`, which is
// below `divisor`, and returns the next digit of the quotient. The divisor's top bit is set.
Value divide_digit(Value& remainder, Value digit, Value divisor) {
  Value leading = divisor >> 16;
  Value guess = remainder / leading;
  Value owed = guess * (divisor & 0xffff);
  Value held = ((remainder - guess * leading) << 16) | digit;
  // The guess is at most 2 too large.
  Value once = held < owed;
  held = select(once, held + divisor, held);
  Value twice = once & (held >= divisor) & (held < owed);
  remainder = select(twice, held + divisor, held) - owed;
  return guess - cast(once, uint32) - cast(twice, uint32);
}

// A uint64 over a uint32 whose top bit is set, where the quotient fits a uint32.
Value divide_by_word(Value dividend, Value divisor) {
  Value remainder = high_word(dividend);
  Value upper = divide_digit(remainder, low_word(dividend) >> 16, divisor);
  return (upper << 16) | divide_digit(remainder, low_word(dividend) & 0xffff, divisor);
}

Value long_divide(Value a, Value b) {
  Value zeros = cast(leading_zeros(b), uint64);
  Value leading = high_word(b << zeros);

  // A divisor of one word goes into the high word, and then exactly into what is left.
  Value is_short = high_word(b) == 0;
  Value upper = high_word(a) / maximum(low_word(b), 1);
  Value left = join_words(low_word(a), high_word(a) - upper * low_word(b));
  Value lower = divide_by_word(select(is_short, left << (zeros - 32), a >> 1), leading);

  // The leading word of a longer one gives the quotient, or 1 more.
  Value under = cast(maximum(lower >> (31 - low_word(zeros)), 1) - 1, uint64);
  return select(is_short, join_words(lower, upper), under + cast(a - under * b >= b, uint64));
}

Value divide_by_words(Value a, Value b) {
  Variable quotient(a);
  a.builder().if_(
      high_word(a | b) == 0, [&] { quotient.set(cast(low_word(a) / low_word(b), uint64)); },
      [&] { quotient.set(long_divide(a, b)); });
  return quotient.get();
}

Value divide(Op op, Value a, Value b, const Target& target) {
  DType dtype = a.dtype();
  bool may_be_zero = a.builder().known(b).value_or(0) == 0;
  Value dividend = integer_magnitude(a);
  Value divisor = may_be_zero ? maximum(integer_magnitude(b), 1) : integer_magnitude(b);
  Value result;
  if (itemsize(dtype) == 4 || target.has_64_bit_types) {
    result = apply(op, {dividend, divisor});
  } else {
    result = divide_by_words(dividend, divisor);
    if (op == Op::fmod) result = dividend - result * divisor;
  }
  result = bitcast(result, dtype);
  if (is_signed_integer(dtype)) result = select((op == Op::fmod ? a : a ^ b) < 0, -result, result);
  return op == Op::divide && may_be_zero ? select(b == 0, 0, result) : result;
}

}  // namespace

Program lower_division(const Program& program, const Target& target) {
  return rewrite(program, [&](Builder&, const Instruction& instruction, const Values& x) {
    bool divides = instruction.op == Op::divide || instruction.op == Op::fmod;
    if (!divides || !is_integer(instruction.dtype)) return std::optional<Value>();
    return std::optional(divide(instruction.op, x[0], x[1], target));
  });
}

}  // namespace plait::ir
