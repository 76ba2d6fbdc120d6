"""The model of an array: NumPy's values, and whatever else Plait's contract allows in their place.

A model function sees the very inputs that Plait had, since the runner copies each checked result
into the model. So a bound covers the error of one operation, and no error is carried forward.
"""

import itertools
from dataclasses import dataclass, field

import numpy as np

from . import dtypes
from .dtypes import DType, bool_, cast, cast_scalar


@dataclass
class Traits:
    """What the device under test is allowed."""

    flushes: bool = False
    scatter_sums_flush: bool = False
    maths_ulps: float = 4
    division_ulps: float = 0.5

    def set_for(self, device):
        is_webgpu = device.startswith("webgpu")
        self.flushes = is_webgpu
        self.scatter_sums_flush = is_webgpu or device.startswith("cuda")
        self.maths_ulps = 8 if is_webgpu else 4
        self.division_ulps = 0.502 if is_webgpu else 0.5


traits = Traits()


class Refusal(Exception):
    """The call has to raise one of `types`. With several faults, any may be the one reported."""

    def __init__(self, *types):
        super().__init__(*(kind.__name__ for kind in types))
        self.types = types


class LateIndexError(IndexError):
    """A bad index on the device, which need not be reported before the result is read."""


class Unspecified(Exception):
    """The contract allows both an error and a result, so the call is left out of the program."""


def error_types(error):
    """What Plait may raise where the model raised `error`. Nothing, if the model itself broke."""
    if isinstance(error, Refusal):
        return error.types
    # NumPy's AxisError is both a ValueError and an IndexError.
    kinds = [kind for kind in (ValueError, TypeError, IndexError) if isinstance(error, kind)]
    return tuple(kinds[:1])


def all_of(*steps):
    """The results of independent steps, or a Refusal with the errors of all that fail."""
    results, types = [], []
    for step in steps:
        try:
            results.append(step())
        except (Refusal, ValueError, TypeError, IndexError) as error:
            types += error_types(error)
    if types:
        raise Refusal(*types)
    return results


def require(condition, error):
    if not condition:
        raise error


def ordered(values):
    """Integers that compare as `values` do, but with -0 below +0 and every NaN on top."""
    values = np.asarray(values)
    if values.dtype.kind != "f":
        return values
    bits = values.astype(np.float64).view(np.int64)
    top = np.iinfo(np.int64).max
    return np.where(np.isnan(values), top, np.where(bits < 0, bits ^ top, bits))


@dataclass(eq=False)
class Array:
    values: np.ndarray
    dtype: DType
    # Each is a pair of arrays, between which an element may also lie.
    ranges: list = field(default_factory=list)
    # Whether fusion may change the result, as it may the order of a long sum.
    loose: bool = False

    __array_ufunc__ = None
    shape = property(lambda self: self.values.shape)
    ndim = property(lambda self: self.values.ndim)
    size = property(lambda self: self.values.size)

    def accepts(self, got):
        """Which elements of the NumPy array `got` are right."""
        if got.tobytes() == self.values.tobytes():
            return np.True_
        key = ordered(got)
        right = key == ordered(self.values)
        for low, high in self.ranges:
            right = right | ((ordered(low) <= key) & (key <= ordered(high)))
        return right

    def allow(self, where, low, high=None, *, loose=True):
        """Lets the elements at `where` lie from `low` to `high`, or else be `low`."""
        if np.any(where):
            ends = (low, low if high is None else high)
            self.ranges.append([np.where(where, cast(e, self.dtype), self.values) for e in ends])
            self.loose |= loose
        return self

    def allow_any(self, where):
        return self.allow(where, -np.inf, np.nan)

    def settle(self, got=None):
        """Takes on `got` as its only value, or else keeps its own."""
        if got is not None and self.ranges:
            self.values[...] = got
        self.ranges, self.loose = [], False

    def map(self, function, dtype=None):
        """Applies a function of NumPy arrays that keeps their order to everything allowed."""
        ranges = [[function(end) for end in pair] for pair in self.ranges]
        return Array(function(self.values), dtype or self.dtype, ranges, self.loose)

    def view(self, function):
        return self.map(lambda values: np.asarray(function(values)))


