"""Measures the worst error of each maths function, and writes it into docs/accuracy.md."""

import argparse
import math
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path

import plait as pl

from .arguments import FLOAT32, FLOAT64
from .functions import FUNCTIONS
from .page import with_cells
from .sweep import can_judge, sweep

PAGE = Path(__file__).parents[2] / "docs" / "accuracy.md"
COUNTS = {FLOAT32: 1_000_000, FLOAT64: 250_000}
# Each process opens the devices for itself.
MOST_JOBS = 8


def column_of(device: pl.Device) -> str:
    return "lavapipe" if "llvmpipe" in device.description else str(device).partition(":")[0]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m accuracy", description=__doc__)
    add = parser.add_argument
    add(
        "--device",
        action="extend",
        type=lambda names: names.split(","),
        help="measure only these devices, with commas",
    )
    add(
        "--function",
        action="append",
        choices=FUNCTIONS,
        metavar="NAME",
        help="measure only this function; it may be repeated",
    )
    add("--page", type=Path, default=PAGE, help="the page to update, if not docs/accuracy.md")
    add("--jobs", type=int, default=min(os.cpu_count() or 1, MOST_JOBS), help="processes to use")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    present = [device.name for device in pl.list_devices() if device.available]
    names = options.device or [name for name in present if name in ("cpu", "cuda", "webgpu")]
    page = options.page.read_text()
    columns = {name: column_of(pl.Device(name)) for name in names}
    for name, column in columns.items():
        page = with_cells(page, "Devices", {(column, "Hardware"): pl.Device(name).description})

    functions = options.function or list(FUNCTIONS)
    failures = 0
    with ProcessPoolExecutor(options.jobs, multiprocessing.get_context("spawn")) as pool:
        # The slowest are last in the table, and start first.
        sweeps = {
            pool.submit(sweep, name, form, count, names): (name, form)
            for name in reversed(functions)
            for form, count in COUNTS.items()
            if can_judge(form)
        }
        for task in as_completed(sweeps):
            name, form = sweeps[task]
            for device, worst in task.result().items():
                is_beyond = worst.ulp > worst.bound
                failures += is_beyond
                verdict = " BEYOND ITS BOUND" * is_beyond
                print(f"{worst.ulp:7.3f}{verdict}: {worst.where}", flush=True)
                cell = f"{worst.ulp:.2f}" if math.isfinite(worst.ulp) else "wrong"
                page = with_cells(page, form.name, {(f"`{name}`", columns[device]): cell})
            options.page.write_text(page)  # A run that is cut short keeps what it has measured.
    return int(failures > 0)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, ValueError, pl.DeviceError) as error:
        sys.exit(f"accuracy: {error}")
