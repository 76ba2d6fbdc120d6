// The reference computes in types that hold every operand exactly, and rounds once at the end.
#include "ir/reference.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <random>
#include <stdexcept>

namespace plait::test {
namespace {

using ir::Op;
using Integer = __int128;
using Real = long double;

static_assert(std::numeric_limits<Real>::digits >= 64);

Integer integer_of(DType dtype, Bits x) {
  return dtype == uint64 ? Integer{x} : Integer{integer_from_bits(dtype, x)};
}

int precision(DType dtype) {
  return dtype == float64 ? 53 : dtype == float32 ? 24 : dtype == float16 ? 11 : 8;
}

Bits on_integers(Op op, DType dtype, Integer a, Integer b) {
  bool shifts_all_out = b < 0 || b >= bit_width(dtype);
  auto wrapped = [&](Integer x) { return static_cast<Bits>(x) & bit_mask(dtype); };
  switch (op) {
    case Op::negative: return wrapped(-a);
    case Op::abs: return wrapped(a < 0 ? -a : a);
    case Op::add: return wrapped(a + b);
    case Op::subtract: return wrapped(a - b);
    case Op::multiply: return wrapped(wrapped(a) * wrapped(b));
    case Op::divide: return b == 0 ? 0 : wrapped(a / b);
    case Op::fmod: return b == 0 ? 0 : wrapped(a % b);
    case Op::minimum: return wrapped(std::min(a, b));
    case Op::maximum: return wrapped(std::max(a, b));
    case Op::equal: return a == b;
    case Op::not_equal: return a != b;
    case Op::less: return a < b;
    case Op::less_equal: return a <= b;
    case Op::bit_not: return dtype == bool_ ? Bits{a == 0} : wrapped(~a);
    case Op::bit_and: return wrapped(a & b);
    case Op::bit_or: return wrapped(a | b);
    case Op::bit_xor: return wrapped(a ^ b);
    case Op::shift_left: return shifts_all_out ? 0 : wrapped(wrapped(a) << b);
    case Op::shift_right: return wrapped(a >> (shifts_all_out ? bit_width(dtype) : b));
    case Op::multiply_high: return wrapped(a * b >> 32);
    case Op::population_count: return std::popcount(wrapped(a));
    case Op::count_leading_zeros: return a == 0 ? 32 : 31 - std::ilogb(static_cast<double>(a));
    case Op::opaque: return wrapped(a);
    default: throw std::logic_error("no reference");
  }
}

// A double has over twice the digits of the narrower floats, so rounding twice does no harm.
double on_reals(Op op, double a, double b) {
  bool is_unordered = std::isunordered(a, b);
  bool a_is_lower = a == b ? std::signbit(a) : a < b;
  switch (op) {
    case Op::negative: return -a;
    case Op::abs: return std::abs(a);
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::minimum: return is_unordered ? a + b : a_is_lower ? a : b;
    case Op::maximum: return is_unordered ? a + b : a_is_lower ? b : a;
    case Op::equal: return a == b;
    case Op::not_equal: return a != b;
    case Op::less: return a < b;
    case Op::less_equal: return a <= b;
    case Op::is_nan: return std::isnan(a);
    case Op::floor: return std::floor(a);
    case Op::ceil: return std::ceil(a);
    case Op::trunc: return std::trunc(a);
    case Op::round: return std::nearbyint(a);
    case Op::opaque: return a;
    default: throw std::logic_error("no reference");
  }
}

}  // namespace

Bits reference(Op op, DType dtype, Bits a, Bits b) {
  if (!is_floating(dtype))
    return on_integers(op, dtype, integer_of(dtype, a), integer_of(dtype, b));
  double result = on_reals(op, real_from_bits(dtype, a), real_from_bits(dtype, b));
  return ir::result_dtype(op, dtype) == bool_ ? Bits{result != 0} : bits_from_real(dtype, result);
}

Bits reference_cast(DType from, DType to, Bits x) {
  Real value = is_floating(from) ? real_from_bits(from, x) : static_cast<Real>(integer_of(from, x));
  if (to == bool_) return value != 0;
  if (is_floating(to)) {
    if (!is_floating(from) && value != 0) {
      int scale = precision(to) - 1 - std::ilogb(value);
      value = std::ldexp(std::nearbyint(std::ldexp(value, scale)), -scale);
    }
    return bits_from_real(to, static_cast<double>(value));
  }
  if (is_floating(from)) {
    if (std::isnan(value)) return 0;
    value = std::clamp(value, static_cast<Real>(integer_of(to, lowest_bits(to))),
                       static_cast<Real>(integer_of(to, highest_bits(to))));
  }
  return static_cast<Bits>(static_cast<Integer>(value)) & bit_mask(to);
}

bool is_nan_bits(DType dtype, Bits x) {
  return is_floating(dtype) && std::isnan(real_from_bits(dtype, x));
}

bool is_subnormal_bits(DType dtype, Bits x) {
  Bits magnitude = x & (bit_mask(dtype) >> 1);
  return is_floating(dtype) && magnitude != 0 && magnitude < Bits{1} << (precision(dtype) - 1);
}

std::vector<Bits> edge_values(DType dtype) {
  if (dtype == bool_) return {0, 1};
  std::vector<Bits> values;
  auto add_with_neighbours = [&](Bits x) {
    for (Bits near : {x - 1, x, x + 1}) {
      values.push_back(near & bit_mask(dtype));
      values.push_back((is_floating(dtype) ? near ^ ~(bit_mask(dtype) >> 1) : -near) &
                       bit_mask(dtype));
    }
  };
  add_with_neighbours(0);
  add_with_neighbours(highest_bits(dtype));
  if (is_floating(dtype)) {
    add_with_neighbours(Bits{1} << (precision(dtype) - 1));
    for (double x : {0.5, 1.0, 1.5, 2.5, 65520.0}) add_with_neighbours(bits_from_real(dtype, x));
    for (int power : {-150, -134, -126, -25, -14, 7, 8, 15, 16, 23, 31, 32, 52, 63, 64, 128}) {
      add_with_neighbours(bits_from_real(dtype, std::ldexp(1.0, power)));
    }
  } else {
    for (int power : {2, 3, 4, 5, 6, 7, 8, 15, 16, 31, 32, 63})
      add_with_neighbours(Bits{1} << power);
  }
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

std::vector<Bits> random_values(DType dtype, std::size_t count, unsigned seed) {
  std::mt19937_64 random(seed);
  auto place = [&] { return random() % bit_width(dtype); };
  std::vector<Bits> values(count);
  for (Bits& x : values) {
    x = random() & bit_mask(dtype);
    if (is_integer(dtype)) x >>= place();
    if (is_floating(dtype) && random() % 4 != 0) {
      double significand = std::ldexp(static_cast<double>(random()), -64) - 0.5;
      x = bits_from_real(dtype, std::ldexp(significand, static_cast<int>(random() % 220) - 150));
    }
    if (random() % 2 == 0) x = (x & ~Bits{0} << place()) + random() % 3 - 1;
    if (is_integer(dtype) && random() % 4 == 0) x = -x;
    x &= dtype == bool_ ? 1 : bit_mask(dtype);
  }
  return values;
}

}  // namespace plait::test
