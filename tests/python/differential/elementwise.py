"""Models of the element-wise functions: NumPy's, in the dtypes that Plait chooses."""

import math

import numpy as np

from . import dtypes
from .dtypes import DTYPES, bool_, cast
from .model import (
    Array,
    all_of,
    array,
    astype,
    converted,
    may_flush,
    moved,
    near,
    promote,
    require,
    require_fit,
    require_same_kind,
    shape_of,
    traits,
    within,
)


def common_shape(operands):
    return np.broadcast_shapes(*map(shape_of, operands))


def operand_values(operands, dtype, *checks):
    """The operands rounded to `dtype`, and held in the one that computes it."""
    values, *_ = all_of(
        lambda: [converted(x, dtype).values.astype(dtype.working.storage) for x in operands],
        lambda: common_shape(operands),
        *checks,
    )
    return values


def exact(function, choose=lambda dtype: dtype, relax=None):
    """A function with one right answer. `relax(result, *values)` may allow others."""

    @may_flush
    def model(*operands):
        dtype = choose(promote(*operands))
        sample = [np.ones(1, dtype.working.storage)] * len(operands)
        values = operand_values(operands, dtype, lambda: function(*sample))
        answer = np.asarray(function(*values))
        result = array(answer, dtype if answer.dtype.kind == "f" else DTYPES[answer.dtype.name])
        return relax(result, *values) if relax else result

    return model


def real(function, ulps=lambda: traits.maths_ulps):
    """A real function, judged in a wider dtype."""

    @may_flush
    def model(*operands):
        dtype = dtypes.real(promote(*operands))
        values = [v.astype(dtype.reference) for v in operand_values(operands, dtype)]
        return within(function(*values), ulps(), dtype)

    return model


def rounded_once(function):
    precise = exact(function, dtypes.real)
    close = real(function, lambda: traits.division_ulps + 1 / 1024)  # With the reference's error.
    return lambda *operands: (close if traits.division_ulps > 0.5 else precise)(*operands)


def comparison(function):
    general = exact(function)

    def model(a, b):
        if all(isinstance(x, Array) and x.dtype.kind in "iu" for x in (a, b)):
            return array(function(a.values, b.values), bool_)
        return general(a, b)

    return model


def logical(function):
    return exact(function, lambda _: bool_)


def rounding(function):
    return exact(lambda x: function(x) if x.dtype.kind == "f" else x)


def either_zero(result, a, b):
    """The standard leaves open which of -0 and +0 is the greater."""
    is_float = result.dtype.kind == "f"
    return result.allow(
        is_float & (a == 0) & (b == 0) & (np.signbit(a) != np.signbit(b)), -0.0, 0.0, loose=False
    )


# IEEE 754 leaves open the sign of a NaN that arithmetic makes.
signbit = exact(np.signbit, dtypes.real, lambda r, x: r.allow(np.isnan(x), False, True))
copysign = exact(np.copysign, dtypes.real, lambda r, _, b: r.allow(np.isnan(b), -r.values))
minimum = exact(np.minimum, relax=either_zero)
maximum = exact(np.maximum, relax=either_zero)
erf = real(np.vectorize(math.erf, otypes=[np.float64]), lambda: traits.maths_ulps + 1)


def floor_quotient(a, b):
    if a.dtype.kind != "f":
        return np.floor_divide(a, b)
    return np.where(np.isinf(a) | np.isinf(b), a / b, np.floor_divide(a, b))


@may_flush
def nextafter(a, b):
    """From the spacing of the dtype, as NumPy has no bfloat16."""
    dtype = dtypes.real(promote(a, b))
    x, y = (v.astype(np.longdouble) for v in operand_values((a, b), dtype))
    shrinks = (y < x) != np.signbit(x)
    size = np.abs(x)
    lower = np.where(np.isinf(x), dtype.max, size - dtypes.ulp(np.nextafter(size, 0), dtype))
    step = np.copysign(np.where(shrinks & (x != 0), lower, size + dtypes.ulp(size, dtype)), x)
    step = np.where(x == 0, np.copysign(step, y), step)
    return array(np.where(np.isnan(x), x, np.where((x == y) | np.isnan(y), y, step)), dtype)


