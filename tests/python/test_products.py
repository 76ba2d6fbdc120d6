"""Matrix products beside NumPy."""

import os
import subprocess
import sys

import numpy as np
import plait as pl
import pytest
from exact_products import assert_same, check, whole

SIGNED = ["int8", "int16", "int32", "int64"]
UNSIGNED = ["uint8", "uint16", "uint32", "uint64"]


def steps_of(x):
    return pl.explain(x).count("Step ")


def matmul(xp, a, b):
    return a @ b


def test_a_product_with_ragged_edges(device):
    check(matmul, whole(13, 21), whole(21, 10))


def test_lowering_adds_nothing_to_the_terms_of_a_tile(device):
    if not str(device).startswith("webgpu"):
        pytest.skip("only WGSL is lowered")
    x = pl.asarray(whole(64, 64))
    source = pl.explain(x @ x)
    loop = source[source.index("workgroupBarrier") : source.rindex("fma(")]
    assert loop.count("fma(") == 255
    assert "launch.zero" not in loop
    assert "var<workgroup> s1: array<vec4<u32>" in source


@pytest.mark.many_kernels
@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((5,), (5,)),
        ((70,), (70, 9)),
        ((9, 70), (70,)),
        ((3, 9, 70), (70,)),
        ((70,), (3, 70, 9)),
        ((40, 2), (2, 50)),
        ((100, 3, 3), (100, 3, 3)),
        ((12, 1, 20), (20, 11)),
        ((11, 20), (12, 20, 1)),
        ((2, 3, 9, 12), (12, 10)),
        ((9, 12), (2, 3, 12, 10)),
        ((2, 1, 9, 12), (3, 12, 10)),
        ((1, 1, 70, 20), (1, 20, 9)),
        ((12, 36), (36, 68)),
        ((66, 33), (33, 67)),
        ((9, 5000), (5000, 12)),
        ((260, 20), (20, 388)),
        ((259, 19), (19, 387)),
    ],
)
def test_shapes(device, left, right):
    check(matmul, whole(*left), whole(*right))


@pytest.mark.parametrize(
    ("left", "right"),
    [((2, 0), (0, 3)), ((0,), (0,)), ((0, 4), (4, 3)), ((0, 2, 4), (4, 3)), ((2, 4), (4, 0))],
)
def test_empty_axes_after_other_work(device, left, right):
    pl.eval(pl.full((2, 3), 7.0))
    check(matmul, np.ones(left, np.float32), np.ones(right, np.float32))


@pytest.mark.many_kernels
@pytest.mark.parametrize("name", ["bool", *SIGNED, *UNSIGNED, "float16", "float32", "float64"])
@pytest.mark.parametrize("rows", [1, 12])
def test_dtypes(device, name, rows):
    if not device.supports(getattr(pl, name)):
        pytest.skip("the device lacks the dtype")
    a, b = whole(rows, 9), whole(9, 40)
    if name == "bool":
        a, b = a > 1, b > 1
    elif name in SIGNED + UNSIGNED:  # Large enough to wrap.
        a, b = (x.astype(np.int64) * 0x123456789ABCDEF + 1 for x in (a, b))
    check(matmul, a.astype(name), b.astype(name))


@pytest.mark.many_kernels
@pytest.mark.parametrize("rows", [1, 12])
def test_complex_products(device, rows):
    a, b = (whole(*shape, 2).view(np.complex64)[..., 0] for shape in [(2, rows, 9), (9, 10)])
    check(matmul, a, b)
    check(lambda xp, a, b: xp.real(a) @ (b + 1), a, b)
    check(lambda xp, a, b: a @ xp.imag(b), a, b)


def test_only_vecdot_conjugates():
    a, b = (whole(*shape, 2, dtype=float).view(complex)[..., 0] for shape in [(9, 9), (9,)])
    check(lambda xp, a, b: xp.vecdot(a, b), a, b)
    check(lambda xp, a, b: xp.tensordot(a, b, axes=1), a, b)
    check(lambda xp, a, b: xp.einsum("ii,jk,kl,m->lj", a, a, a, b), a, b)
    check(matmul, a[:, :0], a[:0])


@pytest.mark.many_kernels
def test_dtypes_are_promoted(device):
    check(matmul, whole(9, 10, dtype=np.int8), whole(10, 11))
    check(matmul, whole(10, dtype=np.int8), whole(10, 11, dtype=np.uint8))


@pytest.mark.many_kernels
@pytest.mark.parametrize("dtype", [pl.float16, pl.bfloat16], ids=str)
@pytest.mark.parametrize("rows", [1, 9])
def test_halves_accumulate_in_float32(device, dtype, rows):
    a, b = pl.ones((rows, 8192), dtype=dtype), pl.ones((8192, 12), dtype=dtype)
    pl.eval(a, b)
    assert (a @ b).dtype == dtype
    assert np.all(np.asarray(a @ b) == 8192)


