// Chooses hard arguments for maths functions, and counts the error of results in ULP.
#include "maths/sweep.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <random>
#include <sstream>
#include <vector>

#include "core/bits.h"

namespace plait::test {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Format {
  DType dtype;
  int digits;
  int max_exponent;

  double round(double x) const { return real_from_bits(dtype, bits_from_real(dtype, x)); }
  double least_normal() const { return std::ldexp(1.0, 1 - max_exponent); }
  double epsilon() const { return std::ldexp(1.0, 1 - digits); }
  bool is_denormal(long double x) const { return x != 0 && std::abs(x) < least_normal(); }
  double flush(double x) const { return is_denormal(x) ? std::copysign(0.0, x) : x; }
};

Format format_of(DType dtype) {
  switch (dtype) {
    case float16: return {dtype, 11, 15};
    case bfloat16: return {dtype, 8, 127};
    case float32: return {dtype, 24, 127};
    default: return {dtype, 53, 1023};
  }
}

std::vector<double> special_values(const Format& format) {
  double epsilon = format.epsilon();
  double greatest = std::ldexp(2 - epsilon, format.max_exponent);
  double exp_overflows = std::log(greatest);
  std::vector<double> values;
  for (double x :
       {0.0, 0.5, 1.0, 2.0, 2.5, 3.0, 10.0, 1 - epsilon / 2, 1 + epsilon, 2 / epsilon - 1,
        2 / epsilon, format.least_normal() * epsilon, format.least_normal() / 3,
        format.least_normal(), greatest, std::sqrt(greatest), exp_overflows - 0.01,
        exp_overflows + 0.5, kInfinity, std::numeric_limits<double>::quiet_NaN(),
        // The float32 and the float64 that come closest to a multiple of pi / 2.
        16367173 * 0x1p72, 6381956970095103 * 0x1p797}) {
    values.push_back(format.round(x));
    values.push_back(format.round(-x));
  }
  return values;
}

class Sampler {
 public:
  explicit Sampler(const Format& format) : format_(format) {}

  double any() {
    double magnitude = any_magnitude();
    return format_.round(bits_() % 2 == 0 ? magnitude : -magnitude);
  }

  // An exponent that spreads the powers of `base` over the whole range.
  double exponent_for(double base) {
    double reach = format_.max_exponent + format_.digits;
    return format_.round(between(-reach, reach) / std::log2(std::abs(base)));
  }

 private:
  double between(double low, double high) {
    return low + (high - low) * std::ldexp(static_cast<double>(bits_() >> 11), -53);
  }

  double any_magnitude() {
    switch (bits_() % 8) {
      case 0: return real_from_bits(format_.dtype, bits_() & bit_mask(format_.dtype));
      case 1: return std::exp2(between(-30, 30));
      case 2: return between(0, 1.25);
      case 3: return between(0, 8);
      case 4: return between(0, 0.85 * format_.max_exponent);
      case 5: return 1 + between(-1, 1) * std::exp2(between(-format_.digits, 0));
      case 6: return std::floor(between(0, 40));
      default: return std::floor(std::exp2(between(0, 26))) * (std::numbers::pi / 2);
    }
  }

  Format format_;
  std::mt19937_64 bits_;
};

double error_in_ulp(const Format& format, double result, long double truth) {
  if (std::isnan(result) || std::isnan(truth)) {
    return std::isnan(result) && std::isnan(truth) ? 0 : kInfinity;
  }
  if (std::signbit(result) != std::signbit(truth)) return kInfinity;
  if (truth == 0 || std::isinf(truth)) return result == truth ? 0 : kInfinity;
  // Overflow is rounding to the power of two after the greatest number.
  long double overflow = std::ldexp(2.0L, format.max_exponent);
  long double clamped = std::min(std::abs(truth), overflow);
  int exponent = std::clamp(std::ilogb(clamped), 1 - format.max_exponent, format.max_exponent);
  long double error = std::abs(std::min<long double>(std::abs(result), overflow) - clamped);
  return static_cast<double>(std::ldexp(error, format.digits - 1 - exponent));
}

// The least error under any choice of the denormals to flush.
double error_if_flushed(const MathsFunction& function, const Format& format, double a, double b,
                        double result) {
  double least = kInfinity;
  for (double first : {a, format.flush(a)}) {
    for (double second : {b, format.flush(b)}) {
      long double truth = function.reference(first, second);
      double error = error_in_ulp(format, result, truth);
      // A denormal that is kept may have been rounded twice.
      if (format.is_denormal(truth) && (error <= 1 || result == 0)) return 0;
      least = std::min(least, error);
    }
  }
  return least;
}

Array upload(const std::vector<double>& values, DType dtype) {
  return array(values, {.dtype = dtype});
}

}  // namespace

WorstError sweep(const MathsFunction& function, DType dtype, int count, bool may_flush) {
  Format format = format_of(dtype);
  std::vector<double> a;
  std::vector<double> b;
  std::vector<double> specials = special_values(format);
  for (double first : specials) {
    a.insert(a.end(), specials.size(), first);
    b.insert(b.end(), specials.begin(), specials.end());
  }
  Sampler sampler(format);
  for (int i = 0; i < count; ++i) {
    a.push_back(sampler.any());
    b.push_back(i % 3 == 0 ? sampler.exponent_for(a.back()) : sampler.any());
  }

  Array computed = function.compute(upload(a, dtype), upload(b, dtype));
  if (computed.dtype() != dtype) return {kInfinity, "the dtype has changed"};
  std::vector<double> results = computed.to_vector<double>();
  WorstError worst;
  for (std::size_t i = 0; i < a.size(); ++i) {
    long double truth = function.reference(a[i], b[i]);
    double error = error_in_ulp(format, results[i], truth);
    if (error > worst.ulp && may_flush) {
      error = error_if_flushed(function, format, a[i], b[i], results[i]);
    }
    if (error <= worst.ulp) continue;
    std::ostringstream where;
    where.precision(std::numeric_limits<double>::max_digits10);
    where << "(" << a[i] << ", " << b[i] << ") gives " << results[i] << " for " << truth;
    worst = {error, where.str()};
  }
  return worst;
}

}  // namespace plait::test
