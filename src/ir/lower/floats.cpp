// Keeps floats exact under a compiler that assumes away NaN, infinity, signed zero and rounding.
//
// A float travels as its bits, so moves cannot flush it and tests cannot overlook NaN. It is made
// opaque where it is born, so the compiler never sees two float operations side by side, nor a
// special constant.
//
// That doubles the instructions, so where the target `has_exact_fma`, arithmetic is hidden for free
// instead: a * b is fma(a, b, -0) and a + b is fma(a, 1, b), with a -0 and a 1 that are known only
// at run time.
#include <cmath>

#include "ir/lower/float_bits.h"
#include "ir/lower/passes.h"

namespace plait::ir {
namespace {

Value as_signed(Value bits) { return bitcast(bits, bits.dtype() == uint64 ? int64 : int32); }

// A signed integer that orders as the float does, with both zeros equal.
Value rank_of(Value bits, const FloatFormat& format) {
  Value magnitude = as_signed(format.magnitude(bits));
  return select(format.is_negative(bits), -magnitude, magnitude);
}

Value compare(Op op, Value a, Value b, const FloatFormat& format) {
  if (op == Op::not_equal) return !compare(Op::equal, a, b, format);
  if (auto limit = b.builder().known(b); op != Op::equal && limit > 0 && limit <= format.infinity) {
    return apply(op, {as_signed(a), as_signed(b)}) & (a <= (format.sign | format.infinity));
  }
  Value larger = maximum(format.magnitude(a), format.magnitude(b));
  Value holds = op == Op::equal ? (a == b) | (larger == 0)
                                : apply(op, {rank_of(a, format), rank_of(b, format)});
  return holds & (larger <= format.infinity);
}

// What decides the least and the greatest of some floats. As integers, floats of one sign order by
// magnitude, with NaN last. Signed comparison puts the positive floats above the negative ones, and
// unsigned comparison below them.
struct Extremes {
  static Extremes of(Value bits) { return {bits, bits, bits}; }

  Extremes with(const Extremes& other) const {
    Value larger = maximum(as_signed(most_positive), as_signed(other.most_positive));
    return {bitcast(larger, least.dtype()), maximum(most_negative, other.most_negative),
            minimum(least, other.least)};
  }

  Value choose(Op op, const FloatFormat& format) const {
    if (op == Op::maximum) {
      return select(most_negative > (format.sign | format.infinity), most_negative,
                    select(format.is_negative(most_positive), least, most_positive));
    }
    return select(as_signed(most_positive) > format.infinity, most_positive,
                  select(format.is_negative(most_negative), most_negative, least));
  }

  Value most_positive;
  Value most_negative;
  Value least;
};

// Right but for the sign. lavapipe's own trunc and round leave large float64 unchanged.
Value to_whole(Op op, Value bits, DType dtype) {
  FloatFormat format(dtype);
  Value magnitude = format.magnitude(bits);
  if (op == Op::trunc) return to_whole(Op::floor, magnitude, dtype);
  if (op != Op::round) return bitcast(apply(op, {bitcast(bits, dtype)}), bits.dtype());
  // From here up, floats are whole numbers.
  Bits whole = format.power_of_two(format.fraction_bits);
  Value base = bits.builder().constant(dtype, whole);
  Value sum = opaque(bitcast(bitcast(magnitude, dtype) + base, bits.dtype()));
  return select(magnitude < whole, bitcast(bitcast(sum, dtype) - base, bits.dtype()), magnitude);
}

class FloatLowering {
 public:
  FloatLowering(const Program& program, const Target& target)
      : program_(program),
        target_(target),
        bare_fma_(program.code.size()),
        bare_(program.code.size()),
        is_sum_(program.code.size()),
        extremes_(program.code.size()) {
    for (const Instruction& it : program.code) {
      if (it.kind == Kind::set && is_term(program.code[it.operands[1]]))
        is_sum_[it.operands[0]] = true;
    }
  }

