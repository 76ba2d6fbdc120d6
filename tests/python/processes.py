"""Runs a test's function in an interpreter of its own, and measures the process."""

import os
import subprocess
import sys
from pathlib import Path

HANG_SECONDS = 600


def run_apart(function, *arguments, device="cpu", timeout=HANG_SECONDS, **environment):
    """Calls a module's function, whose arguments have reprs that rebuild them."""
    call = f"import {function.__module__} as module; module.{function.__name__}(*{arguments!r})"
    paths = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    environment = {**os.environ, "PLAIT_DEVICE": str(device), "PYTHONPATH": paths, **environment}
    command = [sys.executable, "-c", call]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=timeout)


def passes_apart(function, *arguments, **options):
    done = run_apart(function, *arguments, **options)
    assert done.returncode == 0, done.stderr
    return True


def resident_bytes():
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
