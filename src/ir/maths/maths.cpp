// Chooses the replacement for each operation.
#include "ir/maths/maths.h"

#include <optional>

#include "ir/builder.h"
#include "ir/maths/functions.h"

namespace plait::ir {
namespace {

std::optional<Value> replace(const Instruction& instruction, const Values& x, bool exact_fma) {
  if (instruction.kind != Kind::compute || !is_floating(instruction.dtype)) return std::nullopt;
  switch (instruction.op) {
    case Op::divide: return maths::divide(x[0], x[1], exact_fma);
    case Op::fmod: return maths::fmod(x[0], x[1]);
    case Op::sqrt: return maths::sqrt(x[0], exact_fma);
    case Op::exp: return maths::exp(x[0]);
    case Op::expm1: return maths::expm1(x[0]);
    case Op::log: return maths::log(x[0]);
    case Op::log1p: return maths::log1p(x[0]);
    case Op::log2: return maths::log2(x[0]);
    case Op::log10: return maths::log10(x[0]);
    case Op::pow: return maths::pow(x[0], x[1]);
    case Op::sin: return maths::sin(x[0]);
    case Op::cos: return maths::cos(x[0]);
    case Op::tan: return maths::tan(x[0]);
    case Op::asin: return maths::asin(x[0]);
    case Op::acos: return maths::acos(x[0]);
    case Op::atan: return maths::atan(x[0]);
    case Op::atan2: return maths::atan2(x[0], x[1]);
    case Op::sinh: return maths::sinh(x[0]);
    case Op::cosh: return maths::cosh(x[0]);
    case Op::tanh: return maths::tanh(x[0]);
    case Op::asinh: return maths::asinh(x[0]);
    case Op::acosh: return maths::acosh(x[0]);
    case Op::atanh: return maths::atanh(x[0]);
    case Op::erf: return maths::erf(x[0]);
    default: return std::nullopt;
  }
}

}  // namespace

Program lower_maths(const Program& program, bool exact_fma) {
  return rewrite(program, [&](Builder&, const Instruction& instruction, const Values& x) {
    return replace(instruction, x, exact_fma);
  });
}

}  // namespace plait::ir
