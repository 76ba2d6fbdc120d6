"""A forked child computes on the CPU, and is refused the GPUs that its parent had started."""

import ctypes
import multiprocessing
import os
import signal
import sys
import threading
import traceback

import numpy as np
import plait as pl
import pytest
from processes import HANG_SECONDS, passes_apart

SIZE = 2**19  # Enough for the CPU's threads to share.


def total_of(scale, device="cpu"):
    x = pl.asarray(np.ones(SIZE, np.int32), device=device)
    return int(pl.sum(x * scale))


def succeeds_in_child(work, leave=os._exit):
    child = os.fork()
    if child == 0:
        signal.alarm(HANG_SECONDS // 5)
        try:
            work()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        leave(0)
    return os.waitpid(child, 0)[1] == 0


def fork_with_arrays():
    name = pl.default_device().name
    x = pl.asarray(np.arange(5))
    pending = x * 2
    on_cpu = pl.asarray([1, 2], device="cpu") + 1
    assert total_of(2, name) == total_of(2) == 2 * SIZE
    pl.eval(x + 1)

    def in_child():
        nonlocal x, pending
        if name in ("cpu", "check"):
            assert pending.tolist() == [0, 2, 4, 6, 8]
        else:
            for use in [
                x.tolist,
                pending.tolist,
                lambda: x.__setitem__(0, 1),
                lambda: pl.asarray([1]),
                lambda: pl.Device(name),
                pl.trim_memory,
            ]:
                with pytest.raises(pl.DeviceError, match=f"{name} .* forked .*spawn"):
                    use()
        x = pending = None
        assert on_cpu.tolist() == [2, 3]
        assert total_of(3) == 3 * SIZE
        pl.synchronize()

    assert succeeds_in_child(in_child, leave=sys.exit)
    assert pending.tolist() == [0, 2, 4, 6, 8]


def test_a_child_keeps_the_cpu_and_leaves_its_parents_device_alone(device):
    assert passes_apart(fork_with_arrays, device=device, PLAIT_NUM_THREADS="3")


def factorise_after_forks():
    matrix = pl.eye(400) * 2

    def check():
        assert float(pl.linalg.inv(matrix)[3, 3]) == 0.5

    check()
    # OpenBLAS 0.3.30 deadlocks only with several threads, and takes no more than there are cores.
    with open("/proc/self/maps") as maps:
        paths = {line.split()[-1] for line in maps if "openblas" in line}
    for library in map(ctypes.CDLL, paths):
        for name in ["openblas_set_num_threads", "scipy_openblas_set_num_threads"]:
            if hasattr(library, name):
                getattr(library, name)(4)
    assert succeeds_in_child(check)
    check()


def test_a_threaded_factorisation_works_on_both_sides_of_a_fork():
    assert passes_apart(factorise_after_forks, PLAIT_NUM_THREADS="4")


def fork_with_a_pinned_array():
    x = pl.pinned(pl.ones(SIZE, dtype=pl.int32))

    def in_child():
        assert int(pl.sum(x)) == SIZE
        np.from_dlpack(x)[:] = 2

    assert succeeds_in_child(in_child)
    assert int(pl.sum(x.to_device(pl.default_device()))) == SIZE


def test_a_child_has_its_own_copy_of_a_pinned_array(device):
    assert passes_apart(fork_with_a_pinned_array, device=device)


def use_pools():
    name = pl.default_device().name
    assert total_of(1, name) == SIZE
    with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
        assert pool.map(total_of, range(4)) == [scale * SIZE for scale in range(4)]
        if name not in ("cpu", "check"):
            with pytest.raises(pl.DeviceError, match="forked"):
                pool.apply(total_of, (1, name))
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(total_of, (5, name)) == 5 * SIZE


def test_multiprocessing_works_or_says_what_to_do(device):
    assert passes_apart(use_pools, device=device)


def fork_beside_work(main_forks):
    matrix = pl.eye(200) * 2
    is_over = threading.Event()
    outcomes = []

    def check():
        assert total_of(7) == 7 * SIZE
        assert float(pl.linalg.inv(matrix)[3, 3]) == 0.5

    def work():
        while not is_over.is_set():
            check()

    def fork_often():
        try:
            outcomes.extend(succeeds_in_child(check) for _ in range(10))
        finally:
            is_over.set()

    check()
    here, there = (fork_often, work) if main_forks else (work, fork_often)
    thread = threading.Thread(target=there)
    thread.start()
    here()
    thread.join()
    assert outcomes == [True] * 10


@pytest.mark.parametrize("main_forks", [True, False])
def test_a_fork_while_another_thread_is_inside_plait(main_forks):
    assert passes_apart(fork_beside_work, main_forks, PLAIT_NUM_THREADS="3")
