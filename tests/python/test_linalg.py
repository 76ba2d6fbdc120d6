"""`plait.linalg` beside NumPy: by value where the answer is unique, and else by its properties."""

import pickle

import numpy as np
import plait as pl
import pytest
from plait import linalg as la

pytestmark = pytest.mark.many_kernels

# One matrix, a batch small enough for every batched form on CUDA, one that only some of them take,
# and one that none does. Then the empty ones.
SQUARE = [(1, 1), (5, 5), (3, 3, 4, 4), (3, 33, 33), (2, 40, 40), (0, 0), (2, 0, 0), (0, 3, 3)]
OBLONG = [(6, 2), (2, 6), (9, 5, 3), (9, 3, 5), (2, 40, 7), (3, 0), (2, 0, 3)]


@pytest.fixture(params=["float32", "float64", "complex64", "complex128"])
def dtype(request, device):
    try:
        pl.zeros((), dtype=request.param)
    except TypeError as refusal:
        pytest.skip(str(refusal))
    return np.dtype(request.param)


def noise(shape, dtype, seed=0):
    real, imaginary = np.random.default_rng(seed).standard_normal((2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def adjoint(x):
    return np.conj(np.matrix_transpose(x))


def invertible(shape, dtype):
    """Well conditioned, but in need of pivoting."""
    scales = np.linspace(1, 2, shape[-1])
    return (np.linalg.qr(noise(shape, dtype)).Q * scales).astype(dtype)


def positive_definite(shape, dtype):
    x = invertible(shape, dtype)
    return x @ adjoint(x)


def real_like(dtype):
    return np.finfo(dtype).dtype


def assert_near(got, expected, dtype):
    """Relative to the largest element, as the errors of factorisations are."""
    got, expected = np.asarray(got), np.asarray(expected)
    assert (got.dtype, got.shape) == (dtype, expected.shape)
    bound = 400 * np.finfo(dtype).eps * np.max(np.abs(expected), initial=0)
    np.testing.assert_allclose(got, expected, rtol=0, atol=bound)


def assert_orthonormal(q, dtype):
    gram = adjoint(q) @ q
    assert_near(gram, np.broadcast_to(np.eye(q.shape[-1]), gram.shape), dtype)


def read(results):
    return [np.asarray(x) for x in results]


def test_inverses_and_determinants(dtype):
    for shape in SQUARE:
        x = invertible(shape, dtype)
        assert_near(la.inv(pl.asarray(x)), np.linalg.inv(x), dtype)
        assert_near(la.det(pl.asarray(x)), np.linalg.det(x), dtype)
        got, expected = la.slogdet(pl.asarray(x)), np.linalg.slogdet(x)
        assert_near(got.sign, expected.sign, dtype)
        assert_near(got.logabsdet + 1, expected.logabsdet + 1, real_like(dtype))


def test_solve_broadcasts_both_batches(dtype):
    for left, right in [
        ((4, 4), (4,)),
        ((4, 4, 4), (4,)),
        ((4, 4), (2, 3, 4, 2)),
        ((2, 1, 4, 4), (3, 4, 2)),
        ((3, 4, 4), (2, 1, 4, 5)),
        ((2, 40, 40), (2, 40, 1)),
        ((2, 4, 4), (2, 4, 600)),
        ((2, 4, 4), (4, 0)),
        ((4, 4), (0, 4, 2)),
        ((0, 0), (0,)),
    ]:
        a, b = invertible(left, dtype), noise(right, dtype, seed=1)
        assert_near(la.solve(pl.asarray(a), pl.asarray(b)), np.linalg.solve(a, b), dtype)


def test_cholesky_reads_one_triangle(dtype):
    for shape in SQUARE:
        x = positive_definite(shape, dtype)
        expected = np.linalg.cholesky(x)
        junk = np.triu(np.full(shape, np.nan, dtype), 1)
        lower = np.asarray(la.cholesky(pl.asarray(x + junk)))
        assert_near(lower, expected, dtype)
        assert not np.triu(lower, 1).any()
        assert_near(la.cholesky(pl.asarray(x + junk.mT), upper=True), adjoint(expected), dtype)


@pytest.mark.parametrize("mode", ["reduced", "complete"])
def test_qr(dtype, mode):
    for shape in SQUARE + OBLONG:
        x = noise(shape, dtype)
        q, r = read(la.qr(pl.asarray(x), mode=mode))
        assert (q.shape, r.shape) == tuple(part.shape for part in np.linalg.qr(x, mode))
        assert_orthonormal(q, dtype)
        assert not np.tril(r, -1).any()
        assert_near(q @ r, x, dtype)


def test_eigh_reads_the_lower_triangle(dtype):
    for shape in SQUARE:
        x = noise(shape, dtype)
        whole, expected = x + adjoint(x), np.linalg.eigvalsh(x + adjoint(x))
        given = pl.asarray(whole + np.triu(np.full(shape, np.nan, dtype), 1))
        values, vectors = read(la.eigh(given))
        assert_near(values, expected, real_like(dtype))
        assert_near(la.eigvalsh(given), expected, real_like(dtype))
        assert_orthonormal(vectors, dtype)
        assert_near(vectors * values[..., None, :] @ adjoint(vectors), whole, dtype)


def test_eig(dtype):
    result = np.result_type(dtype, np.complex64)
    for shape in SQUARE:
        x = noise(shape, dtype)
        values, vectors = read(la.eig(pl.asarray(x)))
        assert_near(vectors * values[..., None, :], x @ vectors, result)
        assert_near(np.linalg.norm(vectors, axis=-2), np.ones(shape[:-1]), real_like(dtype))
        expected = np.linalg.eigvals(x)
        for got in (values, np.asarray(la.eigvals(pl.asarray(x)))):
            if got.size:
                nearest = np.abs(got[..., None, :] - expected[..., None]).argmin(-1)
                got = np.take_along_axis(got, nearest, -1)
            assert_near(got, expected, result)


def test_the_eigenvalues_of_a_real_matrix_are_real_or_exact_conjugates(device):
    values = la.eigvals(pl.asarray([[0, -2, 0], [2, 0, 0], [0, 0, 3]]))
    first, second, third = np.sort_complex(np.asarray(values))
    assert (first, third) == (np.conj(second), 3)
    assert second == pytest.approx(2j)


@pytest.mark.parametrize("full", [False, True])
def test_svd(dtype, full):
    for shape in SQUARE + OBLONG:
        x = noise(shape, dtype)
        u, s, vh = read(la.svd(pl.asarray(x), full_matrices=full))
        expected = np.linalg.svd(x, full_matrices=full)
        assert (u.shape, vh.shape) == (expected.U.shape, expected.Vh.shape)
        assert_near(s, expected.S, real_like(dtype))
        assert_orthonormal(u, dtype)
        assert_orthonormal(adjoint(vh), dtype)
        k = s.shape[-1]
        assert_near(u[..., :k] * s[..., None, :] @ vh[..., :k, :], x, dtype)


def test_what_follows_from_singular_values(dtype):
    for shape in [(5, 5), (9, 5, 3), (2, 3, 40), (3, 0), (0, 2, 2)]:
        *batch, rows, columns = shape
        x = noise((*batch, rows, 2), dtype) @ noise((*batch, 2, columns), dtype, seed=1)
        assert_near(la.svdvals(pl.asarray(x)), np.linalg.svdvals(x), real_like(dtype))
        assert_near(la.pinv(pl.asarray(x), rtol=1e-4), np.linalg.pinv(x, rtol=1e-4), dtype)
        ranks = np.full(batch, min(2, rows, columns))
        np.testing.assert_array_equal(la.matrix_rank(pl.asarray(x)), ranks, strict=True)


def test_a_tolerance_for_each_matrix(device):
    x = pl.asarray(np.diag(np.float32([8, 2, 1e-3, 1e-9])))
    assert int(la.matrix_rank(x)) == 3
    shares = pl.asarray([0, 1e-2, 0.25, 1])
    assert la.matrix_rank(pl.stack([x] * 4), rtol=shares).tolist() == [4, 2, 1, 0]
    inverses = la.pinv(x, rtol=shares[1:3])
    assert la.diagonal(inverses).tolist() == [[0.125, 0.5, 0, 0], [0.125, 0, 0, 0]]
    assert la.pinv(pl.zeros((2, 3))).tolist() == [[0, 0]] * 3


def test_lstsq(dtype):
    repeated = noise((7, 2), dtype)[:, [0, 1, 1]]
    for a in (noise((7, 3), dtype), noise((3, 5), dtype), repeated, noise((0, 2), dtype)):
        for b in (noise((len(a),), dtype, seed=1), noise((len(a), 2), dtype, seed=1)):
            got = la.lstsq(pl.asarray(a), pl.asarray(b), 1e-5)
            solution, residuals, rank, values = np.linalg.lstsq(a, b, 1e-5)
            assert_near(got.solution, solution, dtype)
            assert_near(got.residuals, residuals, real_like(dtype))
            assert_near(got.singular_values, values, real_like(dtype))
            assert int(got.rank) == rank


def test_lstsq_takes_a_negative_tolerance_for_epsilon(device):
    fit = la.lstsq(pl.asarray([[2.0, 0], [0, 0]]), pl.asarray([4.0, 1]), rcond=-1)
    assert (fit.solution.tolist(), int(fit.rank)) == ([2, 0], 1)


@pytest.mark.parametrize(("rcond", "rank"), [(None, 1), (-1, 2), (0, 3)])
def test_lstsq_tells_epsilon_from_the_default_and_from_zero(rcond, rank):
    a = np.diag(np.float32([1, 2, 0.5, 0])) * np.finfo(np.float32).eps
    a[0, 0] = 1
    assert int(la.lstsq(pl.asarray(a), pl.ones(4), rcond).rank) == rank


def test_norms(dtype):
    x = noise((3, 4, 2), dtype)
    for order in ["fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf]:
        expected = np.linalg.matrix_norm(x, ord=order, keepdims=True)
        got = la.matrix_norm(pl.asarray(x), ord=order, keepdims=True)
        assert_near(got, expected, real_like(dtype))
    for arguments in [(), (None, 1), (3, -1, True), (1, (2, 0)), ("nuc", (2, 0), True)]:
        expected = np.linalg.norm(x, *arguments)
        assert_near(la.norm(pl.asarray(x), *arguments), expected, real_like(dtype))
    assert_near(la.norm(pl.asarray(x[0]), 2), np.linalg.norm(x[0], 2), real_like(dtype))
    assert la.matrix_norm(pl.zeros((2, 0, 3)), ord=2).tolist() == [0, 0]


def test_matrix_power(dtype):
    x = invertible((2, 3, 3), dtype)
    for n in (0, 1, 2, 5, -1, -6):
        assert_near(la.matrix_power(pl.asarray(x), n), np.linalg.matrix_power(x, n), dtype)


def test_integers_stay_exact_in_powers_and_products(device):
    step = pl.asarray([[1, 1], [1, 0]], dtype=pl.int32)
    assert la.matrix_power(step, 46).tolist()[0][1] == 1836311903
    assert la.matrix_power(step, 0).dtype == pl.int32
    assert la.matrix_power(pl.eye(2), -(2**63)).tolist() == [[1, 0], [0, 1]]
    a, b = np.arange(12, dtype=np.int32).reshape(2, 3, 2) ** 3, np.int8([[1], [-5], [2]])
    got = la.cross(pl.asarray(a), pl.asarray(b), axis=-2)
    assert "Step 1 of 1" in pl.explain(got)
    np.testing.assert_array_equal(got, np.linalg.cross(a, b, axis=-2), strict=True)


def test_complex_elements_are_not_conjugated(device):
    a, b = noise((2, 4, 3), np.complex64)
    assert_near(la.cross(pl.asarray(a), pl.asarray(b)), np.linalg.cross(a, b), a.dtype)
    assert_near(la.outer(pl.asarray(a[0]), pl.asarray(b[0])), np.outer(a[0], b[0]), a.dtype)
    assert_near(la.trace(pl.asarray(a), offset=-1), np.trace(a, -1), a.dtype)
    with pytest.raises(TypeError, match="trace: complex"):
        la.trace(pl.asarray(a), dtype=pl.float32)


def test_a_diagonal_is_a_read_only_view(device):
    x = pl.zeros((2, 3))
    diagonal = la.diagonal(x, offset=1)
    x[1, 2] = 7
    assert diagonal.tolist() == [0, 7]
    with pytest.raises(ValueError, match="read-only"):
        diagonal[0] = 1
    assert [la.diagonal(x, offset=k).shape for k in (-(2**63), 2**63)] == [(0,), (0,)]


def test_other_dtypes_are_computed_in_float32(device):
    for given, result in [(pl.int8, pl.float32), (pl.bool, pl.float32), (pl.float16, pl.float16)]:
        x = pl.asarray([[1, 0], [1, 1]], dtype=given)
        assert (la.inv(x).dtype, la.inv(x).tolist()) == (result, [[1, 0], [-1, 1]])
        assert {part.dtype for part in (*la.svd(x), la.det(x), la.pinv(x))} == {result}
        assert (la.eigvals(x).dtype, la.matrix_rank(x).dtype) == (pl.complex64, pl.int64)


def test_determinants_survive_partial_products_that_do_not(device):
    for diagonal in ([1e30, 1e30, -1e-30, 1e-30], [1e-22, -1e-22, 1e30, 1e14]):
        assert float(la.det(pl.asarray(np.diag(np.float32(diagonal))))) == pytest.approx(-1, 1e-4)
    assert float(la.det(pl.asarray([[0.0, 3], [5, 1]]))) == -15
    singular = pl.asarray([[1.0, 2], [2, 4]])
    assert str([float(x) for x in (la.det(singular), *la.slogdet(singular))]) == "[0.0, 0.0, -inf]"


def test_whatever_follows_a_pivot_of_zero_the_determinant_is_zero(device):
    for shape in [(2, 2), (40, 40), (9, 3, 3)]:
        x = np.zeros(shape, np.float32)
        x[..., -1, -1] = np.nan
        assert not np.asarray(la.det(pl.asarray(x))).any()
        sign, logarithm = read(la.slogdet(pl.asarray(x)))
        assert not sign.any() and np.all(logarithm == -np.inf)


@pytest.mark.parametrize("shape", [(6, 6), (9, 6, 6), (2, 40, 40)])
def test_matrices_of_low_rank_and_with_repeated_values(dtype, shape):
    column = noise((*shape[:-1], 1), dtype)
    for matrix in (0, 1, np.eye(shape[-1]), column @ adjoint(column)):
        x = np.broadcast_to(matrix, shape).astype(dtype)
        u, s, vh = read(la.svd(pl.asarray(x)))
        values, vectors = read(la.eigh(pl.asarray(x)))
        q, r = read(la.qr(pl.asarray(x)))
        for basis, rest in [
            (u, s[..., None] * vh),
            (vectors, values[..., None] * adjoint(vectors)),
            (q, r),
        ]:
            assert_orthonormal(basis, dtype)
            assert_near(basis @ rest, x, dtype)


@pytest.mark.parametrize("shape", [(5, 3), (9, 5, 3)])
def test_qr_of_huge_and_tiny_columns(device, shape):
    x = noise(shape, np.float32)
    scales = np.float32([2.0**100, 1, 2.0**-100])
    q, r = read(la.qr(pl.asarray(x * scales)))
    assert_orthonormal(q, np.float32)
    assert_near(q @ (r / scales), x, np.float32)


@pytest.mark.parametrize("scale", [2.0**120, 2.0**-110])
def test_spectra_of_huge_and_tiny_matrices(device, scale):
    x = positive_definite((9, 3, 3), np.float32)
    expected, scaled = np.linalg.eigvalsh(x) * scale, pl.asarray(x * scale)
    assert_near(la.eigvalsh(scaled), expected, x.dtype)
    assert_near(la.svdvals(scaled), expected[:, ::-1], x.dtype)
    assert_near(np.sort(np.asarray(la.eigvals(scaled)).real), expected, x.dtype)
    assert int(la.matrix_rank(pl.full((3, 3), 3e38))) == 1


def test_a_batch_too_large_for_one_call(device):
    if str(device) == "check":
        pytest.skip("the interpreter takes too long")
    x = positive_definite((70_000, 2, 2), np.float32)
    given = pl.asarray(x)
    assert_near(la.inv(given), np.linalg.inv(x), x.dtype)
    assert_near(la.cholesky(given), np.linalg.cholesky(x), x.dtype)
    assert_near(np.matmul(*read(la.qr(given))), x, x.dtype)
    assert_near(la.eigvalsh(given), np.linalg.eigvalsh(x), x.dtype)
    assert_near(la.pinv(given[..., :1]), np.linalg.pinv(x[..., :1]), x.dtype)


def test_results_that_nothing_keeps_are_not_missed(device):
    x = noise((4, 3), np.float32)
    for function in (la.svd, la.qr, lambda x: la.eigh(x[:3]), lambda x: la.eig(x[:3])):
        for i, expected in enumerate(read(function(pl.asarray(x)))):
            alone = function(pl.asarray(x))[i]
            np.testing.assert_array_equal(alone, expected)


@pytest.mark.parametrize(
    ("name", "element", "cause"),
    [
        ("inv", 0, "is singular"),
        ("cholesky", -1, "is not positive definite"),
        ("cholesky", np.nan, "is not positive definite"),
        *((name, np.nan, "holds a NaN") for name in ("eigh", "eig", "svdvals", "pinv")),
        *((name, np.inf, "holds a NaN") for name in ("eigvalsh", "eigvals", "svd", "matrix_rank")),
    ],
)
def test_a_bad_matrix_is_named_when_the_result_is_read(device, name, element, cause):
    x = np.tile(np.eye(3, dtype=np.float32), (2, 3, 1, 1))
    x[1, 1, 1, 1] = element
    for given, which in [(x, "matrix 4 of the batch"), (x[1, 1], "the matrix")]:
        results = getattr(la, name)(pl.asarray(given))
        for result in results if isinstance(results, tuple) else [results]:
            pl.eval(result)
            with pytest.raises(la.LinAlgError, match=f"{name}: {which} {cause}"):
                np.asarray(result + 1)
    assert la.inv(pl.asarray(x[0, 0])).tolist() == np.eye(3).tolist()


def test_nan_spreads_through_the_direct_methods(device):
    x = invertible((9, 3, 3), np.float32)
    x[1, 0, 0] = np.nan
    given = pl.asarray(x)
    for result in read([la.inv(given), la.det(given), *la.slogdet(given), *la.qr(given)]):
        assert np.isnan(result).reshape(9, -1).any(1).tolist() == [i == 1 for i in range(9)]


def test_solve_names_the_place_in_its_first_batch(device):
    a = pl.stack([pl.eye(2), pl.ones((2, 2))])
    with pytest.raises(la.LinAlgError, match="solve: matrix 1 of the batch is singular"):
        np.asarray(la.solve(a, pl.ones((3, 1, 2, 1))))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: la.svd(pl.ones(3)), r"svd: an array of shape \(3,\) holds no matrix"),
        (lambda: la.trace(pl.ones(3)), "trace: .* holds no matrix"),
        (lambda: la.det(pl.ones((2, 3))), r"det: .* must be square, but the shape is \(2, 3\)"),
        (lambda: la.solve(pl.eye(2), pl.ones(3)), "solve: .* the second needs 2 rows"),
        (lambda: la.solve(pl.ones((2, 1, 1)), pl.ones((3, 1, 1))), "solve: .* do not broadcast"),
        (lambda: la.solve(pl.eye(1), pl.ones(1, device="check")), "solve: .*check"),
        (lambda: la.cross(pl.ones(3), pl.ones(1)), "cross: .* extent 3"),
        (lambda: la.outer(pl.ones(3), pl.eye(3)), "outer: .* one axis"),
        (lambda: la.qr(pl.eye(2), mode="r"), "qr: .*mode"),
        (lambda: la.pinv(pl.ones((3, 1, 1)), rtol=pl.ones(2)), "pinv: rtol of shape"),
        (lambda: la.lstsq(pl.ones((3, 1, 1)), pl.ones(1)), "lstsq: it takes no batch"),
        (lambda: la.matrix_norm(pl.eye(2), ord=3), "matrix_norm: ord .* not 3"),
        (lambda: la.matrix_norm(pl.ones((0, 2)), ord=-2), "matrix_norm: an empty matrix"),
        (lambda: la.norm(pl.ones(2), "fro"), "norm: fro and nuc .* need two axes"),
        (lambda: la.norm(pl.ones((2, 2, 2)), 1), "norm: .* one of matrices two, not 3"),
        (lambda: la.matrix_power(-pl.eye(2), 2**70), "matrix_power: n must fit in int64"),
        (lambda: la.det(pl.ones((2**16, 2**16))), "det: .* too large"),
        (lambda: la.qr(pl.ones((2**16, 1)), mode="complete"), "qr: .* too large"),
        (lambda: la.eigh(pl.ones((2**15, 2**15))), "eigh: .* too large"),
        (lambda: la.svd(pl.ones((21_000, 21_000))), "svd: .* too large"),
    ],
)
def test_bad_arguments_are_refused_at_the_call(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_names_are_the_standards():
    x = pl.eye(2)
    assert la.matmul is pl.matmul and la.matrix_transpose is pl.matrix_transpose
    assert la.tensordot is pl.tensordot and la.vecdot is pl.vecdot
    for name in ("eig", "eigh", "qr", "slogdet", "svd"):
        result = pickle.loads(pickle.dumps(getattr(la, name)(x)))
        assert result._fields == getattr(np.linalg, name)(np.eye(2))._fields
    assert issubclass(la.LinAlgError, ValueError)
