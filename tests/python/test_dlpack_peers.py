"""DLPack with PyTorch, CuPy and JAX where they are installed, and the order of CUDA streams."""

import contextlib
import ctypes
import functools
import os
import time

import numpy as np
import plait as pl
import pytest
from exchanges import VIEWS, Old, address_of, grid

# JAX would otherwise take most of the GPU's memory from the others.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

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