  std::optional<Value> operator()(Builder& builder, const Instruction& instruction,
                                  const Values& operands) {
    DType dtype = instruction.dtype;
    if (instruction.kind == Kind::compute) {
      if (!is_floating(dtype) && !is_floating(operand_dtype(program_, instruction))) return {};
      return compute(instruction, operands);
    }
    if (!is_floating(dtype)) return std::nullopt;
    switch (instruction.kind) {
      case Kind::constant: return constant(builder, dtype, instruction.immediate);
      // Storage is still float only where the target's float atomics need it.
      case Kind::load: return opaque(bitcast(builder.emit(instruction, operands), uint32));
      case Kind::store:
      case Kind::atomic:
        return bitcast(builder.emit(instruction, {operands[0], bitcast(operands[1], dtype)}),
                       uint32);
      default: {
        Instruction on_bits = instruction;
        on_bits.dtype = unsigned_like(dtype);
        bool is_access = instruction.kind == Kind::get || instruction.kind == Kind::set;
        if (!is_access || !is_sum_[instruction.operands[0]]) return builder.emit(on_bits, operands);
        if (instruction.kind == Kind::get) {
          return opaque(bare_[id_of(program_, instruction)] = builder.emit(on_bits, operands));
        }
        return builder.emit(on_bits, {operands[0], bare_or(instruction.operands[1], operands[1])});
      }
    }
  }

 private:
  // Halves meet no arithmetic before a cast, whose result is hidden.
  static Value hide(Value x, DType dtype) {
    return is_floating(dtype) && !is_half(dtype) ? opaque(x) : x;
  }

  // No identity on one operation with a normal constant changes its result.
  static Value constant(Builder& builder, DType dtype, Bits bits) {
    FloatFormat format(dtype);
    Bits magnitude = bits & (format.sign - 1);
    Value value = builder.constant(unsigned_like(dtype), bits);
    bool is_normal = magnitude >= format.least_normal && magnitude < format.infinity;
    return is_normal ? value : hide(value, dtype);
  }

  // Whether the compiler can know nothing of a value in any case.
  bool comes_from_outside(Id id) const {
    const Instruction& source = program_.code[id];
    if (source.kind == Kind::extract) return comes_from_outside(source.operands[0]);
    return source.kind == Kind::parameter ||
           (source.kind == Kind::load && program_.storage[source.immediate].space == Space::input);
  }

  bool comes_from_shared_memory(Id id) const {
    const Instruction& source = program_.code[id];
    if (source.kind == Kind::extract ||
        (source.kind == Kind::compute && source.op == Op::bitcast)) {
      return comes_from_shared_memory(source.operands[0]);
    }
    return source.kind == Kind::load && program_.storage[source.immediate].space == Space::shared;
  }

  // Whether it is a term of a tiled product. A compiler knows neither factor and has nothing to
  // fold, and hiding them and the sum would more than double the instructions of the inner loop.
  bool is_term(const Instruction& it) const {
    return it.kind == Kind::compute && it.op == Op::fma &&
           comes_from_shared_memory(it.operands[0]) && comes_from_shared_memory(it.operands[1]);
  }

  Value bare_or(Id id, Value hidden) const { return bare_[id].exists() ? bare_[id] : hidden; }

  Value compute(const Instruction& instruction, const Values& x) {
    DType from = operand_dtype(program_, instruction);
    DType to = instruction.dtype;
    FloatFormat format(is_floating(from) ? from : to);
    switch (instruction.op) {
      case Op::cast: return hide(cast_float_bits(x[0], from, to, target_), to);
      case Op::bitcast: {
        Value bits = bitcast(x[0], is_floating(to) ? unsigned_like(to) : to);
        if (comes_from_shared_memory(instruction.operands[0]))
          bare_[id_of(program_, instruction)] = bits;
        return comes_from_outside(instruction.operands[0]) ? bits : hide(bits, to);
      }
      case Op::select: return select(x[0], x[1], x[2]);
      case Op::opaque: return target_.has_exact_fma ? x[0] : opaque(x[0]);
      // With a visible sign, x + -x could fold.
      case Op::negative: return x[0] ^ opaque(x[0].builder().constant(x[0].dtype(), format.sign));
      case Op::abs: return format.magnitude(x[0]);
      case Op::is_nan: return format.is_nan(x[0]);
      case Op::minimum:
      case Op::maximum: return extreme(instruction, x, format);
      case Op::equal:
      case Op::not_equal:
      case Op::less:
      case Op::less_equal: return compare(instruction.op, x[0], x[1], format);
      case Op::floor:
      case Op::ceil:
      case Op::trunc:
      case Op::round: return opaque(to_whole(instruction.op, x[0], to) | (x[0] & format.sign));
      default:
        return target_.has_exact_fma ? as_fma(instruction, x) : opaque(arithmetic(instruction, x));
    }
  }

