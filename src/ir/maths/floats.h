// The fields of a float32 or float64, and other tools that let one algorithm serve both.
#pragma once

#include <functional>
#include <limits>
#include <span>

#include "ir/builder.h"

namespace plait::ir::maths {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// Numbers that differ between the two precisions.
struct Table {
  std::span<const double> for_float32;
  std::span<const double> for_float64;

  std::span<const double> of(Value x) const {
    return x.dtype() == float32 ? for_float32 : for_float64;
  }
};

struct Format {
  int digits;          // Significant bits, with the implicit one.
  int bias;            // Also the greatest exponent.
  int exponent_shift;  // Where the exponent starts in the high word.
};

Format format_of(Value x);

/// A constant of the dtype of `model`.
Value like(Value model, double value);

/// The int32 that holds the sign, the exponent and the leading digits: all of a float32.
Value high_word(Value x);
/// The uint32 that holds the last digits: all of a float32.
Value low_word(Value x);

// These tests read bits, which is several times cheaper than a lowered comparison of floats. All
// but the first are false for NaN.
/// Whether the sign bit is set.
Value is_negative(Value x);
Value is_finite(Value x);
/// False for a denormal, even on a device that flushes it.
Value is_zero(Value x);
/// Whether |x| < limit.
Value is_within(Value x, double limit);
/// Whether |x| > limit.
Value is_beyond(Value x, double limit);
/// Whether 2^first <= x < 2^last.
Value has_exponent_in(Value x, int first, int last);

/// `x`, negated if the sign bit of `sign` is set.
Value times_sign(Value x, Value sign);
/// `x` with the trailing half of its digits cleared. Its product with either half of another
/// number is exact.
Value leading_half(Value x);

/// x * 2^exponent for an int32 whose power of two is a normal number.
Value scale(Value x, Value exponent);
/// The same for an exponent of up to twice that size; it overflows and underflows as it should.
Value scale_far(Value x, Value exponent);
/// The same in one integer addition, where `x` and the result are both normal numbers.
Value add_to_exponent(Value x, Value exponent);

/// A number as mantissa * 2^exponent.
struct Decomposed {
  Value mantissa;
  Value exponent;  // int32.
};

/// For a positive normal `x`. The mantissa is from `least` to twice that.
Decomposed decompose_normal(Value x, double least);
/// For any `x`. The mantissa is that of |x|, from 1 to 2; or it is |x| itself if that is infinite,
/// NaN or zero, as a denormal is to a device that flushes it.
Decomposed decompose(Value x);

/// The integer nearest to a product, which must be below 2^22.
struct Rounded {
  Value real;
  Value integer;  // int32.
};

Rounded round_product(Value x, double factor);

Value polynomial(Value x, const Table& coefficients);
/// x + x^3 P(x^2).
Value odd_polynomial(Value x, const Table& coefficients);

/// An odd function of slope 1 at zero, given its value at |x|. That value is ignored for an `x` so
/// small that it is its own result, so the steps that make it may underflow.
Value extend_odd(Value x, Value at_magnitude);

/// `usual`, unless `condition` holds; only then does the code that `replacement` records run.
Value replace_if(Value condition, Value usual, const std::function<Value()>& replacement);

}  // namespace plait::ir::maths