def array(values, dtype):
    """A new array."""
    return Array(cast(values, dtype), dtype)


def converted(x, dtype):
    """An array or a scalar, as a new array of `dtype`."""
    if not isinstance(x, Array):
        return Array(cast_scalar(x, dtype), dtype)
    return x.map(lambda values: cast(values, dtype), dtype)


def promote(*operands):
    arrays = [x.dtype for x in operands if isinstance(x, Array)]
    dtype = dtypes.result_type(*arrays) if arrays else bool_
    for x in operands:
        if not isinstance(x, Array):
            dtype = dtypes.beside_scalar(dtype, x)
    return dtype


def shape_of(x):
    return x.shape if isinstance(x, Array) else ()


def require_fit(shape, target):
    require(np.broadcast_shapes(shape, target) == tuple(target), ValueError("it does not fit"))


def require_same_kind(result, target):
    rank = dtypes.KINDS.index
    require(rank(result.kind) <= rank(target.kind), TypeError("the result is of a higher kind"))


def near(reference, error, dtype):
    """The roundings of all numbers within `error` of `reference`, computed as `dtype` is."""
    result = array(reference, dtype.working)
    inexact = np.isfinite(reference) & (error > 0)
    result.allow(inexact, reference - error, reference + error, loose=False)
    return converted(result, dtype)


def within(reference, ulps, dtype):
    """`reference` with an error of at most `ulps`, after rounding, but never of another sign."""
    if traits.flushes:  # A subnormal that it could have flushed may be rounded twice.
        ulps = np.where(np.abs(reference) < dtype.working.tiny, max(ulps, 1), ulps)
    error = (ulps - 0.5) * dtypes.ulp(reference, dtype.working)
    return near(reference, np.minimum(error, np.abs(reference) * 0.999), dtype)


def subnormal(x):
    """Which elements are. Those of float16 are normal in the float32 that computes them."""
    if not isinstance(x, Array) or x.dtype.kind != "f" or x.dtype is dtypes.float16:
        return False
    return (x.values != 0) & (np.abs(x.values) < x.dtype.tiny)


def flushed(x):
    return array(np.where(subnormal(x), np.copysign(0, x.values), x.values), x.dtype)


def may_flush(function):
    """Lets a device that flushes read any operand's subnormals as zeros, and give zeros too."""

    def model(*operands, **options):
        result = function(*operands, **options)
        if not traits.flushes:
            return result
        forms = [(x, flushed(x)) if np.any(subnormal(x)) else (x,) for x in operands]
        for form in itertools.islice(itertools.product(*forms), 1, None):
            other = function(*form, **options)
            result.ranges += [[other.values] * 2, *other.ranges]
            result.loose = True
        if result.dtype.kind == "f" and result.dtype is not dtypes.float16:
            tiny = result.dtype.tiny
            for low, high in [[result.values] * 2, *result.ranges]:
                result.allow(
                    (low <= tiny) & (high >= -tiny) & ((low != 0) | (high != 0)), -0.0, 0.0
                )
        return result

    return model


def astype(x, dtype):
    """Keeps every bit, unless the dtype changes."""
    is_copy = not isinstance(x, Array) or x.dtype is dtype
    return converted(x, dtype) if is_copy else may_flush(converted)(x, dtype)


def moved(function, arrays, dtype):
    """A new array of elements that `function` only picks from the NumPy arrays that it is given."""
    parts = [astype(x, dtype) for x in arrays]
    values = [part.values for part in parts]
    result = array(function(*values), dtype)
    for i, part in enumerate(parts):
        for pair in part.ranges:
            result.ranges.append([function(*values[:i], end, *values[i + 1 :]) for end in pair])
        result.loose |= part.loose
    return result
