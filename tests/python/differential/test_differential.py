"""Random programs agree with NumPy, and fused with unfused. docs/testing.md has the long mode."""

import collections
import itertools
import os
import time
from functools import partial
from types import SimpleNamespace

import numpy as np
import plait
import pytest

from . import dtypes, model, runner, table
from .programs import random_program, special_programs
from .writer import Line

# Each takes under 10 seconds. A GPU's go to compiling kernels.
QUICK_COUNTS = {"cpu": 200, "webgpu": 4, "cuda": 12, "check": 60}
# A program's inputs have at most one of these numbers of elements.
QUICK_SIZES = (24, 24, 150, 150, 1100, 5000, 70000)
LONG_SIZES = (*QUICK_SIZES, *QUICK_SIZES, *QUICK_SIZES, 20000, 300000, 1100000)

LONG_COUNT = int(os.environ.get("PLAIT_DIFFERENTIAL_COUNT", 0))
FIRST_SEED = int(os.environ.get("PLAIT_DIFFERENTIAL_SEED", 0))
CHOSEN_SIZES = [int(size) for size in os.environ.get("PLAIT_DIFFERENTIAL_SIZES", "").split()]
MOST_SECONDS = float(os.environ.get("PLAIT_DIFFERENTIAL_SECONDS", "inf"))
MOST_FAILURES = 10


@pytest.fixture(autouse=True)
def quiet_numpy():
    with np.errstate(all="ignore"):
        yield


def dtypes_of(device):
    return [dtype for name, dtype in dtypes.DTYPES.items() if device.supports(getattr(plait, name))]


def search(device, seeds, sizes, journal, counts, xp=plait):
    """Checks the program of each seed and adds to `counts`. Yields a script for each failure."""
    model.traits.set_for(str(device))
    supported = dtypes_of(device)
    for seed in seeds:
        program = random_program(seed, supported, sizes)
        journal.unlink(missing_ok=True)  # Overwriting a file makes ext4 flush it.
        journal.write_text("\n".join(map(str, (f"# Seed {seed}", *program))))  # In case of a crash.
        counts.update(programs=1, results=sum(line.subject is not None for line in program))
        try:
            counts["fused to the end"] += runner.check(program, xp)
        except runner.Mismatch as mismatch:
            shortest = runner.shortened(program, mismatch, xp)
            yield f"# Seed {seed}\n{runner.script(*shortest, str(device))}"


def test_random_programs(device, tmp_path):
    kind = str(device).partition(":")[0]
    sizes = CHOSEN_SIZES or (LONG_SIZES if LONG_COUNT else QUICK_SIZES)
    seeds = range(FIRST_SEED, FIRST_SEED + (LONG_COUNT or QUICK_COUNTS[kind]))
    deadline = time.monotonic() + MOST_SECONDS
    seeds = itertools.takewhile(lambda _: time.monotonic() < deadline, seeds)
    counts = collections.Counter()
    found = search(device, seeds, sizes, tmp_path / "program", counts)
    failures = list(itertools.islice(found, MOST_FAILURES))
    print(f"{device}, from seed {FIRST_SEED}:", ", ".join(f"{n} {of}" for of, n in counts.items()))
    if failures:
        pytest.fail("\n\n".join(failures), pytrace=False)
    assert counts["fused to the end"] >= int(0.9 * counts["programs"])


@pytest.mark.parametrize("name", dtypes.DTYPES)
def test_special_values(device, name):
    supported = dtypes_of(device)
    if dtypes.DTYPES[name] not in supported or not (LONG_COUNT or str(device) in ("cpu", "check")):
        pytest.skip("a GPU compiles too slowly for the quick suite, and may lack float64")
    model.traits.set_for(str(device))
    failures = []
    for program in special_programs(dtypes.DTYPES[name], supported):
        try:
            runner.check(program)
        except runner.Mismatch as mismatch:
            failures.append(runner.script(program, mismatch, str(device)))
    if failures:
        pytest.fail("\n\n".join(failures), pytrace=False)


def test_every_public_function_has_a_row_or_an_exemption():
    public = {name: value for name, value in vars(plait).items() if not name.startswith("_")}
    public |= {f"linalg.{name}": f for name, f in vars(plait.linalg).items() if name[0] != "_"}
    functions = {name for name, f in public.items() if callable(f) and not isinstance(f, type)}
    exempt = {name for names in table.EXEMPT.values() for name in names}
    assert functions - exempt == table.FUNCTIONS.keys()


def test_a_wrong_function_is_caught_and_shown_by_a_short_script(tmp_path, capsys):
    wrong = SimpleNamespace(**vars(plait) | {"min": plait.max})
    journal, counts = tmp_path / "program", collections.Counter()
    failure = next(search(plait.default_device(), range(1000), [24], journal, counts, wrong))
    assert "xp.min(" in failure
    assert len(failure.splitlines()) < 30
    exec(failure.replace("xp._core._set_fusion(False)", ""), {})
    assert capsys.readouterr().out


def test_a_bad_index_that_the_writer_did_not_foresee_is_due_only_at_a_read():
    # As when `unique_values` of sums that were rounded otherwise is shorter than the writer's.
    program = (
        Line("x1 = xp.asarray([0, 2], dtype=xp.int32)", "x1"),
        Line("x2 = xp.take(x1, x1)", "x2"),
    )
    runner.check(program)
    silent = SimpleNamespace(**vars(plait) | {"take": partial(plait.take, mode="clip")})
    with pytest.raises(runner.Mismatch, match="it succeeds"):
        runner.check(program, silent)


@pytest.mark.parametrize("dtype", [dtypes.float16, dtypes.float32], ids=str)
def test_the_rounding_behind_bfloat16_is_numpys_for_the_dtypes_that_numpy_has(dtype):
    random = np.random.default_rng(0)
    # Two spare digits make many ties, and the exponents run from underflow to overflow.
    significands = random.integers(-(4 << dtype.digits), 4 << dtype.digits, 100_000)
    reach = dtype.max_exponent + 2 * dtype.digits
    values = significands * 2.0 ** random.integers(-reach, dtype.max_exponent, significands.size)
    values = np.concat([values, np.nextafter(values, 0), [-0.0, np.inf]])
    assert dtypes.round_exactly(values, dtype).tobytes() == values.astype(dtype.storage).tobytes()
