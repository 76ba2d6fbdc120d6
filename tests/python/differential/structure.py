"""Models of the functions that make, view and join arrays."""

import numpy as np

from . import dtypes
from .dtypes import SCALAR_DTYPES, float32, int64
from .model import Array, array, astype, converted, moved, near, require


def asarray(values, dtype=None, copy=None):
    if isinstance(values, Array):
        dtype = dtype or values.dtype
        return (
            astype(values, dtype) if copy or dtype is not values.dtype else values.view(np.asarray)
        )
    if isinstance(values, list | int | float):
        values = np.array(values, np.float64 if dtype.kind == "f" else dtype.storage)
    return array(values, dtype or dtypes.DTYPES[values.dtype.name])


def ascontiguousarray(x):
    return x.view(np.asarray) if x.values.flags.c_contiguous else converted(x, x.dtype)


def full(shape, fill_value, dtype=None):
    dtype = dtype or SCALAR_DTYPES[type(fill_value)]
    return array(np.broadcast_to(converted(fill_value, dtype).values, shape), dtype)


def full_like(x, fill_value, dtype=None):
    return full(x.shape, fill_value, dtype or x.dtype)


def filled_with(value):
    return lambda shape, dtype=float32: full(shape, value, dtype)


def filled_like_with(value):
    return lambda x, dtype=None: full_like(x, value, dtype)


def evenly_spaced(values, ends, dtype):
    """Each is an end plus a multiple of a step, all four rounded."""
    require(dtype.kind == "f", TypeError("the dtype must be floating"))
    return near(values, 3 * dtype.working.eps * max(map(abs, ends)), dtype)


def arange(start, stop, step, dtype=None):
    require(step != 0, ValueError("the step is 0"))
    if any(isinstance(number, float) for number in (start, stop, step)):
        values = start + np.arange(len(np.arange(start, stop, step))) * np.longdouble(step)
        return evenly_spaced(values, (start, stop), dtype or float32)
    dtype = dtype or int64
    require(dtype.kind != "b", TypeError("the dtype is bool"))
    values = np.arange(start, stop, step)
    for end in (*values[:1], *values[-1:]):
        dtypes.cast_scalar(int(end), dtype)
    return array(values, dtype)


def linspace(start, stop, num, dtype=float32, endpoint=True):
    values = np.linspace(np.longdouble(start), np.longdouble(stop), num, endpoint=endpoint)
    return evenly_spaced(values, (start, stop), dtype)


def eye(n_rows, n_cols=None, k=0, dtype=float32):
    return array(np.eye(n_rows, n_cols, k), dtype)


def view(function):
    """NumPy's own function decides what shares memory, and what is read-only."""
    return lambda x, *args, **options: x.view(lambda values: function(values, *args, **options))


def flip(values, axis=None):
    return np.flip(values, axis) if values.ndim > 0 or axis else values


def expand_dims(values, axis):
    """The standard asks for an IndexError here."""
    try:
        return np.expand_dims(values, axis)
    except np.exceptions.AxisError as error:
        raise IndexError from error


broadcast_to = view(np.broadcast_to)


def broadcast_arrays(*arrays):
    shape = np.broadcast_shapes(*(x.shape for x in arrays))
    return [x.view(np.asarray) if x.shape == shape else broadcast_to(x, shape) for x in arrays]


def join(function):
    def model(arrays, axis=0):
        dtype = dtypes.result_type(*(x.dtype for x in arrays))
        return moved(lambda *values: function(values, axis=axis), arrays, dtype)

    return model
