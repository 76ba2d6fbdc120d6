"""Views and their bases see each other's writes, as NumPy's do, and all else is independent."""

import copy
import gc
import threading

import numpy as np
import plait as pl
import pytest
from numpy.testing import assert_array_equal

VIEWS = {
    "row": lambda xp, x: x[1],
    "strided": lambda xp, x: x[::-1, 1:, ::2],
    "whole": lambda xp, x: x[...],
    "element": lambda xp, x: x[1, 2, 3, ...],
    "new_axis": lambda xp, x: x[:, None, 1],
    "empty": lambda xp, x: x[:, 2:2],
    "T": lambda xp, x: x.T,
    "mT": lambda xp, x: x.mT,
    "permute_dims": lambda xp, x: xp.permute_dims(x, (1, 2, 0)),
    "matrix_transpose": lambda xp, x: xp.matrix_transpose(x),
    "moveaxis": lambda xp, x: xp.moveaxis(x, 0, -1),
    "flip": lambda xp, x: xp.flip(x, axis=(0, 2)),
    "expand_dims": lambda xp, x: xp.expand_dims(x, axis=(0, 2)),
    "squeeze": lambda xp, x: xp.squeeze(x[:, 1:2], axis=1),
    "reshape": lambda xp, x: xp.reshape(x, (4, -1)),
    "chain": lambda xp, x: xp.reshape(x.T[::2], (2, 1, 3, 2))[1].T[::-1],
    "asarray": lambda xp, x: xp.asarray(x),
    "contiguous": lambda xp, x: xp.ascontiguousarray(x[1]),
}

COPIES = {
    "sum": lambda xp, x: x + 0,
    "positive": lambda xp, x: +x,
    "element": lambda xp, x: x[1, 2, 3],
    "index_list": lambda xp, x: x[[0, 1]],
    "flat_transpose": lambda xp, x: xp.reshape(x.T, (-1,)),
    "reshape": lambda xp, x: xp.reshape(x, (4, 6), copy=True),
    "asarray": lambda xp, x: xp.asarray(x, copy=True),
    "astype": lambda xp, x: xp.astype(x, x.dtype),
    "contiguous": lambda xp, x: xp.ascontiguousarray(x.T),
    "copy": lambda xp, x: xp.copy(x),
    "copy.copy": lambda xp, x: copy.copy(x[1]),
    "deepcopy": lambda xp, x: copy.deepcopy(x),
}


def cube(xp):
    return xp.reshape(xp.arange(24, dtype=xp.int32), (2, 3, 4))


def agree(program):
    """Runs a generator of arrays under both libraries, and compares each as it is yielded."""
    for ours, theirs in zip(program(pl), program(np), strict=True):
        assert_array_equal(np.asarray(ours), theirs, strict=True)


@pytest.mark.parametrize("name", VIEWS)
def test_writes_go_both_ways(device, name):
    def program(xp):
        x = cube(xp)
        view = VIEWS[name](xp, x)
        x[1] = -x[1]
        yield view
        view += 100
        yield x
        view[...] = xp.reshape(xp.arange(view.size, dtype=x.dtype), view.shape)
        yield x
        x *= 2
        yield view

    agree(program)


@pytest.mark.parametrize("name", COPIES)
def test_copies_are_independent(device, name):
    def program(xp):
        x = cube(xp)
        other = COPIES[name](xp, x)
        x[1] = 5
        yield other
        other += 1
        yield x

    agree(program)


def test_index_arrays_write_through_a_view(device):
    def program(xp):
        x = cube(xp)
        view = x.T[::-1]
        view[[0, 3, 0], :, [1, 0, 1]] = xp.asarray([[1], [2], [3]], dtype=x.dtype)
        yield x
        view[xp.asarray([1, 1, -2])] += 7  # Repeats count once, as in NumPy.
        yield x
        view[[]] = 0
        yield x

    agree(program)


def test_index_arrays_write_rows_through_a_reversed_view(device):
    def program(xp):
        x = xp.reshape(xp.arange(40 * 16, dtype=xp.int32), (40, 16))
        x[::-3, 4:12][xp.asarray([13, 0, 5, 0])] = -x[:4, :8]
        yield x

    agree(program)


