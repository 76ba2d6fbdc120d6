// Arrays from host data, and from formulas over positions.
#include "plait/creation.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "graph/make.h"
#include "ops/check.h"
#include "ops/complex.h"
#include "ops/convert.h"
#include "ops/operands.h"
#include "ops/promote.h"
#include "ops/wide_integer.h"
#include "plait/complex.h"
#include "plait/elementwise.h"
#include "plait/manipulation.h"

namespace plait {
namespace {

using ops::Access;
using ops::integer_value;
using ops::WideInteger;

// The device for a new array, once it is known that the array can exist there.
Backend& place(const char* function, const Shape& shape, DType dtype,
               const std::optional<Device>& device) {
  ops::check_shape(function, shape);
  Backend& backend = Access::backend(device ? *device : default_device());
  ops::check_supported(function, backend, dtype);
  return backend;
}

Array filled(const char* function, const Shape& shape, Scalar value, DType default_dtype,
             const CreateOptions& options) {
  DType dtype = options.dtype.value_or(default_dtype);
  Backend& device = place(function, shape, dtype, options.device);
  return ops::admitted(ops::scalar_node(function, device, dtype, shape, value));
}

Array filled_like(const char* function, const Array& x, Scalar value, CreateOptions options) {
  const graph::Node& model = ops::node_of(function, x);
  if (!options.device) options.device = x.device();
  return filled(function, model.shape, value, model.dtype, options);
}

Array unspecified(Array constant) {
  Access::node(constant)->unspecified = true;
  return constant;
}

// 0, 1, ..., count - 1.
Array positions(Backend& device, std::int64_t count, DType dtype) {
  return astype(ops::admitted(graph::iota(device, counting_dtype(count), count)), dtype);
}

double real_value(const Scalar& scalar) {
  return real_from_bits(float64, ops::scalar_bits("arange", scalar, float64));
}

Scalar scalar_of(WideInteger value) {
  if (value < 0) return static_cast<std::int64_t>(value);
  return static_cast<std::uint64_t>(value);
}

template <class Number>
std::int64_t checked_length(Number length) {
  if (length > static_cast<Number>(ops::kMaxElements)) {
    fail<ValueError>("arange: the range is too long; the most is 2^58 elements");
  }
  return length > 0 ? static_cast<std::int64_t>(length) : 0;
}

Array integer_range(WideInteger start, WideInteger stop, WideInteger step,
                    const CreateOptions& options) {
  DType dtype = options.dtype.value_or(int64);
  if (dtype == bool_) fail<TypeError>("arange: the dtype cannot be bool");
  std::int64_t count = checked_length((stop - start + step - (step > 0 ? 1 : -1)) / step);
  Backend& device = place("arange", count, dtype, options.device);
  if (count == 0) return positions(device, 0, dtype);

  // Floats are rounded from exact integers. If both ends fit, wrapping on the way does no harm.
  DType working = is_integer(dtype) ? dtype : int64;
  for (WideInteger end : {start, start + (count - 1) * step}) {
    ops::scalar_bits("arange", scalar_of(end), working);
  }
  auto wrapped = [&](WideInteger value) {
    Bits bits = bits_from_integer(working, static_cast<std::int64_t>(value));
    return ops::admitted(graph::constant(device, working, {}, bits));
  };
  if (start == 0 && step == 1) return positions(device, count, dtype);
  return astype(positions(device, count, working) * wrapped(step) + wrapped(start), dtype);
}

// The power of two by which to shrink a range while it is computed in `working`, so that the
// distance between its ends does not overflow.
double headroom(double first, double last, DType working) {
  double greatest =
      working == float64 ? std::numeric_limits<double>::max() : std::numeric_limits<float>::max();
  return std::abs(last - first) > greatest / 2 ? 4 : 1;
}

void check_ends(const char* function, double first, double last, DType working) {
  for (double end : {first, last}) {
    if (std::isfinite(end) && std::isinf(real_from_bits(working, bits_from_real(working, end)))) {
      fail<ValueError>("{}: the value {} does not fit {}", function, end, working);
    }
  }
}

Array scaled(const Array& x, double scale) { return scale == 1 ? x : x * scale; }

Array real_range(double start, double stop, double step, const CreateOptions& options) {
  DType dtype = options.dtype.value_or(float32);
  if (!is_floating(real_like(dtype))) fail<TypeError>("arange: {} needs integer arguments", dtype);
  if (!std::isfinite(start) || !std::isfinite(stop) || !std::isfinite(step)) {
    fail<ValueError>("arange: start {}, stop {} and step {} must be finite", start, stop, step);
  }
  double scale = headroom(start, stop, float64);
  std::int64_t count = checked_length(std::ceil((stop / scale - start / scale) / step * scale));
  // The quotient may have underflowed.
  if (count == 0 && (step > 0 ? start < stop : start > stop)) count = 1;
  Backend& device = place("arange", count, dtype, options.device);
  if (count == 0) return positions(device, 0, dtype);
  if (count == 1) step = 0;  // One that is never taken need not fit the dtype.

  DType working = ops::widen_halves(real_like(dtype));
  double last = std::fma(static_cast<double>(count - 1), step, start);
  check_ends("arange", start, last, working);
  scale = headroom(start, last, working);
  return astype(scaled(positions(device, count, working) * (step / scale) + start / scale, scale),
                dtype);
}

}  // namespace

Array detail::from_host(const void* data, DType dtype, std::optional<std::size_t> count,
                        const Shape& shape, const CreateOptions& options) {
  DType wanted = options.dtype.value_or(dtype);
  Backend& device = place("array", shape, wanted, options.device);
  ops::check_converts("array", dtype, wanted);
  auto size = static_cast<std::size_t>(element_count(shape));
  if (count && *count != size) {
    fail<ValueError>("array: {} elements do not fill shape {}, which has {}", *count, shape, size);
  }
  if (data == nullptr && size > 0) fail<ValueError>("array: the pointer to the data is null");
  // On the host, since the device may lack the dtype of the data.
  std::vector<std::byte> converted;
  if (wanted != dtype) {
    converted.resize(size * itemsize(wanted));
    ops::convert(data, dtype, converted.data(), wanted, size);
    data = converted.data();
  }
  return ops::admitted(graph::upload(device, wanted, shape, data));
}

void detail::Literal::open(std::size_t axis, std::size_t length) {
  if (axis == shape_.size()) shape_.push_back(static_cast<std::int64_t>(length));
  if (std::cmp_not_equal(shape_[axis], length)) {
    fail<ValueError>("array: the literal is ragged; lists on axis {} have lengths {} and {}", axis,
                     shape_[axis], length);
  }
}

void detail::Literal::append(const void* element, std::size_t bytes) {
  bytes_.append(static_cast<const char*>(element), bytes);
}

Array detail::Literal::finish(DType dtype, const CreateOptions& options) const {
  return from_host(bytes_.data(), dtype, std::nullopt, shape_, options);
}

Array array(const std::vector<bool>& values, const Shape& shape, const CreateOptions& options) {
  std::vector<std::uint8_t> bytes(values.begin(), values.end());
  return detail::from_host(bytes.data(), bool_, bytes.size(), shape, options);
}

Array full(const Shape& shape, Scalar value, const CreateOptions& options) {
  return filled("full", shape, value, ops::default_dtype(value), options);
}

Array zeros(const Shape& shape, const CreateOptions& options) {
  return filled("zeros", shape, 0, float32, options);
}

Array ones(const Shape& shape, const CreateOptions& options) {
  return filled("ones", shape, 1, float32, options);
}

Array empty(const Shape& shape, const CreateOptions& options) {
  return unspecified(filled("empty", shape, 0, float32, options));
}

Array full_like(const Array& x, Scalar value, const CreateOptions& options) {
  return filled_like("full_like", x, value, options);
}

Array zeros_like(const Array& x, const CreateOptions& options) {
  return filled_like("zeros_like", x, 0, options);
}

Array ones_like(const Array& x, const CreateOptions& options) {
  return filled_like("ones_like", x, 1, options);
}

Array empty_like(const Array& x, const CreateOptions& options) {
  return unspecified(filled_like("empty_like", x, 0, options));
}

Array arange(Scalar start, Scalar stop, Scalar step, const CreateOptions& options) {
  for (const Scalar& given : {start, stop, step}) {
    if (is_complex(Access::dtype(given))) fail<TypeError>("arange: complex numbers have no order");
  }
  if (real_value(step) == 0) fail<ValueError>("arange: the step cannot be 0");
  auto is_real = [](const Scalar& scalar) { return Access::dtype(scalar) == float64; };
  if (is_real(start) || is_real(stop) || is_real(step)) {
    return real_range(real_value(start), real_value(stop), real_value(step), options);
  }
  return integer_range(integer_value(start), integer_value(stop), integer_value(step), options);
}

Array arange(Scalar start, Scalar stop, const CreateOptions& options) {
  return arange(start, stop, 1, options);
}

Array arange(Scalar stop, const CreateOptions& options) { return arange(0, stop, 1, options); }

Array linspace(double start, double stop, detail::Int num, const LinspaceOptions& options) {
  DType dtype = options.dtype.value_or(float32);
  if (is_complex(dtype)) return linspace(Scalar(start), Scalar(stop), num, options);
  if (!is_floating(dtype)) fail<TypeError>("linspace: the dtype must be floating, not {}", dtype);
  Backend& device = place("linspace", std::int64_t{num}, dtype, options.device);
  std::int64_t steps = std::max<std::int64_t>(options.endpoint ? num - 1 : std::int64_t{num}, 1);
  DType working = ops::widen_halves(dtype);
  check_ends("linspace", start, stop, working);
  double scale = headroom(start, stop, working);
  start /= scale;
  stop /= scale;
  double step = num > 1 ? (stop - start) / static_cast<double>(steps) : 0;
  // Counting from the nearer end makes both ends exact, and halves the error between them.
  Array i = positions(device, num, counting_dtype(num));
  Array from_start = start + astype(i, working) * step;
  Array from_stop = stop - astype(steps - i, working) * step;
  return astype(scaled(where(i <= steps / 2, from_start, from_stop), scale), dtype);
}

Array detail::eye(std::int64_t n_rows, std::int64_t n_cols, const EyeOptions& options) {
  DType dtype = options.dtype.value_or(float32);
  Backend& device = place("eye", {n_rows, n_cols}, dtype, options.device);
  DType counting = counting_dtype(std::max(n_rows, n_cols));
  Array rows = expand_dims(positions(device, n_rows, counting), 1);
  Array diagonals = positions(device, n_cols, counting) - rows;
  return astype(diagonals == std::clamp<std::int64_t>(options.k, -n_rows, n_cols), dtype);
}

}  // namespace plait
