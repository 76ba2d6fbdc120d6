"""Draws each library's time relative to Plait's."""

import importlib
import itertools
import statistics
from pathlib import Path
from typing import Any

from .results import Results
from .table import LEVEL, describe_sizes, figure, is_loss, speedups

INK, FAINT, GRID, STRIPE = "#1f2933", "#66727f", "#dde2e7", "#f3f5f7"
WIN, LOSS = "#b5dcc6", "#f3b8b0"
MARKS = {
    "NumPy": ("#7d8793", "v"),
    "PyTorch": ("#e69f00", "o"),
    "torch.compile": ("#d55e00", "D"),
    "CuPy": ("#009e73", "s"),
    "JAX": ("#0072b2", "^"),
}
OTHER_PLAIT_MARKS = [("#a8559c", "X"), (INK, "P"), (FAINT, "*")]
TICKS = [0.01, 0.03, 0.1, 0.25, 0.5, 1, 2, 4, 10, 30, 100, 300, 1000]
ROW_INCHES, HEAD_INCHES, FOOT_INCHES = 0.27, 1.35, 0.65


def draw(results: Results, paths: list[Path]) -> None:
    """Raises ValueError if there is nothing to compare, and ImportError without Matplotlib."""
    plait, *others = [*results.plaits, *results.peers] or [""]
    rows = [(name, row, us) for name, row in results.races.items() if (us := row.us(plait))]
    ratios = {
        label: {y: theirs / us for y, (_, row, us) in enumerate(rows) if (theirs := row.us(label))}
        for label in others
    }
    everything = [ratio for column in ratios.values() for ratio in column.values()]
    if not results.plaits or not everything:
        raise ValueError("it needs times for Plait and for something else")

    height = HEAD_INCHES + ROW_INCHES * len(rows) + FOOT_INCHES
    page = importlib.import_module("matplotlib.figure").Figure(figsize=(9.5, height))
    axes = page.add_axes((0.17, FOOT_INCHES / height, 0.63, ROW_INCHES * len(rows) / height))
    _frame(axes, [name for name, _, _ in rows], min(*everything, 0.7), max(*everything, 2))
    axes.set_xlabel(f"Time relative to {plait}. Right of the line, Plait is faster.", color=FAINT)

    _beside(axes, -1, "Plait, µs", "Best peer", FAINT)
    for y, (_, row, us) in enumerate(rows):
        best = (results.best_peer_us(row) or 0) / us
        if best:
            axes.barh(y, best - 1, left=1, height=0.62, color=LOSS if best < 1 else WIN, zorder=2)
        _beside(axes, y, figure(us), f"{best:.2f}" if best else "-", _verdict_colour(best))

    spare_marks = itertools.cycle(OTHER_PLAIT_MARKS)
    for label, column in ratios.items():
        colour, marker = MARKS.get(label) or next(spare_marks)
        style = {"color": colour, "marker": marker, "edgecolors": "white", "linewidths": 0.5}
        axes.scatter(list(column.values()), list(column), s=38, label=label, zorder=4, **style)
    axes.legend(
        loc="lower left",
        bbox_to_anchor=(-0.02, 1),
        ncols=len(ratios),
        frameon=False,
        fontsize=9,
        handletextpad=0.1,
        columnspacing=0.8,
    )

    page.text(0.02, 1 - 0.42 / height, _title(results, plait), size=13, weight="bold", color=INK)
    subtitle = f"{results.columns[plait].hardware}.{describe_sizes(results)}"
    page.text(0.02, 1 - 0.7 / height, subtitle, size=9.5, color=FAINT)
    for path in paths:
        page.savefig(path, dpi=150)


def draw_summary(results: Results, paths: list[Path]) -> None:
    """One bar a row, from the worst for Plait to the best. Raises as `draw` does."""
    plait = (results.plaits or [""])[0]
    pairs = {
        name: (row.us(plait), results.best_peer_us(row)) for name, row in results.races.items()
    }
    bars = sorted((best / ours, name) for name, (ours, best) in pairs.items() if ours and best)
    if not bars:
        raise ValueError("it needs times for Plait and for a peer")
    ratios, names = zip(*bars, strict=True)

    page = importlib.import_module("matplotlib.figure").Figure((9.5, 3.6), layout="constrained")
    axes = page.add_subplot()
    colours = [_verdict_colour(ratio) for ratio in ratios]
    axes.bar(names, [ratio - 1 for ratio in ratios], bottom=1, color=colours)
    axes.axhline(1, color=INK, linewidth=0.8)
    axes.set_title(_title(results, plait), loc="left", color=INK)
    axes.set_yscale("log")
    axes.set_yticks(TICKS, [f"{tick:g}" for tick in TICKS])
    axes.minorticks_off()
    axes.set_ylim(min(ratios[0], 1) / 1.2, max(ratios[-1], 2) * 1.2)
    axes.set_ylabel("Best peer's time / Plait's", color=FAINT)
    axes.tick_params(length=0, labelsize=8, colors=INK)
    axes.tick_params("x", labelrotation=90)
    axes.margins(x=0.005)
    axes.spines[:].set_visible(False)
    axes.grid(axis="y", color=GRID, linewidth=0.6)
    axes.set_axisbelow(True)
    for path in paths:
        page.savefig(path, dpi=150)


def _verdict_colour(speedup: float) -> str:
    return "#c0392b" if is_loss(speedup) else "#1b7a4b" if speedup > 1 + LEVEL else INK


def _title(results: Results, plait: str) -> str:
    best = speedups(results, plait, results.best_peer_us)
    if not best:
        return "Plait's devices compared"
    mean = statistics.geometric_mean(best)
    return f"{plait} has {mean:.2f} times the speed of each row's best peer (geometric mean)"


def _frame(axes: Any, names: list[str], least: float, most: float) -> None:
    axes.set_xscale("log")
    axes.set_xticks(TICKS, [f"{tick:g}" for tick in TICKS])
    axes.minorticks_off()
    axes.set_xlim(least / 1.2, most * 1.2)
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(length=0, labelsize=9, colors=INK)
    axes.spines[:].set_visible(False)
    axes.grid(axis="x", color=GRID, linewidth=0.6)
    axes.set_axisbelow(True)
    for y in range(0, len(names), 2):
        axes.axhspan(y - 0.5, y + 0.5, color=STRIPE, linewidth=0, zorder=0)
    axes.axvline(1, color=INK, linewidth=1.2, zorder=3)


def _beside(axes: Any, y: int, time: str, ratio: str, ratio_colour: str) -> None:
    style = {"transform": axes.get_yaxis_transform(), "ha": "right", "va": "center", "size": 9}
    axes.text(1.14, y, time, color=FAINT if y < 0 else INK, **style)
    axes.text(1.28, y, ratio, color=ratio_colour, **style)