@pytest.mark.many_kernels
def test_float32_is_not_rounded_to_tf32_unless_that_is_allowed(device):
    a, identity = pl.full((256, 256), 1 + 2**-12), pl.eye(256)
    pl.eval(a, identity)
    assert np.all(np.asarray(a @ identity) == 1.000244140625)
    allowed = np.asarray(pl.matmul(a, identity, allow_tf32=True))
    assert np.all((allowed == 1.000244140625) | (allowed == 1))


@pytest.mark.many_kernels
@pytest.mark.parametrize(("rows", "inner"), [(2, 2), (2, 9)])
def test_a_batch_of_70000(device, rows, inner):
    if str(device) == "check" and inner > 2:
        pytest.skip("it is slow to interpret, and has CUDA's limits")
    check(matmul, whole(70000, rows, inner), whole(70000, inner, 2))


@pytest.mark.many_kernels
def test_more_terms_than_lavapipe_lets_a_thread_loop_over(device):
    if str(device) == "check":
        pytest.skip("it is slow to interpret, and has CUDA's limits")
    terms = 1_100_000
    a = pl.broadcast_to(pl.asarray(np.float32([[[1], [2]]] * 4)), (4, 2, terms))
    b = pl.broadcast_to(pl.asarray(np.float32([[[1, 3]]] * 4)), (4, terms, 2))
    assert_same(a @ b, np.float32([[[1, 3], [2, 6]]] * 4) * terms)


@pytest.mark.many_kernels
def test_what_lies_beside_an_operand_stays_out_of_the_sums(device):
    x = np.full((16, 24), np.nan, np.float32)
    x[1:13, 4:14] = whole(12, 10)
    x[12, 13] = np.inf
    with np.errstate(invalid="ignore"):
        expected = (x[1:13, None, 4:14] * x[None, 1:13, 4:14]).sum(2)
    part = pl.asarray(x)[1:13, 4:14]
    assert_same(part @ part.T, expected)


VIEWS = {
    "whole": lambda xp, x: x,
    "transposed": lambda xp, x: x.mT,
    "offset": lambda xp, x: x[1:, 3:35, 5:37],
    "stepped": lambda xp, x: x[:, ::2, 1::2],
    "reversed": lambda xp, x: x[::-1, ::-1, ::-1],
    "batch innermost": lambda xp, x: xp.permute_dims(xp.reshape(x, (48, 48, 3)), (2, 0, 1)),
    "broadcast": lambda xp, x: xp.broadcast_to(x[:1, :1], x.shape),
}


@pytest.mark.many_kernels
@pytest.mark.parametrize("name", VIEWS)
def test_views_are_read_where_they_are(device, name):
    x = whole(3, 48, 48)
    view, expected = VIEWS[name](pl, pl.asarray(x)), VIEWS[name](np, x)
    product = view @ view
    assert steps_of(product) == 1
    assert_same(product, expected @ expected)


@pytest.mark.many_kernels
def test_pending_operands(device):
    def program(xp, x):
        flattened = xp.reshape(xp.permute_dims(x, (1, 0, 2)), (12, 36))
        return (flattened @ xp.ones((36, 10), dtype=x.dtype)).T @ (x + 1)[0, :, 1:]

    check(program, whole(3, 12, 12))


# Each has just enough terms to be padded on CUDA.
UNALIGNED = {
    "odd": lambda xp, x: (x[:1025, :2049], x[:2049, 1:1028]),
    "offset": lambda xp, x: (x[:1024, 1:2049], x[:1024, :2048].T),
    "odd columns": lambda xp, x: (x[:2048, :1024].T, x[:1025, :2048].T),
    "stepped": lambda xp, x: (x[::2, ::2], x[:1032]),
    "broadcast": lambda xp, x: (
        xp.reshape(x[:, :1033], (4, 516, 1033)),
        xp.broadcast_to(x[:1033, :515], (2, 1, 1033, 515)),
    ),
}


@pytest.mark.parametrize("name", UNALIGNED)
def test_large_halves_reach_cublas_aligned(device, name):
    if str(device) != "cuda":
        pytest.skip("only CUDA pads its operands")
    x = whole(2064, 2064)
    x[5, 7] = np.nan
    a, b = UNALIGNED[name](pl, pl.asarray(x.astype(np.float16)))
    product = a @ b
    assert "aligned to 16 bytes" in pl.explain(product)
    assert_same(product, np.matmul(*map(np.ascontiguousarray, UNALIGNED[name](np, x))).astype("f2"))


