"""`./dev bench`, on small inputs."""

import dataclasses
import json
import sys
from pathlib import Path

import numpy as np
import pytest

sys.path.insert(0, str(Path(__file__).parents[2] / "benchmarks"))

from compare import __main__ as bench
from compare import measure, table
from compare.inputs import Sizes
from compare.layouts import Layout, Operand
from compare.measure import Sample
from compare.results import Cell, Column, Results, Row
from compare.sweep import agree
from compare.workloads import WORKLOADS

QUICK = ["--device", "cpu", "--peers", "numpy", "--shrink", "4096", "--warm-up", "0"]


@pytest.fixture(autouse=True)
def one_call_a_batch(monkeypatch):
    monkeypatch.setattr(measure, "BATCH_SECONDS", 1e-9)


def run(folder, *arguments):
    status = bench.main([*QUICK, "--out", str(folder), *arguments])
    return status, Results.load(folder / "results.json")


@pytest.mark.parametrize("sizes", [[], ["--odd"]])
def test_every_row_agrees_with_numpy(tmp_path, sizes):
    status, results = run(tmp_path, *sizes)
    assert list(results.races) == [workload.name for workload in WORKLOADS]
    for name, row in results.rows.items():
        assert (row.checked_against, row.cells["Plait cpu"].problem) == ("NumPy", None), name
        assert row.us("Plait cpu") > 0 and row.us("NumPy") > 0
        assert name == "copy" or f"| {name} |" in (tmp_path / "table.md").read_text()
    assert status == 0


def test_rows_with_keys_are_timed_in_each_order(tmp_path):
    status, results = run(tmp_path, "--orders", "sort_rows", "assign_rows", "add")
    assert status == 0
    for name in ["sort_rows", "assign_rows"]:
        times = results.rows[name].cells["Plait cpu"].us_by_order
        assert list(times) == ["Random", "Sorted", "Reversed", "Equal"]
        assert f"| {name} | Plait cpu |" in (tmp_path / "table.md").read_text()
    assert results.rows["add"].cells["Plait cpu"].us_by_order == {}


def run_add_with(monkeypatch, folder, **instead):
    monkeypatch.setattr(bench, "WORKLOADS", [dataclasses.replace(WORKLOADS[0], instead=instead)])
    status, results = run(folder)
    return status, results.rows["add"]


@pytest.mark.parametrize(
    ("wrong", "problem"),
    [
        (lambda xp, a, b: (a + b) * 1.001, "relative error"),
        (lambda xp, a, b: (a + b) * xp.nan, "relative error is nan"),
        (lambda xp, a, b: (a + b)[1:], "shape"),
        (lambda xp, a, b: xp.astype(a + b, xp.float64), "dtype"),
    ],
)
def test_a_wrong_result_gets_no_figure(monkeypatch, tmp_path, wrong, problem):
    status, row = run_add_with(monkeypatch, tmp_path, plait=wrong)
    assert status == 1
    assert row.us("Plait cpu") is None
    assert problem in row.cells["Plait cpu"].problem


def test_a_peers_failure_is_reported_and_the_run_goes_on(monkeypatch, tmp_path):
    status, row = run_add_with(monkeypatch, tmp_path, numpy=lambda xp, a, b: xp.empty(2**59))
    assert status == 0
    assert row.us("Plait cpu") > 0
    text = (tmp_path / "table.md").read_text()
    assert "- add, NumPy: " in text and "MemoryError" in text and "Not checked: add" in text


def results_with(times, sizes=Sizes()):  # noqa: B008
    results = Results("a host", sizes)
    for (name, label), us in times.items():
        results.columns[label] = Column(label.startswith("Plait"), "1", "a GPU")
        results.rows.setdefault(name, Row("work", 0, "NumPy")).cells[label] = Cell(us)
    return results


def test_the_table_shows_losses_and_geometric_means():
    times = {("a", "Plait"): 100, ("a", "JAX"): 800, ("a", "CuPy"): 900}
    times |= {("b", "Plait"): 400, ("b", "JAX"): 300, ("b", "CuPy"): 200}
    text = table.markdown(results_with(times))
    assert "| a | work | **100** | 800 | 900 | 8.00 |" in text
    assert "| b | work | 400 | 300 | **200** | **loss** 0.50 |" in text
    assert "Plait is 2.00 times as fast" in text and "slower in 1" in text


