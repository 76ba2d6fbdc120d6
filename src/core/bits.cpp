// Conversions between host numbers and bit patterns.
#include "core/bits.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace plait {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr Bits kHalfSign = 0x8000;

struct HalfFormat {
  explicit HalfFormat(DType dtype)
      : mantissa(dtype == float16 ? 10 : 7), bias(dtype == float16 ? 15 : 127) {}
  Bits infinity() const { return static_cast<Bits>(2 * bias + 1) << mantissa; }

  int mantissa;
  int bias;
};

Bits half_from_real(HalfFormat format, double value) {
  Bits sign = std::signbit(value) ? kHalfSign : 0;
  if (std::isnan(value)) return sign | format.infinity() | Bits{1} << (format.mantissa - 1);
  if (std::isinf(value)) return sign | format.infinity();
  if (value == 0) return sign;
  int exponent = std::max(std::ilogb(value), 1 - format.bias);
  // The significand's leading one, and a carry out of it, add into the exponent field.
  auto significand =
      static_cast<Bits>(std::nearbyint(std::ldexp(std::abs(value), format.mantissa - exponent)));
  Bits magnitude = (static_cast<Bits>(exponent + format.bias - 1) << format.mantissa) + significand;
  return sign | std::min(magnitude, format.infinity());
}

double real_from_half(HalfFormat format, Bits bits) {
  Bits magnitude = bits & (kHalfSign - 1);
  double value = magnitude == format.infinity() ? kInfinity : std::nan("");
  if (magnitude < format.infinity()) {
    int field = std::max(static_cast<int>(magnitude >> format.mantissa), 1);
    Bits significand = magnitude - (static_cast<Bits>(field - 1) << format.mantissa);
    value = std::ldexp(static_cast<double>(significand), field - format.bias - format.mantissa);
  }
  return (bits & kHalfSign) != 0 ? -value : value;
}

}  // namespace

Bits bits_from_real(DType dtype, double value) {
  if (dtype == float64) return std::bit_cast<Bits>(value);
  if (dtype == float32) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  return half_from_real(HalfFormat(dtype), value);
}

Bits bits_from_integer(DType dtype, std::int64_t value) {
  if (dtype == bool_) return value != 0 ? 1 : 0;
  if (dtype == float32) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  if (is_floating(dtype)) return bits_from_real(dtype, static_cast<double>(value));
  return static_cast<Bits>(value) & bit_mask(dtype);
}

double real_from_bits(DType dtype, Bits bits) {
  if (dtype == float64) return std::bit_cast<double>(bits);
  if (dtype == float32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  return real_from_half(HalfFormat(dtype), bits);
}

std::int64_t integer_from_bits(DType dtype, Bits bits) {
  int spare = is_signed_integer(dtype) ? 64 - bit_width(dtype) : 0;
  return static_cast<std::int64_t>(bits << spare) >> spare;
}

Bits lowest_bits(DType dtype) {
  if (is_floating(dtype)) return bits_from_real(dtype, -kInfinity);
  return is_signed_integer(dtype) ? Bits{1} << (bit_width(dtype) - 1) : 0;
}

Bits highest_bits(DType dtype) {
  if (is_floating(dtype)) return bits_from_real(dtype, kInfinity);
  if (dtype == bool_) return 1;
  return is_signed_integer(dtype) ? bit_mask(dtype) >> 1 : bit_mask(dtype);
}

}  // namespace plait
