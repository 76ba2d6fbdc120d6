"""Arrays for the tests of DLPack to exchange, and a look inside their capsules."""

import ctypes

import numpy as np

VIEWS = {
    "whole": lambda x: x,
    "offset": lambda x: x[1:],
    "pitched": lambda x: x[:, 1:4],
    "reversed": lambda x: x[::-1, ::-2],
    "transposed": lambda x: x.T,
    "column": lambda x: x[:, 2],
    "no axes": lambda x: x[1, 2, ...],
}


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
