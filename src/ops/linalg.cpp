// The functions of matrices, composed from a few factorisations.
#include "plait/linalg.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <optional>

#include "ops/check.h"
#include "ops/complex.h"
#include "ops/factorisations.h"
#include "ops/operands.h"
#include "ops/promote.h"
#include "plait/complex.h"
#include "plait/creation.h"
#include "plait/elementwise.h"
#include "plait/interop.h"
#include "plait/reduction.h"

namespace plait::linalg {
namespace {

using ops::Matrices;
using ops::Spectrum;
using ops::Vectors;

Matrices squares(const char* function, const Array& x, std::optional<DType> as = {}) {
  ops::check_square(function, x);
  return {function, x, as};
}

// The dtype in which two arrays meet.
DType meeting_dtype(const char* function, const Array& a, const Array& b) {
  ops::check_same_device(function, ops::node_of(function, a).device,
                         ops::node_of(function, b).device);
  return ops::promote(function, a, b);
}

Array adjoint(const Array& x) { return conj(matrix_transpose(x)); }

Array diagonal_of(const char* function, const Array& x, std::int64_t offset) {
  ops::check_matrices(function, x);
  std::int64_t rows = x.shape(-2);
  std::int64_t columns = x.shape(-1);
  offset = std::clamp(offset, -rows, columns);
  std::int64_t row = std::max<std::int64_t>(-offset, 0);
  std::int64_t column = std::max<std::int64_t>(offset, 0);
  graph::Layout whole = graph::Layout::row_major(x.shape());
  graph::Layout layout{.offset = row * columns + column};
  for (int axis = 0; axis < x.ndim() - 2; ++axis) {
    layout.shape.push_back(whole.shape[axis]);
    layout.strides.push_back(whole.strides[axis]);
  }
  layout.shape.push_back(std::min(rows - row, columns - column));
  layout.strides.push_back(columns + 1);
  return ops::wrap(ops::view(ops::ref_of(function, x), layout));
}

Array inverse(const Matrices& x) {
  return ops::solved(x, {x.function, x.unflattened(ops::identities(x, x.rows(), x.rows()))});
}

// One or more right-hand sides of equations in `a`.
Matrices sides(const char* function, const Array& a, const Array& b, DType dtype) {
  if (b.ndim() == 0 || b.shape(b.ndim() == 1 ? 0 : -2) != a.shape(-2)) {
    fail<ValueError>("{}: shapes {} and {} do not fit; the second needs {} rows", function,
                     a.shape(), b.shape(), a.shape(-2));
  }
  return {function, b.ndim() == 1 ? b(Slice(), newaxis) : b, dtype};
}

SlogdetResult logarithmic(const Array& pivots) {
  // Adding 0 takes the sign off a zero.
  return {prod(sign(pivots), 1) + 0, sum(log(abs(pivots)), 1)};
}

EigResult eigenpairs(const Matrices& x, const Spectrum& spectrum) {
  return {x.finished(spectrum.values()), x.finished(spectrum.right)};
}

double epsilon_of(DType dtype) { return dtype == float64 ? DBL_EPSILON : FLT_EPSILON; }

// Which singular values do not count as 0, with the caller's batch.
Array significant(const Matrices& x, const Spectrum& spectrum, const RankOptions& options) {
  Array values = x.unflattened(spectrum.scaled);
  double epsilon = epsilon_of(values.dtype());
  Operand rtol =
      options.rtol.value_or(static_cast<double>(std::max(x.rows(), x.columns())) * epsilon);
  if (is_complex(ops::promote(x.function, values, rtol))) {
    fail<TypeError>("{}: rtol must be real", x.function);
  }
  if (const Array* shares = ops::Access::array(rtol)) {
    meeting_dtype(x.function, values, *shares);
    if (!ops::are_broadcastable(shares->shape(), x.batch)) {
      fail<ValueError>("{}: rtol of shape {} does not broadcast with a batch of shape {}",
                       x.function, shares->shape(), x.batch);
    }
    rtol = expand_dims(*shares, -1);
  }
  return values > values(ellipsis, Slice(0, 1)) * rtol;
}

// V and the reciprocals of the singular values, as one factor of the pseudo-inverse.
Array divided_vectors(const Matrices& x, const Spectrum& spectrum, const Array& is_significant) {
  Array reciprocals = x.unflattened(1 / spectrum.scaled / spectrum.unit);
  return x.unflattened(spectrum.right) * expand_dims(where(is_significant, reciprocals, 0), -2);
}

// The greatest or least along the last axis, for a positive or negative order.
Array extreme(const char* function, const Array& sizes, double order) {
  if (sizes.shape(-1) > 0) return order > 0 ? max(sizes, -1) : min(sizes, -1);
  if (order < 0) fail<ValueError>("{}: an empty matrix has no norm of order {}", function, order);
  return sum(sizes, -1);
}

Array norm_of_matrices(const char* function, const Array& x, const NormOrder& ord) {
  Matrices matrices(function, x);
  if (ord.name == NamedNorm::fro) return vector_norm(x, {-2, -1});
  double size = std::abs(ord.number);
  if (ord.name || size == 2) {
    Array values = ops::singular_spectrum(matrices, Vectors::none).values();
    return matrices.finished(ord.name ? sum(values, 1) : extreme(function, values, ord.number));
  }
  if (size != 1 && !std::isinf(size)) {
    fail<ValueError>("{}: ord for matrices must be fro, nuc, or 1, 2 or inf of either sign, not {}",
                     function, ord.number);
  }
  Array sums = sum(abs(matrices.values), size == 1 ? 1 : 2);
  return matrices.finished(extreme(function, sums, ord.number));
}

}  // namespace

Array diagonal(const Array& x, const DiagonalOptions& options) {
  return diagonal_of("diagonal", x, options.offset);
}

Array trace(const Array& x, const TraceOptions& options) {
  Array elements = diagonal_of("trace", x, options.offset);
  DType dtype = options.dtype.value_or(x.dtype());
  ops::check_converts("trace", x.dtype(), dtype);
  ops::check_supported("trace", ops::node_of("trace", x).device, dtype);
  return sum(elements, -1, {.dtype = options.dtype});
}

Array outer(const Array& a, const Array& b) {
  meeting_dtype("outer", a, b);
  if (a.ndim() != 1 || b.ndim() != 1) {
    fail<ValueError>("outer: both arrays must have one axis, but the shapes are {} and {}",
                     a.shape(), b.shape());
  }
  return a(Slice(), newaxis) * b;
}

Array cross(const Array& a, const Array& b, detail::Int axis) {
  if (meeting_dtype("cross", a, b) == bool_) fail<TypeError>("cross: bool has no subtraction");
  auto vectors = [&](const Array& x) {
    return moveaxis(x, ops::checked_axis("cross", axis, x.shape().size()), -1);
  };
  Array u = vectors(a);
  Array v = vectors(b);
  if (u.shape(-1) != 3 || v.shape(-1) != 3 || !ops::are_broadcastable(u.shape(), v.shape())) {
    fail<ValueError>("cross: shapes {} and {} must have extent 3 on axis {}, and must broadcast",
                     a.shape(), b.shape(), std::int64_t{axis});
  }
  auto component = [&](int i, int j) {
    Slice first(i, i + 1);
    Slice second(j, j + 1);
    return u(ellipsis, first) * v(ellipsis, second) - u(ellipsis, second) * v(ellipsis, first);
  };
  // Unlike a stack of the three, this is one kernel.
  Array which = arange(3, {int32, a.device()});
  Array rest = where(which == 1, component(2, 0), component(0, 1));
  return moveaxis(where(which == 0, component(1, 2), rest), -1, std::int64_t{axis});
}

Array matrix_power(const Array& x, detail::Int n) {
  Matrices matrices = squares("matrix_power", x);
  std::int64_t exponent = n;
  if (exponent == 0) {
    Array identity = eye(x.shape(-1), {.dtype = bool_, .device = x.device()});
    return broadcast_to(astype(identity, x.dtype()), x.shape());
  }
  if (exponent == 1) return copy(x);
  Array factor = exponent < 0 ? inverse(matrices) : is_half(x.dtype()) ? astype(x, float32) : x;
  auto bits = static_cast<std::uint64_t>(exponent);
  Array power;
  for (bits = exponent < 0 ? -bits : bits; bits > 0; bits /= 2) {
    if (bits % 2 == 1) power = power.has_value() ? matmul(power, factor) : factor;
    if (bits > 1) factor = matmul(factor, factor);
  }
  return matrices.rounded(power);
}

Array solve(const Array& a, const Array& b) {
  DType dtype = meeting_dtype("solve", a, b);
  Matrices left = squares("solve", a, dtype);
  Matrices right = sides("solve", a, b, dtype);
  if (!ops::are_broadcastable(left.batch, right.batch)) {
    fail<ValueError>("solve: the batches of shapes {} and {} do not broadcast", a.shape(),
                     b.shape());
  }
  Array x = left.rounded(ops::solved(left, right));
  return b.ndim() == 1 ? squeeze(x, -1) : x;
}

Array inv(const Array& x) {
  Matrices matrices = squares("inv", x);
  return matrices.rounded(inverse(matrices));
}

Array det(const Array& x) {
  Matrices matrices = squares("det", x);
  Array pivots = ops::signed_pivots(matrices);
  // The plain product is more exact, where no part of it can leave the normal range.
  double room = -std::log(real_like(pivots.dtype()) == float64 ? DBL_MIN : FLT_MIN);
  Array is_safe = sum(abs(log(abs(pivots))), 1) < room;
  auto [direction, logarithm] = logarithmic(pivots);
  return matrices.finished(where(is_safe, prod(pivots, 1), direction * exp(logarithm)));
}

SlogdetResult slogdet(const Array& x) {
  Matrices matrices = squares("slogdet", x);
  auto [direction, logarithm] = logarithmic(ops::signed_pivots(matrices));
  return {matrices.finished(direction), matrices.finished(logarithm)};
}

Array cholesky(const Array& x, const CholeskyOptions& options) {
  Matrices matrices = squares("cholesky", x);
  if (options.upper) matrices.values = matrix_transpose(matrices.values);
  Array factor = ops::cholesky_factor(matrices);
  return matrices.finished(options.upper ? matrix_transpose(factor) : factor);
}

QRResult qr(const Array& x, const QROptions& options) {
  Matrices matrices("qr", x);
  auto [q, r] = ops::qr_factors(matrices, options.mode == QRMode::complete);
  return {matrices.finished(q), matrices.finished(r)};
}

EighResult eigh(const Array& x) {
  Matrices matrices = squares("eigh", x);
  return eigenpairs(matrices, ops::hermitian_spectrum(matrices, Vectors::full));
}

Array eigvalsh(const Array& x) {
  Matrices matrices = squares("eigvalsh", x);
  return matrices.finished(ops::hermitian_spectrum(matrices, Vectors::none).values());
}

EigResult eig(const Array& x) {
  Matrices matrices = squares("eig", x);
  return eigenpairs(matrices, ops::general_spectrum(matrices, Vectors::full));
}

Array eigvals(const Array& x) {
  Matrices matrices = squares("eigvals", x);
  return matrices.finished(ops::general_spectrum(matrices, Vectors::none).values());
}

SVDResult svd(const Array& x, const SVDOptions& options) {
  Matrices matrices("svd", x);
  Spectrum spectrum =
      ops::singular_spectrum(matrices, options.full_matrices ? Vectors::full : Vectors::thin);
  return {matrices.finished(spectrum.left), matrices.finished(spectrum.values()),
          matrices.finished(adjoint(spectrum.right))};
}

Array svdvals(const Array& x) {
  Matrices matrices("svdvals", x);
  return matrices.finished(ops::singular_spectrum(matrices, Vectors::none).values());
}

Array matrix_rank(const Array& x, const RankOptions& options) {
  Matrices matrices("matrix_rank", x);
  Spectrum spectrum = ops::singular_spectrum(matrices, Vectors::none);
  return count_nonzero(significant(matrices, spectrum, options), -1);
}

Array pinv(const Array& x, const RankOptions& options) {
  Matrices matrices("pinv", x);
  Spectrum spectrum = ops::singular_spectrum(matrices, Vectors::thin);
  Array right = divided_vectors(matrices, spectrum, significant(matrices, spectrum, options));
  return matrices.rounded(matmul(right, adjoint(matrices.unflattened(spectrum.left))));
}

LstsqResult lstsq(const Array& a, const Array& b, const LstsqOptions& options) {
  DType dtype = meeting_dtype("lstsq", a, b);
  const Array* shares = options.rcond ? ops::Access::array(*options.rcond) : nullptr;
  if (a.ndim() != 2 || b.ndim() > 2 || (shares != nullptr && shares->ndim() > 0)) {
    fail<ValueError>("lstsq: it takes no batch and one tolerance, but the shapes are {} and {}",
                     a.shape(), b.shape());
  }
  Matrices left("lstsq", a, dtype);
  Array right = sides("lstsq", a, b, dtype).values(0);
  Spectrum spectrum = ops::singular_spectrum(left, Vectors::thin);
  RankOptions tolerance = {options.rcond};
  if (options.rcond && !is_complex(ops::promote("lstsq", spectrum.unit, *options.rcond))) {
    // As in LAPACK, a negative one asks for the precision of the dtype.
    Array rtol = ones_like(spectrum.unit(0, 0)) * *options.rcond;
    tolerance.rtol = where(rtol < 0, epsilon_of(spectrum.unit.dtype()), rtol);
  }
  Array is_significant = significant(left, spectrum, tolerance);
  Array x = matmul(divided_vectors(left, spectrum, is_significant),
                   matmul(adjoint(spectrum.left(0)), right));
  Array rank = count_nonzero(is_significant);
  bool has_residuals = left.rows() > left.columns() && rank.item<std::int64_t>() == left.columns();
  Array residuals = has_residuals ? sum(square(abs(matmul(left.values(0), x) - right)), 0)
                                  : zeros(0, {spectrum.unit.dtype(), a.device()});
  return {left.rounded(b.ndim() == 1 ? squeeze(x, 1) : x), left.rounded(residuals), rank,
          left.finished(spectrum.values())};
}

Array matrix_norm(const Array& x, const MatrixNormOptions& options) {
  Array norms = norm_of_matrices("matrix_norm", x, options.ord);
  return options.keepdims ? expand_dims(norms, {-2, -1}) : norms;
}

Array norm(const Array& x, const NormOptions& options) {
  auto axes = ops::checked_axes("norm", options.axis, ops::node_of("norm", x).shape.size());
  const std::optional<NormOrder>& ord = options.ord;
  bool is_plain = !ord && (ops::Access::is_all(options.axis) || axes.size() == 2);
  if (is_plain || (axes.size() == 1 && !(ord && ord->name))) {
    return vector_norm(x, options.axis, {options.keepdims, ord ? ord->number : 2});
  }
  if (axes.size() == 1) {
    fail<ValueError>("norm: fro and nuc are norms of matrices, and need two axes, not one");
  }
  if (axes.size() != 2) {
    fail<ValueError>("norm: a norm of vectors takes one axis and one of matrices two, not {}",
                     axes.size());
  }
  Array norms = norm_of_matrices("norm", moveaxis(x, {axes[0], axes[1]}, {-2, -1}), *ord);
  return options.keepdims ? expand_dims(norms, {axes[0], axes[1]}) : norms;
}

}  // namespace plait::linalg
