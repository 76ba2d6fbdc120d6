"""DLPack with NumPy, and the protocol itself."""

import copy
import functools
import gc
import subprocess
import sys
import threading
import weakref

import numpy as np
import plait as pl
import pytest
from exchanges import VIEWS, Old, address_of, grid, header_of

DTYPES = [
    *["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"],
    *["float16", "float32", "float64", "complex64", "complex128"],
]
IS_COPIED = 2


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
