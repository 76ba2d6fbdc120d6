"""DLPack with NumPy, and with PyTorch, CuPy and JAX where they are installed."""

import contextlib
import copy
import ctypes
import functools
import gc
import os
import subprocess
import sys
import threading
import time
import weakref

import numpy as np
import plait as pl
import pytest

# JAX would otherwise take most of the GPU's memory from the others.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

DTYPES = [
    *["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"],
    *["float16", "float32", "float64", "complex64", "complex128"],
]
VIEWS = {
    "whole": lambda x: x,
    "offset": lambda x: x[1:],
    "pitched": lambda x: x[:, 1:4],
    "reversed": lambda x: x[::-1, ::-2],
    "transposed": lambda x: x.T,
    "column": lambda x: x[:, 2],
    "no axes": lambda x: x[1, 2, ...],
}
IS_COPIED = 2


def grid():
    return np.arange(20, dtype=np.float32).reshape(4, 5)


def header_of(capsule):
    """The flags and the address in a versioned capsule."""
    get = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    words = (ctypes.c_uint64 * 5).from_address(get(capsule, b"dltensor_versioned"))
    return words[3], words[4]


def address_of(x):
    return header_of(x.__dlpack__(max_version=(1, 0)))[1]


class Old:
    """Passes an array on as a library from before DLPack 1.0 would."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


# NumPy, and the protocol itself.


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_goes_to_numpy_and_back(dtype):
    source = np.array([3, 0, 1]).astype(dtype)
    x = pl.from_dlpack(source)
    assert x.dtype == getattr(pl, dtype)
    assert x.tolist() == source.tolist()
    back = np.from_dlpack(x)
    assert (back.dtype, back.ctypes.data) == (source.dtype, source.ctypes.data)


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize("wrap", [lambda x: x, Old], ids=["versioned", "legacy"])
def test_an_import_shows_the_owners_writes_and_results_do_not(view, wrap):
    source = grid()
    x = pl.from_dlpack(wrap(view(source)))
    assert address_of(x) == view(source).ctypes.data
    results = [x + 0, +x, pl.asarray(x, copy=True), pl.astype(x, x.dtype), copy.copy(x)]
    pl.synchronize()
    source += 100
    assert x.tolist() == view(source).tolist()
    for result in results:
        assert result.tolist() == view(grid()).tolist()


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize("wrap", [lambda x: x, Old], ids=["versioned", "legacy"])
def test_a_view_exports_its_bases_memory(view, wrap):
    x = pl.asarray(grid()) + 0
    shared = np.from_dlpack(wrap(view(x)))
    assert shared.tolist() == view(grid()).tolist()
    assert shared.ctypes.data == view(np.from_dlpack(x)).ctypes.data


def test_the_consumers_writes_reach_the_array_and_its_views_only():
    x = pl.asarray(grid())
    row, twin, pending = x[1], copy.copy(x), x * 1
    np.from_dlpack(x[:, 0])[:] = -1
    assert row.tolist() == [-1, 6, 7, 8, 9]
    assert twin.tolist() == pending.tolist() == grid().tolist()


def test_a_base_exports_as_row_major_whatever_it_was_made_from():
    x = pl.zeros((2, 3))
    x[...] = pl.arange(3.0)[::-1]
    shared = np.from_dlpack(x)
    assert shared.flags.c_contiguous
    shared[0, 0] = 9
    assert x.tolist() == [[9, 1, 0], [2, 1, 0]]


def test_plait_never_writes_to_shared_memory():
    source = grid()
    x = pl.from_dlpack(source)
    x[0] = -1
    shared = np.from_dlpack(x)
    x[1] += 100
    assert source.tolist() == grid().tolist()
    assert shared[:2, 0].tolist() == [-1, 5]
    assert x[:2, 0].tolist() == [-1, 105]


def test_read_only_stays_read_only():
    source = grid()
    source.flags.writeable = False
    for x in pl.from_dlpack(source), pl.broadcast_to(pl.arange(3), (2, 3)):
        assert not np.from_dlpack(x).flags.writeable
        assert np.from_dlpack(Old(x)).tolist() == x.tolist()
        with pytest.raises(BufferError, match="read-only"):
            x.__dlpack__(copy=False)


def test_a_view_that_no_strides_describe_is_copied():
    flat = pl.reshape(pl.from_dlpack(grid()[:, :2]), (8,))
    assert np.from_dlpack(flat).tolist() == [0, 1, 5, 6, 10, 11, 15, 16]
    with pytest.raises(BufferError, match="no strides"):
        np.from_dlpack(flat, copy=False)


def test_copies_are_independent_at_once():
    source = grid()
    x = pl.from_dlpack(source, copy=True)
    source += 1
    for exported in x, x[1:], pl.from_dlpack(source):
        np.from_dlpack(exported, copy=True)[...] = -1
    assert x.tolist() == grid().tolist()
    assert source.tolist() == (grid() + 1).tolist()
    assert header_of(x.__dlpack__(max_version=(1, 0), copy=True))[0] == IS_COPIED
    assert header_of(x.__dlpack__(max_version=(1, 0), copy=False))[0] == 0


@pytest.mark.parametrize(
    "copy_of",
    [
        pl.copy,
        copy.copy,
        copy.deepcopy,
        functools.partial(pl.asarray, copy=True),
        functools.partial(pl.asarray, dtype=pl.float64, copy=True),
    ],
)
def test_a_copy_of_a_window_needs_no_synchronize(copy_of):
    source = grid()
    imported = copy_of(pl.from_dlpack(source)[1:])
    source += 1
    lender = pl.asarray(grid(), device="cpu")
    consumer = np.from_dlpack(lender)
    exported = copy_of(lender[1:])
    consumer += 1
    assert imported.tolist() == exported.tolist() == grid()[1:].tolist()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_complex_elements_are_exported_whole_and_aligned(dtype):
    for first, step in (1, 2), (0, 3):
        x = pl.asarray(np.arange(9, dtype=dtype))
        z = pl.make_complex(x[first:8:step], x[first + 1 : 9 : step])
        del x
        exported = np.from_dlpack(z)
        assert exported.ctypes.data % exported.itemsize == 0
        assert exported.tolist() == [complex(i, i + 1) for i in range(first, 8, step)]


def test_empty_arrays_and_odd_bools():
    assert np.from_dlpack(pl.zeros((0, 3))).shape == (0, 3)
    assert np.from_dlpack(pl.zeros((4, 3))[:0]).shape == (0, 3)
    assert pl.from_dlpack(np.zeros((2, 0))).shape == (2, 0)
    flags = pl.from_dlpack(np.array([0, 1, 2, 255], np.uint8).view(np.bool_))
    assert int(pl.sum(flags)) == 3
    assert np.asarray(flags).view(np.uint8).tolist() == [0, 1, 1, 1]


def test_each_side_keeps_the_memory_just_as_long_as_it_needs_it():
    source = grid()
    alive = weakref.ref(source)
    pending = pl.from_dlpack(source)[1] * 2
    del source
    assert alive() is not None
    assert pending.tolist() == [10, 12, 14, 16, 18]
    assert alive() is None

    gc.collect()
    before = pl.stats().bytes_in_use
    x = pl.full(1024, 7.0)
    holders = [np.from_dlpack(x), x.__dlpack__(), x.__dlpack__(max_version=(1, 0))]
    del x
    while holders:
        assert pl.stats().bytes_in_use == before + 4096
        holders.pop()
    assert pl.stats().bytes_in_use == before


def test_what_cannot_be_imported_is_refused_and_let_go():
    for make, cause in [
        (lambda: np.zeros(9, np.uint8)[1:].view(np.complex64), "not aligned"),
        (lambda: np.zeros(9, np.uint8)[1:].view(np.float32), "not aligned"),
    ]:
        source = make()
        references = sys.getrefcount(source)
        with pytest.raises(BufferError, match=f"from_dlpack: .*{cause}"):
            pl.from_dlpack(source)
        assert sys.getrefcount(source) == references
    with pytest.raises(AttributeError, match="__dlpack_device__"):
        pl.from_dlpack([1, 2])

    class Stale(Old):
        @functools.cached_property
        def capsule(self):
            return self.array.__dlpack__()

        def __dlpack__(self, stream=None):
            return self.capsule

    stale = Stale(grid())
    pl.from_dlpack(stale)
    with pytest.raises(TypeError, match="unused"):
        pl.from_dlpack(stale)


def test_memory_on_an_unknown_device_comes_only_as_the_producers_copy():
    class Elsewhere:
        def __dlpack_device__(self):
            return 10, 0

        def __dlpack__(self, *, max_version, dl_device=None):
            assert dl_device == (1, 0)
            return grid().__dlpack__(max_version=max_version)

    with pytest.raises(BufferError, match=r"device \(10, 0\)"):
        pl.from_dlpack(Elsewhere())
    assert pl.from_dlpack(Elsewhere(), device="cpu").tolist() == grid().tolist()


def test_bad_requests_are_refused():
    x = pl.ones(3)
    with pytest.raises(ValueError, match="stream must be None"):
        x.__dlpack__(stream=1)
    with pytest.raises(TypeError, match="max_version"):
        x.__dlpack__(max_version=(1,))
    with pytest.raises(BufferError, match=r"device \(10, 0\)"):
        x.__dlpack__(dl_device=(10, 0))
    with pytest.raises(ValueError, match="not a CUDA device"):
        pl.hand_over(1, device="cpu")
    with pytest.raises(IndexError, match="index 7"):
        np.from_dlpack(pl.take(x, pl.asarray([7])))


def test_any_device_exchanges_copies_with_the_host(device):
    x = pl.from_dlpack(grid(), device=device)
    assert x.device == device
    assert pl.from_dlpack(x) is x
    assert np.from_dlpack(x.T + 1, device="cpu").tolist() == (grid().T + 1).tolist()
    assert x.__dlpack_device__() == ({"cpu": 1, "cuda": 2, "webgpu": 15}.get(device.name, 12), 0)
    if device.name != "cpu":
        with pytest.raises(BufferError, match="copy=False"):
            pl.from_dlpack(grid(), device=device, copy=False)
        with pytest.raises(BufferError, match="copy=False"):
            x.__dlpack__(dl_device=(1, 0), copy=False)
    if device.name not in ("cpu", "cuda"):
        with pytest.raises(BufferError, match="cannot be shared"):
            x.__dlpack__()


def test_threads_exchange_arrays_without_deadlock():
    totals = []

    def work():
        for _ in range(100):
            totals.append(float(np.from_dlpack(pl.sum(pl.from_dlpack(np.ones(1 << 18))))))

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert totals == [1 << 18] * 400


def test_the_interpreter_exits_with_memory_still_shared():
    script = (
        "import numpy as np, plait as pl\n"
        "x = pl.from_dlpack(np.ones(4)); y = np.from_dlpack(x + 1); z = x * pl.from_dlpack(y)\n"
        "capsule = x.__dlpack__()"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (0, b"")


# The other libraries, behind one interface.


class Torch:
    def __init__(self, device):
        self.lib = pytest.importorskip("torch")
        self.device = device
        if device == "cuda" and not self.lib.cuda.is_available():
            pytest.skip("PyTorch has no CUDA")
        self.from_dlpack = self.lib.from_dlpack

    def array(self, values):
        return self.lib.tensor(values, device=self.device)

    def address(self, x):
        return x.data_ptr()

    @contextlib.contextmanager
    def side_stream(self):
        """Makes a stream that does not follow the default one current, and gives its handle."""
        stream = self.lib.cuda.Stream()
        with self.lib.cuda.stream(stream):
            yield stream.cuda_stream

    def wait(self):
        self.lib.cuda.synchronize()


class CuPy:
    def __init__(self, device):
        self.lib = pytest.importorskip("cupy")
        if device != "cuda":
            pytest.skip("CuPy has arrays only on CUDA")
        self.from_dlpack = self.lib.from_dlpack

    def array(self, values):
        return self.lib.array(values, blocking=True)

    def address(self, x):
        return x.data.ptr

    @contextlib.contextmanager
    def side_stream(self):
        with self.stream:
            yield self.stream.ptr

    @functools.cached_property
    def stream(self):
        return self.lib.cuda.Stream(non_blocking=True)

    def wait(self):
        self.lib.cuda.Device().synchronize()


class Jax:
    def __init__(self, device):
        self.lib = pytest.importorskip("jax")
        try:
            self.device = self.lib.devices(device)[0]
        except RuntimeError as error:
            pytest.skip(str(error))
        self.from_dlpack = self.lib.numpy.from_dlpack

    def array(self, values):
        return self.lib.device_put(values, self.device)

    def address(self, x):
        return x.unsafe_buffer_pointer()


@pytest.fixture(params=[Torch, CuPy, Jax])
def peer(request, device):
    if device.name not in ("cpu", "cuda"):
        pytest.skip(f"{device.name} shares no memory")
    return request.param(device.name)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "int32", "float16", "float32"])
def test_a_peers_array_is_imported_in_place(peer, device, dtype):
    values = (grid() % 3).astype(dtype)
    theirs = peer.array(values)
    x = pl.from_dlpack(theirs)
    assert (x.device, x.dtype) == (device, getattr(pl, dtype))
    assert address_of(x) == peer.address(theirs)
    assert pl.maximum(x, x).tolist() == values.tolist()
    assert pl.from_dlpack(theirs, device="cpu").tolist() == values.tolist()
    assert address_of(pl.from_dlpack(theirs, copy=True)) != peer.address(theirs)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "int32", "float16", "float32"])
def test_a_peer_imports_an_array_in_place(peer, device, dtype):
    x = pl.astype(pl.asarray(grid()) % 3, dtype)
    theirs = peer.from_dlpack(x)
    assert peer.address(theirs) == address_of(x)
    assert str(theirs.dtype).endswith(dtype)
    del x
    pl.eval(*[pl.full((4, 5), 9.0) + i for i in range(4)])
    assert theirs.tolist() == (grid() % 3).astype(dtype).tolist()


@pytest.mark.parametrize("name", ["offset", "pitched", "transposed", "column", "no axes"])
def test_views_go_to_a_peer_and_back(peer, device, name):
    view = VIEWS[name]
    assert (pl.from_dlpack(view(peer.array(grid()))) + 1).tolist() == (view(grid()) + 1).tolist()
    if not isinstance(peer, Jax):  # JAX takes only dense, aligned memory.
        assert peer.from_dlpack(view(pl.asarray(grid()))).tolist() == view(grid()).tolist()


def test_bfloat16_goes_to_a_peer_and_back(peer, device):
    if isinstance(peer, CuPy):
        pytest.skip("CuPy's bfloat16 is optional")
    theirs = peer.from_dlpack(pl.asarray([1.5, -2], dtype=pl.bfloat16))
    back = pl.from_dlpack(theirs + theirs)
    assert (back.dtype, back.tolist()) == (pl.bfloat16, [3, -4])


# Stream ordering. A stream is held up for longer than the rest of a test takes, so work that does
# not wait for it gives wrong values. A first round with no delay loads the kernels, for which the
# driver may wait.

COUNT = 1000
DELAYS = [0, 0.5]


@pytest.fixture
def cuda(device):
    if device.name != "cuda":
        pytest.skip("only CUDA has streams")


@pytest.fixture
def writer(cuda, peer):
    if isinstance(peer, Jax):
        pytest.skip("JAX has neither writes nor a choice of stream")
    return peer


def hold_up(stream, seconds):
    """Queues a sleep that needs no GIL. The result says whether it cannot have ended yet."""
    driver = ctypes.CDLL("libcuda.so.1")
    context = ctypes.c_void_p()
    assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert driver.cuCtxSetCurrent(context) == 0
    handle, microseconds = ctypes.c_void_p(stream), ctypes.c_void_p(int(seconds * 1e6))
    assert driver.cuLaunchHostFunc(handle, ctypes.CDLL(None).usleep, microseconds) == 0
    end = time.monotonic() + seconds
    return lambda: not seconds or time.monotonic() < end


def plaits_stream():
    """The stream that Plait names to a producer."""
    named = []

    class Spy(Old):
        def __dlpack__(self, stream=None):
            named.append(stream)
            return super().__dlpack__(stream)

    pl.from_dlpack(Spy(pl.ones(1)))
    return named[0]


def filled(peer, value):
    theirs = peer.array(np.full(COUNT, value, np.float32))
    peer.wait()
    return theirs


@pytest.mark.parametrize("imports_first", [False, True])
def test_plait_follows_a_slow_producer(writer, imports_first):
    for delay in DELAYS:
        theirs = filled(writer, 1)
        with writer.side_stream() as stream:
            x = pl.from_dlpack(theirs)
            is_held = hold_up(stream, delay)
            theirs += 1
            if imports_first:
                pl.wait_for_stream(stream)
            else:
                x = pl.from_dlpack(theirs)
        y = x * 10
        pl.eval(y)
        assert is_held(), "the host waited"
        assert y.tolist() == [20] * COUNT


def test_plait_follows_a_slow_jax(cuda):
    peer = Jax("cuda")
    jax = peer.lib
    steps = 200
    count_up = jax.jit(lambda x: jax.lax.fori_loop(0, steps, lambda _, y: y + 1, x))
    zeros = peer.array(np.zeros(1 << 26, np.int32))
    for start in range(3):
        x = pl.from_dlpack(count_up(zeros + start))
        assert int(pl.min(x)) == int(pl.max(x)) == start + steps


def test_a_peer_follows_a_slow_plait(cuda, peer):
    side_stream = getattr(peer, "side_stream", contextlib.nullcontext)
    own = plaits_stream()
    for delay in DELAYS:
        for choose_stream in side_stream, contextlib.nullcontext:
            value = float(time.monotonic_ns() % 1000003)  # No block of the pool holds it yet.
            with choose_stream():
                is_held = hold_up(own, delay)
                theirs = peer.from_dlpack(pl.full(COUNT, value))
                assert isinstance(peer, Jax) or is_held(), "the host waited"
                assert (theirs + 1).tolist() == [value + 1] * COUNT


def test_after_hand_over_a_peers_stream_may_write(writer):
    own = plaits_stream()
    for delay in DELAYS:
        theirs = filled(writer, 1)
        with writer.side_stream() as stream:
            x = pl.from_dlpack(theirs)
            is_held = hold_up(own, delay)
            pending = x * 10
            pl.hand_over(stream)
            theirs += 1
            pl.wait_for_stream(stream)
        assert is_held(), "the host waited"
        assert pending.tolist() == [10] * COUNT
        assert x.tolist() == [2] * COUNT


def test_a_peer_cannot_reuse_memory_that_plait_still_reads(writer):
    own = plaits_stream()
    for delay in DELAYS:
        theirs = filled(writer, 1)
        ones = filled(writer, 1)
        hold_up(own, delay)
        y = pl.from_dlpack(theirs) * 10
        pl.eval(y)
        del theirs
        others = [ones + 1 for _ in range(8)]
        assert y.tolist() == [10] * COUNT
        del others


def test_plait_does_not_reuse_memory_that_a_slow_peer_still_reads(writer):
    for delay in DELAYS:
        with writer.side_stream() as stream:
            theirs = writer.from_dlpack(pl.full(COUNT, 1.0))
            address = writer.address(theirs)
            hold_up(stream, delay)
            result = theirs + 1
            del theirs
            others = [pl.full(COUNT, 7.0)]
            while address_of(others[-1]) != address:
                assert len(others) < 10_000
                others.append(pl.full(COUNT, 7.0))
            assert result.tolist() == [2] * COUNT
            del result


def test_pytorch_may_ask_for_a_copy_on_the_host(cuda):
    x = pl.asarray(grid())
    x.__dlpack__(stream=1, dl_device=(1, 0), max_version=(1, 0))
    torch = pytest.importorskip("torch", minversion="2.9")
    assert torch.from_dlpack(x, device="cpu").tolist() == grid().tolist()


def test_stream_numbers_follow_the_standard(cuda):
    x = pl.ones(3)
    for stream in None, -1, 1, 2:
        x.__dlpack__(stream=stream)
    with pytest.raises(ValueError, match="ambiguous"):
        x.__dlpack__(stream=0)
    with pytest.raises(ValueError, match="not a CUDA stream"):
        x.__dlpack__(stream=-2)
