"""`einsum` beside NumPy."""

import numpy as np
import plait as pl
import pytest
from exact_products import assert_same, check, whole


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("", [()]),
        ("ba", [(2, 3)]),
        ("aB", [(2, 3)]),
        ("ii", [(4, 4)]),
        ("iji->ji", [(4, 3, 4)]),
        ("i...->...", [(4, 3, 2)]),
        ("i,i", [(5,), (5,)]),
        ("i,j", [(5,), (3,)]),
        (",ij", [(), (3, 2)]),
        ("ij,ij->ij", [(1, 3), (4, 1)]),
        ("ij,jk", [(9, 1), (10, 11)]),
        ("ij,jk->ki", [(9, 10), (10, 11)]),
        ("ij,jk", [(2, 0), (0, 3)]),
        ("ij,kl->li", [(2, 3), (4, 5)]),
        (" b h q d , b h k d -> b h q k ", [(2, 3, 9, 10), (2, 3, 11, 10)]),
        ("bqhd,bkhd->bhqk", [(2, 9, 3, 10), (2, 11, 3, 10)]),
        ("...ij,j...k", [(2, 1, 9, 10), (10, 3, 11)]),
        ("abcd,dbe->cea", [(3, 4, 5, 6), (6, 4, 9)]),
        ("iij,jkk->ik", [(3, 3, 4), (4, 5, 5)]),
        ("i,i,i", [(5,), (5,), (5,)]),
        ("bi,ioj,bj->bo", [(9, 4), (4, 10, 5), (9, 5)]),
        ("ab,cd,bc,da,e->e", [(2, 3), (4, 5), (3, 4), (5, 2), (3,)]),
    ],
)
@pytest.mark.parametrize("dtype", [np.float32, np.int8, np.bool_])
def test_einsum(subscripts, shapes, dtype):
    arrays = [
        np.asarray(whole(*shape) > 0 if dtype is np.bool_ else whole(*shape), dtype)
        for shape in shapes
    ]
    check(lambda xp, *xs: xp.einsum(subscripts, *xs), *arrays)


@pytest.mark.parametrize(
    "call",
    [
        lambda xp, a, b: xp.einsum("ijk,kj", a, b, optimize=True),
        lambda xp, a, b: xp.einsum("ijk,kj", a, b, optimize=["einsum_path", (0, 1)]),
        lambda xp, a, b: xp.einsum("ijk,kj", a * 40, b, dtype="int32"),
        lambda xp, a, b: xp.einsum(a, [30, 51, 0], b, [0, 1]),
        lambda xp, a, b: xp.einsum(a, [..., 1, 2], b, (2, 3), [3, ..., 1]),
        lambda xp, a, b: xp.einsum(a, [0, 1, 2], []),
    ],
)
def test_einsum_takes_numpys_other_arguments(call):
    check(call, whole(2, 3, 4, dtype=np.int8), whole(4, 3, dtype=np.int8))


def test_einsum_refuses_labels_that_are_no_list_of_small_integers():
    x = pl.ones(2)
    for arguments, message in [
        ((x,), "subscripts must be a string"),
        ((x, x), "labels that follow an operand must be a list"),
        ((x, ["i"]), "a label must be an integer"),
    ]:
        with pytest.raises(TypeError, match=f"einsum: .*{message}"):
            pl.einsum(*arguments)
    for label in (-1, 52):
        with pytest.raises(ValueError, match=f"einsum: a label must be from 0 to 51, not {label}"):
            pl.einsum(x, [label])


def test_einsum_works_in_the_dtype_of_all_its_operands():
    hundreds = np.full(3, 100, np.int8)
    check(lambda xp, *xs: xp.einsum("i,i,j", *xs), hundreds, hundreds, np.ones(2, np.int32))


def test_einsum_does_not_round_the_sum_over_one_half_operand():
    rows, scales = np.full((4, 4096), 32, np.float16), np.full(4, 2**-10, np.float16)
    scaled = pl.einsum("ij,i->i", pl.asarray(rows), pl.asarray(scales))
    assert_same(scaled, np.full(4, 128, np.float16))


def test_einsum_chooses_an_order_with_small_intermediates():
    tall, wide, square = map(pl.asarray, (whole(500, 9), whole(9, 500), whole(500, 501)))
    pl.reset_peak_bytes()
    total = pl.einsum("ij,jk,kl,l", tall, wide, square, square[0])
    pl.eval(total)
    assert pl.stats().peak_bytes - pl.stats().bytes_in_use < 100_000


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: pl.einsum("ijk,k", x), "has subscripts for 2 operands, but there is 1"),
        (lambda x: pl.einsum("ij", x), r"names 2 axes of operand 0, whose shape is \(2, 3, 4\)"),
        (lambda x: pl.einsum("i1k", x), "unexpected '1' at position 1"),
        (lambda x: pl.einsum("ijé", x), "unexpected character at position 2"),
        (lambda x: pl.einsum("...i...", x), r"unexpected '\.' at position 4"),
        (lambda x: pl.einsum("ijk->i->j", x), "unexpected '-' at position 6"),
        (lambda x: pl.einsum("ijk->ii", x), "'i' in the result of 'ijk->ii' is repeated"),
        (lambda x: pl.einsum("ijk->z", x), "'z' in the result of 'ijk->z' is in no operand"),
        (lambda x: pl.einsum("i...->i", x), r"needs '\.\.\.'"),
        (lambda x: pl.einsum("iik", x[:1]), "'i' has extent 1 in operand 0, but 3 in operand 0"),
        (lambda x: pl.einsum("...,...", x, x.mT), r"axis -2 of '\.\.\.' has extent 3 in operand 0"),
        (lambda x: pl.einsum(""), "from 1 to 64 operands, not 0"),
    ],
)
def test_errors(call, message):
    with pytest.raises(ValueError, match=message):
        call(pl.ones((2, 3, 4)))
