// The maths functions on float32 and float64 values, with the special cases of C's Annex F.
#pragma once

#include "ir/maths/wide.h"

namespace plait::ir::maths {

// arithmetic.cpp
Value divide(Value a, Value b, bool exact_fma);
Value sqrt(Value x, bool exact_fma);
Value fmod(Value a, Value b);

// These four skip the special cases, and need operands of moderate size: from 2^-50 to 2^50 for
// the last bit to be right, and from 2^-70 to 2^70 to be close.
/// 1 / x to a few ULP.
Value reciprocal_estimate(Value x);
/// `a` may also be zero, whose sign is lost.
Value moderate_divide(Value a, Value b);
/// The same in twice the precision.
Wide wide_quotient(Value a, Wide b);
/// `x` may also be zero.
Value moderate_sqrt(Value x);

// exponential.cpp
/// A denormal result is zero.
Value exp(Value x);
Value expm1(Value x);
Value sinh(Value x);
Value cosh(Value x);
Value tanh(Value x);
Value erf(Value x);
/// exp(x) to little over half an ULP, for an `x` no larger than the exponent bias.
Value wide_exp(Wide x);

// logarithm.cpp
Value log(Value x);
Value log2(Value x);
Value log10(Value x);
Value log1p(Value x);
Value asinh(Value x);
Value acosh(Value x);
Value atanh(Value x);
Value pow(Value x, Value y);
/// count * log(2), for a whole number no larger than twice the exponent bias.
Wide wide_octaves(Value count);
/// atanh(x) - x for |x| <= 0.172, to 12 bits beyond the last place of x.
Wide wide_atanh_excess(Wide x);

// trigonometric.cpp
Value sin(Value x);
Value cos(Value x);
Value tan(Value x);

// inverse_trigonometric.cpp
Value asin(Value x);
Value acos(Value x);
Value atan(Value x);
Value atan2(Value y, Value x);

}  // namespace plait::ir::maths
