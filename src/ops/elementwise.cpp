// The element-wise functions: each chooses a dtype, and an operation or a formula.
#include "plait/elementwise.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/engine_lock.h"
#include "graph/make.h"
#include "ops/check.h"
#include "ops/complex.h"
#include "ops/convert.h"
#include "ops/formulas.h"
#include "ops/operands.h"
#include "ops/promote.h"
#include "plait/interop.h"
#include "plait/special.h"

namespace plait {
namespace {

using graph::NodeRef;
using ir::Op;
using ops::Access;
using ops::Formula;
using ops::Frame;
using ops::promote;

// The dtype of a function whose results need not be whole.
DType inexact(DType dtype) { return is_complex(dtype) ? dtype : ops::real_dtype(dtype); }

[[noreturn]] void refuse(const char* function, DType dtype) {
  fail<TypeError>("{}: it is not defined for {}; convert with astype", function, dtype);
}

// The last operand has the dtype of all but a condition.
NodeRef make(const char* function, Op op, std::span<const NodeRef> operands) {
  DType dtype = operands.back()->dtype;
  if (is_complex(dtype)) return ops::complex_map(function, op, operands);
  if (!ir::accepts(op, dtype)) refuse(function, dtype);
  return graph::map(op, ir::result_dtype(op, dtype), operands);
}

NodeRef make(const char* function, Formula formula, std::span<const NodeRef> operands) {
  DType dtype = operands.back()->dtype;
  if (is_complex(dtype)) return ops::complex_map(function, formula, operands);
  if (dtype == bool_) refuse(function, dtype);
  return graph::call(ops::program_of(formula, dtype), operands);
}

// An `Op` or a `Formula` of operands converted to `dtype`. Their handles are dropped before the
// node is admitted, so that the planner does not take them for arrays that the user still names.
// Each stage needs the lock, which costs less to take once.
template <class Rule>
Array unary(const char* function, Rule rule, DType dtype, const Array& x) {
  EngineLock lock;
  NodeRef node = make(function, rule, std::array{ops::cast(ops::ref_of(function, x), dtype)});
  return ops::admitted(std::move(node));
}

template <class Rule>
Array binary(const char* function, Rule rule, DType dtype, const Operand& a, const Operand& b) {
  EngineLock lock;
  Frame frame = Frame::of(function, {&a, &b});
  NodeRef node = make(function, rule, std::array{frame.fit(a, dtype), frame.fit(b, dtype)});
  return ops::admitted(std::move(node));
}

DType dtype_in(const char* function, const Array& x) { return ops::node_of(function, x).dtype; }

template <class Rule>
Array unary(const char* function, Rule rule, const Array& x) {
  return unary(function, rule, dtype_in(function, x), x);
}

Array binary(const char* function, Op op, const Operand& a, const Operand& b) {
  return binary(function, op, promote(function, a, b), a, b);
}

template <class Rule>
Array real_unary(const char* function, Rule rule, const Array& x) {
  return unary(function, rule, inexact(dtype_in(function, x)), x);
}

template <class Rule>
Array real_binary(const char* function, Rule rule, const Operand& a, const Operand& b) {
  return binary(function, rule, inexact(promote(function, a, b)), a, b);
}

// NumPy computes on bool as int8 where logic gives an operation no meaning.
DType numeric(DType dtype) { return dtype == bool_ ? int8 : dtype; }

template <class Rule>
Array numeric_binary(const char* function, Rule rule, const Operand& a, const Operand& b) {
  return binary(function, rule, numeric(promote(function, a, b)), a, b);
}

Array rounded(const char* function, Op op, const Array& x) {
  return is_floating(real_like(dtype_in(function, x))) ? unary(function, op, x) : copy(x);
}

// Whether two integer arrays promote to a float, as uint64 does with a signed dtype.
bool lack_common_integer(const Operand& a, const Operand& b, DType promoted) {
  auto is_integer_array = [](const Operand& x) {
    return Access::array(x) != nullptr && is_integer(Access::array(x)->dtype());
  };
  return is_floating(promoted) && is_integer_array(a) && is_integer_array(b);
}

Array compare(const char* function, Op op, const Operand& a, const Operand& b) {
  DType dtype = promote(function, a, b);
  if (!lack_common_integer(a, b, dtype)) return binary(function, op, dtype, a, b);
  // Both fit uint64, unless the signed one is negative and so the lesser.
  Array as_unsigned = binary(function, op, uint64, a, b);
  bool signed_first = is_signed_integer(Access::array(a)->dtype());
  bool if_negative = op == Op::not_equal || (op != Op::equal && signed_first);
  return where(less(signed_first ? a : b, 0), if_negative, as_unsigned);
}

Array bitwise(const char* function, Op op, const Operand& a, const Operand& b) {
  DType dtype = promote(function, a, b);
  if (lack_common_integer(a, b, dtype)) {
    fail<TypeError>("{}: no integer dtype holds both {} and {}; convert with astype", function,
                    Access::array(a)->dtype(), Access::array(b)->dtype());
  }
  return binary(function, op, ir::accepts(op, dtype) ? dtype : numeric(dtype), a, b);
}

// `abs(a - b)` as float32. The integers are subtracted first, as they may round to one float.
Array integer_distance(const Array& a, const Array& b) {
  DType word = unsigned_like(itemsize(a.dtype()) > itemsize(b.dtype()) ? a.dtype() : b.dtype());
  Array up = astype(b, word) - astype(a, word);
  Array distance = astype(where(a < b, up, -up), float32);
  if (a.dtype() == b.dtype()) return distance;
  // From a negative value to a uint64 it may be too far for a word, but then nothing cancels.
  return where((a < 0) | (b < 0), abs(astype(a, float32) - astype(b, float32)), distance);
}

// The value of a scalar operand, nearly enough to tell its sign or a small integer.
std::optional<double> scalar_value(const Operand& operand) {
  if (Access::array(operand) != nullptr) return std::nullopt;
  if (Access::imaginary(Access::scalar(operand)) != 0) return std::nullopt;
  Scalar scalar = Access::real(Access::scalar(operand));
  return real_from_bits(float64,
                        ops::convert(Access::bits(scalar), Access::dtype(scalar), float64));
}

// By repeated squaring, for an exponent other than 0.
Array multiplied_power(const Array& z, int exponent) {
  Array factor = exponent < 0 ? reciprocal(z) : z;
  Array result;
  for (int rest = std::abs(exponent); rest > 0; rest /= 2) {
    if (rest % 2 == 1) result = result.has_value() ? result * factor : factor;
    if (rest > 1) factor = factor * factor;
  }
  return result;
}

// `bound`, brought within the range of `dtype` so that converting it does not wrap.
Operand clip_bound(const Operand& bound, DType dtype) {
  if (is_floating(dtype)) return bound;
  const Array* array = ops::Access::array(bound);
  DType given = array != nullptr ? ops::node_of("clip", *array).dtype
                                 : ops::Access::dtype(ops::Access::scalar(bound));
  if (given == bool_) return bound;
  ops::check_converts("clip", given, real_like(given));
  if (is_floating(given) || dtype == bool_) {
    fail<TypeError>("clip: an array of {} cannot take {} bound; convert with astype", dtype,
                    is_floating(given) ? "a real" : "an integer");
  }
  std::int64_t least = integer_from_bits(dtype, lowest_bits(dtype));
  std::uint64_t greatest = highest_bits(dtype);
  if (array == nullptr) {
    Bits bits = ops::Access::bits(ops::Access::scalar(bound));
    auto value = static_cast<std::int64_t>(bits);
    if (given == int64 && value < 0) return std::max(value, least);
    return std::min<std::uint64_t>(bits, greatest);
  }
  Array within = *array;
  if (integer_from_bits(given, lowest_bits(given)) < least) within = maximum(within, least);
  if (highest_bits(given) > greatest) within = minimum(within, greatest);
  return within;
}

}  // namespace

Array astype(const Array& x, DType dtype) {
  NodeRef node = ops::ref_of("astype", x);
  ops::check_supported("astype", node->device, dtype);
  ops::check_converts("astype", node->dtype, dtype);
  return node->dtype == dtype ? copy(x) : ops::wrap(ops::cast(std::move(node), dtype));
}

Array add(const Operand& a, const Operand& b) {
  DType dtype = promote("add", a, b);
  return binary("add", dtype == bool_ ? Op::bit_or : Op::add, dtype, a, b);
}

Array subtract(const Operand& a, const Operand& b) {
  return binary("subtract", Op::subtract, a, b);
}

Array multiply(const Operand& a, const Operand& b) {
  DType dtype = promote("multiply", a, b);
  return binary("multiply", dtype == bool_ ? Op::bit_and : Op::multiply, dtype, a, b);
}

Array divide(const Operand& a, const Operand& b) { return real_binary("divide", Op::divide, a, b); }

Array floor_divide(const Operand& a, const Operand& b) {
  return numeric_binary("floor_divide", Formula::floor_divide, a, b);
}

Array remainder(const Operand& a, const Operand& b) {
  return numeric_binary("remainder", Formula::remainder, a, b);
}

Array trunc_divide(const Operand& a, const Operand& b) {
  DType dtype = numeric(promote("trunc_divide", a, b));
  return is_integer(dtype) ? binary("trunc_divide", Op::divide, dtype, a, b)
                           : binary("trunc_divide", Formula::trunc_divide, dtype, a, b);
}

Array fmod(const Operand& a, const Operand& b) { return numeric_binary("fmod", Op::fmod, a, b); }

Array divide_or_zero(const Operand& a, const Operand& b) {
  return real_binary("divide_or_zero", Formula::divide_or_zero, a, b);
}

Array pow(const Operand& base, const Operand& exponent) {
  DType dtype = numeric(promote("pow", base, exponent));
  std::optional<double> known = scalar_value(exponent);
  if (known == 2.0 && Access::array(base) != nullptr)
    return square(astype(*Access::array(base), dtype));
  if (is_complex(dtype) && known && Access::array(base) != nullptr && *known != 0 &&
      std::abs(*known) <= ops::kMaxMultipliedPower && std::floor(*known) == *known) {
    return multiplied_power(astype(*Access::array(base), dtype), static_cast<int>(*known));
  }
  if (!is_integer(dtype)) return binary("pow", Op::pow, dtype, base, exponent);
  if (known && *known < 0) {
    fail<ValueError>("pow: integers cannot be raised to the negative power {}; use a float",
                     *known);
  }
  return binary("pow", Formula::integer_pow, dtype, base, exponent);
}

Array negative(const Array& x) { return unary("negative", Op::negative, x); }

Array positive(const Array& x) {
  if (dtype_in("positive", x) == bool_) refuse("positive", bool_);
  return copy(x);
}

Array abs(const Array& x) {
  return dtype_in("abs", x) == bool_ ? copy(x) : unary("abs", Op::abs, x);
}

Array sign(const Array& x) { return unary("sign", Formula::sign, x); }

Array square(const Array& x) {
  Array number = astype(x, numeric(dtype_in("square", x)));
  return number * number;
}

Array reciprocal(const Array& x) { return real_binary("reciprocal", Op::divide, 1, x); }

Array minimum(const Operand& a, const Operand& b) { return binary("minimum", Op::minimum, a, b); }
Array maximum(const Operand& a, const Operand& b) { return binary("maximum", Op::maximum, a, b); }

Array clip(const Array& x, const std::optional<Operand>& min, const std::optional<Operand>& max) {
  DType dtype = ops::node_of("clip", x).dtype;
  ops::check_real("clip", dtype);
  Array raised = min ? binary("clip", Op::maximum, dtype, x, clip_bound(*min, dtype)) : x;
  return max ? binary("clip", Op::minimum, dtype, raised, clip_bound(*max, dtype)) : copy(raised);
}

Array where(const Array& condition, const Operand& a, const Operand& b) {
  EngineLock lock;
  Operand test = condition;
  Frame frame = Frame::of("where", {&test, &a, &b});
  DType dtype = promote("where", a, b);
  NodeRef node = make("where", Op::select,
                      std::array{frame.fit(test, bool_), frame.fit(a, dtype), frame.fit(b, dtype)});
  return ops::admitted(std::move(node));
}

Array floor(const Array& x) { return rounded("floor", Op::floor, x); }
Array ceil(const Array& x) { return rounded("ceil", Op::ceil, x); }
Array trunc(const Array& x) { return rounded("trunc", Op::trunc, x); }
Array round(const Array& x) { return rounded("round", Op::round, x); }

Array sqrt(const Array& x) { return real_unary("sqrt", Op::sqrt, x); }
Array exp(const Array& x) { return real_unary("exp", Op::exp, x); }
Array expm1(const Array& x) { return real_unary("expm1", Op::expm1, x); }
Array log(const Array& x) { return real_unary("log", Op::log, x); }
Array log1p(const Array& x) { return real_unary("log1p", Op::log1p, x); }
Array log2(const Array& x) { return real_unary("log2", Op::log2, x); }
Array log10(const Array& x) { return real_unary("log10", Op::log10, x); }
Array sin(const Array& x) { return real_unary("sin", Op::sin, x); }
Array cos(const Array& x) { return real_unary("cos", Op::cos, x); }
Array tan(const Array& x) { return real_unary("tan", Op::tan, x); }
Array asin(const Array& x) { return real_unary("asin", Op::asin, x); }
Array acos(const Array& x) { return real_unary("acos", Op::acos, x); }
Array atan(const Array& x) { return real_unary("atan", Op::atan, x); }
Array sinh(const Array& x) { return real_unary("sinh", Op::sinh, x); }
Array cosh(const Array& x) { return real_unary("cosh", Op::cosh, x); }
Array tanh(const Array& x) { return real_unary("tanh", Op::tanh, x); }
Array asinh(const Array& x) { return real_unary("asinh", Op::asinh, x); }
Array acosh(const Array& x) { return real_unary("acosh", Op::acosh, x); }
Array atanh(const Array& x) { return real_unary("atanh", Op::atanh, x); }
Array erf(const Array& x) { return real_unary("erf", Op::erf, x); }

Array erfc(const Array& x) { return real_unary("erfc", Formula::erfc, x); }
Array erfinv(const Array& x) { return real_unary("erfinv", Formula::erfinv, x); }
Array lgamma(const Array& x) { return real_unary("lgamma", Formula::lgamma, x); }

Array gammainc(const Operand& a, const Operand& x) {
  return real_binary("gammainc", Formula::gammainc, a, x);
}

Array gammaincc(const Operand& a, const Operand& x) {
  return real_binary("gammaincc", Formula::gammaincc, a, x);
}

Array atan2(const Operand& y, const Operand& x) { return real_binary("atan2", Op::atan2, y, x); }

Array hypot(const Operand& a, const Operand& b) {
  return real_binary("hypot", Formula::hypot, a, b);
}

Array logaddexp(const Operand& a, const Operand& b) {
  return real_binary("logaddexp", Formula::logaddexp, a, b);
}

Array xlogy(const Operand& x, const Operand& y) {
  return real_binary("xlogy", Formula::xlogy, x, y);
}

Array xlog1py(const Operand& x, const Operand& y) {
  return real_binary("xlog1py", Formula::xlog1py, x, y);
}

Array copysign(const Operand& a, const Operand& b) {
  return real_binary("copysign", Formula::copysign, a, b);
}

Array nextafter(const Operand& from, const Operand& to) {
  return real_binary("nextafter", Formula::nextafter, from, to);
}

Array equal(const Operand& a, const Operand& b) { return compare("equal", Op::equal, a, b); }

Array not_equal(const Operand& a, const Operand& b) {
  return compare("not_equal", Op::not_equal, a, b);
}

Array less(const Operand& a, const Operand& b) { return compare("less", Op::less, a, b); }

Array less_equal(const Operand& a, const Operand& b) {
  return compare("less_equal", Op::less_equal, a, b);
}

Array greater(const Operand& a, const Operand& b) { return compare("greater", Op::less, b, a); }

Array greater_equal(const Operand& a, const Operand& b) {
  return compare("greater_equal", Op::less_equal, b, a);
}

Array isnan(const Array& x) { return real_unary("isnan", Op::is_nan, x); }
Array isinf(const Array& x) { return real_unary("isinf", Formula::isinf, x); }
Array isfinite(const Array& x) { return real_unary("isfinite", Formula::isfinite, x); }
Array signbit(const Array& x) { return real_unary("signbit", Formula::signbit, x); }

Array isclose(const Operand& a, const Operand& b, const IsCloseOptions& options) {
  Frame frame = Frame::of("isclose", {&a, &b});
  DType dtype = numeric(promote("isclose", a, b));
  bool keeps_dtypes = lack_common_integer(a, b, dtype);
  auto fitted = [&](const Operand& x) {
    return ops::wrap(frame.fit(x, keeps_dtypes ? Access::array(x)->dtype() : dtype));
  };
  DType working = ops::widen_halves(inexact(dtype));
  Array x = fitted(a);
  Array y = fitted(b);
  Array tolerance = options.atol + options.rtol * abs(astype(y, working));
  if (is_integer(x.dtype())) return (integer_distance(x, y) <= tolerance) | (x == y);
  Array distance = abs(astype(x, working) - astype(y, working));
  Array close = ((distance <= tolerance) & isfinite(x) & isfinite(y)) | (x == y);
  return options.equal_nan ? close | (isnan(x) & isnan(y)) : close;
}

Array logical_and(const Operand& a, const Operand& b) {
  return binary("logical_and", Op::bit_and, bool_, a, b);
}

Array logical_or(const Operand& a, const Operand& b) {
  return binary("logical_or", Op::bit_or, bool_, a, b);
}

Array logical_xor(const Operand& a, const Operand& b) {
  return binary("logical_xor", Op::bit_xor, bool_, a, b);
}

Array logical_not(const Array& x) { return unary("logical_not", Op::bit_not, bool_, x); }

Array bitwise_and(const Operand& a, const Operand& b) {
  return bitwise("bitwise_and", Op::bit_and, a, b);
}

Array bitwise_or(const Operand& a, const Operand& b) {
  return bitwise("bitwise_or", Op::bit_or, a, b);
}

Array bitwise_xor(const Operand& a, const Operand& b) {
  return bitwise("bitwise_xor", Op::bit_xor, a, b);
}

Array bitwise_invert(const Array& x) { return unary("bitwise_invert", Op::bit_not, x); }

Array bitwise_left_shift(const Operand& x, const Operand& count) {
  return bitwise("bitwise_left_shift", Op::shift_left, x, count);
}

Array bitwise_right_shift(const Operand& x, const Operand& count) {
  return bitwise("bitwise_right_shift", Op::shift_right, x, count);
}

}  // namespace plait
