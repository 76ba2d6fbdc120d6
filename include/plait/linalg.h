// Linear algebra: norms, factorisations, solvers and other functions of matrices.
//
// An array's last two axes hold the matrices, and any before them are a batch. Where a result is
// floating, integers and bool give float32, and halves are computed in float32. A matrix that
// cannot be factorised is a LinAlgError when a result is read, not at the call.
#pragma once

#include <cstdint>
#include <optional>

#include "plait/array.h"
#include "plait/manipulation.h"
#include "plait/products.h"

namespace plait::detail {
// As `VarOptionsInPlaceOfAxes`.
struct NormOptionsInPlaceOfAxes {
  AllAxes unused = all_axes;
  bool keepdims = false;
  double ord = 2;
};
}  // namespace plait::detail

namespace plait::linalg {

using plait::matmul;
using plait::matrix_transpose;
using plait::tensordot;
using plait::vecdot;

/// The options of `vector_norm`.
struct VectorNormOptions {
  /// As in `ReduceOptions`.
  bool keepdims = false;
  /// The order p. Infinity gives the greatest magnitude, its negative the least, and 0 the number
  /// of non-zero elements.
  double ord = 2;
};

/// `pow(sum(pow(abs(x), p)), 1 / p)` over `axes`, with the dtype that `mean` gives.
Array vector_norm(const Array& x, const Axes& axes = all_axes,
                  const VectorNormOptions& options = {});

/// Options follow the axes: write `vector_norm(x, all_axes, {.ord = 1})`.
Array vector_norm(const Array& x, detail::NormOptionsInPlaceOfAxes options) = delete;

/// The options of `diagonal`.
struct DiagonalOptions {
  /// 0 is the main diagonal, and positive ones are above it.
  detail::Int offset = 0;
};

/// A view of one diagonal of each matrix.
Array diagonal(const Array& x, const DiagonalOptions& options = {});

/// The options of `trace`.
struct TraceOptions {
  /// As in `DiagonalOptions`.
  detail::Int offset = 0;
  /// As in `SumOptions`.
  std::optional<DType> dtype = {};
};

/// The sum of one diagonal of each matrix.
Array trace(const Array& x, const TraceOptions& options = {});

/// The matrix whose element (i, j) is `a[i] * b[j]`. Both have one axis.
Array outer(const Array& a, const Array& b);

/// The cross products of the vectors along `axis`, whose extent is 3. The other axes broadcast.
Array cross(const Array& a, const Array& b, detail::Int axis = -1);

/// Each square matrix to the power `n`, by squaring. Integers stay so unless `n` is negative, which
/// takes the inverse first.
Array matrix_power(const Array& x, detail::Int n);

/// The `x` for which `matmul(a, x)` is `b`, where `a` is square and not singular. `b` is one vector
/// if it has one axis, and otherwise matrices whose batch broadcasts with that of `a`.
Array solve(const Array& a, const Array& b);

/// The inverse of each square matrix, which must not be singular.
Array inv(const Array& x);

/// The determinant of each square matrix.
Array det(const Array& x);

/// The result of `slogdet`.
struct SlogdetResult {
  /// Of magnitude 1, or 0 for a singular matrix.
  Array sign;
  /// The natural logarithm of the magnitude. It is real.
  Array logabsdet;
};

/// The determinant of each square matrix, in a form that cannot overflow.
SlogdetResult slogdet(const Array& x);

/// The options of `cholesky`.
struct CholeskyOptions {
  /// Whether to read the upper triangle, and give the U for which U^H U is the matrix.
  bool upper = false;
};

/// The lower triangular L for which L L^H is each matrix, which must be positive definite. Only its
/// lower triangle is read.
Array cholesky(const Array& x, const CholeskyOptions& options = {});

/// How many columns Q has, for a matrix of m rows and n columns.
enum class QRMode : std::uint8_t {
  /// The lesser of m and n.
  reduced,
  /// m.
  complete,
};

/// The options of `qr`.
struct QROptions {
  /// The shape of the factors.
  QRMode mode = QRMode::reduced;
};

/// The result of `qr`.
struct QRResult {
  /// With orthonormal columns.
  Array q;
  /// Upper triangular.
  Array r;
};

/// Each matrix as the product Q R.
QRResult qr(const Array& x, const QROptions& options = {});

/// The result of `eig`.
struct EigResult {
  /// Each is repeated as often as it occurs.
  Array eigenvalues;
  /// Column i has norm 1, and goes with eigenvalue i.
  Array eigenvectors;
};

/// The result of `eigh`.
using EighResult = EigResult;

/// The real eigenvalues, in ascending order, and orthonormal eigenvectors of each symmetric or
/// Hermitian matrix. Only its lower triangle is read. Here and in all that follows from eigenvalues
/// or singular values, a NaN or an infinity is a LinAlgError.
EighResult eigh(const Array& x);

/// Those eigenvalues alone, which is faster.
Array eigvalsh(const Array& x);

/// The eigenvalues, in no fixed order, and right eigenvectors of each square matrix. Both are
/// always complex.
EigResult eig(const Array& x);

/// Those eigenvalues alone, which is faster.
Array eigvals(const Array& x);

/// The options of `svd`.
struct SVDOptions {
  /// Whether `u` and `vh` are square, or have only one vector for each singular value.
  bool full_matrices = true;
};

/// The result of `svd`.
struct SVDResult {
  /// Its columns are the left singular vectors.
  Array u;
  /// The singular values, which are real, in descending order.
  Array s;
  /// Its rows are the conjugates of the right singular vectors.
  Array vh;
};

/// Each matrix as the product U diag(S) V^H.
SVDResult svd(const Array& x, const SVDOptions& options = {});

/// The singular values alone, which is faster.
Array svdvals(const Array& x);

/// The options of `matrix_rank` and `pinv`.
struct RankOptions {
  /// Singular values up to this share of the greatest count as 0. An array gives a share for each
  /// matrix. If left out, the longer extent times the epsilon of the dtype.
  std::optional<Operand> rtol = {};
};

/// The int64 number of singular values of each matrix that do not count as 0.
Array matrix_rank(const Array& x, const RankOptions& options = {});

/// The Moore-Penrose inverse of each matrix.
Array pinv(const Array& x, const RankOptions& options = {});

/// The options of `lstsq`.
struct LstsqOptions {
  /// One value, as `RankOptions::rtol`. A negative one stands for the epsilon of the dtype.
  std::optional<Operand> rcond = {};
};

/// The result of `lstsq`.
struct LstsqResult {
  /// The `x` of least norm among those that bring `matmul(a, x)` nearest to `b`.
  Array solution;
  /// The squared distance for each column of `b`. It is empty unless `a` has full rank and more
  /// rows than columns.
  Array residuals;
  /// As `matrix_rank` gives it.
  Array rank;
  /// Those of `a`.
  Array singular_values;
};

/// Least squares for one matrix `a`, and a vector or matrix `b`. If `a` has more rows than columns
/// the call waits, as the shape of the residuals depends on the rank.
LstsqResult lstsq(const Array& a, const Array& b, const LstsqOptions& options = {});

/// The norms of matrices that no number stands for.
enum class NamedNorm : std::uint8_t {
  /// Frobenius's: the Euclidean norm of all the elements.
  fro,
  /// The nuclear one: the sum of the singular values.
  nuc,
};

/// Which norm to take: a number or a name.
struct NormOrder {
  /// From a number, which may be infinite.
  NormOrder(double order) : number(order) {}
  /// From a name.
  NormOrder(NamedNorm norm) : name(norm) {}

  /// It counts only if there is no name.
  double number = 0;
  /// The name, if it was made from one.
  std::optional<NamedNorm> name;
};

/// The options of `matrix_norm`.
struct MatrixNormOptions {
  /// Whether the last two axes stay, with extent 1.
  bool keepdims = false;
  /// 1 is the greatest sum of magnitudes in a column, infinity that in a row, and 2 the greatest
  /// singular value. Their negatives give the least.
  NormOrder ord = NamedNorm::fro;
};

/// A norm of each matrix. It is real.
Array matrix_norm(const Array& x, const MatrixNormOptions& options = {});

/// The options of `norm`.
struct NormOptions {
  /// If left out, the Euclidean norm of all the elements along the axes.
  std::optional<NormOrder> ord = {};
  /// One axis or two. `x` itself may have more only if `ord` is left out too.
  Axes axis = all_axes;
  /// As in `ReduceOptions`.
  bool keepdims = false;
};

/// NumPy's `norm`: `vector_norm` over one axis, and `matrix_norm` over two.
Array norm(const Array& x, const NormOptions& options = {});

}  // namespace plait::linalg
