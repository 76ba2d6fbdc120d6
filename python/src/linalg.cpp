// The submodule `plait.linalg`.
#include "plait/linalg.h"

#include "bindings.h"
#include "core/fail.h"
#include "function.h"
#include "named_tuple.h"
#include "plait/errors.h"

namespace plait::python {
namespace {

// Adds a function of one array.
void define_plain(nb::module_& module, const std::string& name, const char* doc,
                  Array (*function)(const Array&)) {
  define(module, name + "(x: Array, /) -> Array", doc,
         [function](const Call& call) { return function(call["x"].array()); });
}

linalg::NormOrder order_of(const Argument& ord) {
  if (!nb::isinstance<nb::str>(ord.object())) return ord.real();
  return ord.choice({"fro", "nuc"}) == 0 ? linalg::NamedNorm::fro : linalg::NamedNorm::nuc;
}

std::optional<Operand> tolerance_of(const Argument& rtol) {
  if (rtol.is_none()) return {};
  return rtol.operand();
}

void bind_elements(nb::module_& module) {
  define(module, "diagonal(x: Array, /, *, offset: SupportsIndex = 0) -> Array",
         "A read-only view of one diagonal of each matrix. Positive offsets are above the main "
         "one.",
         [](const Call& call) {
           nb::object object = call["x"].array_object();
           const Variable& x = *Variable::inside(object);
           Array viewed = linalg::diagonal(x.probe(), {call["offset"].integer()});
           return x.view(viewed, /*read_only=*/true).value();
         });
  define(module,
         "trace(x: Array, /, *, offset: SupportsIndex = 0, dtype: DTypeLike | None = None) -> "
         "Array",
         "The sum of one diagonal of each matrix, with the dtype that `sum` gives.",
         [](const Call& call) {
           return linalg::trace(call["x"].array(),
                                {call["offset"].integer(), call["dtype"].optional_dtype()});
         });
  define(module, "outer(x1: Array, x2: Array, /) -> Array",
         "The matrix whose element (i, j) is `x1[i] * x2[j]`.",
         [](const Call& call) { return linalg::outer(call["x1"].array(), call["x2"].array()); });
  define(module, "cross(x1: Array, x2: Array, /, *, axis: SupportsIndex = -1) -> Array",
         "The cross products of the vectors along `axis`, whose extent is 3.",
         [](const Call& call) {
           return linalg::cross(call["x1"].array(), call["x2"].array(), call["axis"].integer());
         });
}

void bind_solvers(nb::module_& module) {
  define(
      module, "solve(x1: Array, x2: Array, /) -> Array",
      "The `x` for which `x1 @ x` is `x2`, where `x1` is square and not singular.\n\n`x2` is one "
      "vector if it has one axis, and otherwise matrices whose batch broadcasts with that of "
      "`x1`.",
      [](const Call& call) { return linalg::solve(call["x1"].array(), call["x2"].array()); });
  define_plain(module, "inv", "The inverse of each square matrix, which must not be singular.",
               linalg::inv);
  define(module, "matrix_power(x: Array, n: SupportsIndex, /) -> Array",
         "Each square matrix to the power `n`. A negative one takes the inverse first.",
         [](const Call& call) {
           std::int64_t n = call["n"].integer();
           // That saturates, which would give another power.
           if (!checked(PyNumber_Index(call["n"].object().ptr())).equal(nb::int_(n))) {
             fail<ValueError>("matrix_power: n must fit in int64");
           }
           return linalg::matrix_power(call["x"].array(), n);
         });
  define_plain(module, "det", "The determinant of each square matrix.", linalg::det);
  NamedTuple logarithmic(module, "SlogdetResult", "What `slogdet` gives.",
                         {{"sign", "Of magnitude 1, or 0 for a singular matrix."},
                          {"logabsdet", "The natural logarithm of the magnitude."}});
  define(module, "slogdet(x: Array, /) -> SlogdetResult",
         "The determinant of each square matrix, in a form that cannot overflow.",
         [logarithmic](const Call& call) {
           auto [direction, logarithm] = linalg::slogdet(call["x"].array());
           return logarithmic({direction, logarithm});
         });
  define(
      module, "cholesky(x: Array, /, *, upper: bool = False) -> Array",
      "The lower triangular L for which L L^H is each positive definite matrix, or with `upper` "
      "the U for which U^H U is. Only that triangle of `x` is read.",
      [](const Call& call) { return linalg::cholesky(call["x"].array(), {call["upper"].flag()}); });
  NamedTuple factors(module, "QRResult", "What `qr` gives.",
                     {{"Q", "With orthonormal columns."}, {"R", "Upper triangular."}});
  define(module, "qr(x: Array, /, *, mode: Literal['reduced', 'complete'] = 'reduced') -> QRResult",
         "Each matrix as the product `Q @ R`. A complete Q is square.",
         [factors](const Call& call) {
           auto mode = static_cast<linalg::QRMode>(call["mode"].choice({"reduced", "complete"}));
           auto [q, r] = linalg::qr(call["x"].array(), {mode});
           return factors({q, r});
         });
}

void define_eigen(nb::module_& module, const std::string& name, const char* result, const char* doc,
                  linalg::EigResult (*function)(const Array&)) {
  NamedTuple pairs(module, result, ("What `" + name + "` gives.").c_str(),
                   {{"eigenvalues", "Each is repeated as often as it occurs."},
                    {"eigenvectors", "Column i has norm 1, and goes with eigenvalue i."}});
  define(module, name + "(x: Array, /) -> " + result, doc, [pairs, function](const Call& call) {
    auto [values, vectors] = function(call["x"].array());
    return pairs({values, vectors});
  });
}

void bind_eigenvalues(nb::module_& module) {
  define_eigen(module, "eigh", "EighResult",
               "The real eigenvalues, in ascending order, and orthonormal eigenvectors of each "
               "symmetric or Hermitian matrix. Only its lower triangle is read.",
               linalg::eigh);
  define_plain(module, "eigvalsh", "The eigenvalues of `eigh` alone, which is faster.",
               linalg::eigvalsh);
  define_eigen(module, "eig", "EigResult",
               "The eigenvalues, in no fixed order, and right eigenvectors of each square matrix. "
               "Both are always complex.",
               linalg::eig);
  define_plain(module, "eigvals", "The eigenvalues of `eig` alone, which is faster.",
               linalg::eigvals);
}

void bind_singular_values(nb::module_& module) {
  NamedTuple factors(module, "SVDResult", "What `svd` gives.",
                     {{"U", "Its columns are the left singular vectors."},
                      {"S", "The singular values, in descending order."},
                      {"Vh", "Its rows are the conjugates of the right singular vectors."}});
  define(module, "svd(x: Array, /, *, full_matrices: bool = True) -> SVDResult",
         "Each matrix as the product U diag(S) Vh. U and Vh are square, or without `full_matrices` "
         "have only one vector for each singular value.",
         [factors](const Call& call) {
           auto [u, s, vh] = linalg::svd(call["x"].array(), {call["full_matrices"].flag()});
           return factors({u, s, vh});
         });
  define_plain(module, "svdvals", "The singular values alone, which is faster.", linalg::svdvals);
  define(module, "matrix_rank(x: Array, /, *, rtol: float | Array | None = None) -> Array",
         "The number of singular values of each matrix above `rtol` times the greatest.\n\nThe "
         "default is the longer extent times the epsilon of the dtype.",
         [](const Call& call) {
           return linalg::matrix_rank(call["x"].array(), {tolerance_of(call["rtol"])});
         });
  define(module, "pinv(x: Array, /, *, rtol: float | Array | None = None) -> Array",
         "The Moore-Penrose inverse of each matrix, with `rtol` as in `matrix_rank`.",
         [](const Call& call) {
           return linalg::pinv(call["x"].array(), {tolerance_of(call["rtol"])});
         });
  NamedTuple fit(module, "LstsqResult", "What `lstsq` gives.",
                 {{"solution", "Of the least norm among the best."},
                  {"residuals",
                   "The squared distance for each column of `b`. It is empty unless `a` has full "
                   "rank and more rows than columns."},
                  {"rank", "As `matrix_rank` gives it."},
                  {"singular_values", "Those of `a`."}});
  define(module, "lstsq(a: Array, b: Array, rcond: float | None = None) -> LstsqResult",
         "The `x` that brings `a @ x` nearest to `b`, for one matrix `a`. `rcond` is the `rtol` of "
         "`matrix_rank`, but a negative one means the epsilon of the dtype.\n\nIf `a` has more "
         "rows than columns the call waits, as the shape of the "
         "residuals depends on the rank.",
         [fit](const Call& call) {
           auto [x, residuals, rank, values] =
               linalg::lstsq(call["a"].array(), call["b"].array(), {tolerance_of(call["rcond"])});
           return fit({x, residuals, rank, values});
         });
}

void bind_norms(nb::module_& module) {
  define(module,
         "vector_norm(x: Array, /, *, axis: ShapeLike | None = None, keepdims: bool = False, "
         "ord: float = 2) -> Array",
         "`sum(abs(x) ** ord) ** (1 / ord)` over one axis, several, or by default all, without "
         "overflow or underflow on the way.\n\nAn `ord` of inf gives the greatest magnitude, -inf "
         "the least, and 0 the number of non-zero elements.",
         [](const Call& call) {
           return linalg::vector_norm(call["x"].array(), call["axis"].axes(),
                                      {call["keepdims"].flag(), call["ord"].real()});
         });
  define(module,
         "matrix_norm(x: Array, /, *, keepdims: bool = False, "
         "ord: float | Literal['fro', 'nuc'] | None = 'fro') -> Array",
         "A norm of each matrix: Frobenius's, or with 'nuc' the sum of the singular values.\n\nAn "
         "`ord` of 1 gives the greatest sum of magnitudes in a column, inf that in a row, and 2 "
         "the greatest singular value. Their negatives give the least.",
         [](const Call& call) {
           linalg::MatrixNormOptions options{call["keepdims"].flag()};
           if (!call["ord"].is_none()) options.ord = order_of(call["ord"]);
           return linalg::matrix_norm(call["x"].array(), options);
         });
  define(module,
         "norm(x: Array, ord: float | Literal['fro', 'nuc'] | None = None, "
         "axis: ShapeLike | None = None, keepdims: bool = False) -> Array",
         "NumPy's `norm`: `vector_norm` over one axis, and `matrix_norm` over two. With neither "
         "`ord` nor `axis`, the Euclidean norm of all the elements.",
         [](const Call& call) {
           linalg::NormOptions options{{}, call["axis"].axes(), call["keepdims"].flag()};
           if (!call["ord"].is_none()) options.ord = order_of(call["ord"]);
           return linalg::norm(call["x"].array(), options);
         });
}

}  // namespace

void bind_linalg(nb::module_& module) {
  nb::module_ submodule = module.def_submodule("linalg", "Linear algebra.");
  nb::exception<LinAlgError>(submodule, "LinAlgError", PyExc_ValueError).attr("__doc__") =
      "A matrix could not be factorised. It is raised when a result is read.";
  for (const char* name : {"matmul", "matrix_transpose", "tensordot", "vecdot"}) {
    submodule.attr(name) = module.attr(name);
  }
  bind_elements(submodule);
  bind_solvers(submodule);
  bind_eigenvalues(submodule);
  bind_singular_values(submodule);
  bind_norms(submodule);
}

}  // namespace plait::python