def test_the_table_lists_rows_that_take_more_memory_than_compiled_pytorch(monkeypatch, tmp_path):
    _, row = run_add_with(monkeypatch, tmp_path)
    assert row.cells["Plait cpu"].peak_bytes == row.input_bytes // 2
    results = results_with({(name, it): 1 for name in "ab" for it in ["Plait", "torch.compile"]})
    for name, mebibytes in {"a": 200, "b": 300}.items():
        results.rows[name].cells["Plait"].peak_bytes = mebibytes << 20
        results.rows[name].cells["torch.compile"].peak_bytes = 200 << 20
    text = table.markdown(results)
    assert "| b | Plait | 300 | 200 |" in text and "| a | Plait |" not in text


def sweep(folder):
    status = bench.main([*QUICK, "--out", str(folder), "--layouts", "40"])
    return status, json.loads((folder / "layouts.json").read_text())


def test_random_layouts_agree_with_numpy(tmp_path, capsys):
    status, points = sweep(tmp_path)
    assert status == 0
    assert sorted(point["seed"] for point in points if point["share"] > 0) == list(range(40))
    assert "| Plait cpu | all | 40 |" in capsys.readouterr().out


def test_a_wrong_layout_gets_no_share(monkeypatch, tmp_path):
    compute = Layout.compute
    monkeypatch.setattr(
        Layout, "compute", lambda it, xp, *x: compute(it, xp, *x) + int(xp.__name__ == "plait")
    )
    status, points = sweep(tmp_path)
    assert status == 1 and not any(point["share"] for point in points)


@pytest.mark.parametrize(
    ("dtype", "got", "wanted", "is_right"),
    [
        ("float32", 2**27 + 16, 2**27, True),
        ("float32", 2**27 + 4096, 2**27, False),
        ("float32", 50_001, 50_000, False),
        ("int32", 2**27 + 1, 2**27, False),
        ("float64", 2**27 + 1, 2**27, False),
    ],
)
def test_a_layout_may_differ_only_by_the_rounding_of_float32(dtype, got, wanted, is_right):
    samples = [Sample((1,), np.array([value], dtype)) for value in (got, wanted)]
    assert agree(*samples) == is_right


@pytest.mark.parametrize(
    ("columns", "sectors"),
    [(range(64), 8), (range(0, 64, 2), 8), (range(0, 64, 16), 4), (range(8, 6, -1), 2)],
)
def test_a_layout_counts_the_sectors_that_it_touches(columns, sectors):
    operand = Operand((1000, 64), (range(1000), columns), (1, 0))
    assert operand.touched_bytes(4) == pytest.approx(1000 * sectors * 32, rel=0.01)


def test_runs_merge_unless_their_sizes_differ(tmp_path, capsys):
    paths = [tmp_path / f"{i}.json" for i in range(3)]
    results_with({("add", "Plait"): 1, ("add", "JAX"): 2}).save(paths[0])
    results_with({("add", "Plait"): 3, ("nbody", "CuPy"): 4}).save(paths[1])
    results_with({("add", "Plait"): 5}, Sizes(odd=True)).save(paths[2])
    _, merged = run(tmp_path, "--merge", *map(str, paths[:2]))
    assert [merged.rows["add"].us(label) for label in merged.columns] == [3, 2, None]
    assert merged.rows["nbody"].us("CuPy") == 4
    assert run(tmp_path, "--merge", *map(str, paths))[0] == 2
    assert "cannot be merged" in capsys.readouterr().err
    paths[0].write_text(json.dumps([]))
    assert run(tmp_path, "--merge", str(paths[0]))[0] == 2
    assert "is not the result of a run" in capsys.readouterr().err


@pytest.mark.parametrize("arguments", [["no_such_row"], ["--peers", "fortran"], ["--device", "x"]])
def test_bad_arguments_are_named(tmp_path, capsys, arguments):
    assert bench.main([*QUICK, "--out", str(tmp_path), *arguments]) == 2
    assert arguments[-1] in capsys.readouterr().err


def test_the_chart_names_every_row_and_library(tmp_path):
    pytest.importorskip("matplotlib")
    times = {("add", "Plait cuda"): 1, ("add", "JAX"): 2, ("add", "Plait webgpu"): 3}
    times |= {("nbody", "Plait cuda"): 4, ("nbody", "CuPy"): 1, ("stencil", "Plait cuda"): 4}
    results_with(times).save(tmp_path / "run.json")
    run(tmp_path, "--merge", str(tmp_path / "run.json"))
    assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")
    chart = (tmp_path / "chart.svg").read_text()
    assert all(f"<!-- {text} -->" in chart for text in ["add", "nbody", "JAX", "Plait webgpu"])
    summary = (tmp_path / "summary.svg").read_text()
    assert summary.index("<!-- nbody -->") < summary.index("<!-- add -->")
    assert "<!-- stencil -->" not in summary
