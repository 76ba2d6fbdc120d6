"""Checks that misuse of the kernel language fails to compile, with a message that names the remedy.

usage: check_misuse.py COMPILER INCLUDE_FOLDER
"""

import subprocess
import sys

PROGRAM = """
#include <plait/kernel.h>
using namespace plait::kernel;
void body(In<float> x, Out<float> y, Atomic<int> bins, Out<int> plain, Float f, Int i) {{
  {in_kernel};
}}
void host(plait::Array a, const plait::Array fixed) {{
  Kernel k("k", [](In<float>, Out<float>) {{}});
  {on_host};
}}
"""

# Each statement, and a part of the error that it must give.
IN_KERNEL = [
    ("if (f > 0) y[i] = 1", "use if_, while_, for_, where, & and |"),
    ("if_(f > 0 && i < 3, [] {})", "use if_, while_, for_, where, & and |"),
    ("f = f + 1", "declare a Var<T>"),
    ("auto old = y[i]; old = 1", "a named element is a copy"),
    ("y[i] = f + i", "convert one with cast<T>(x)"),
    ("plain[i] = i * 0.5", "higher kind"),
    ("y[f] = 0", "an index is an integer"),
    ("y[0] = x[i, i]", "x(i, j), not x[i, j]"),
    ("x[i] = 0", "declare a Var<T>"),
    ("bins[i] += 1", "+="),
    ("atomic_add(plain[i], 1)", "need an Atomic<T> parameter"),
    ("if_(f > 0, [&] { return f; })", "end the thread with return_()"),
    ("while_(f > 0, [] {})", "pass a lambda"),
]
ON_HOST = [
    ("k({.threads = 1}, a, a + 1)", "Target"),
    ("k({.threads = 1}, a, fixed)", "Target"),
    ('Kernel g("g", [](auto) {})', "names its parameters"),
    ("plait::map([](float v) { return v; }, a)", "such as Float or Int"),
    ("plait::map([](auto v) { return v; }, a)", "needs a list of types"),
]


def compile_errors(in_kernel="", on_host=""):
    compiler, include = sys.argv[1:]
    result = subprocess.run(
        [compiler, "-std=c++20", "-fsyntax-only", f"-I{include}", "-x", "c++", "-"],
        input=PROGRAM.format(in_kernel=in_kernel, on_host=on_host),
        capture_output=True,
        text=True,
        check=False,
    )
    return result.stderr if result.returncode != 0 else ""


def main():
    assert (
        compile_errors("if_((f > 0) & (i < 3), [&] { y[i] = x[i]; })", "k({.threads = 1}, a, a)")
        == ""
    )
    cases = [({"in_kernel": code}, part) for code, part in IN_KERNEL]
    cases += [({"on_host": code}, part) for code, part in ON_HOST]
    for code, part in cases:
        errors = compile_errors(**code)
        assert part in errors, f"{code} should fail with '{part}', and gave:\n{errors}"


if __name__ == "__main__":
    main()