def test_an_operand_of_several_products_is_computed_once():
    x, w = pl.asarray(whole(12, 12)) + 1, pl.asarray(whole(12, 12))
    assert steps_of(x @ w - x @ w.T) == 4


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int16, np.int64])
def test_products_of_many_tiles_on_the_cpu(dtype):
    check(matmul, whole(1100, 6, dtype=dtype), whole(6, 300, dtype=dtype))
    check(lambda xp, a: a.T @ a[:, ::2], whole(9001, 40, dtype=dtype) // 2 + 1)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_matrices_meet_vectors_on_the_cpu(dtype):
    a, v = whole(2, 1100, 1100, dtype=dtype), whole(2200, dtype=dtype)
    a[0, 5, 7], v[[5, 7]] = np.nan, 0
    for matrix in (lambda a: a, lambda a: a.mT, lambda a: a[1]):
        for vector in (slice(1100), slice(0, None, 2), slice(1099, None, -1)):
            x, y = matrix(pl.asarray(a)), pl.asarray(v)[vector]
            assert "OpenBLAS" in pl.explain(x @ y)
            assert_same(x @ y, (matrix(a) * v[vector]).sum(-1))
            assert_same(
                pl.maximum(y @ x + y, 0),
                np.maximum((matrix(a).mT * v[vector]).sum(-1) + v[vector], 0),
            )


def test_the_cpu_gives_the_same_bits_at_any_thread_count():
    program = """import hashlib, numpy as np, plait as pl
x = pl.asarray(np.random.default_rng(0).random((6000, 300), np.float32), device="cpu")
for product in x[:300] @ x[:500].T, x[:, :20].T @ x:
    print(hashlib.sha256(np.asarray(product)).hexdigest())"""
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", program], env=os.environ | {"PLAIT_NUM_THREADS": threads}
        )
        for threads in ("1", "3")
    }
    assert len(outputs) == 1


RELUS = {
    "none": lambda xp, y: y,
    "maximum": lambda xp, y: xp.maximum(y, 0),
    "where": lambda xp, y: xp.where(y > 0, y, 0),
}


@pytest.mark.many_kernels
@pytest.mark.parametrize("relu", RELUS)
@pytest.mark.parametrize(
    ("dtype", "inner"), [(np.float32, 16), (np.float16, 16), (np.float32, 300)]
)
def test_a_bias_and_a_relu_join_the_product_and_keep_their_rules_for_nan(
    device, relu, dtype, inner
):
    a, b, bias = (
        whole(2, 8, inner, dtype=dtype),
        whole(inner, 24, dtype=dtype),
        whole(24, dtype=dtype),
    )
    a[0, 3, 5] = np.nan
    bias[7] = -np.nan
    result = RELUS[relu](pl, pl.asarray(a) @ pl.asarray(b) + pl.asarray(bias))
    assert steps_of(result) == 1
    assert_same(result, RELUS[relu](np, a @ b + bias))


@pytest.mark.many_kernels
@pytest.mark.parametrize("relu", ["maximum", "where"])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("start", [0, 1], ids=["aligned", "unaligned"])
def test_an_epilogue_reaches_every_matrix_of_a_batch(device, relu, dtype, start):
    if not device.supports(getattr(pl, dtype)):
        pytest.skip("the device lacks the dtype")

    def layer(xp, a, b, bias):
        return RELUS[relu](xp, a[..., start:] @ b[:, start:, start:].mT + bias)

    arrays = [whole(*shape, dtype=dtype) for shape in [(2, 1, 9, 16), (3, 24, 16), (24 - start,)]]
    arrays[0][1, 0, 8, 5] = np.nan
    result = layer(pl, *map(pl.asarray, arrays))
    assert steps_of(result) == 1
    # The kernel would give the same values, and hide that the library had refused.
    assert ("cuBLASLt" in pl.explain(result)) == str(device).startswith("cuda")
    assert_same(result, layer(np, *arrays))


@pytest.mark.parametrize(
    "program",
    [
        lambda xp, y, v: xp.maximum(0, y),
        lambda xp, y, v: xp.maximum(y, 1),
        lambda xp, y, v: xp.where(y > 0, y, 0),
        lambda xp, y, v: xp.where(y > 1, y, 0),
        lambda xp, y, v: xp.where(y > 0, y, 1),
        lambda xp, y, v: xp.where(y < 0, y, 0),
        lambda xp, y, v: xp.maximum(y, 0) + v,
        lambda xp, y, v: xp.maximum(xp.maximum(v * 2 + y, 0), 0) @ v,
        lambda xp, y, v: xp.maximum(y + v + v, 0),
        lambda xp, y, v: xp.maximum(y + v, 0) + y,
        lambda xp, y, v: y + v[:, None],
        lambda xp, y, v: y + v[::-1],
        lambda xp, y, v: y.T + v,
    ],
)
def test_what_is_nearly_an_epilogue(program):
    check(lambda xp, a, v: program(xp, a @ a, v), whole(12, 12), whole(12))


