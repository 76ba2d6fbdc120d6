"""Running out of memory, a failed compile and a lost device are errors that harm nothing else."""

import ctypes
import itertools
import os
import signal
import subprocess
import sys

import numpy as np
import plait as pl
import pytest
from processes import passes_apart, resident_bytes, run_apart

MIB = 2**20
COUNT = 20_000
KEYS = np.random.default_rng(0).integers(0, 64, COUNT, dtype=np.int32)
VALUES = np.random.default_rng(1).integers(-8, 9, COUNT).astype(np.float32)
SUMS = np.bincount(KEYS, VALUES, 64)
OFFSETS = [0, 7, 9000, COUNT]
MATRIX = VALUES[:400].reshape(20, 20) + 100 * np.eye(20, dtype=np.float32)
ROWS = VALUES.reshape(20, -1)


def written(x, keys):
    y = x * 2
    y[keys] = 1
    y[::2] += x[::2]
    return y


def last_of_each_key():
    last = np.zeros(64)
    last[KEYS] = VALUES
    return last


def matrix(x):
    return pl.reshape(x[:400], (20, 20)) + 100 * pl.eye(20)


def centred(rows, xp):
    return rows - xp.max(rows, axis=1, keepdims=True)


# For each family of algorithms: a function of the values and the keys, and its result.
FAMILIES = {
    "map": (lambda x, k: x * pl.asarray(VALUES) + 1, VALUES * VALUES + 1),
    "reduce": (lambda x, k: x / pl.var(x), VALUES / VALUES.var()),
    "rows": (lambda x, k: centred(pl.reshape(x, (20, -1)), pl), centred(ROWS, np)),
    "gather": (lambda x, k: x[k], VALUES[KEYS]),
    "write": (written, written(VALUES, KEYS)),
    "assign": (lambda x, k: pl.scatter_nd(pl.zeros(64), k, x), last_of_each_key()),
    "combine": (lambda x, k: pl.bincount(k, weights=x), SUMS),
    "in order": (
        lambda x, k: pl.scatter_nd(pl.zeros(64), k, x, op="add", deterministic=True),
        SUMS,
    ),
    "scan": (lambda x, k: pl.cumulative_sum(x), np.cumsum(VALUES)),
    "select": (lambda x, k: x[k > 9], VALUES[KEYS > 9]),
    "sort": (lambda x, k: pl.argsort(k), np.argsort(KEYS, kind="stable")),
    "top_k": (lambda x, k: pl.top_k(x, 5).indices, np.argsort(-VALUES, kind="stable")[:5]),
    "segments": (
        lambda x, k: pl.segment_reduce(x, offsets=OFFSETS),
        np.add.reduceat(VALUES, OFFSETS[:-1]),
    ),
    "matmul": (lambda x, k: matrix(x) @ pl.reshape(x, (20, -1)), MATRIX @ ROWS),
    "solve": (
        lambda x, k: pl.linalg.solve(matrix(x), x[:20]),
        np.linalg.solve(MATRIX, ROWS[0, :20]),
    ),
    "fft": (lambda x, k: pl.fft.irfft(pl.fft.rfft(x[:74])), VALUES[:74]),
    "random": (
        lambda x, k: pl.sort(pl.random.default_rng(1).permutation(k[:50])),
        sorted(KEYS[:50]),
    ),
}


def inject(point, passes):
    pl._core._inject_failure(point, passes)


def count_failures(family, point, error):
    """Fails each pass of `point` in turn, and then tries again on the same arrays."""
    function, expected = FAMILIES[family]
    x, keys = pl.asarray(VALUES), pl.asarray(KEYS)
    result = None
    for failures in itertools.count():
        # What was compiled is kept, so letting one more compile pass reaches the next.
        inject(point, failures if point == "allocation" else min(failures, 1))
        try:
            result = function(x, keys) if result is None else result
            np.testing.assert_allclose(result, expected, rtol=1e-5, atol=1e-4, err_msg=family)
            return failures
        except error as raised:
            assert "injected" in str(raised)
        finally:
            inject(point, -1)
        assert np.array_equal(x, VALUES) and np.array_equal(keys, KEYS)
        if point == "allocation" and result is not None:
            np.testing.assert_allclose(result, expected, rtol=1e-5, atol=1e-4, err_msg=family)
            result = None


