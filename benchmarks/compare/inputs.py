"""Describes a workload's inputs, and makes them on the host at the sizes asked for."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

ODD_FROM = 1024
SMALLEST_EXTENT = 3
ELEMENTS_PER_TASK = 1 << 20


class Long(int):
    """An extent that shrinks."""


@dataclass(frozen=True)
class Input:
    """Values from `low` up to `high`, uniform unless they follow Zipf's law."""

    shape: tuple[int, ...]
    dtype: str = "float32"
    low: float = 0
    high: float = 1
    zipf: float | None = None


@dataclass(frozen=True)
class Sizes:
    """`shrink` divides the number of elements; `odd` unaligns extents of 1024 or more."""

    shrink: int = 1
    odd: bool = False

    def extent(self, full: int, long_axes: int) -> int:
        extent = int(full)
        if isinstance(full, Long):
            extent = max(round(full / self.shrink ** (1 / long_axes)), SMALLEST_EXTENT)
        return (extent - 1) | 1 if self.odd and full >= ODD_FROM else extent


def make_inputs(inputs: Sequence[Input], sizes: Sizes) -> list[NDArray[Any]]:
    """The same values on every run. A `high` that is `Long` shrinks with the axis it indexes."""
    long_axes = max(sum(isinstance(extent, Long) for extent in inputs[0].shape), 1)
    arrays = []
    for seed, spec in enumerate(inputs):
        array = np.empty([sizes.extent(extent, long_axes) for extent in spec.shape], spec.dtype)
        high = sizes.extent(spec.high, long_axes) if isinstance(spec.high, Long) else spec.high
        _fill(array.reshape(-1), seed, _distribution(spec, high))
        arrays.append(array)
    return arrays


Draw = Callable[[np.random.Generator, int], NDArray[Any]]


def _distribution(spec: Input, high: float) -> Draw:
    low, exponent = spec.low, spec.zipf
    if exponent is not None:
        return lambda random, count: (random.zipf(exponent, count) - 1) % int(high)
    if np.issubdtype(spec.dtype, np.integer):
        dtype = np.dtype(spec.dtype)
        return lambda random, count: random.integers(int(low), int(high), count, dtype)
    return lambda random, count: low + (high - low) * random.random(count, np.float32)


def _fill(flat: NDArray[Any], seed: int, draw: Draw) -> None:
    def fill_part(start: int) -> None:
        part = flat[start : start + ELEMENTS_PER_TASK]
        part[:] = draw(np.random.default_rng([seed, start]), part.size)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(fill_part, range(0, flat.size, ELEMENTS_PER_TASK)))
