"""The command line: runs the workloads, or merges earlier runs, and writes the reports."""

import argparse
import contextlib
import fnmatch
import functools
import importlib
import os
import platform
import re
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from . import chart, orders, sweep, table
from .inputs import Sizes, make_inputs
from .libraries import PEERS, Library, NumPy, Plait
from .measure import expected_result, measure
from .results import Cell, Column, Results, Row
from .workloads import COPY, WORKLOADS, Workload

# Eager, with float64, and the fastest first.
REFERENCES = ["PyTorch", "CuPy"]


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description="Times Plait beside NumPy, PyTorch, CuPy and JAX.",
        epilog="To add peers: .venv/bin/pip install torch cupy-cuda13x 'jax[cuda13]'",
    )
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help="names or patterns, such as 'sum_*' (default: all)")
    add("--list", action="store_true", help="list the rows")
    add("--device", help="Plait's devices, with commas; the peers follow the first")
    add(
        "--peers",
        help=f"some of {','.join(PEERS)}, or none (default: those installed, less NumPy on a GPU)",
    )
    add("--shrink", type=int, default=1, metavar="N", help="use about 1/N of the elements")
    add("--odd", action="store_true", help="make extents of 1024 or more odd")
    add("--orders", action="store_true", help="also time Plait on sorted, reversed and equal keys")
    add("--layouts", type=int, metavar="N", help="time N random layouts in place of the rows")
    add("--seed", type=int, default=0, help="that of the first layout (default: %(default)s)")
    add("--no-check", action="store_true", help="do not check the results")
    # A GPU that has been idle takes a while to raise its clocks.
    add("--warm-up", type=float, default=0.25, metavar="SECONDS", help="default: %(default)s")
    add("--out", type=Path, default=Path("build/bench"), help="a folder (default: %(default)s)")
    add("--merge", type=Path, nargs="+", metavar="JSON", help="run nothing; report on these runs")
    options = parser.parse_args(arguments)
    if options.shrink < 1:
        parser.error("--shrink must be at least 1")
    if options.layouts is not None and options.layouts < 1:
        parser.error("--layouts must be at least 1")
    return options


def say(text: str, end: str = "\n") -> None:
    print(text, end=end, file=sys.stderr, flush=True)


def brief(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line[:200]}"


def describe_host() -> str:
    processor = platform.machine()
    with contextlib.suppress(OSError):
        if found := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            processor = found[1]
    text = f"{processor}, {os.cpu_count()} cores, Python {platform.python_version()}"
    with contextlib.suppress(OSError):
        if found := re.search(
            r" (\d+\.\d[\d.]*) ", Path("/proc/driver/nvidia/version").read_text()
        ):
            text += f", NVIDIA driver {found[1]}"
    return text


def choose_workloads(patterns: list[str]) -> list[Workload]:
    names = [workload.name for workload in (COPY, *WORKLOADS)]
    for pattern in patterns:
        if not fnmatch.filter(names, pattern):
            raise ValueError(f"no row is named {pattern}; --list shows them")
    return [COPY] + [
        workload
        for workload in WORKLOADS
        if any(fnmatch.fnmatch(workload.name, pattern) for pattern in patterns or ["*"])
    ]


def open_libraries(devices: str | None, peers: str | None) -> list[Library]:
    names = (devices or importlib.import_module("plait").default_device().name).split(",")
    libraries: list[Library] = [Plait(name) for name in names]
    place = names[0] if names[0].startswith("cuda") else "cpu"
    if names[0].startswith("webgpu") and Path("/dev/nvidiactl").exists():
        place = "cuda"
    usual = [name for name in PEERS if name != "numpy" or place == "cpu"]
    for name in usual if peers is None else [] if peers == "none" else peers.split(","):
        if name not in PEERS:
            raise ValueError(f"{name} is not one of the peers, {', '.join(PEERS)}")
        try:
            libraries.append(PEERS[name](place))
        except Exception as error:
            if peers is not None:
                raise ValueError(f"{name} cannot run on {place}: {brief(error)}") from error
            say(f"Leaving out {name}: {brief(error)}")
    return libraries


def choose_reference(libraries: list[Library]) -> Library:
    by_label = {library.label: library for library in libraries if library.hardware != "cpu"}
    return next((by_label[label] for label in REFERENCES if label in by_label), NumPy("cpu"))


