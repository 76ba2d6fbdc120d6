// Host arithmetic that shares no code with the library.
#include "array/reference.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/types.h"

namespace plait::test {
namespace {

Exact round_to_float(DType dtype, Exact value) {
  if (dtype == float64) return static_cast<double>(value);
  if (dtype == float32) return static_cast<float>(value);
  if (!std::isfinite(value) || value == 0) return value;
  int decimals = dtype == float16 ? 10 : 7;
  int top = dtype == float16 ? 15 : 127;
  Exact unit = std::ldexp(1.0L, std::max(std::ilogb(value), 1 - top) - decimals);
  Exact rounded = std::nearbyint(value / unit) * unit;
  return std::abs(rounded) >= std::ldexp(1.0L, top + 1) ? value * kInf : rounded;
}

}  // namespace

Exact least_of(DType dtype) { return is_signed_integer(dtype) ? -greatest_of(dtype) - 1 : 0; }

Exact greatest_of(DType dtype) {
  if (dtype == bool_) return 1;
  return std::ldexp(1.0L, bit_width(dtype) - (is_signed_integer(dtype) ? 1 : 0)) - 1;
}

Exact cast_to(DType to, Exact value, DType from) {
  if (to == bool_) return value != 0 ? 1 : 0;
  if (is_floating(to)) return round_to_float(to, value);
  if (is_floating(from)) {
    return std::isnan(value) ? 0 : std::clamp(std::trunc(value), least_of(to), greatest_of(to));
  }
  Exact modulus = std::ldexp(1.0L, bit_width(to));
  Exact rest = std::fmod(value, modulus);
  if (rest > greatest_of(to)) return rest - modulus;
  return rest < least_of(to) ? rest + modulus : rest;
}

Values samples_of(DType dtype) {
  if (dtype == bool_) return {0, 1};
  Values values = {0, 1, 2, 3, 7, 37, 100, -1, -2, -9, -100};
  if (is_floating(dtype)) {
    values.insert(values.end(), {-0.0, 0.5, 2.5, -2.7, 0.1, 300.75, -6e4, 3e9, kInf, -kInf, kNaN});
  } else {
    Exact top = greatest_of(dtype);
    values.insert(values.end(), {least_of(dtype), top, top - 1, std::floor(top / 3)});
    values.push_back(bit_width(dtype));
    values.push_back(bit_width(dtype) - 1);
  }
  for (Exact& value : values) value = cast_to(dtype, value, dtype);
  return values;
}

Array array_of(const Values& values, DType dtype, const Shape& shape) {
  if (dtype == int64) return array(std::vector<std::int64_t>(values.begin(), values.end()), shape);
  if (dtype == uint64)
    return array(std::vector<std::uint64_t>(values.begin(), values.end()), shape);
  return array(std::vector<double>(values.begin(), values.end()), shape, {.dtype = dtype});
}

Array array_of(const Values& values, DType dtype) { return array_of(values, dtype, values.size()); }

Array counting(const Shape& shape) {
  std::vector<std::int32_t> values(element_count(shape));
  std::iota(values.begin(), values.end(), 0);
  return array(values, shape);
}

Coordinates coordinates_of(std::int64_t position, const Shape& shape) {
  Coordinates coordinates(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    coordinates[axis] = position % shape[axis];
    position /= shape[axis];
  }
  return coordinates;
}

}  // namespace plait::test
