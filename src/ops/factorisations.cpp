// Lays matrices out for the routines, and turns their statuses into errors that wait for nothing.
#include "ops/factorisations.h"

#include <algorithm>
#include <cfloat>
#include <initializer_list>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "graph/make.h"
#include "graph/routines/factorisation.h"
#include "ops/check.h"
#include "ops/complex.h"
#include "ops/libraries.h"
#include "ops/operands.h"
#include "ops/promote.h"
#include "ops/requirement.h"
#include "plait/complex.h"
#include "plait/creation.h"
#include "plait/elementwise.h"
#include "plait/indexing.h"
#include "plait/linalg.h"
#include "plait/manipulation.h"
#include "plait/rearrange.h"
#include "plait/reduction.h"

namespace plait::ops {
namespace {

using Form = graph::Factorisation::Form;
using Kind = graph::Factorisation::Kind;
using graph::RoutineResult;

// Beyond these, workspaces of about 2 n^2 and 5 n^2 elements outgrow the libraries' integers.
constexpr std::int64_t kMaxEighOrder = 32766;
constexpr std::int64_t kMaxSvdOrder = 20723;

// A fault's code is one of these, the second plus the matrix's place.
constexpr std::int32_t kOnlyMatrix = 1;
constexpr std::int32_t kFirstOfBatch = 2;

constexpr char kSingular[] = "is singular";
constexpr char kIndefinite[] = "is not positive definite";
constexpr char kNotFinite[] = "holds a NaN or an infinity";
constexpr char kNotConverged[] = "made the iteration fail to converge";

template <const char* Cause>
std::string complain(const FaultSite& site, std::int32_t code) {
  if (code == kOnlyMatrix) fail<LinAlgError>("{}: the matrix {}", site.function, Cause);
  fail<LinAlgError>("{}: matrix {} of the batch {}", site.function, code - kFirstOfBatch, Cause);
}

// For each matrix, 0 unless it has `failed`.
Array fault_codes(const Matrices& x, const Array& failed) {
  std::int64_t first = x.batch.empty() ? kOnlyMatrix : kFirstOfBatch;
  std::int64_t end = first + x.count();
  return where(failed, arange(first, end, {counting_dtype(end), failed.device()}), 0);
}

// `y`, which is real, but reading the part for a matrix that has a code throws.
template <const char* Cause>
Array guarded(const Matrices& x, const Array& codes, const Array& y) {
  return unless_coded(x.function, align(codes, 0, y.ndim()), y, complain<Cause>);
}

// Both ways between matrices and the real arrays that routines take. They are views.
Array by_columns(const Array& matrices) {
  Array columns = matrix_transpose(matrices);
  return is_complex(columns.dtype()) ? interleaved(columns) : columns;
}
Array by_rows(const Array& stored) {
  return matrix_transpose(stored.ndim() == 4 ? from_interleaved(stored) : stored);
}

Form form_of(Kind kind, const Matrices& x, std::int64_t vectors = 0) {
  return {kind, x.values.dtype(), x.count(), x.rows(), x.columns(), vectors};
}

std::vector<RoutineResult> results_of(const Form& form) {
  auto numbers = [&](DType dtype, Shape shape) {
    if (is_complex(dtype)) shape.push_back(2);
    return RoutineResult{real_like(dtype), std::move(shape)};
  };
  auto matrix = [&](std::int64_t rows, std::int64_t columns) {
    return numbers(form.dtype, {form.batch, columns, rows});
  };
  DType real = real_like(form.dtype);
  std::int64_t n = form.columns;
  RoutineResult status{int32, form.batch};
  RoutineResult vectors = matrix(form.rows, form.vectors);
  std::vector<RoutineResult> results = {{real, {form.batch, n}}, status, vectors};
  switch (form.kind) {
    case Kind::lu: return {matrix(n, n), {int32, {form.batch, n}}, status};
    case Kind::cholesky: return {matrix(n, n), status};
    case Kind::qr:
      return {matrix(form.rows, n), numbers(form.dtype, {form.batch, form.least_extent()})};
    case Kind::substitute:
    case Kind::reflect: return {vectors};
    case Kind::eigh: break;
    case Kind::eig:
      results[0].shape = is_complex(form.dtype) ? Shape{form.batch, n, 2} : Shape{form.batch, 2, n};
      break;
    case Kind::svd: results.push_back(matrix(n, n)); break;
  }
  if (form.vectors == 0) results.resize(2);
  return results;
}

void check_limits(const char* function, const Form& form) {
  std::int64_t widest = std::max(form.columns, form.vectors);
  if (widest > INT32_MAX / form.rows) {
    fail<ValueError>("{}: a matrix of shape {} is too large; the limit is {} elements", function,
                     Shape{form.rows, widest}, INT32_MAX);
  }
  if (form.vectors == 0 || (form.kind != Kind::eigh && form.kind != Kind::svd)) return;
  std::int64_t most = form.kind == Kind::eigh ? kMaxEighOrder : kMaxSvdOrder;
  if (form.columns > most) {
    fail<ValueError>(
        "{}: a matrix with {} values is too large to find vectors for; the limit is {}", function,
        form.columns, most);
  }
}

// Where an input is empty, the results are zeros.
std::vector<Array> run(const char* function, const Form& form,
                       std::initializer_list<const Array*> inputs) {
  std::vector<graph::NodeRef> nodes;
  for (const Array* input : inputs) nodes.push_back(ref_of(function, *input));
  std::vector<RoutineResult> results = results_of(form);
  std::vector<Array> arrays;
  if (std::any_of(nodes.begin(), nodes.end(), [](const auto& node) { return node->size == 0; })) {
    Device device = Access::device(nodes[0]->device);
    for (const auto& [dtype, shape] : results) arrays.push_back(zeros(shape, {dtype, device}));
    return arrays;
  }
  check_limits(function, form);
  for (const RoutineResult& result : results) check_shape(function, result.shape);
  nodes = graph::run(std::make_shared<graph::Factorisation>(form), results, nodes);
  for (graph::NodeRef& node : nodes) arrays.push_back(admitted(std::move(node)));
  return arrays;
}

std::vector<Array> run(const Matrices& x, Kind kind) {
  Array stored = by_columns(x.values);
  return run(x.function, form_of(kind, x), {&stored});
}

Array places(const Array& like, std::int64_t first, std::int64_t count) {
  return arange(first, first + count, {counting_dtype(first + count), like.device()});
}

Array reinterpreted(const Array& x, DType dtype) {
  graph::NodeRef node(Access::node(x));
  node = graph::map(ir::Op::bitcast, dtype, {&node, 1});
  return admitted(std::move(node));
}

// The power of two that brings a magnitude among those whose fourth powers are normal.
Array unit_for(const Array& peak) {
  bool is_wide = peak.dtype() == float64;
  Array bits = reinterpreted(maximum(peak, is_wide ? DBL_MIN : FLT_MIN), is_wide ? uint64 : uint32);
  Array power = reinterpreted(bits & (is_wide ? 0x7ff0000000000000 : 0x7f800000), peak.dtype());
  double greatest = is_wide ? 0x1p200 : 0x1p20;
  return power / clip(power, 1 / greatest, greatest);
}

// One of the iterative routines. Given a NaN they may hang or end the process, so they get zeros.
// The Jacobi methods of cuSOLVER are not documented to scale their input, so that is done here.
Spectrum iterated(const Matrices& x, Kind kind, std::int64_t vectors) {
  Array stored = by_columns(x.values);
  Array peak = zeros({x.count()}, {stored.dtype(), stored.device()});
  if (stored.size() > 0) {
    peak = max(abs(stored), stored.ndim() == 4 ? Axes(1, 2, 3) : Axes(1, 2));
  }
  Array is_finite = isfinite(peak);
  Array unit = unit_for(peak);
  stored = where(align(is_finite, 0, stored.ndim()), stored / align(unit, 0, stored.ndim()), 0);
  stored = guarded<kNotFinite>(x, fault_codes(x, !is_finite), stored);

  std::vector<Array> results = run(x.function, form_of(kind, x, vectors), {&stored});
  Array codes = fault_codes(x, results[1] != 0);
  auto checked = [&](std::size_t i) { return guarded<kNotConverged>(x, codes, results[i]); };
  Spectrum spectrum{checked(0), unit(Slice(), newaxis)};
  if (results.size() > 3) spectrum.left = by_rows(checked(2));
  if (results.size() > 2) spectrum.right = by_rows(checked(results.size() - 1));
  return spectrum;
}

// The scales of Householder vectors, changed so that each reflection is unitary. Libraries miss
// that where the squares of what is left of a column underflow.
Array exact_scales(const Array& reflectors, const Array& stored) {
  Array scales = stored.ndim() == 3 ? from_interleaved(stored) : stored;
  Array below = tril(reflectors, -1)(Slice(), Slice(), Slice(0, scales.shape(1)));
  auto squared = [](const Array& z) { return real(z * conj(z)); };
  Array gain = 2 * real(scales) / (squared(scales) * (1 + sum(squared(below), 1)));
  return stored * align(where(scales == 0, 1, gain), {0, 1}, stored.ndim());
}

Spectrum eigen(const Matrices& x, Kind kind, Vectors vectors) {
  Spectrum spectrum = iterated(x, kind, vectors == Vectors::none ? 0 : x.rows());
  if (vectors != Vectors::none && x.rows() == 0) spectrum.right = identities(x, 0, 0);
  return spectrum;
}

// The complex eigenvectors of real matrices, from their conjugate pairs of columns.
Array unpaired(const Array& columns, const Array& imaginary_values) {
  auto neighbours = [&](std::int64_t step) {
    return take(columns, places(columns, step, columns.shape(2)), 2, {.mode = IndexMode::clip});
  };
  Array is_first = (imaginary_values > 0)(Slice(), newaxis);
  Array is_second = (imaginary_values < 0)(Slice(), newaxis);
  return make_complex(where(is_second, neighbours(-1), columns),
                      where(is_first, neighbours(1), where(is_second, -columns, 0)));
}

Shape joined(const Shape& head, const Shape& tail, std::size_t from = 0) {
  Shape shape = head;
  for (std::size_t axis = from; axis < tail.size(); ++axis) shape.push_back(tail[axis]);
  return shape;
}

// `y`, whose first axis counts the matrices of one batch, for those of a batch that repeats it.
Array repeated(const Array& y, const Shape& from, const Shape& to) {
  Shape each = joined({}, y.shape(), 1);
  Array flat = reshape(y, joined(from, element_count(each)));
  return reshape(broadcast_to(flat, joined(to, element_count(each))),
                 joined(element_count(to), each));
}

}  // namespace

void check_matrices(const char* function, const Array& x) {
  const Shape& shape = node_of(function, x).shape;
  if (shape.size() < 2) {
    fail<ValueError>("{}: an array of shape {} holds no matrix; it needs at least two axes",
                     function, shape);
  }
}

void check_square(const char* function, const Array& x) {
  check_matrices(function, x);
  if (x.shape(-1) != x.shape(-2)) {
    fail<ValueError>("{}: the matrices must be square, but the shape is {}", function, x.shape());
  }
}

Matrices::Matrices(const char* called, const Array& x, std::optional<DType> as) : function(called) {
  check_matrices(function, x);
  for (int axis = 0; axis < x.ndim() - 2; ++axis) batch.push_back(x.shape(axis));
  dtype = as.value_or(x.dtype());
  if (!is_complex(dtype)) dtype = real_dtype(dtype);
  values =
      reshape(astype(x, widen_halves(dtype)), {element_count(batch), x.shape(-2), x.shape(-1)});
}

Array Matrices::unflattened(const Array& result) const {
  return reshape(result, joined(batch, result.shape(), 1));
}

Array Matrices::rounded(const Array& result) const {
  return is_half(dtype) && is_floating(result.dtype()) ? astype(result, dtype) : result;
}

Array identities(const Matrices& like, std::int64_t rows, std::int64_t columns) {
  Array ones = eye(rows, columns, {.dtype = bool_, .device = like.values.device()});
  return broadcast_to(astype(ones, like.values.dtype()), {like.count(), rows, columns});
}

Array solved(const Matrices& a, const Matrices& b) {
  Shape batch = common_shape(a.function, a.batch, b.batch);
  Shape shape = joined(batch, b.values.shape(), 1);
  check_shape(a.function, shape);

  // Along the last axes of the batch that repeat A, the matrices of B are just more columns.
  Shape outer = batch;
  std::int64_t vectors = b.columns();
  for (std::size_t i = 1; i <= batch.size(); ++i) {
    std::int64_t& extent = outer[batch.size() - i];
    bool repeats = i > a.batch.size() || a.batch[a.batch.size() - i] == 1;
    if (!repeats || a.rows() * vectors * extent > INT32_MAX) break;
    vectors *= std::exchange(extent, 1);
  }

  std::vector<Array> lu = run(a, Kind::lu);
  Array factors = repeated(lu[0], a.batch, outer);
  Array pivots = repeated(lu[1], a.batch, outer);
  Array codes = repeated(fault_codes(a, lu[2] != 0), a.batch, outer);
  Array sides = repeated(by_columns(b.values), b.batch, batch);
  Form form = form_of(Kind::substitute, a, vectors);
  form.batch = element_count(outer);
  Array x = guarded<kSingular>(a, codes, run(a.function, form, {&factors, &pivots, &sides})[0]);
  return reshape(by_rows(reshape(x, sides.shape())), shape);
}

Array signed_pivots(const Matrices& x) {
  std::vector<Array> lu = run(x, Kind::lu);
  Array pivots = linalg::diagonal(by_rows(lu[0]));
  pivots = where(lu[1] == places(pivots, 1, x.rows()), pivots, -pivots);
  // cuSOLVER may divide by a pivot of 0, which makes the later ones NaN.
  return where((lu[2] == 0)(Slice(), newaxis), pivots, 0);
}

Array cholesky_factor(const Matrices& x) {
  if (x.values.size() == 0) return zeros_like(x.values);
  std::vector<Array> results = run(x, Kind::cholesky);
  // Not every library takes a NaN for a failure. It spreads to the diagonal of its row.
  Array has_nan = any(isnan(real(linalg::diagonal(by_rows(results[0])))), 1);
  Array codes = fault_codes(x, (results[1] != 0) | has_nan);
  return tril(by_rows(guarded<kIndefinite>(x, codes, results[0])));
}

QRFactors qr_factors(const Matrices& x, bool is_complete) {
  std::int64_t inner = is_complete ? x.rows() : std::min(x.rows(), x.columns());
  if (x.values.size() == 0) {
    return {identities(x, x.rows(), inner), zeros_like(x.values(Slice(), Slice(0, inner)))};
  }
  // cuBLAS squares the elements of a column without scaling them.
  Array stored = by_columns(x.values);
  Array peak = max(abs(stored), stored.ndim() == 4 ? Axes(2, 3) : Axes(2), {.keepdims = true});
  Array unit = where(isfinite(peak), unit_for(peak), 1);
  stored = stored / unit;
  std::vector<Array> packed = run(x.function, form_of(Kind::qr, x), {&stored});
  Array scales = exact_scales(by_rows(packed[0]), packed[1]);
  Array q = run(x.function, form_of(Kind::reflect, x, inner), {&packed.front(), &scales})[0];
  return {by_rows(q), triu(by_rows(packed[0] * unit)(Slice(), Slice(0, inner)))};
}

Array Spectrum::values() const {
  // A complex product would turn one infinite part into two NaNs.
  if (!is_complex(scaled.dtype())) return scaled * unit;
  return make_complex(real(scaled) * unit, imag(scaled) * unit);
}

Spectrum hermitian_spectrum(const Matrices& x, Vectors vectors) {
  Matrices whole = x;
  Array column = places(x.values, 0, x.rows());
  Array row = column(Slice(), newaxis);
  whole.values = where(row > column, x.values, conj(matrix_transpose(x.values)));
  if (is_complex(x.dtype)) whole.values = where(row == column, real(x.values), whole.values);
  Spectrum spectrum = eigen(whole, Kind::eigh, vectors);
  if (vectors == Vectors::none || !has_nvidia_libraries(x.values)) return spectrum;
  // cuSOLVER's rotations lose their unit length where squares underflow, as in a matrix of ones.
  whole.values = spectrum.right;
  spectrum.right = qr_factors(whole, false).q;
  return spectrum;
}

Spectrum general_spectrum(const Matrices& x, Vectors vectors) {
  Spectrum spectrum = eigen(x, Kind::eig, vectors);
  if (is_complex(x.dtype)) {
    spectrum.scaled = from_interleaved(spectrum.scaled);
    return spectrum;
  }
  Array imaginary = spectrum.scaled(Slice(), 1);
  spectrum.scaled = make_complex(spectrum.scaled(Slice(), 0), imaginary);
  if (vectors != Vectors::none) spectrum.right = unpaired(spectrum.right, imaginary);
  return spectrum;
}

Spectrum singular_spectrum(const Matrices& x, Vectors vectors) {
  // cuSOLVER takes no wide matrix, but the conjugate transpose has the same vectors, swapped.
  bool is_wide = x.rows() < x.columns();
  Matrices tall = x;
  if (is_wide) tall.values = conj(matrix_transpose(x.values));
  std::int64_t count = vectors == Vectors::full ? tall.rows() : tall.columns();
  Spectrum spectrum = iterated(tall, Kind::svd, vectors == Vectors::none ? 0 : count);
  if (vectors != Vectors::none && tall.columns() == 0) {
    spectrum.left = identities(x, tall.rows(), count);
    spectrum.right = identities(x, 0, 0);
  }
  if (is_wide) std::swap(spectrum.left, spectrum.right);
  return spectrum;
}

}  // namespace plait::ops
