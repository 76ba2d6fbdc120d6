"""A long run of mixed operations on changing shapes holds memory flat.

PLAIT_ENDURANCE_COUNT sets the number of steps. Without it, a few run and only arrays are counted.
"""

import os
import random

import numpy as np
import plait as pl
import pytest
from processes import resident_bytes, run_apart

MIB = 2**20
COUNT = int(os.environ.get("PLAIT_ENDURANCE_COUNT", "0"))


def write(x, index):
    x = pl.copy(x)
    x[index] = 1
    return x


def fail(x, index):
    with pytest.raises(IndexError):
        x[index + 1000].tolist()
    return x


# Each keeps the shape.
STEPS = [
    lambda x, i: x * 0.5 + 1,
    lambda x, i: pl.where(x > 0, x, -x),
    lambda x, i: x - pl.mean(x, axis=1, keepdims=True),
    lambda x, i: pl.minimum(x, pl.max(x, axis=0)),
    lambda x, i: pl.cumulative_max(x, axis=0)[::-1],
    lambda x, i: pl.sort(x, axis=1) - 1,
    lambda x, i: x + pl.top_k(x, 1).values / 4,
    lambda x, i: x - pl.sum(x[x > 1]) / x.size,
    lambda x, i: x + x[i][0] / 4,
    lambda x, i: pl.scatter_nd(x, i, 1, op="max"),
    lambda x, i: x @ pl.eye(x.shape[1]),
    lambda x, i: x + pl.random.default_rng(x.size).random(x.shape),
    lambda x, i: pl.asarray(np.asarray(x)),
    write,
    fail,
]


def run_steps(count):
    """Gives the process's size, and what arrays hold, after each ten steps."""
    choices = random.Random(0)
    total = pl.zeros(())
    sizes = np.ones((count // 10, 2), np.int64)  # Written now, so that it is resident throughout.
    for size in sizes:
        # Some 25,000 shapes, far more than the caches of plans hold.
        x = pl.ones((choices.randint(100, 300), choices.randint(1, 127)))
        index = pl.asarray([choices.randrange(100) for _ in range(choices.randint(1, 9))])
        for step in choices.choices(STEPS, k=10):
            x = step(x, index)
            if choices.random() < 0.7:
                pl.eval(x)
        total = total + pl.max(pl.abs(x))  # Never evaluated by hand.
        size[:] = resident_bytes(), pl.stats().bytes_in_use
    assert np.isfinite(float(total))
    return sizes.T


def check_arrays(count):
    """Gives the process's sizes."""
    before = pl.stats().bytes_in_use
    resident, in_use = run_steps(count)
    assert in_use.max() - before < 32 * MIB
    assert pl.stats().bytes_in_use - before < MIB
    return resident


def check_process(count):
    quarters = [int(part.max()) for part in np.array_split(check_arrays(count), 4)]
    print("Peak MiB in each quarter:", [size // MIB for size in quarters])
    assert quarters[3] - quarters[1] < 8 * MIB


def test_endurance(device, tmp_path):
    if COUNT == 0:
        if device != "cpu":
            pytest.skip("it compiles many kernels")
        check_arrays(1000)
        return
    # With disk caches that an earlier run left partly filled, a compiler would first load late.
    empty = dict.fromkeys(["PLAIT_CACHE_DIR", "XDG_CACHE_HOME"], str(tmp_path))
    done = run_apart(check_process, COUNT, device=device, timeout=None, **empty)
    print(done.stdout)
    assert done.returncode == 0, done.stderr
