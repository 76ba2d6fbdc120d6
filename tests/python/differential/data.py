"""Draws shapes, scalars and the source text of input arrays."""

import math

import numpy as np

from . import dtypes

SHORT_EXTENTS = (2, 3, 1, 4, 5, 1, 2, 3, 7, 8, 6, 4)
# Vectors, subgroups, workgroups, tiles and the limits of the strategies all come in powers of two.
LONG_EXTENTS = [(1 << bits) + off for bits in range(4, 21) for off in (0, 1, -1)] + [12, 100, 3000]
# Arrays of at most this many elements are spelled out.
LONGEST_LITERAL = 6


def special_values(dtype):
    if dtype.kind == "f":
        eps, tiny = dtype.eps, dtype.tiny
        sizes = [0.0, 1.0, 0.5, 2.5, math.inf, dtype.max, tiny, tiny / 4, 1 + eps, 2 / eps, 100.0]
        return [math.nan, *sizes, *(-size for size in sizes), 255.5, 2.0**31, -(2.0**63), 65520.0]
    edges = [0, 1, -1, 2, dtype.bits - 1, dtype.bits, dtype.max, dtype.min, dtype.min + 1]
    # The last two round wrongly if they go through a wider float first.
    edges += [dtype.max // 2 + 1, 2**32, 2**24 + 1, 2**24 + 2**16 + 1, 2**60 + 2**36 + 1]
    return [value for value in edges if dtype.min <= value <= dtype.max]


def spell(value):
    return repr(value).replace("Ellipsis", "...")


class Draws:
    def __init__(self, random):
        self.between = random.randint
        self.pick = random.choice
        self.shuffled = lambda items: random.sample(items, len(items))

    def one_in(self, count):
        return self.between(1, count) == count

    def extent(self, most):
        long = [extent for extent in LONG_EXTENTS if extent <= most]
        if long and self.one_in(3):
            return self.pick(long)
        return 0 if self.one_in(40) else min(self.pick(SHORT_EXTENTS), max(most, 1))

    def shape(self, most, ranks=(1, 2, 2, 3, 1, 2, 3, 4, 0, 2, 5)):
        """With at most `most` elements, and often nearly that many."""
        shape = []
        for left in range(self.pick(ranks), 0, -1):
            fills = left == 1 and most > LONG_EXTENTS[0] and not self.one_in(3)
            longest = sorted(extent for extent in LONG_EXTENTS if extent <= most)[-6:]
            shape.append(self.pick(longest) if fills else self.extent(most))
            most //= max(shape[-1], 1)
        return tuple(self.shuffled(shape))

    def scalar(self, dtype):
        """Mostly one that `dtype` can hold."""
        if self.one_in(8):
            return self.pick((1, -1, 0.5, True, False, 300, -129, 2**31, 2**63, 1e300, math.nan))
        if dtype.kind == "f":
            return self.pick((2, 0.5, -1.25, 0.1, 3, 0, -0.0, 1, 1e-3, 70000, -math.inf, 2**24 + 1))
        if dtype.kind == "b":
            return self.pick((True, False))
        return self.pick((1, 2, 3, 7) if self.one_in(2) else special_values(dtype))

    def random(self):
        return f"rng({self.between(0, 99)})"

    def integers_text(self, low, high, shape, dtype):
        text = f"{self.random()}.integers({low}, {high + 1}, {shape}, {dtype.name!r})"
        return self.literal_if_short(text, shape, dtype)

    def elements_text(self, shape, dtype):
        """A NumPy array that `asarray` turns into one of `dtype`."""
        random = self.random()
        if dtype.kind == "b":
            share = self.pick((0.5, 0.001, 0.999))
            return self.literal_if_short(f"{random}.random({shape}) < {share}", shape, dtype)
        is_float = dtype.kind == "f"
        holder = "float64" if is_float else dtype.name
        # Sums of these are exact, as are products of the next.
        small = f"{random}.integers({-4 * (dtype.min < 0)}, 5, {shape}, {holder!r})"
        small = f"{random}.integers(-8, 9, {shape}) / 2" if is_float else small
        flavour = self.pick(("small", "ordinary", "small", "wide", "special", "rare", "units"))
        if flavour == "small":
            text = small
        elif flavour == "units":
            text = f"{random}.choice([1, {-1 if dtype.min < 0 else 3}], {shape})"
        elif flavour in ("special", "rare"):
            pool = [
                self.pick(special_values(dtype)) for _ in range(5 if flavour == "special" else 2)
            ]
            text = f"{self.random()}.choice(np.array({pool}, {holder!r}), {shape})"
            if flavour == "rare":
                share = 2 / max(math.prod(shape), 4)
                text = f"np.where({self.random()}.random({shape}) < {share:.1g}, {text}, {small})"
        elif not is_float:
            most = min(dtype.max, 1000) if flavour == "ordinary" else dtype.max
            return self.integers_text(max(dtype.min, -most - 1), most, shape, dtype)
        elif flavour == "ordinary":
            text = f"{random}.normal({self.pick((0, 0, 3, 1000))}, {self.pick((1, 10))}, {shape})"
        else:
            reach = dtype.max_exponent
            powers = f"2.0 ** {self.random()}.integers(-{reach}, {reach}, {shape})"
            text = f"{random}.uniform(-2, 2, {shape}) * {powers}"
        return self.literal_if_short(text, shape, dtype)

    @staticmethod
    def literal_if_short(text, shape, dtype):
        if not 0 < math.prod(shape) <= LONGEST_LITERAL:
            return text
        values = eval(text, {"np": np, "rng": np.random.default_rng, "inf": np.inf, "nan": np.nan})
        return spell(dtypes.cast(values, dtype).tolist())