def test_a_product_that_has_a_name_is_rounded_before_its_bias():
    a, b = np.ones((9, 9), np.float16), np.zeros((9, 9), np.float16)
    b[:2] = [[2048], [1]]
    product = pl.asarray(a) @ pl.asarray(b)
    y = product + pl.asarray(np.ones(9, np.float16))
    assert np.all(np.asarray(y) == 2048)
    assert np.all(np.asarray(product) == 2048)


def test_a_sum_that_has_a_name_is_computed_once():
    a = pl.asarray(whole(12, 12))
    y = a @ a + pl.asarray(whole(12))
    pl.eval(pl.maximum(y, 0))
    assert "Nothing to do" in pl.explain(y)


@pytest.mark.many_kernels
@pytest.mark.parametrize("queries", [1, 10])
def test_a_growing_cache_is_neither_copied_nor_compiled_for(device, queries):
    length, q = 96, whole(2, queries, 16)
    keys, on_device = whole(2, 4096, 16), pl.asarray(q)
    source, cache = pl.asarray(keys), pl.asarray(np.zeros_like(keys))
    pending = []
    before = pl.stats()
    pl.reset_peak_bytes()
    for t in range(length):
        cache[:, t] = source[:, t]
        if t == length - 16:
            late = pl.stats()
        scores = on_device @ cache[:, : t + 1].mT
        pending[:] = [scores]  # It reads the cache, and is alive during the next write.
    after = pl.stats()
    assert_same(pending[0], q @ keys[:, :length].mT)
    assert after.bytes_copied == before.bytes_copied
    assert after.peak_bytes - before.bytes_in_use < 2 * pending[0].size * 4 + 4096
    assert after.compiles - late.compiles <= 2


def test_operators():
    a, b = whole(3, 3), whole(3, 3) + 1
    x = pl.asarray(a)
    assert isinstance(b @ x, pl.Array)
    assert_same(b @ x, b @ a)
    assert_same(x @ [1.0, 2.0, 3.0], a @ np.float32([1, 2, 3]))
    rows = x[1:]
    rows @= b
    a[1:] @= b
    assert_same(x, a)
    x @= x
    assert_same(rows, (a @ a)[1:])


def test_a_refused_update_changes_nothing():
    x = pl.ones((2, 3), dtype=pl.int32)
    with pytest.raises(ValueError, match=r"__imatmul__: a product of shape \(2, 1\)"):
        x @= pl.ones((3, 1), dtype=pl.int32)
    with pytest.raises(TypeError, match="__imatmul__: a result of float32"):
        x @= pl.ones((3, 3))
    assert_same(x, np.ones((2, 3), np.int32))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: x @ 2, r"matmul: shapes \(2, 3, 4\) and \(\) must each have an axis"),
        (lambda x: x @ x, "matmul: .* the inner extents are 4 and 3"),
        (lambda x: x @ pl.ones((3, 4, 1)), "matmul: the batch axes of shapes"),
        (lambda x: x @ pl.ones(4, device="check"), "matmul: .*cpu.*check"),
        (lambda x: pl.vecdot(x, x[..., :1]), "vecdot: .* must agree on axis -1"),
        (lambda x: pl.vecdot(x, x[0], axis=-3), "vecdot: axis -3"),
        (lambda x: pl.vecdot(x, pl.ones((1,) * 31 + (4,))), "vecdot: an operand has 32 axes"),
        (lambda x: pl.tensordot(x, x), r"tensordot: axis 1 of shape \(2, 3, 4\) does not match"),
        (lambda x: pl.tensordot(x, x, axes=4), "tensordot: .* cannot be summed over 4 axes"),
        (lambda x: pl.tensordot(x, x, axes=([0, 1], [0])), "tensordot: 2 axes .* paired with 1"),
    ],
)
def test_errors(call, message):
    with pytest.raises(ValueError, match=message):
        call(pl.ones((2, 3, 4)))


@pytest.mark.parametrize("axes", [0, 1, 2, ([2, 0], [1, 2]), (-1, 0)])
def test_tensordot(axes):
    check(lambda xp, a, b: xp.tensordot(a, b, axes=axes), whole(3, 5, 5), whole(5, 5, 3))


@pytest.mark.parametrize(
    ("left", "right", "axis"),
    [((7,), (7,), -1), ((4, 7), (7,), -1), ((7, 4), (2, 7, 1), -2), ((9, 1, 12), (10, 12), -1)],
)
def test_vecdot(left, right, axis):
    check(lambda xp, a, b: xp.vecdot(a, b, axis=axis), whole(*left), whole(*right))
