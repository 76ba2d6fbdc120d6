// The one table of scalar operations, shared by graphs, kernels and every back end.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/types.h"

namespace plait::ir {

// Operands share one dtype, except the condition of `select`. No operation traps. Floats follow
// IEEE 754 and C's Annex F, each operation rounding to nearest even; integers wrap.
//
// Back ends meet float16 and bfloat16 only in copy, cast, bitcast and select: see `widens_halves`.
//
//  name, arity, operands, result, cost in simple GPU instructions
// clang-format off
#define PLAIT_OPS(X)                                                                               \
  X(copy, 1, any, same, 0)                                                                         \
  /* To bool: x != 0. Float to integer truncates and saturates, and NaN gives 0. Rounds once. */   \
  X(cast, 1, any, given, 1)                                                                        \
  /* Between dtypes of one width, neither of them bool. */                                         \
  X(bitcast, 1, number, given, 0)                                                                  \
  X(select, 3, any, same, 1)                                                                       \
  X(negative, 1, number, same, 1)                                                                  \
  X(abs, 1, number, same, 1)                                                                       \
  X(add, 2, number, same, 1)                                                                       \
  X(subtract, 2, number, same, 1)                                                                  \
  X(multiply, 2, number, same, 1)                                                                  \
  /* Integers truncate, x / 0 is 0, and the least value / -1 is itself. */                         \
  X(divide, 2, number, same, 10)                                                                   \
  /* Takes the dividend's sign, as in C. For integers x % 0 is 0. */                               \
  X(fmod, 2, number, same, 20)                                                                     \
  /* NaN propagates, and -0 is less than +0. */                                                    \
  X(minimum, 2, any, same, 1)                                                                      \
  X(maximum, 2, any, same, 1)                                                                      \
  X(equal, 2, any, boolean, 1)                                                                     \
  X(not_equal, 2, any, boolean, 1)                                                                 \
  X(less, 2, any, boolean, 1)                                                                      \
  X(less_equal, 2, any, boolean, 1)                                                                \
  /* Logical on bool. */                                                                           \
  X(bit_not, 1, bits, same, 1)                                                                     \
  X(bit_and, 2, bits, same, 1)                                                                     \
  X(bit_or, 2, bits, same, 1)                                                                      \
  X(bit_xor, 2, bits, same, 1)                                                                     \
  /* A count that is negative, or the width or more, shifts every bit out. */                      \
  X(shift_left, 2, integer, same, 2)                                                               \
  X(shift_right, 2, integer, same, 2)                                                              \
  X(is_nan, 1, real, boolean, 1)                                                                   \
  X(floor, 1, real, same, 1)                                                                       \
  X(ceil, 1, real, same, 1)                                                                        \
  X(trunc, 1, real, same, 1)                                                                       \
  /* Halves go to the even neighbour. */                                                           \
  X(round, 1, real, same, 1)                                                                       \
  X(sqrt, 1, real, same, 10)                                                                       \
  X(exp, 1, real, same, 10)                                                                        \
  X(expm1, 1, real, same, 20)                                                                      \
  X(log, 1, real, same, 20)                                                                        \
  X(log1p, 1, real, same, 25)                                                                      \
  X(log2, 1, real, same, 25)                                                                       \
  X(log10, 1, real, same, 25)                                                                      \
  X(pow, 2, real, same, 60)                                                                        \
  X(sin, 1, real, same, 30)                                                                        \
  X(cos, 1, real, same, 30)                                                                        \
  X(tan, 1, real, same, 35)                                                                        \
  X(asin, 1, real, same, 25)                                                                       \
  X(acos, 1, real, same, 25)                                                                       \
  X(atan, 1, real, same, 25)                                                                       \
  X(atan2, 2, real, same, 45)                                                                      \
  X(sinh, 1, real, same, 25)                                                                       \
  X(cosh, 1, real, same, 20)                                                                       \
  X(tanh, 1, real, same, 20)                                                                       \
  X(asinh, 1, real, same, 40)                                                                      \
  X(acosh, 1, real, same, 40)                                                                      \
  X(atanh, 1, real, same, 35)                                                                      \
  X(erf, 1, real, same, 25)                                                                        \
  /* The rest serve kernels and scalar functions, and are never the operation of a node. */        \
  /* a * b + c. Rounds once, but WGSL lets a driver round twice. */                                \
  X(fma, 3, real, same, 1)                                                                         \
  /* The high half of the product of two uint32. */                                                \
  X(multiply_high, 2, integer, same, 1)                                                            \
  /* Both of a uint32. */                                                                          \
  X(population_count, 1, integer, same, 1)                                                         \
  X(count_leading_zeros, 1, integer, same, 1)                                                      \
  /* Its operand, which a driver can neither fold nor contract with what uses it. */               \
  X(opaque, 1, number, same, 1)
// clang-format on

enum class Op : std::uint8_t {
#define PLAIT_ENUMERATOR(name, arity, operands, result, cost) name,
  PLAIT_OPS(PLAIT_ENUMERATOR)
#undef PLAIT_ENUMERATOR
};

/// The dtypes that an operation takes. `bits` is bool and the integers; `real` is the floats.
enum class Operands : std::uint8_t { any, number, bits, integer, real };

/// The dtype that it gives: that of its operands, bool, or one that the caller names.
enum class Result : std::uint8_t { same, boolean, given };

struct OpInfo {
  std::string_view name;
  int arity;
  Operands operands;
  Result result;
  int cost;
};

const OpInfo& info(Op op);

/// Whether `op` is defined on operands of `dtype`.
bool accepts(Op op, DType dtype);

/// The dtype of `op` on `operands`, for every operation but the two casts.
inline DType result_dtype(Op op, DType operands) {
  return info(op).result == Result::boolean ? bool_ : operands;
}

/// Whether a device may need a loop for `op` on `operands`.
inline bool may_loop(Op op, DType operands) { return op == Op::fmod && is_floating(operands); }

/// Whether `op` on `operands` is computed in float32 and then rounded back.
inline bool widens_halves(Op op, DType operands) { return is_half(operands) && op > Op::select; }

}  // namespace plait::ir
