"""Plait's dtypes, promotion and casts, as docs/semantics.md states them, on NumPy's arrays."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

KINDS = "buif"  # From lowest to highest: bool, unsigned, signed, floating.


@dataclass(frozen=True, eq=False)
class DType:
    name: str
    kind: str
    bits: int
    digits: int = 0
    max_exponent: int = 0

    def __repr__(self):
        return f"xp.{self.name}"

    @cached_property
    def storage(self):
        """NumPy has no bfloat16, so float32 holds its values."""
        return np.dtype("float32" if self is bfloat16 else self.name)

    @cached_property
    def working(self):
        """The dtype that computes and accumulates this one."""
        return float32 if self.kind == "f" and self.bits == 16 else self

    @cached_property
    def reference(self):
        """A NumPy dtype that is precise enough to judge this one."""
        return np.longdouble if self.bits == 64 else np.float64

    @cached_property
    def eps(self):
        return 2.0 ** (1 - self.digits)

    @cached_property
    def tiny(self):
        """The least normal number."""
        return 2.0 ** (1 - self.max_exponent)

    @cached_property
    def max(self):
        if self.kind == "f":
            return (2 - self.eps) * 2.0**self.max_exponent
        return 1 if self.kind == "b" else int(np.iinfo(self.storage).max)

    @cached_property
    def min(self):
        return {"f": -self.max, "i": -self.max - 1}.get(self.kind, 0)


bool_ = DType("bool", "b", 8)
int8, int16, int32, int64 = (DType(f"int{bits}", "i", bits) for bits in (8, 16, 32, 64))
uint8, uint16, uint32, uint64 = (DType(f"uint{bits}", "u", bits) for bits in (8, 16, 32, 64))
float16 = DType("float16", "f", 16, 11, 15)
bfloat16 = DType("bfloat16", "f", 16, 8, 127)
float32 = DType("float32", "f", 32, 24, 127)
float64 = DType("float64", "f", 64, 53, 1023)

FLOATS = (float32, float16, bfloat16, float64)
INTEGERS = (int32, int64, int8, int16, uint8, uint16, uint32, uint64)
DTYPES = {dtype.name: dtype for dtype in (*FLOATS, *INTEGERS, bool_)}
SCALAR_DTYPES = {bool: bool_, int: int64, float: float32}


def real(dtype):
    """The dtype of a real function."""
    return dtype if dtype.kind == "f" else float32


@cache
def result_type(*dtypes):
    floats = {dtype for dtype in dtypes if dtype.kind == "f"}
    if not floats:
        common = np.result_type(*(dtype.storage for dtype in dtypes))
        return float32 if common.kind == "f" else DTYPES[common.name]
    widest = max(floats, key=lambda dtype: dtype.bits)
    return widest.working if len(floats) > 1 or any(d.bits >= 32 for d in dtypes) else widest


def beside_scalar(dtype, scalar):
    """Scalars are weak: they count only if they are of a higher kind."""
    if dtype is bool_:
        return SCALAR_DTYPES[type(scalar)]
    return real(dtype) if isinstance(scalar, float) else dtype


def ulp(values, dtype):
    """The spacing of `dtype` at `values`."""
    _, exponent = np.frexp(np.maximum(np.abs(values), dtype.tiny))
    return np.ldexp(np.ones_like(values), exponent - dtype.digits)


def round_exactly(values, dtype):
    """IEEE rounding from its definition. A test holds it to NumPy's for float16 and float32."""
    values = values.astype(np.longdouble if values.itemsize >= 8 else np.float64)
    spacing = ulp(values, dtype)
    rounded = np.rint(values / spacing) * spacing
    overflows = np.abs(rounded) > dtype.max
    return np.where(overflows, np.copysign(np.inf, values), rounded).astype(dtype.storage)


def cast(values, dtype):
    """A row-major copy of the NumPy array `values`, converted as by `astype`."""
    values = np.asarray(values)
    if dtype is bfloat16:
        values = round_exactly(values, dtype)
    elif dtype.kind in "iu" and values.dtype.kind == "f":
        wide = values.astype(np.longdouble)
        values = np.clip(np.where(np.isnan(wide), 0, wide), dtype.min, np.longdouble(dtype.max))
    return np.array(values, dtype.storage, order="C")


def cast_scalar(scalar, dtype):
    if dtype.kind in "iu":
        if not (np.isfinite(float(scalar)) and dtype.min <= int(scalar) <= dtype.max):
            raise ValueError(f"{scalar} does not fit {dtype.name}")
        return np.array(int(scalar), dtype.storage)
    return cast(scalar, dtype)