def run_row(workload: Workload, libraries: list[Library], options: argparse.Namespace) -> Row:
    host = make_inputs(workload.inputs, Sizes(options.shrink, options.odd))
    if workload.prepare:
        host = workload.prepare(*host)
    row = Row(workload.work, sum(x.nbytes for x in host))
    expected = None
    if not options.no_check:
        reference = NumPy("cpu") if workload.raced else choose_reference(libraries)
        try:
            expected = expected_result(reference, workload, host)
            row.checked_against = reference.label
        except Exception as error:
            say(f" [not checked, since {reference.label} failed: {brief(error)}]", end="")
        with contextlib.suppress(Exception):
            reference.release()
    for library in libraries:
        if library.label in workload.beyond:
            continue
        say(f"  {library.label} ", end="")
        try:
            cell = measure(library, workload, host, expected, options.warm_up)
            if options.orders and isinstance(library, Plait):
                cell.us_by_order = orders.measure(library, workload, host)
        except Exception as error:
            cell = Cell(problem=brief(error))
        with contextlib.suppress(Exception):  # A broken library fails its next row too.
            library.release()
        row.cells[library.label] = cell
        say(table.figure(cell.us) if cell.us else "FAILED", end="")
        say(f" [{cell.problem}]" if cell.problem else "", end="")
    return row


def run(options: argparse.Namespace) -> Results:
    start = time.monotonic()
    workloads = choose_workloads(options.rows)
    libraries = open_libraries(options.device, options.peers)
    results = Results(describe_host(), Sizes(options.shrink, options.odd))
    for it in libraries:
        results.columns[it.label] = Column(isinstance(it, Plait), it.version, it.hardware)
    for number, workload in enumerate(workloads, 1):
        elapsed = time.monotonic() - start
        say(f"[{number:2}/{len(workloads)}, {elapsed:3.0f} s] {workload.name:17}", end="")
        results.rows[workload.name] = run_row(workload, libraries, options)
        say("")
        results.save(options.out / "results.json")
    return results


def merge(paths: list[Path]) -> Results:
    results, *later = map(Results.load, paths)
    for other in later:
        results.merge(other)
    order = {workload.name: place for place, workload in enumerate(WORKLOADS)}
    results.rows = dict(sorted(results.rows.items(), key=lambda row: order.get(row[0], -1)))
    return results


def report(results: Results, folder: Path) -> None:
    results.save(folder / "results.json")
    text = table.markdown(results)
    (folder / "table.md").write_text(text)
    print(text)
    draw(functools.partial(chart.draw, results), folder / "chart")
    draw(functools.partial(chart.draw_summary, results), folder / "summary")
    say(f"The reports are in {folder}")


def draw(drawing: Callable[[list[Path]], None], stem: Path) -> None:
    paths = [stem.with_suffix(".png"), stem.with_suffix(".svg")]
    try:
        drawing(paths)
    except (ImportError, ValueError) as error:
        say(f"No {stem.name}.svg: {error}")
        for path in paths:
            path.unlink(missing_ok=True)  # It would be that of an earlier run.


def run_layouts(options: argparse.Namespace) -> bool:
    """Whether every result was right."""
    libraries = open_libraries(options.device, options.peers)
    copy = run_row(COPY, libraries, options)
    bandwidth = 2e6 * copy.input_bytes / min(cell.us for cell in copy.cells.values() if cell.us)
    say(f"\nThe fastest copy moves {bandwidth / 1e9:.1f} GB/s")
    reference = None if options.no_check else choose_reference(libraries)
    seeds = range(options.seed, options.seed + options.layouts)
    points = []
    for plait in (library for library in libraries if isinstance(library, Plait)):
        for point in sweep.run(plait, reference, seeds, options.shrink, bandwidth):
            points.append(point)
            figure = f"{point.share:5.0%}" if point.share else "WRONG"
            say(f"{point.device} {point.seed:4} {figure} {point.work}")
    print(sweep.report(points, options.out))
    draw(functools.partial(sweep.draw, points), options.out / "layouts")
    say(f"The reports are in {options.out}")
    return all(point.share for point in points)


def main(arguments: Sequence[str] | None = None) -> int:
    """1 if Plait failed a row, and 2 if nothing could be run."""
    options = parse(arguments)
    if options.list:
        print("\n".join(f"{workload.name:17} {workload.work}" for workload in WORKLOADS))
        return 0
    try:
        options.out.mkdir(parents=True, exist_ok=True)
        if options.layouts:
            return int(not run_layouts(options))
        results = merge(options.merge) if options.merge else run(options)
        report(results, options.out)
    except (ImportError, MemoryError, OSError, RuntimeError, ValueError) as error:
        say(f"bench: {error}")
        return 2
    cells = (row.cells.get(label) for row in results.rows.values() for label in results.plaits)
    return int(any(cell.problem for cell in cells if cell))


if __name__ == "__main__":
    sys.exit(main())
