// The rules that choose the dtype of a result. `result_type` is the public one.
#pragma once

#include <span>

#include "core/types.h"
#include "plait/array.h"

namespace plait::ops {

/// The dtype of a scalar that meets no array: bool, int64 or float32.
DType default_dtype(const Scalar& scalar);

/// The dtype of an operation on an array of `dtype` and a scalar, which is weak.
DType promote(DType dtype, const Scalar& scalar);

/// The dtype of an operation on two operands.
DType promote(const char* function, const Operand& a, const Operand& b);

/// The dtype of an operation on one or more arrays. It does not depend on their order.
DType promote(const char* function, std::span<const Array> arrays);

/// The dtype of a real function of `dtype`.
constexpr DType real_dtype(DType dtype) { return is_floating(dtype) ? dtype : float32; }

/// The dtype in which elements of `dtype` are combined.
constexpr DType widen_halves(DType dtype) { return is_half(dtype) ? float32 : dtype; }

/// Throws TypeError if an update in place would lose the kind of its `result` in a `target`.
void check_same_kind(const char* function, DType result, DType target);

}  // namespace plait::ops
