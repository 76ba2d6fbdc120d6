"""Times random layouts, as a share of the bandwidth of a copy."""

import functools
import importlib
import json
import math
import statistics
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from .chart import FAINT, GRID, INK
from .layouts import DTYPES, MAX_BASE_SHARE, Layout, draw_layout
from .libraries import Library
from .measure import Sample, sample, time_batches
from .workloads import Array

LEAST_BYTES = 256 << 20
BREVITY = 10
COLOURS = {"map": "#0072b2", "sum": "#009e73", "max": "#e69f00", "scan": "#d55e00"}
# A prime, so that no stride meets the same elements over and over.
PERIOD = 1_000_003
# A broadcast operand does not cancel, so float32 sums of it grow until they are rounded.
TOLERANCE = 1e-5


@dataclass
class Point:
    """One layout on one device. A wrong result has a share of 0."""

    seed: int
    device: str
    kind: str
    work: str
    us: float
    share: float


def _elements(library: Library, dtype: str, count: int) -> list[Array]:
    """One array for each operand. Small integers that cancel keep most sums exact."""
    half = np.random.default_rng(0).integers(-2, 3, PERIOD // 2)
    period = np.random.default_rng(1).permutation(np.concatenate([half, -half, [0]])).astype(dtype)
    xp = library.xp
    arrays = []
    for host in (period, period[::-1].copy()):
        rows = xp.broadcast_to(library.upload(host), (math.ceil(count / PERIOD), PERIOD))
        arrays.append(xp.reshape(xp.stored_as(rows, rows.dtype), (-1,)))
    if library.module == "plait":
        xp.eval(*arrays)
    return arrays


def _views(library: Library, layout: Layout, elements: list[Array]) -> list[Array]:
    return [x.view(library.xp, of) for x, of in zip(layout.operands, elements, strict=False)]


def _expected(reference: Library, layout: Layout, elements: list[Array]) -> Array:
    views = _views(reference, layout, elements)
    xp, dtype = reference.xp, views[0].dtype
    if layout.dtype in ("float16", "float32"):
        views = [xp.astype(x, xp.float64) for x in views]
    return xp.astype(layout.compute(xp, *views), dtype)


def agree(got: Sample, wanted: Sample) -> bool:
    if got.shape != wanted.shape:
        return False
    if wanted.values.dtype == np.float32:
        return np.allclose(got.values, wanted.values, rtol=TOLERANCE, atol=0)
    return np.array_equal(got.values, wanted.values)


def _seconds(plait: Library, call: Callable[[], Array]) -> float:
    return statistics.median(time_batches(plait, call, 0, BREVITY))


def run(
    plait: Library, reference: Library | None, seeds: range, shrink: int, copy_bandwidth: float
) -> Iterator[Point]:
    least_bytes = max(LEAST_BYTES // shrink, 1024)
    layouts = {seed: draw_layout(seed, least_bytes) for seed in seeds}
    for dtype in DTYPES:
        chosen = {seed: layout for seed, layout in layouts.items() if layout.dtype == dtype}
        count = MAX_BASE_SHARE * math.ceil(least_bytes / np.dtype(dtype).itemsize)
        make = functools.cache(functools.partial(_elements, dtype=dtype, count=count))
        for seed, layout in chosen.items():
            call = plait.bind(layout.compute, _views(plait, layout, make(plait)))
            got = sample(plait, call())
            is_right = True
            if reference is not None:
                wanted = sample(reference, _expected(reference, layout, make(reference)))
                is_right = agree(got, wanted)
            seconds = _seconds(plait, call)
            share = layout.moved_bytes() / seconds / copy_bandwidth if is_right else 0
            yield Point(seed, plait.label, layout.kind, str(layout), seconds * 1e6, share)


def report(points: list[Point], folder: Path) -> str:
    """Writes the points as JSON, and returns a table of their shares."""
    (folder / "layouts.json").write_text(json.dumps(list(map(asdict, points)), indent=1) + "\n")
    lines = ["| Device | Work | Layouts | Median | Worst |", "|---|---|--:|--:|--:|"]
    for device in dict.fromkeys(point.device for point in points):
        for kind in ["all", *COLOURS]:
            shares = [p.share for p in points if p.device == device and kind in ("all", p.kind)]
            if shares:
                figures = f"{len(shares)} | {statistics.median(shares):.0%} | {min(shares):.0%}"
                lines.append(f"| {device} | {kind} | {figures} |")
    return "\n".join(lines)


def draw(points: list[Point], paths: list[Path]) -> None:
    """The first device's layouts, from the slowest. Raises ImportError without Matplotlib."""
    ranked = sorted((p for p in points if p.device == points[0].device), key=lambda p: p.share)
    page = importlib.import_module("matplotlib.figure").Figure((9.5, 3.6), layout="constrained")
    axes = page.add_subplot()
    for kind, colour in COLOURS.items():
        bars = {place: 100 * p.share for place, p in enumerate(ranked) if p.kind == kind}
        axes.bar(list(bars), list(bars.values()), color=colour, label=kind)
    axes.set_title(f"{points[0].device} on {len(ranked)} random layouts", loc="left", color=INK)
    axes.set_ylabel("Share of a copy's bandwidth, %", color=FAINT)
    axes.set_xticks([])
    axes.margins(x=0.005)
    axes.spines[:].set_visible(False)
    axes.grid(axis="y", color=GRID, linewidth=0.6)
    axes.set_axisbelow(True)
    axes.legend(frameon=False, ncols=len(COLOURS), loc="upper left")
    for path in paths:
        page.savefig(path, dpi=150)
