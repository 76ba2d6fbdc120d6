// How sums, products and extremes accumulate each dtype.
#pragma once

#include <tuple>

#include "ir/reducer.h"
#include "ir/remembered.h"
#include "ops/promote.h"

namespace plait::ops {

/// The dtype of a sum or product for which none is asked.
constexpr DType default_total_dtype(DType dtype) {
  if (is_floating(dtype) || is_complex(dtype)) return dtype;
  return is_unsigned_integer(dtype) ? uint64 : int64;
}

/// The operation and accumulator that stand for add, multiply, minimum or maximum in `dtype`.
struct Folding {
  Folding(ir::Op wanted, DType dtype) : op(wanted), accumulator(widen_halves(dtype)) {
    if (op != ir::Op::add && op != ir::Op::multiply) return;
    if (dtype == bool_) op = op == ir::Op::add ? ir::Op::bit_or : ir::Op::bit_and;
    // Narrow integers wrap to the same result from 32 bits, which every device has.
    if (is_integer(dtype) && bit_width(dtype) < 32) accumulator = int32;
  }

  ir::ReducerPtr reducer() const { return ir::simple_reducer(op, accumulator); }

  /// The same for folds that never give the identity as a result. Theirs changes nothing that it
  /// meets, whereas adding 0 turns -0 into +0.
  ir::ReducerPtr exact_reducer() const {
    if (op != ir::Op::add || !is_floating(accumulator)) return reducer();
    return ir::remembered(std::tuple{accumulator}, [&] {
      ir::Reducer sum = *reducer();
      sum.identity[0] = Bits{1} << (bit_width(accumulator) - 1);
      return sum;
    });
  }

  ir::ReducerPtr scan_reducer(bool exclusive) const {
    return exclusive ? reducer() : exact_reducer();
  }

  ir::Op op;
  DType accumulator;
};

}  // namespace plait::ops
