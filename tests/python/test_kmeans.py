"""k-means on scikit-learn's digits. The packaging tests also run this file as a program."""

import importlib.util
from pathlib import Path

import numpy as np
import plait as pl

CLUSTERS = 10
STEPS = 20


def load_digits():
    """From scikit-learn's own file, since importing it needs SciPy and takes seconds."""
    folder = Path(importlib.util.find_spec("sklearn").origin).parent
    return np.loadtxt(folder / "datasets/data/digits.csv.gz", delimiter=",")[:, :-1]


def plait_labels(points):
    centres = points[:CLUSTERS]
    for _ in range(STEPS):
        d = points[:, None] - centres
        labels = pl.argmin(pl.sum(d * d, axis=2), axis=1)
        sums = pl.scatter_nd(pl.zeros_like(centres), labels, points, op="add")
        centres = sums / pl.maximum(pl.bincount(labels, length=CLUSTERS), 1)[:, None]
    return labels


def numpy_labels(points):
    centres = points[:CLUSTERS]
    for _ in range(STEPS):
        labels = ((points[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
        centres = np.stack([points[labels == k].mean(axis=0) for k in range(CLUSTERS)])
    return labels


def check_labels(device, count=None):
    points = load_digits()[:count]
    labels = plait_labels(pl.asarray(points, dtype=pl.float32, device=device))
    assert labels.device == device
    np.testing.assert_array_equal(labels, numpy_labels(points))


def test_labels_are_numpys(device):
    check_labels(device, 100 if device == "check" else None)  # The interpreter is slow.


if __name__ == "__main__":
    check_labels(pl.default_device())
    print(f"the labels on {pl.default_device()} are NumPy's")