def integer_power(base, exponent):
    if exponent.dtype.kind != "i":
        return np.power(base, exponent)
    inverse = exponent < 0
    is_fraction = inverse & (base != 1) & (base != -1)
    power = np.power(base, np.where(inverse, exponent & 1, exponent))
    return np.where(is_fraction, np.zeros_like(power), power)


def real_power(base, exponent):
    # With a lone exponent of 0.5 NumPy takes the square root, which differs at -0 and -inf.
    base, exponent = (np.array(x) for x in np.broadcast_arrays(base, exponent))
    # glibc's long double pow(-inf, -2^63) is wrong, and infinities need no extra precision.
    limits = np.power(base.astype(np.float64), exponent.astype(np.float64))
    return np.where(np.isinf(base), limits, np.power(base, exponent))


def power(base, exponent):
    if promote(base, exponent).kind == "f":
        return real(real_power)(base, exponent)
    require(isinstance(exponent, Array) or exponent >= 0, ValueError("a negative power"))
    return exact(integer_power)(base, exponent)


@may_flush
def logaddexp(a, b):
    dtype = dtypes.real(promote(a, b))
    a, b = (v.astype(dtype.reference) for v in operand_values((a, b), dtype))
    # It is the greater plus an excess, and the two may cancel.
    gap = np.nan_to_num(np.abs(a - b), posinf=0)
    excess = np.nan_to_num(np.log1p(np.exp(-np.abs(a - b))), nan=math.log(2))
    least = dtype.working.tiny if traits.flushes else 0
    error = (2 * traits.maths_ulps + gap) * dtypes.ulp(excess, dtype.working) + least
    reference = np.maximum(a, b) + excess
    error = error + np.abs(np.spacing(reference))  # The sum above is rounded too, perhaps to a tie.
    return near(reference, np.where(gap < 1000, error, 0), dtype)


def clip(x, min=None, max=None):
    def fitted(bound):
        if bound is None or x.dtype.kind == "f":
            return bound if bound is None else astype(bound, x.dtype)
        given = promote(bound)
        fits = given is bool_ or (given.kind != "f" and x.dtype is not bool_)
        require(fits, TypeError("the bound is of a higher kind"))
        values = np.asarray(bound.values if isinstance(bound, Array) else bound)
        return Array(cast(values.astype(np.longdouble), x.dtype), x.dtype)

    @may_flush
    def limited(x, low, high):
        result = converted(x, x.dtype)
        for function, bound in ((np.maximum, low), (np.minimum, high)):
            if bound is not None:
                result = array(function(result.values, bound.values), x.dtype)
        is_zero = (x.dtype.kind == "f") & (result.values == 0)
        return result.allow(is_zero, -0.0, 0.0, loose=False)

    low, high, _ = all_of(
        lambda: fitted(min), lambda: fitted(max), lambda: common_shape((x, min, max))
    )
    return limited(x, low, high)


def where(condition, a, b):
    dtype = promote(a, b)
    common_shape((condition, a, b))
    truth = astype(condition, bool_)
    result, *others = (
        moved(lambda a, b, test=test: np.where(test, a, b), (a, b), dtype)
        for test in (truth.values, *(low for low, _ in truth.ranges))
    )
    for other in others:
        result.ranges += [[other.values] * 2, *other.ranges]
        result.loose = True
    return result


def in_place(function):
    """The method behind an operator such as `+=`."""

    def method(x, other):
        def compute():
            result = function(x, other)
            require_same_kind(result.dtype, x.dtype)
            return result

        result, *_ = all_of(
            compute,
            lambda: require_fit(shape_of(other), x.shape),
            lambda: require(x.values.flags.writeable, ValueError("it is read-only")),
        )
        x[...] = result
        return x

    return method