@pytest.mark.many_kernels
@pytest.mark.parametrize("family", FAMILIES)
def test_each_allocation_may_fail(device, family):
    assert count_failures(family, "allocation", MemoryError) > 0
    before = pl.stats().bytes_in_use
    count_failures(family, "allocation", MemoryError)
    assert pl.stats().bytes_in_use <= before


def fail_each_compile():
    failures = sum(count_failures(family, "compile", pl.DeviceError) for family in FAMILIES)
    # One in work that nobody has asked for yet is not raised.
    assert failures >= 0.9 * pl.stats().compiles > len(FAMILIES)


@pytest.mark.many_kernels
def test_each_compile_may_fail(device):
    if device == "cpu":
        pytest.skip("the CPU compiles nothing")
    assert passes_apart(fail_each_compile, device=device)


@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
def test_a_write_that_fails_happens_whole_or_not_at_all(device, dtype):
    before = VALUES.astype(dtype) * (1 + 2j if dtype == np.complex64 else 1)
    after = before.copy()
    after[KEYS] += before[:1]
    for passes in itertools.count():
        x, keys = pl.asarray(before) * 1, pl.asarray(KEYS)
        earlier = x * 2
        inject("allocation", passes)
        try:
            x[keys] += x[:1]
            expected = after
        except MemoryError:
            expected = before
        inject("allocation", -1)
        assert np.array_equal(x, expected) and np.array_equal(earlier, before * 2)
        if expected is after:
            break
    assert passes > 0


