// The functions of each element on its own.
#include "plait/elementwise.h"

#include "bindings.h"
#include "function.h"
#include "plait/bits.h"
#include "plait/complex.h"
#include "plait/special.h"

namespace plait::python {
namespace {

struct Unary {
  const char* name;
  Array (*function)(const Array&);
  const char* doc;
};

struct Binary {
  const char* name;
  Variable::Combiner function;
  const char* doc;
};

constexpr Unary kUnary[] = {
    {"abs", abs, "The magnitude. That of the least signed integer is itself."},
    {"acos", acos, "The inverse cosine, in radians."},
    {"acosh", acosh, "The inverse hyperbolic cosine."},
    {"angle", angle, "The angle from the positive real axis, from -pi to pi."},
    {"asin", asin, "The inverse sine, in radians."},
    {"asinh", asinh, "The inverse hyperbolic sine."},
    {"atan", atan, "The inverse tangent, in radians."},
    {"atanh", atanh, "The inverse hyperbolic tangent."},
    {"bitwise_count", bitwise_count, "The uint8 number of 1 bits in the absolute value."},
    {"bitwise_invert", bitwise_invert, "`~x`, of integers or bool."},
    {"ceil", ceil, "Rounds up, and keeps the dtype."},
    {"conj", conj, "`x` with its imaginary part negated."},
    {"cos", cos, "The cosine of an angle in radians."},
    {"cosh", cosh, "The hyperbolic cosine."},
    {"erf", erf, "The error function."},
    {"erfc", erfc, "`1 - erf(x)`, accurate where that is small."},
    {"erfinv", erfinv, "The inverse of `erf`. It is infinite at -1 and 1, and NaN beyond."},
    {"exp", exp, "e to the power of `x`."},
    {"expm1", expm1, "`exp(x) - 1`, accurate near 0."},
    {"floor", floor, "Rounds down, and keeps the dtype."},
    {"isfinite", isfinite, "Whether it is neither infinite nor NaN."},
    {"isinf", isinf, "Whether it is infinite."},
    {"isnan", isnan, "Whether it is NaN."},
    {"lgamma", lgamma, "The natural logarithm of the magnitude of the gamma function."},
    {"log", log, "The natural logarithm."},
    {"log10", log10, "The logarithm to base 10."},
    {"log1p", log1p, "`log(1 + x)`, accurate near 0."},
    {"log2", log2, "The logarithm to base 2."},
    {"logical_not", logical_not, "Whether it is zero."},
    {"negative", negative, "`-x`."},
    {"positive", positive, "`+x`, a copy of `x`."},
    {"reciprocal", reciprocal, "`1 / x`."},
    {"round", round, "Rounds to the nearest integer, and halves to the even one."},
    {"sign", sign, "-1, 0 or 1, or NaN for NaN. For a complex number, `x / abs(x)` or 0."},
    {"signbit", signbit, "Whether the sign bit is set, as it is for -0."},
    {"sin", sin, "The sine of an angle in radians."},
    {"sinh", sinh, "The hyperbolic sine."},
    {"sqrt", sqrt, "The square root."},
    {"square", square, "`x * x`."},
    {"tan", tan, "The tangent of an angle in radians."},
    {"tanh", tanh, "The hyperbolic tangent."},
    {"trunc", trunc, "Rounds towards zero, and keeps the dtype."},
};

constexpr Binary kBinary[] = {
    {"add", add, "`x1 + x2`. Integers wrap, and on bool it is `or`."},
    {"atan2", atan2, "The angle of the point (x2, x1), from -pi to pi."},
    {"bitwise_and", bitwise_and, "`x1 & x2`, of integers or bool."},
    {"bitwise_left_shift", bitwise_left_shift,
     "`x1 << x2`. A count that is negative, or the width or more, gives 0."},
    {"bitwise_or", bitwise_or, "`x1 | x2`, of integers or bool."},
    {"bitwise_right_shift", bitwise_right_shift,
     "`x1 >> x2`. A count that is negative, or the width or more, gives 0 or -1 by the sign."},
    {"bitwise_xor", bitwise_xor, "`x1 ^ x2`, of integers or bool."},
    {"copysign", copysign, "The magnitude of `x1` with the sign bit of `x2`."},
    {"divide", divide, "`x1 / x2`, always true division: integers give float32."},
    {"divide_or_zero", divide_or_zero, "`x1 / x2`, but 0 wherever `x2` is 0."},
    {"equal", equal, "`x1 == x2`. NaN equals nothing."},
    {"floor_divide", floor_divide, "`x1 // x2`. For integers, dividing by 0 gives 0."},
    {"fmod", fmod, "What `trunc_divide` leaves, which has the sign of `x1`."},
    {"gammainc", gammainc,
     "The regularised lower incomplete gamma function: the probability that a gamma variate of "
     "shape `x1` is below `x2`."},
    {"gammaincc", gammaincc, "`1 - gammainc(x1, x2)`, accurate where that is small."},
    {"greater", greater, "`x1 > x2`."},
    {"greater_equal", greater_equal, "`x1 >= x2`."},
    {"hypot", hypot, "`sqrt(x1 * x1 + x2 * x2)`, without overflow or underflow on the way."},
    {"less", less, "`x1 < x2`."},
    {"less_equal", less_equal, "`x1 <= x2`."},
    {"logaddexp", logaddexp, "`log(exp(x1) + exp(x2))`, without overflow or underflow on the way."},
    {"logical_and", logical_and, "Whether both are non-zero."},
    {"logical_or", logical_or, "Whether either is non-zero."},
    {"logical_xor", logical_xor, "Whether just one is non-zero."},
    {"maximum", maximum, "The greater. NaN propagates."},
    {"minimum", minimum, "The lesser. NaN propagates."},
    {"multiply", multiply, "`x1 * x2`. Integers wrap, and on bool it is `and`."},
    {"nextafter", nextafter,
     "The neighbour of `x1` on the side of `x2`, or `x2` if they are equal."},
    {"not_equal", not_equal, "`x1 != x2`."},
    {"pow", pow, "`x1 ** x2`. For integers, a negative scalar exponent is a ValueError."},
    {"remainder", remainder, "`x1 % x2`, with the sign of `x2`. For integers, `x1 % 0` is 0."},
    {"rotate_left", rotate_left,
     "Rotates the bits of `x1` up by `x2`, modulo their number. An array `x1` keeps its dtype."},
    {"rotate_right", rotate_right, "`rotate_left` in the other direction."},
    {"subtract", subtract, "`x1 - x2`."},
    {"trunc_divide", trunc_divide,
     "The quotient rounded towards zero. For integers, dividing by 0 gives 0."},
    {"xlog1py", xlog1py, "`x1 * log1p(x2)`, but 0 where `x1` is 0 and `x2` is not NaN."},
    {"xlogy", xlogy, "`x1 * log(x2)`, but 0 where `x1` is 0 and `x2` is not NaN."},
};

Result apply(Variable::Combiner function, const Argument& first, const Argument& second) {
  if (const Variable* x = Variable::inside(first.object())) {
    return combined(*x, function, second, /*reflected=*/false);
  }
  if (const Variable* x = Variable::inside(second.object())) {
    return combined(*x, function, first, /*reflected=*/true);
  }
  return function(first.operand(), second.operand());
}

std::optional<Operand> bound_of(const Argument& bound) {
  return bound.is_none() ? std::nullopt : std::optional(bound.operand());
}

// The condition decides only the device, so each choice is converted beside the other.
Result choose(const Call& call) {
  nb::object condition = call["condition"].array_object();
  auto choice = [&](const char* name, const char* other) {
    const Variable* beside = Variable::inside(call[other].object());
    return Argument(call[name].object(), "where", name,
                    beside != nullptr ? beside : Variable::inside(condition))
        .operand();
  };
  return where(Variable::inside(condition)->value(), choice("x1", "x2"), choice("x2", "x1"));
}

template <Component kComponent>
Result part(const Call& call) {
  return Variable::inside(call["x"].array_object())->view(kComponent);
}

}  // namespace

void bind_elementwise(nb::module_& module) {
  for (const Unary& row : kUnary) {
    define(module, row.name + std::string("(x: Array, /) -> Array"), row.doc,
           [&row](const Call& call) { return row.function(call["x"].array()); });
  }
  for (const Binary& row : kBinary) {
    define(module, row.name + std::string("(x1: ArrayLike, x2: ArrayLike, /) -> Array"), row.doc,
           [&row](const Call& call) { return apply(row.function, call["x1"], call["x2"]); });
  }
  define(module,
         "clip(x: Array, /, min: ArrayLike | None = None, max: ArrayLike | None = None) -> Array",
         "`x` limited to [min, max], with its own dtype. NaN propagates.", [](const Call& call) {
           return clip(call["x"].array(), bound_of(call["min"]), bound_of(call["max"]));
         });
  define(module,
         "isclose(a: ArrayLike, b: ArrayLike, /, *, rtol: float = 1e-05, atol: float = 1e-08, "
         "equal_nan: bool = False) -> Array",
         "Whether `abs(a - b) <= atol + rtol * abs(b)`. An infinity is close only to itself.",
         [](const Call& call) {
           return isclose(call["a"].operand(), call["b"].operand(),
                          {call["rtol"].real(), call["atol"].real(), call["equal_nan"].flag()});
         });
  define(module, "real(x: Array, /) -> Array", "A view of the real part.", part<Component::real>);
  define(module, "imag(x: Array, /) -> Array",
         "A view of the imaginary part, or read-only zeros if `x` is not complex.",
         part<Component::imag>);
  define(module, "make_complex(real: ArrayLike, imag: ArrayLike, /) -> Array",
         "The complex array with these parts. Unlike `real + imag * 1j`, it keeps infinities and "
         "the signs of zeros.",
         [](const Call& call) { return make_complex(call["real"].array(), call["imag"].array()); });
  define(module, "where(condition: Array, x1: ArrayLike, x2: ArrayLike, /) -> Array",
         "`x1` where `condition` is non-zero, and `x2` elsewhere. Both may be scalars.", choose);
}

}  // namespace plait::python
