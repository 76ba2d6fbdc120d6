"""Writes a program line by line, running the model as it goes to learn shapes and dtypes."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from . import dtypes
from .data import Draws, spell
from .model import Array, LateIndexError, Unspecified, error_types


@functools.lru_cache(maxsize=4096)
def compiled(text):
    return compile(text, "<program>", "exec")


@dataclass(frozen=True)
class Line:
    text: str
    # The variable that it makes or writes to.
    subject: str | None = None
    # Whether fusion may change that variable's value.
    loose: bool = False

    def __repr__(self):
        return self.text


class Abandoned(Exception):
    """The line being written has no use, as when its result would be too large."""


class Writer(Draws):
    def __init__(self, random, scope, supported, most):
        super().__init__(random)
        self.scope = scope
        self.supported = supported
        self.most = most  # The most elements of an input.
        self.lines = []
        self.live = []
        self.made = 0
        self.may_err = False
        self.favourite = self.pick([dtypes.float32] * 4 + supported)

    def __getitem__(self, text):
        """The model's value of an expression."""
        try:
            return eval(text, self.scope)
        except Exception as error:
            if not error_types(error) and not isinstance(error, Unspecified):
                raise
            return None

    def errs(self):
        """Whether to make a mistake here. A line makes at most one on purpose."""
        errs = self.may_err and self.one_in(2)
        self.may_err &= not errs
        return errs

    def require_room(self, size):
        if size > 4 * self.most + 64:
            raise Abandoned

    def run(self, text, subject):
        """Adds a line, and says whether it succeeds."""
        try:
            exec(compiled(text), self.scope)
        except Unspecified:
            return False
        except LateIndexError:
            self.lines.append(Line(f"{text}; read({subject})"))
            self.discard_spoiled(subject)
            return False
        except Exception as error:
            if not error_types(error):
                raise
            self.lines.append(Line(text))
            return False
        if isinstance(self.scope[subject], tuple):  # Its entries are checked as they get names.
            self.lines.append(Line(text))
            return True
        self.lines.append(Line(text, subject, self.scope[subject].loose))
        self.scope[subject].settle()
        return True

    def discard_spoiled(self, name):
        def base(name):
            values = self.scope[name].values
            return values if values.base is None else values.base

        if name in self.live:
            self.delete([other for other in self.live if base(other) is base(name)])

    def delete(self, names):
        self.lines.append(Line(f"del {', '.join(names)}"))
        self.live = [name for name in self.live if name not in names]

    def define(self, expression):
        """The name of a new variable, or None if the expression fails. Of a tuple, mostly every
        entry gets a variable and else only one, as results that are alive are computed together."""
        self.made += 1
        name = f"x{self.made}"
        if not self.run(f"{name} = {expression}", name):
            return None
        if isinstance(self.scope[name], tuple):
            places = self.shuffled(range(len(self.scope[name])))
            names = [self.define(f"{name}[{i}]") for i in places[: 1 if self.one_in(3) else None]]
            self.delete([name])
            return names[-1]
        self.live.append(name)
        return name

    def dtype(self, kinds=dtypes.KINDS):
        if self.favourite.kind in kinds and not self.one_in(3):
            return self.favourite
        return self.pick([dtype for dtype in self.supported if dtype.kind in kinds])

    def new(self, shape, dtype):
        return self.define(f"xp.asarray({self.elements_text(shape, dtype)}, dtype={dtype})")

    def recent(self, fits):
        """A variable that fits, mostly one of the latest so that work piles up behind it."""
        names = [name for name in reversed(self.live) if fits(self.scope[name])]
        return self.pick(names if self.one_in(3) else names[:2]) if names else None

    def array(self, kinds=dtypes.KINDS, least_rank=0, writable=False):
        if self.errs():
            kinds, least_rank, writable = dtypes.KINDS, 0, False
        # Otherwise reductions and slices would soon leave only tiny arrays.
        least_size = 0 if self.one_in(3) else self.most // 16 + 1
        name = self.recent(
            lambda x: (
                x.dtype.kind in kinds
                and x.size >= least_size
                and x.ndim >= least_rank
                and (x.values.flags.writeable or not writable)
            )
        )
        if name is None or self.one_in(12):
            shape = self.shape(self.most)
            name = self.new(shape + (1,) * (least_rank - len(shape)), self.dtype(kinds))
        return name

    def operand(self, shape, dtype, kinds=dtypes.KINDS, *, may_grow=False, may_be_scalar=True):
        """An array or a scalar that broadcasts with `shape`, or else to it."""

        def fits(x):
            if any(
                m != n and 1 not in (m, n) for m, n in zip(x.shape[::-1], shape[::-1], strict=False)
            ):
                return False
            common = np.broadcast_shapes(x.shape, shape)
            has_room = may_grow and math.prod(common) <= 4 * self.most
            return x.dtype.kind in kinds and (common == shape or has_room)

        if self.errs():
            other = self.array()
            self.require_room(self.scope[other].size * math.prod(shape))
            return other
        if may_be_scalar and self.one_in(4):
            return spell(self.scalar(dtype))
        if (name := self.recent(fits)) and not self.one_in(4):
            return name
        room = self.most // max(math.prod(shape), 1) if may_grow else 0
        part = [1 if self.one_in(4) else extent for extent in shape]
        part = part[self.between(0, len(part)) :] if self.one_in(4) else part
        if room > 1 and 1 in shape and len(part) == len(shape):
            part[shape.index(1)] = self.extent(room)
        same = dtype.kind in kinds and not self.one_in(3)
        return self.new(tuple(part), dtype if same else self.dtype(kinds))

    def axis(self, rank):
        if rank == 0 or self.errs():
            return self.pick((rank, -rank - 1))
        return self.between(0, rank - 1) - self.pick((0, rank))

    def axes(self, rank, count=None):
        """Distinct axes in any order."""
        count = self.between(0, rank) if count is None else count
        axes = [axis - self.pick((0, rank)) for axis in self.shuffled(range(rank))[:count]]
        return (*axes, self.pick((0, rank))) if self.errs() else tuple(axes)

    def indices(self, extent, shape, *, beyond=False, negative=True):
        """A variable of indices into an axis. Those `beyond` it may be any of their dtype."""
        dtype = self.pick(dtypes.INTEGERS)
        low, high = -extent * negative, max(extent - 1, 0)
        if beyond:
            low, high = (dtype.min, dtype.max) if self.one_in(4) else (low - 2, high + 2)
        elif self.one_in(3):
            low, high = 0, min(high, self.pick((0, 1, 4)))  # Many duplicates.
        text = self.integers_text(max(low, dtype.min), min(high, dtype.max), shape, dtype)
        return self.define(f"xp.asarray({text}, dtype={dtype})")

    def computed_indices(self, extent, most):
        """Like `indices`, but of any shape and with work behind them. None if there are none."""
        name = self.recent(lambda x: x.dtype.kind in "iu" and x.size <= most)
        if name is None or extent == 0 or self.one_in(2):
            return None
        return self.define(f"{name} % {min(extent, self.scope[name].dtype.max)}")

    def options(self, **choices):
        """Some of these keyword arguments."""
        return [f"{key}={spell(value)}" for key, value in choices.items() if self.one_in(2)]

    def shape_of(self, text):
        value = self[text]
        return value.shape if isinstance(value, Array) else ()
