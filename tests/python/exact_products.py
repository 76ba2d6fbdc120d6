"""Compares products with NumPy's. Operands are small integers, so every sum is exact."""

import numpy as np
import plait as pl


def whole(*shape, dtype=np.float32):
    return np.random.default_rng(shape).integers(-3, 4, shape).astype(dtype)


def assert_same(got, expected):
    np.testing.assert_array_equal(got, expected, strict=True)


def check(function, *arrays):
    assert_same(function(pl, *map(pl.asarray, arrays)), function(np, *arrays))
