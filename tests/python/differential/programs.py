"""Whole programs: random ones, and those that try every special value."""

import contextlib
import re
from random import Random

from . import arguments, scatters, selection
from .data import special_values, spell
from .dtypes import KINDS
from .model import LateIndexError
from .runner import model_scope
from .table import GROUPS
from .writer import Abandoned, Line, Writer

LENGTHS = (12, 6, 20, 3, 12, 40)  # In statements.
# The planner cuts pending work at a depth of 48.
DEEP_LOOP = 60


def call(group):
    def write(w):
        name, row = w.pick(list(GROUPS[group].items()))
        texts = row.arguments(w)
        if row.symbol and not w.one_in(3):
            texts = [f"({text})" if text.startswith("-") else text for text in texts]
            w.define(f" {row.symbol} ".join(texts) if len(texts) > 1 else row.symbol + texts[0])
        else:
            w.define(f"xp.{name}({', '.join(texts)}){row.suffix}")

    return write


def subscript(w, x, with_arrays):
    if with_arrays and w.one_in(3):
        return selection.masked_subscript(w, x)
    return arguments.subscript(w, x, with_arrays)


def read_part(w):
    x = w.array()
    w.define(f"{x}[{subscript(w, x, with_arrays=w.one_in(2))}]")


def assign(w):
    x = w.array(writable=True)
    target = f"{x}[{subscript(w, x, with_arrays=w.one_in(2))}]"
    w.run(f"{target} = {arguments.written_value(w, x, target, KINDS)}", x)


def hides_an_error(w, x, target, change):
    """Whether the model would stop at a bad index on the device, where Plait goes on to an operator
    that is a mistake too."""
    try:
        eval(target, w.scope)
    except LateIndexError as late:
        part = w.scope["xp"].zeros(late.args[0], dtype=w[x].dtype)
        try:
            exec(f"part {change}", w.scope | {"part": part})
        except Exception:
            return True
    except Exception:
        pass
    return False


def update(w):
    symbol = w.pick([row.symbol for row in GROUPS["arithmetic"].values()])
    x = w.array("f" if symbol == "/" else "ui" if symbol[0] in "&|^<>" else "uif", writable=True)
    target = x if w.one_in(2) else f"{x}[{subscript(w, x, with_arrays=w.one_in(3))}]"
    kinds = KINDS[: KINDS.index(w[x].dtype.kind) + 1]
    change = f"{symbol}= {arguments.written_value(w, x, target, kinds)}"
    if hides_an_error(w, x, target, change):
        return
    text = f"{target} {change}"
    # A loop is checked as one step, which is fair only if nothing in it rounds.
    loops = w[x].dtype.kind != "f" and w[x].size <= 1000 and target == x and w.one_in(8)
    w.run(f"for _ in range({DEEP_LOOP}): {text}" if loops else text, x)


def evaluate(w):
    names = dict.fromkeys(w.array() for _ in range(w.between(1, 3)))
    w.lines.append(Line(f"{'xp.eval' if w.one_in(2) else 'read'}({', '.join(names)})"))


STATEMENTS = [
    *map(call, GROUPS),
    *map(call, ["arithmetic", "arithmetic", "reductions", "reductions", "views"]),
    *(read_part, read_part, assign, assign, update, evaluate, scatters.write_at),
]


def add_statement(w):
    w.may_err = w.one_in(8)
    first = len(w.lines)
    with contextlib.suppress(Abandoned):
        w.pick(STATEMENTS)(w)
    # A name changes what the planner stores, so operands often lose theirs, as temporaries do.
    used = set(re.findall(r"\bx\d+\b", " ".join(line.text for line in w.lines[first:])))
    if dead := [name for name in w.live[:-1] if name in used and w.one_in(2)]:
        w.delete(dead)


def random_program(seed, supported, sizes):
    """A tuple of lines, over the `supported` dtypes and with inputs up to one of `sizes`."""
    random = Random(seed)
    w = Writer(random, model_scope(), supported, random.choice(sizes))
    for _ in range(random.choice(LENGTHS)):
        add_statement(w)
    names = w.shuffled(w.live)
    if names and w.one_in(2):
        w.lines.append(Line(f"xp.eval({', '.join(names)})"))
    return (*w.lines, *(Line(f"read({name})") for name in names))


def special_programs(dtype, supported):
    """Each element-wise function, cast and reduction, on every pair of special values."""
    values = spell(special_values(dtype) if dtype.kind != "b" else [False, True])
    pairs = f"np.stack(np.meshgrid(*[np.array({values}, {dtype.storage.name!r})] * 2), -1)"
    calls = [f"xp.astype(x1, {other})" for other in supported]
    calls += [f"xp.{name}(x1, axis=-1)" for name in GROUPS["reductions"]]
    for group in ("arithmetic", "exact", "real", "tests"):
        for name, row in GROUPS[group].items():
            count = len(row.arguments(Writer(Random(0), model_scope(), supported, 1)))
            calls.append(f"xp.{name}({', '.join(['x1[..., 0]', 'x1[..., 1]'][:count])})")
    for text in calls:
        w = Writer(Random(0), model_scope(), supported, 0)
        w.define(f"xp.asarray({pairs}, dtype={dtype})")
        if name := w.define(text):
            w.lines.append(Line(f"read({name})"))
        yield tuple(w.lines)
