// What each atomic operation computes, for the targets that must build it from others.
#pragma once

#include <optional>

#include "ir/program.h"

namespace plait::ir {

/// The operation on the old value and the operand that gives the new value, if there is one.
constexpr std::optional<Op> like_op(AtomicOp op) {
  switch (op) {
    case AtomicOp::add:
    case AtomicOp::fetch_add: return Op::add;
    case AtomicOp::minimum: return Op::minimum;
    case AtomicOp::maximum: return Op::maximum;
    case AtomicOp::bit_and: return Op::bit_and;
    case AtomicOp::bit_or: return Op::bit_or;
    case AtomicOp::bit_xor: return Op::bit_xor;
    default: return std::nullopt;
  }
}

/// `op`, with sums and extremes of bools given as logic.
constexpr AtomicOp plain_form(AtomicOp op, DType dtype) {
  if (dtype != bool_) return op;
  if (like_op(op) == Op::add || op == AtomicOp::maximum) return AtomicOp::bit_or;
  return op == AtomicOp::minimum ? AtomicOp::bit_and : op;
}

constexpr bool gives_old_value(AtomicOp op) { return op != AtomicOp::add && op != AtomicOp::store; }

}  // namespace plait::ir
