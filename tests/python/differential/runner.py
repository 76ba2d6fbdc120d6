"""Runs a program fused, and then unfused beside the model, and explains the first disagreement.

The model checks each unfused result and then takes it on. The fused run must match the unfused one
bit for bit. Where the contract lets them differ, as in the order of a long sum, the model checks
the fused value too, and the unfused run goes on from that value.
"""

import contextlib
import functools
from dataclasses import dataclass, field
from types import SimpleNamespace

import numpy as np
import plait

from . import dtypes, model
from .table import FUNCTIONS
from .writer import Line, compiled

PROLOGUE = """\
from math import inf, nan
import numpy as np
from numpy.random import default_rng as rng
read = lambda *arrays: [np.array(x) for x in arrays]
"""


def scope_with(xp):
    scope = {"xp": xp}
    exec(compiled(PROLOGUE), scope)
    return scope


@functools.cache
def model_package():
    functions = {name: row.model for name, row in FUNCTIONS.items()}
    inside = [name for name in functions if name.startswith("linalg.")]
    linalg = {name.removeprefix("linalg."): functions.pop(name) for name in inside}
    functions["linalg"] = SimpleNamespace(**linalg)
    return SimpleNamespace(**functions, **dtypes.DTYPES, eval=lambda *arrays: None)


def model_scope():
    read = {"read": lambda *arrays: [model.converted(x, x.dtype) for x in arrays]}
    return scope_with(model_package()) | read


@contextlib.contextmanager
def fusion(enabled):
    before = plait._core._set_fusion(enabled)
    try:
        yield
    finally:
        plait._core._set_fusion(before)


@dataclass
class Outcome:
    error: Exception | None = None
    reads: list = field(default_factory=list)


class Run:
    """The variables of one run of a program."""

    def __init__(self, scope):
        self.scope = scope
        self.read = scope["read"]

    def step(self, line):
        outcome = Outcome()
        self.scope["read"] = lambda *arrays: outcome.reads.extend(self.read(*arrays))
        try:
            exec(compiled(line.text), self.scope)
        except Exception as error:
            outcome.error = error.with_traceback(None)  # Its frames would keep arrays alive.
        return outcome


class Mismatch(AssertionError):
    """Plait was wrong at one line. `show` is an expression for the wrong value, if there is one."""

    def __init__(self, complaint, show=None):
        super().__init__(complaint)
        self.show = show
        self.line = 0
        self.fused = False


def compare(name, got, expected):
    """Checks the NumPy array `got` against the model's array."""
    if got.shape != expected.shape:
        raise Mismatch(f"it is {got.shape}, not {expected.shape}", f"{name}.shape")
    accepted = expected.accepts(got)
    if accepted is not np.True_ and not accepted.all():
        wrong = np.argwhere(~accepted)
        at = tuple(map(int, wrong[0]))
        right = [str(expected.values[at])]
        right += [f"{low[at]} to {high[at]}" for low, high in expected.ranges]
        complaint = f"it is {got[at]}, not {' or '.join(dict.fromkeys(right))}"
        raise Mismatch(f"{complaint}; {len(wrong)} of {got.size} differ", f"read({name})[0][{at}]")


def compare_outcomes(line, got, expected):
    if not (got.error or expected.error or expected.reads):
        return
    allowed = model.error_types(expected.error)
    if expected.error and not allowed:
        raise expected.error
    if isinstance(got.error, NameError):  # Shortening has dropped a line that this one needs.
        raise got.error
    if got.error and not isinstance(got.error, allowed):
        wanted = " or ".join(kind.__name__ for kind in allowed) or "no error"
        raise Mismatch(f"it raises {got.error!r}, where {wanted} is due")
    if expected.error and not got.error:
        raise Mismatch(f"it succeeds, but the model raises {expected.error!r}")
    names = line.text.removeprefix("read(").removesuffix(")").split(", ")
    for name, *pair in zip(names, got.reads, expected.reads, strict=False):
        compare(name, *pair)


def run_fused(program, xp):
    """Each line's outcome, and the values of the loose ones, which are read only at the end."""
    run = Run(scope_with(xp))
    outcomes, kept = [], {}
    with fusion(True):
        for number, line in enumerate(program):
            outcomes.append(run.step(line))
            if line.loose and not outcomes[-1].error:
                kept[number] = xp.asarray(run.scope[line.subject], copy=True)
        return outcomes, {number: run.read(x)[0] for number, x in kept.items()}


def needs_failed_line(error, earlier):
    """A line that suited the writer's values may fail on Plait's, as `unique_values` of sums that
    were rounded otherwise has another shape."""
    missing = isinstance(error, NameError)
    return missing and any(line.text.startswith(f"{error.name} = ") for line in earlier)


def check(program, xp=plait):
    """Raises Mismatch, or says whether the fused run could be compared to its end."""
    fused_outcomes, kept = run_fused(program, xp)
    reference, unfused = Run(model_scope()), Run(scope_with(xp))
    comparable = True
    for number, line in enumerate(program):
        fused = False
        try:
            with fusion(False):
                expected = reference.step(line)
                if needs_failed_line(expected.error, program[:number]):
                    return False
                if line.subject and isinstance(expected.error, model.LateIndexError):
                    # The writer's own values gave no bad index, so it wrote no read.
                    reading = Line(f"{line}; read({line.subject})")
                    compare_outcomes(line, unfused.step(reading), expected)
                    return False
                compare_outcomes(line, unfused.step(line), expected)
                name = None if expected.error else line.subject
                if name:
                    want, x = reference.scope[name], unfused.scope[name]
                    if x.dtype != getattr(xp, want.dtype.name):
                        raise Mismatch(f"it is {x.dtype}, not {want.dtype.name}", f"{name}.dtype")
                    (got,) = unfused.read(x)
                    compare(name, got, want)
                fused = True
                if comparable:
                    compare_outcomes(line, fused_outcomes[number], expected)
                if name and comparable and number in kept:
                    compare(name, kept[number], want)
                    if kept[number].tobytes() != got.tobytes():
                        got = kept[number]
                        x[...] = xp.asarray(got, dtype=x.dtype)
                elif name and want.loose:
                    # The writer saw the model's own values, and they did not make it loose.
                    comparable = False
                if name:
                    want.settle(got)
        except Mismatch as mismatch:
            mismatch.line, mismatch.fused = number, fused
            raise
    return comparable


def shortened(program, mismatch, xp=plait):
    """`program` without the lines that its failure does not need, and its failure then."""
    culprit = program[mismatch.line]
    for number in reversed(range(len(program))):
        if program[number] is culprit:
            continue
        shorter = program[:number] + program[number + 1 :]
        try:
            check(shorter, xp)
        except Mismatch as other:
            if shorter[other.line] is culprit:
                program, mismatch = shorter, other
        except (NameError, model.Unspecified):
            pass
    return program, mismatch


def script(program, mismatch, device):
    """A Python program that shows the failure."""
    lines = [f"{PROLOGUE}import plait as xp\n", f"xp.set_default_device({device!r})"]
    lines += [] if mismatch.fused else ["xp._core._set_fusion(False)"]
    reference = Run(model_scope())
    for number, line in enumerate(program):
        fails = reference.step(line).error and number != mismatch.line
        lines.append(f"try: {line}\nexcept Exception: pass" if fails else line.text)
        if line.loose and mismatch.fused:
            lines.append(f"kept{number} = xp.asarray({line.subject}, copy=True)")
        if number == mismatch.line:
            lines[-1] += (
                f"\nprint({mismatch.show})" * bool(mismatch.show) + f"  # WRONG: {mismatch}"
            )
    return "\n".join(lines)
