// The passes behind `lower`, in the order in which they run. Each relies on those before it.
#pragma once

#include "ir/builder.h"
#include "ir/lower/lower.h"

namespace plait::ir {

/// Drops what follows a jump in its block, and the claims that only a checking target meets.
Program remove_unreachable(const Program& program);

/// Leaves only shuffles of uint32, and no subgroup operation that the target lacks. The barriers
/// that it adds may be ones that only some subgroups get to.
Program lower_subgroups(const Program& program, const Target& target);

/// Makes parameters and storage hold only words. Padding gives each narrow element of a shared
/// array a word of its own, which spares stores their atomics.
Program lower_storage(const Program& program, const Target& target, bool pads_shared_arrays);

/// Carries floats as their bits, and leaves the target only arithmetic that it cannot rearrange.
Program lower_floats(const Program& program, const Target& target);

/// Carries 8- and 16-bit integers in 32 bits.
Program lower_narrow_integers(const Program& program);

/// Leaves only unsigned division, with a divisor that is not 0 and a width that the target has.
Program lower_division(const Program& program, const Target& target);

/// Carries 64-bit integers as two words.
Program lower_to_pairs(const Program& program);

/// Gives shifts their meaning for every count, and spells out what else is left on integers.
Program lower_integers(const Program& program, const Target& target);

/// Has all the threads of a workgroup meet at each barrier that any of them gets to. It changes
/// nothing where that is provably so already.
Program converge_at_barriers(Program program);

/// The same, and leaves no `return_` or `continue_`.
Program mask_all_jumps(const Program& program);

/// The id of an instruction that `rewrite` passes to its callback.
inline Id id_of(const Program& program, const Instruction& instruction) {
  return static_cast<Id>(&instruction - program.code.data());
}

/// The dtype that a `compute` instruction works on.
inline DType operand_dtype(const Program& program, const Instruction& instruction) {
  return program.code[instruction.operands.back()].dtype;
}

/// The halves of a 64-bit integer, as uint32, and the uint64 that two halves make.
inline Value low_word(Value x) { return cast(x, uint32); }
inline Value high_word(Value x) { return cast(x >> 32, uint32); }
inline Value join_words(Value low, Value high) {
  return cast(low, uint64) | (cast(high, uint64) << 32);
}

/// The absolute value of an integer, as the unsigned type that can hold it.
inline Value integer_magnitude(Value x) {
  return is_signed_integer(x.dtype()) ? bitcast(abs(x), unsigned_like(x.dtype())) : x;
}

/// The zeros above the leading one of a uint32 or a uint64, as a uint32.
inline Value leading_zeros(Value x) {
  auto count = [](Value word) { return apply(Op::count_leading_zeros, {word}); };
  if (x.dtype() == uint32) return count(x);
  return select(high_word(x) == 0, count(low_word(x)) + 32, count(high_word(x)));
}

}  // namespace plait::ir