def test_a_limit_refuses_work_until_there_is_room(device):
    x = pl.asarray(np.ones(MIB, np.uint8))
    limit = pl.stats().bytes_in_use + 4 * MIB
    assert pl.memory_limit() is None
    pl.set_memory_limit(limit)
    try:
        assert pl.memory_limit(device=device) == limit
        held = []
        with pytest.raises(MemoryError, match=f"{device} is at its memory limit.* {limit} allowed"):
            for _ in range(limit // MIB + 1):
                held.append(x + 1)
                pl.eval(held[-1])
        del held[0]
        assert len(held) >= 3 and all(np.all(np.asarray(y) == 2) for y in held)
    finally:
        pl.set_memory_limit(None)
    assert pl.memory_limit() is None
    with pytest.raises(ValueError, match=r"set_memory_limit: .* negative"):
        pl.set_memory_limit(-1)


@pytest.mark.parametrize("size", [MIB // 16, 16 * MIB])
def test_trimming_gives_the_host_its_memory_back(size):
    arrays = [pl.asarray(np.ones(size, np.uint8)) for _ in range(64 * MIB // size)]
    arrays.clear()
    before = resident_bytes()
    pl.trim_memory()
    assert resident_bytes() < before - 48 * MIB


def test_an_array_beyond_a_webgpu_binding_is_refused_with_the_limit(device):
    if device != "webgpu":
        pytest.skip("only WebGPU has such a limit")
    x = pl.asarray([1.0, 2.0])
    with pytest.raises(MemoryError, match=r"webgpu cannot hold .* limit for one array is \d+"):
        pl.eval(pl.broadcast_to(x, (2**31 + 1, 2)) + 1)
    assert (x + 1).tolist() == [2, 3]


TRAP = b".version 7.0\n.target sm_52\n.address_size 64\n.visible .entry fail() { trap; }"


def fault_in_another_librarys_kernel():
    x = pl.asarray([1, 2, 3])
    assert (x + 1).tolist() == [2, 3, 4]
    driver = ctypes.CDLL("libcuda.so.1")
    context, module, kernel = (ctypes.c_void_p() for _ in range(3))
    assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert driver.cuCtxSetCurrent(context) == 0
    assert driver.cuModuleLoadData(ctypes.byref(module), TRAP) == 0
    assert driver.cuModuleGetFunction(ctypes.byref(kernel), module, b"fail") == 0
    assert driver.cuLaunchKernel(kernel, *[1] * 6, 0, None, None, None) == 0
    assert driver.cuCtxSynchronize() != 0
    for use in [lambda: (pl.tile(x, (999,)) * 2).tolist(), x.tolist, pl.synchronize] * 2:
        with pytest.raises(pl.DeviceError, match="until the program restarts"):
            use()
    assert int(pl.sum(pl.ones(5, device="cpu"))) == 5


def test_a_ruined_cuda_context_is_an_error_and_the_program_goes_on(device):
    if device != "cuda":
        pytest.skip("it takes cuda")
    assert passes_apart(fault_in_another_librarys_kernel, device=device)


# The rest put a stand-in between wgpu-native and Vulkan.

OUT_OF_DEVICE_MEMORY = -2
DEVICE_LOST = -4
FIND_LOADER = """
import ctypes
ctypes.CDLL("libvulkan.so.1")
print(next(line.split()[-1] for line in open("/proc/self/maps") if "/libvulkan.so" in line))
"""


@pytest.fixture
def loader(device):
    if device != "webgpu" or "PLAIT_FAILING_VULKAN" not in os.environ:
        pytest.skip("it takes webgpu, and the library that CTest names in PLAIT_FAILING_VULKAN")
    return subprocess.check_output([sys.executable, "-c", FIND_LOADER], text=True).strip()


def intercept(loader):
    vulkan = ctypes.CDLL(os.environ["PLAIT_FAILING_VULKAN"])
    vulkan.use_loader(loader.encode())
    return lambda prefix, status: vulkan.set_status(prefix.encode(), status)


def lose_the_device(loader, function):
    set_status = intercept(loader)
    x = pl.asarray([1, 2, 3])
    assert (x + 1).tolist() == [2, 3, 4]
    set_status(function, DEVICE_LOST)
    for use in [lambda: (pl.tile(x, (999,)) * 2).tolist(), x.tolist, pl.synchronize] * 2:
        with pytest.raises(pl.DeviceError, match="until the program restarts, because it was lost"):
            use()
    assert int(pl.sum(pl.ones(5, device="cpu"))) == 5


@pytest.mark.parametrize("function", ["vkQueueSubmit", "vkGet", "vkCreateBuffer", "vk"])
def test_a_lost_device_is_an_error_and_the_program_goes_on(loader, function):
    assert passes_apart(lose_the_device, loader, function, device="webgpu")


def fill_the_device(loader):
    set_status = intercept(loader)
    x = pl.asarray([1, 2, 3])
    assert (x + 1).tolist() == [2, 3, 4]
    pending = pl.broadcast_to(x, (5 * MIB, 3)) + 1
    set_status("vkCreateBuffer", OUT_OF_DEVICE_MEMORY)
    with pytest.raises(MemoryError, match="webgpu is out of memory"):
        pl.eval(pending)
    set_status("vk", 0)
    pl.eval(pending)
    assert pending[-1].tolist() == [2, 3, 4]


def test_a_full_device_works_again_once_it_has_room(loader):
    assert passes_apart(fill_the_device, loader, device="webgpu")


def fill_the_device_with_small_arrays(loader):
    set_status = intercept(loader)
    x = pl.asarray([1, 2, 3])
    assert (x + 1).tolist() == [2, 3, 4]
    pending, result = x + 2, x + 3
    pl.eval(result)
    set_status("vkAllocateMemory", OUT_OF_DEVICE_MEMORY)
    held = []
    # Down to the last gap, by uploads and then by kernels, both of which wgpu stages.
    uploads = [lambda size=size: pl.asarray(np.ones(size, np.int8)) for size in (MIB, 2**14, 99)]
    for make in [*uploads, lambda: x + 1]:
        with pytest.raises(MemoryError, match="webgpu is out of memory"):
            while True:
                held.append(make())
                pl.eval(held[-1])
    assert np.all(np.asarray(held[0]) == 1)
    del result
    assert pending.tolist() == [3, 4, 5]
    del held[:4]
    assert np.array_equal(pl.asarray(KEYS), KEYS)


def test_a_device_that_small_arrays_have_filled_is_not_lost(loader):
    assert passes_apart(fill_the_device_with_small_arrays, loader, device="webgpu")


def abort_after_work():
    pl.asarray([1]).tolist()
    os.abort()


def test_the_programs_own_abort_still_ends_it(device):
    done = run_apart(abort_after_work, device=device, PYTHONFAULTHANDLER="1")
    assert done.returncode == -signal.SIGABRT
    assert "Fatal Python error: Aborted" in done.stderr
