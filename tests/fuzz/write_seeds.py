"""Writes the files and subscripts of the Python tests, to seed the fuzzers. It needs no Plait.

usage: write_seeds.py FOLDER
"""

import ast
import hashlib
import io
import sys
from pathlib import Path

import numpy as np
import safetensors.numpy

TESTS = Path(__file__).resolve().parents[1] / "python"
sys.path.insert(0, str(TESTS))

import sample_files  # noqa: E402


def files():
    """Pairs of a format and a content."""
    for content in sample_files.BAD_ARCHIVES.values():
        yield "npz" if content.startswith(b"PK") else "safetensors", content
    for _, content in sample_files.npy_files():
        yield "npy", content
    for x in sample_files.REFUSED_ARRAYS.values():
        yield "npy", sample_files.npy(x)
    yield "npz", sample_files.streamed_zip64()
    samples = list(sample_files.samples(sample_files.DTYPES).items())
    for first in range(0, len(samples), 3):
        arrays = dict(samples[first : first + 3])
        yield "safetensors", safetensors.numpy.save(arrays, {"a\n": '"é"'} if first % 2 else None)
        for write in (np.savez, np.savez_compressed):
            write(archive := io.BytesIO(), **arrays)
            yield "npz", archive.getvalue()


def subscripts():
    """The cases of `test_einsum`, each a text and a list of shapes."""
    module = ast.parse((TESTS / "test_einsum.py").read_text())
    test = next(node for node in module.body if getattr(node, "name", "") == "test_einsum")
    for text, shapes in ast.literal_eval(test.decorator_list[0].args[1]):
        yield "einsum", text.encode() + b"|" + bytes(map(len, shapes))


if __name__ == "__main__":
    for target, content in (*files(), *subscripts()):
        folder = Path(sys.argv[1], target)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / hashlib.sha1(content).hexdigest()).write_bytes(content)