def test_swaps_and_overlaps_read_the_old_values(device):
    def program(xp):
        x = xp.arange(6, dtype=xp.int32)
        x[0], x[1] = x[1], x[0]
        yield x
        x[1:] += x[:-1]
        yield x
        x[::-1] = x
        yield x
        for row in xp.reshape(x, (2, 3)):
            row -= row[0]
        yield x

    agree(program)


def test_broadcast_views_follow_the_base_but_are_read_only(device):
    x = pl.zeros(3)
    wide = pl.broadcast_to(x, (2, 3))
    same, other = pl.broadcast_arrays(wide, x)
    x[1] = 1
    assert same is wide
    assert other.tolist() == wide.tolist() == [[0, 1, 0]] * 2
    for view in wide, wide[0], wide.T, other:
        with pytest.raises(ValueError, match="read-only"):
            view[0] = 1
        with pytest.raises(ValueError, match="read-only"):
            view += 1
        with pytest.raises(ValueError, match="read-only"):
            view[:] = view


def test_reshape_without_a_copy_is_refused_where_numpy_refuses():
    x = cube(pl)
    assert pl.reshape(x[:, ::3], (2, 2, 2), copy=False).shape == (2, 2, 2)
    with pytest.raises(ValueError, match="copy=False"):
        pl.reshape(x.T, -1, copy=False)


def test_small_writes_copy_nothing_while_views_exist(device):
    x = pl.asarray(np.zeros((256, 1024), np.float32))
    row, flat, turned = x[3], pl.reshape(x, -1), x.T
    pl.eval(row, flat, turned)
    pl.reset_peak_bytes()
    before = pl.stats()
    for i in range(3):
        x[3, i] = 1
        row[i] += 1
        flat[3 * 1024 + i] *= 2
        turned[i, 3:4] += row[i]
        turned[[i], [3]] += 1
    assert row[:4].tolist() == [9, 9, 9, 0]
    after = pl.stats()
    assert after.bytes_copied == before.bytes_copied
    assert after.peak_bytes - before.bytes_in_use < x.size  # A quarter of its bytes.


def test_updating_a_slice_writes_once(device):
    x = pl.asarray(np.zeros(64, np.float32))
    part = x[8:16]
    start = pl.stats().launches
    part += 1
    alone = pl.stats().launches - start
    x[8:16] += 1
    assert pl.stats().launches - start == 2 * alone


def test_eval_of_a_view_is_not_lost(device):
    view = (pl.asarray(np.ones(64, np.float32)) + 1)[8:16]
    pl.eval(view)
    launches = pl.stats().launches
    assert view.tolist() == [2] * 8
    assert pl.stats().launches == launches


def test_a_long_chain_is_one_view_that_keeps_its_base():
    view = pl.arange(100_003)
    for _ in range(100_000):
        view = view[1:]
    gc.collect()
    view[0] = -1
    assert view.tolist() == [-1, 100_001, 100_002]


def test_a_failed_write_changes_nothing(device):
    x = cube(pl)
    for target in x, x.T:
        for key, value, error in [
            (0, pl.ones((5, 5), dtype=pl.int32), ValueError),
            ([0], pl.ones((5, 5), dtype=pl.int32), ValueError),
            (0, 2**40, ValueError),
            ([0, 9], 1, IndexError),
            (0, "a", TypeError),
        ]:
            with pytest.raises(error, match="__setitem__"):
                target[key] = value
        with pytest.raises(TypeError, match="__itruediv__"):
            target /= 2
    assert_array_equal(x, cube(np))


def test_threads_never_see_half_a_write(device):
    x = pl.zeros((2, 1 << (8 if device == "check" else 18)), dtype=pl.int32)
    row = x[0]

    def write():
        for _ in range(20):
            row.__iadd__(1)

    writers = [threading.Thread(target=write) for _ in range(2)]
    for writer in writers:
        writer.start()
    while any(writer.is_alive() for writer in writers):
        seen = np.asarray(x)[0]
        assert seen.min() == seen.max()
    assert_array_equal(row, 40)