  // In a chain of one operation only the last makes a choice, which is most of the work.
  Value extreme(const Instruction& instruction, const Values& x, const FloatFormat& format) {
    auto of_operand = [&](std::size_t i) {
      Id id = instruction.operands[i];
      return program_.code[id].op == instruction.op ? extremes_[id] : Extremes::of(x[i]);
    };
    Extremes first = of_operand(0);
    Extremes& both = extremes_[id_of(program_, instruction)] = first.with(of_operand(1));
    return both.choose(instruction.op, format);
  }

  // Whether a compiler that sees this factor could turn its fma into a sum, which it would then
  // rearrange. That takes a factor of 1 or -1, or two constants.
  bool may_leave_a_sum(const Instruction& it, std::size_t factor) const {
    const Instruction& source = program_.code[it.operands[factor]];
    if (source.kind != Kind::constant) {
      return source.op != Op::add && source.op != Op::subtract && source.op != Op::multiply &&
             source.op != Op::fma;
    }
    return std::abs(real_from_bits(it.dtype, source.immediate)) == 1 ||
           program_.code[it.operands[1 - factor]].kind == Kind::constant;
  }

  Value as_fma(const Instruction& instruction, Values x) const {
    Builder& builder = x[0].builder();
    DType dtype = instruction.dtype;
    DType bits_dtype = unsigned_like(dtype);
    for (std::size_t i = 0; i < x.size(); ++i) {
      if (is_term(instruction)) {
        x[i] = bare_or(instruction.operands[i], x[i]);
      } else if (instruction.op == Op::fma && i < 2 && may_leave_a_sum(instruction, i)) {
        x[i] = opaque(x[i]);
      }
      x[i] = bitcast(x[i], dtype);
    }
    auto unknown = [&](double value) {
      return bitcast(opaque(builder.constant(bits_dtype, bits_from_real(dtype, value))), dtype);
    };
    switch (instruction.op) {
      case Op::add: return bitcast(fma(x[0], unknown(1), x[1]), bits_dtype);
      case Op::subtract: return bitcast(fma(x[1], unknown(-1), x[0]), bits_dtype);
      case Op::multiply: return bitcast(fma(x[0], x[1], unknown(-0.0)), bits_dtype);
      // An fma already, or the estimate of a quotient or a root.
      default: return bitcast(builder.compute(instruction.op, dtype, x), bits_dtype);
    }
  }

  Value arithmetic(const Instruction& instruction, Values operands) {
    Builder& builder = operands[0].builder();
    Op op = instruction.op;
    DType bits_dtype = unsigned_like(instruction.dtype);
    if ((op == Op::subtract || op == Op::divide) && !builder.known(operands[1])) {
      // The compiler may prove the two sides equal, however opaque they are, and fold x - x.
      operands[1] = operands[1] + opaque(builder.integer(bits_dtype, 0));
    }
    // Horner's rule gives the compiler nothing to rearrange, and is most of every maths function.
    for (std::size_t factor = 0; op == Op::fma && factor < 2; ++factor) {
      if (Value bare = bare_fma_[instruction.operands[factor]]; bare.exists()) {
        operands[factor] = bare;
      }
    }
    for (std::size_t i = 0; is_term(instruction) && i < operands.size(); ++i) {
      operands[i] = bare_or(instruction.operands[i], operands[i]);
    }
    for (Value& operand : operands) operand = bitcast(operand, instruction.dtype);
    Value bits = bitcast(builder.compute(op, instruction.dtype, operands), bits_dtype);
    if (op == Op::fma) bare_fma_[id_of(program_, instruction)] = bits;
    if (is_term(instruction)) bare_[id_of(program_, instruction)] = bits;
    return bits;
  }

  const Program& program_;
  const Target& target_;
  Values bare_fma_;           // For each fma of the original, its result before it is made opaque.
  Values bare_;               // Likewise for what a term may take: factors, other terms, and sums.
  std::vector<bool> is_sum_;  // Whether a variable is set to a term, and so hidden as it is read.
  std::vector<Extremes> extremes_;  // For each minimum and maximum, of all that went into it.
};

}  // namespace

Program lower_floats(const Program& program, const Target& target) {
  return rewrite(program, FloatLowering(program, target));
}

}  // namespace plait::ir
