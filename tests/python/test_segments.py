"""The functions of segments agree with NumPy on each segment, across the sizes of their tiles."""

import itertools

import numpy as np
import plait as pl
import pytest
from numpy.testing import assert_array_equal

# Each has a shape and the axis to divide: one line, lines side by side, and short lines.
LAYOUTS = [((20011,), 0), ((2, 700, 36), 1), ((90, 50), -1)]


def skewed_offsets(length):
    cuts = (np.random.default_rng(length).random(length // 9) ** 4 * length).astype(np.int32)
    return np.concat([[0], np.sort(cuts), [length]])


def integers(shape):
    return np.random.default_rng(0).integers(-99, 99, shape).astype(np.float32)


def pieces(x, offsets, axis):
    return [np.take(x, range(start, end), axis) for start, end in itertools.pairwise(offsets)]


@pytest.mark.parametrize(("shape", "axis"), LAYOUTS)
def test_sums(device, shape, axis):
    x, offsets = integers(shape), skewed_offsets(shape[axis])
    expected = np.stack([piece.sum(axis) for piece in pieces(x, offsets, axis)], axis)
    result = pl.segment_reduce(pl.asarray(x), offsets=offsets, axis=axis)
    assert_array_equal(result, expected, strict=True)


def test_keys_divide_as_their_offsets_do(device):
    x, offsets = integers(20011), np.unique(skewed_offsets(20011))
    keys = np.repeat(np.arange(len(offsets) - 1) % 2, np.diff(offsets))
    result = pl.segment_reduce(pl.asarray(x), keys=keys, op="max")
    assert_array_equal(result, np.maximum.reduceat(x, offsets[:-1]), strict=True)


def test_scans_and_sorts(device):
    x, offsets = integers(20011), skewed_offsets(20011)
    parts = pieces(x, offsets, 0)
    sums = pl.segment_scan(pl.asarray(x), offsets=offsets, exclusive=True, reverse=True)
    assert_array_equal(sums, np.concat([part.sum() - part.cumsum() for part in parts]))
    ordered = pl.segment_sort(pl.asarray(x), offsets=offsets, descending=True)
    assert_array_equal(ordered, np.concat([np.sort(part)[::-1] for part in parts]), strict=True)


def test_options_reach_the_library():
    x = pl.asarray([[3, 1, 2], [4, 6, 5]], dtype=pl.int8)
    products = pl.segment_reduce(x, offsets=[0, 1, 3], op="mul", axis=1, dtype=pl.float32)
    assert_array_equal(products, np.float32([[3, 2], [4, 30]]), strict=True)
    assert_array_equal(pl.segment_scan(x, keys=[7, 7], op="min"), [[3, 1, 2], [3, 1, 2]])
    assert_array_equal(pl.segment_argsort(x, keys=[0, 1, 1], axis=-1), [[0, 1, 2], [0, 2, 1]])


def test_errors_name_the_function():
    x = pl.ones(3)
    with pytest.raises(ValueError, match="segment_scan: give either offsets or keys"):
        pl.segment_scan(x)
    with pytest.raises(ValueError, match=r"segment_reduce: .*'assign'"):
        pl.segment_reduce(x, offsets=[0, 3], op="assign")
    spoiled = pl.segment_sort(x, offsets=[0, 2])
    with pytest.raises(IndexError, match="segment_sort: offsets must end at 3"):
        np.asarray(spoiled)


@pytest.mark.many_kernels
@pytest.mark.parametrize("shape", [(20011,), (700, 36)])
def test_negative_zeros_add_as_in_cumsum_and_sum(device, shape):
    zeros = np.full(shape, -0.0, np.float32)
    x, offsets = pl.asarray(zeros), skewed_offsets(len(zeros))
    running = np.signbit(zeros.cumsum(0))
    assert_array_equal(np.signbit(np.asarray(pl.cumulative_sum(x, axis=0))), running)
    assert_array_equal(np.signbit(np.asarray(pl.segment_scan(x, offsets=offsets))), running)
    totals = np.signbit([piece.sum(0) for piece in pieces(zeros, offsets, 0)])
    assert_array_equal(np.signbit(np.asarray(pl.segment_reduce(x, offsets=offsets))), totals)


@pytest.mark.parametrize("length", [3, 41])
@pytest.mark.parametrize(("op", "sign"), [("max", 1), ("min", -1)])
def test_extremes_find_a_nan_or_a_zero_at_any_place(device, op, sign, length):
    # In each, the second value beats the first.
    cases = [(-0.0, 0.0), (-1, -0.0), (1, np.nan), (-np.inf, np.inf), (-2, -1)]
    x = np.concat([np.where(np.eye(length), best, rest) for rest, best in cases], dtype=np.float32)
    offsets = np.arange(0, x.size + 1, length)
    got = np.asarray(pl.segment_reduce(pl.asarray(sign * x.ravel()), offsets=offsets, op=op))
    expected = sign * np.repeat([best for _, best in cases], length)
    assert_array_equal(got, expected)
    assert_array_equal(np.signbit(got[got == 0]), np.signbit(expected[got == 0]))


def test_running_extremes_tell_the_zeros_apart():
    x = pl.asarray([-1.0, -0.0, -0.0, 0.0, -0.0])
    assert_array_equal(pl.signbit(pl.cumulative_max(x)), [True, True, True, False, False])
    assert_array_equal(pl.signbit(pl.cumulative_min(-x)), [False, False, False, True, True])
