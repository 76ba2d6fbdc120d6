"""Runs traced_program on a device, and checks its traces. Usage: check_trace.py PROGRAM DEVICE"""

import itertools
import json
import os
import resource
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

PROGRAM, DEVICE = sys.argv[1:3]
SKIPPED = 77
FLOAT = 4


def run(*arguments, trace="", **options):
    environment = {**os.environ, "PLAIT_DEVICE": DEVICE, "PLAIT_TRACE": str(trace)}
    return subprocess.run(
        [PROGRAM, *arguments], env=environment, capture_output=True, errors="replace", **options
    )


def events_in(path):
    everything = json.loads(path.read_text(encoding="utf-8"))["traceEvents"]
    tracks = {e["tid"]: e["args"]["name"] for e in everything if e["name"] == "thread_name"}
    return [{**e, "track": tracks[e["tid"]]} for e in everything if e["ph"] == "X"]


def of(category, events):
    return [e for e in events if e["cat"] == category]


class Trace(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.path = self.folder / "trace.json"

    def trace(self, *arguments):
        done = run(*arguments, trace=self.path)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return events_in(self.path)

    def test_steps_count_the_bytes_that_they_touch(self):
        events = self.trace("steps")
        kernels = of("kernel", events)
        expected = [
            ("map: add", 3 * 64 * 512),
            ("map: multiply", 2 * 4 * 512),  # A slice.
            ("map: subtract", 2 * 64 * 512 + 512),  # A broadcast.
            ("map: add", 11 * 101 + 10 * 100),  # Slices that overlap.
            ("map: add", 3 * 10 * 512),  # Slices that do not.
            ("map: add", 2 * 8 * 8),  # A slice and its transpose.
            ("reduce: add", 64 * 32 + 64),
            ("gather", 2 * 3 * 512 + 3),
            ("map", 4),  # A write to a part.
        ]
        self.assertEqual([(e["name"], e["args"]["bytes"] // FLOAT) for e in kernels], expected)
        self.assertEqual({e["track"] for e in kernels}, {DEVICE})
        first = kernels[0]
        self.assertGreater(first["dur"], 0)
        rate = first["args"]["bytes"] / first["dur"] / 1000
        self.assertAlmostEqual(first["args"]["GB/s"] / rate, 1, places=2)

        transfers = [(e["name"], e["args"]["bytes"] // FLOAT) for e in of("transfer", events)]
        uploads = [(f"upload to {DEVICE}", size) for size in (64 * 512, 64 * 512, 512, 3)]
        self.assertCountEqual(
            transfers, [*uploads, ("copy", 2 * 512), (f"download from {DEVICE}", 512)]
        )
        self.assertEqual(len(of("plan", events)), len(expected))
        self.assertEqual(bool(of("compile", events)), DEVICE != "cpu")
        # Work cannot start before it has been planned.
        for plan, kernel in zip(of("plan", events), kernels, strict=True):
            self.assertGreaterEqual(kernel["ts"], plan["ts"] + plan["dur"])

    def test_a_users_kernel_may_have_any_name(self):
        text = 'a "b"\\\n\x01 é 𝛑 ]}'
        events = self.trace("kernel", text.encode() + b"\xff\xed\xa0\x80\xc3")
        (kernel,) = of("kernel", events)
        self.assertEqual(kernel["name"], text + 5 * "\ufffd")
        self.assertEqual(kernel["args"]["bytes"], 2 * 128 * FLOAT)

    def test_work_that_nobody_waited_for_is_there_in_order(self):
        kernels = of("kernel", self.trace("many", "3000"))
        self.assertEqual(len(kernels), 3000)
        for before, after in itertools.pairwise(kernels):
            self.assertGreaterEqual(after["ts"] + 0.002, before["ts"] + before["dur"])

    def test_synchronize_writes_everything_out(self):
        self.assertEqual(len(of("kernel", self.trace("killed", "5"))), 5)

    def test_a_full_disk_leaves_a_whole_file_and_a_warning(self):
        def limit_files():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

        if DEVICE != "cpu":
            self.skipTest("the limit would apply to a driver's own files")
        done = run("many", "3000", trace=self.path, preexec_fn=limit_files)
        self.assertEqual(done.returncode, 0)
        self.assertEqual(done.stderr.count("PLAIT_TRACE: the trace ends early"), 1)
        self.assertIn(len(events_in(self.path)), range(1, 3000))

    def test_each_process_can_have_its_own_file(self):
        run("open", trace=self.folder / "%p.json")
        (path,) = self.folder.iterdir()
        self.assertEqual(json.loads(path.read_text())["traceEvents"][0]["pid"], int(path.stem))

    def test_an_unwritable_path_is_an_error(self):
        for path in (self.folder, self.folder / "missing" / "trace.json"):
            done = run("open", trace=path)
            self.assertEqual(done.returncode, 1)
            self.assertIn(f"PLAIT_TRACE: cannot write '{path}': ", done.stderr)


if __name__ == "__main__":
    opened = run("open")
    if "is unavailable" in opened.stderr:
        print(opened.stderr, end="")
        sys.exit(SKIPPED)
    unittest.main(argv=sys.argv[:1])
