"""The programs that Plait's speed is judged on, written as a user would write them.

Each takes a library's namespace, `xp`, and its inputs. `libraries.py` gives every namespace the
few names that they spell differently.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from .inputs import Input, Long

K = 1024
M = K * K

Array = Any
Compute = Callable[..., Array]


@dataclass(frozen=True)
class Workload:
    name: str
    work: str
    inputs: list[Input]
    compute: Compute
    # By namespace: what that library's users would write instead, because it is faster there.
    instead: dict[str, Compute] = field(default_factory=dict)
    # Of a float result, relative to the expected element plus the mean magnitude.
    tolerance: float = 1e-5
    # Whether the expected result has to be computed in float64.
    long_sums: bool = False
    # The share of an integer result that rounding may decide either way.
    near_ties: float = 0


def floats(*shape: int) -> Input:
    return Input(shape)


def image_normalise(xp: Any, x: Array, mean: Array) -> Array:
    return channels_first(xp, (x / 255 - mean) * 4)


def image_normalise_in_float32(xp: Any, x: Array, mean: Array) -> Array:
    return channels_first(xp, (xp.divide(x, 255, dtype=xp.float32) - mean) * 4)


def channels_first(xp: Any, images: Array) -> Array:
    return xp.stored_as(xp.permute_dims(images, (0, 3, 1, 2)), xp.float16)


def black_scholes(xp: Any, s: Array, k: Array, t: Array) -> Array:
    def normal(z: Array) -> Array:
        return 0.5 + 0.5 * xp.erf(z / math.sqrt(2))

    v = 0.3 * xp.sqrt(t)
    d = (xp.log(s / k) + 0.065 * t) / v
    return s * normal(d) - k * xp.exp(-0.02 * t) * normal(d - v)


def stencil(xp: Any, x: Array) -> Array:
    return (x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:]) * 0.25


def softmax(xp: Any, x: Array) -> Array:
    x = xp.astype(x, xp.float32)
    e = xp.exp(x - xp.max(x, axis=1, keepdims=True))
    return xp.astype(e / xp.sum(e, axis=1, keepdims=True), xp.float16)


def layernorm(xp: Any, x: Array, weight: Array) -> Array:
    d = x - xp.mean(x, axis=1, keepdims=True)
    return d / xp.sqrt(xp.mean(d * d, axis=1, keepdims=True) + 1e-5) * weight


def kmeans_assign(xp: Any, points: Array, centres: Array) -> Array:
    d = points[:, None] - centres
    return xp.argmin(xp.sum(d * d, axis=2), axis=1)


def nbody(xp: Any, p: Array) -> Array:
    d = p[None] - p[:, None]
    r = xp.sum(d * d, axis=2, keepdims=True) + 0.01
    return xp.sum(d / (r * xp.sqrt(r)), axis=1)


def scatter(xp: Any, updates: Array, indices: Array, like: Array) -> Array:
    return xp.add_at(xp.zeros_like(like), indices, updates)


def chain(xp: Any, x: Array) -> Array:
    for _ in range(5):
        x = x * 1.01 + 0.5
    return x


def sum_of(name: str, work: str, x: Input, axis: int) -> Workload:
    return Workload(name, work, [x], lambda xp, x: xp.sum(x, axis=axis), long_sums=True)


# No race: it gives the bandwidth of the memory.
COPY = Workload("copy", "256M", [floats(Long(256 * M))], lambda xp, x: xp.copy(x))

# fmt: off
WORKLOADS = [
    Workload("add", "`a + b`, 128M",
             [floats(Long(128 * M))] * 2, lambda xp, a, b: a + b),
    Workload("add_row", "[8K, 16K] + [16K]",
             [floats(Long(8 * K), 16 * K), floats(16 * K)], lambda xp, a, b: a + b),
    Workload("mul_4d", "[64, 1, 256, 256] * [1, 32, 256, 1]",
             [floats(Long(64), 1, 256, 256), floats(1, 32, 256, 1)], lambda xp, a, b: a * b),
    Workload("xor_channel_u8", "uint8 [512, 64, 128, 128] ^ [64] on axis 1",
             [Input((Long(512), 64, 128, 128), "uint8", 0, 256), Input((64,), "uint8", 0, 256)],
             lambda xp, x, keys: x ^ keys[:, None, None]),
    Workload("shift_inner3_i32", "int32 [32M, 3] << [3]",
             [Input((Long(32 * M), 3), "int32", 0, M), Input((3,), "int32", 0, 8)],
             lambda xp, x, counts: x << counts),
    Workload("add_transposed", "`a + b.T`, [8K, 8K]",
             [floats(Long(8 * K), Long(8 * K))] * 2, lambda xp, a, b: a + b.T),
    Workload("image_normalise", "uint8 [256, 512, 512, 3] scaled to float16, channels first",
             [Input((Long(256), 512, 512, 3), "uint8", 0, 256), floats(3)], image_normalise,
             instead=dict.fromkeys(["numpy", "cupy"], image_normalise_in_float32), tolerance=2e-3),
    Workload("clamp_cast", "`clip(x * 300, 0, 255)` to uint8, 256M",
             [floats(Long(256 * M))], lambda xp, x: xp.astype(xp.clip(x * 300, 0, 255), xp.uint8)),
    Workload("black_scholes", "Call prices from three 64M inputs",
             [Input((Long(64 * M),), low=low, high=low + 1) for low in (1, 1, 0.1)], black_scholes),
    Workload("stencil", "Mean of four shifted slices of [8K, 16K]",
             [floats(Long(8 * K), 16 * K)], stencil),
    Workload("sum_all", "256M", [floats(Long(256 * M))], lambda xp, x: xp.sum(x), long_sums=True),
    sum_of("sum_rows", "[32K, 8K], axis 1", floats(Long(32 * K), 8 * K), 1),
    sum_of("sum_columns", "[32K, 8K], axis 0", floats(Long(32 * K), 8 * K), 0),
    sum_of("sum_short_rows", "[32M, 5], axis 1", floats(Long(32 * M), 5), 1),
    sum_of("sum_tall_columns", "[32M, 5], axis 0", floats(Long(32 * M), 5), 0),
    sum_of("sum_middle", "[512, 512, 1K], axis 1", floats(Long(512), 512, K), 1),
    Workload("argmax_columns", "[32K, 8K], axis 0",
             [floats(Long(32 * K), 8 * K)], lambda xp, x: xp.argmax(x, axis=0)),
    Workload("var_channels", "[256, 256, 56, 56], axes 0, 2, 3",
             [floats(Long(256), 256, 56, 56)], lambda xp, x: xp.var(x, axis=(0, 2, 3)),
             long_sums=True),
    Workload("softmax_f16", "float16 [64K, 4K], from max, exp and sum in float32",
             [Input((Long(64 * K), 4 * K), "float16")], softmax,
             instead={"torch": lambda xp, x: xp.softmax(x, 1)}, tolerance=2e-3),
    Workload("layernorm", "[32K, 4K], from mean and sqrt, times a weight",
             [floats(Long(32 * K), 4 * K), floats(4 * K)], layernorm,
             instead={"torch": lambda xp, x, w: xp.nn.functional.layer_norm(x, w.shape, w)}),
    Workload("kmeans_assign", "Nearest of [64, 16] for [1M, 16]",
             [floats(Long(M), 16), floats(64, 16)], kmeans_assign, near_ties=2e-4),
    Workload("nbody", "All pairs of [16K, 3]",
             [floats(Long(16 * K), 3)], nbody, tolerance=1e-4),
    Workload("gather_rows", "1M random rows of [1M, 128]",
             [floats(Long(M), 128), Input((Long(M),), "int32", 0, Long(M))],
             lambda xp, x, indices: xp.take(x, indices, axis=0),
             instead={"jax": lambda xp, x, indices: x[indices]}),
    Workload("scatter_rows", "[1M, 128] added into random rows of [128K, 128]",
             [floats(Long(M), 128), Input((Long(M),), "int32", 0, Long(128 * K)),
              floats(Long(128 * K), 128)], scatter),
    Workload("scatter_skewed", "64M values added into 1M slots, Zipf(1.2) indices",
             [floats(Long(64 * M)), Input((Long(64 * M),), "int32", 0, Long(M), zipf=1.2),
              floats(Long(M))], scatter, tolerance=2e-3, long_sums=True),
    Workload("small_add", "`a + b`, 1K", [floats(K)] * 2, lambda xp, a, b: a + b),
    Workload("small_chain10", "Ten scalar operations on 1K", [floats(K)], chain),
]
# fmt: on
