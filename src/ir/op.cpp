// Look-ups in the table of scalar operations.
#include "ir/op.h"

#include <array>

namespace plait::ir {

const OpInfo& info(Op op) {
  static constexpr std::array kTable = {
#define PLAIT_ROW(name, arity, operands, result, cost) \
  OpInfo{#name, arity, Operands::operands, Result::result, cost},
      PLAIT_OPS(PLAIT_ROW)
#undef PLAIT_ROW
  };
  return kTable[static_cast<std::size_t>(op)];
}

bool accepts(Op op, DType dtype) {
  switch (info(op).operands) {
    case Operands::any: return true;
    case Operands::number: return dtype != bool_;
    case Operands::bits: return !is_floating(dtype);
    case Operands::integer: return is_integer(dtype);
    case Operands::real: return is_floating(dtype);
  }
  return false;
}

}  // namespace plait::ir
