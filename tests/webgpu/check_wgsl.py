#!/usr/bin/env python3
"""Compiles every .wgsl file of a folder into a compute pipeline in headless Chromium.

Chromium's compiler is stricter than wgpu's. The exit status is 1 if it rejects a file or there
is none, and 77 if Chromium is not installed.
"""

import argparse
import json
import os
import queue
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

SKIPPED = 77
SECONDS_FOR_EACH_ANSWER = 300

# Reports once on each file. A report without a name means that the page cannot go on.
PAGE = b"""<!doctype html><script type="module">
const report = (name, error) => fetch("/", {method: "POST", body: JSON.stringify({name, error})});
async function errors_in(device, code) {
  const module = device.createShaderModule({code});
  const errors = (await module.getCompilationInfo()).messages
      .filter(message => message.type == "error")
      .map(message => `line ${message.lineNum}: ${message.message}`);
  if (errors.length) return errors.join("\\n");
  return device.createComputePipelineAsync({layout: "auto", compute: {module}})
      .then(() => "", error => error.message);
}
try {
  const adapter = await navigator.gpu?.requestAdapter();
  if (!adapter) throw new Error("Chromium has no WebGPU adapter");
  const device = await adapter.requestDevice();
  const waiting = Object.entries(await (await fetch("/sources")).json());
  const work = async () => {
    while (waiting.length) {
      const [name, code] = waiting.pop();
      await report(name, await errors_in(device, code));
    }
  };
  await Promise.all(Array.from({length: 2 * navigator.hardwareConcurrency}, work));
} catch (error) {
  await report("", String(error));
}
</script>"""

Reports = queue.Queue[dict[str, str]]


def serve(sources: dict[str, str], reports: Reports) -> ThreadingHTTPServer:
    """Starts a server on loopback, which WebGPU counts as a secure origin."""

    class Handler(BaseHTTPRequestHandler):
        def reply(self, body: bytes) -> None:
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(body)

        def do_GET(self) -> None:
            self.reply(json.dumps(sources).encode() if self.path == "/sources" else PAGE)

        def do_POST(self) -> None:
            report = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.reply(b"")
            reports.put(report)

        def log_message(self, format: str, *args: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def count_rejected(folder: Path, count: int, reports: Reports) -> int:
    rejected = 0
    for done in range(count):
        try:
            report = reports.get(timeout=SECONDS_FOR_EACH_ANSWER)
        except queue.Empty:
            sys.exit(f"check_wgsl: Chromium stopped answering after {done} of {count} files")
        if not report["name"]:
            sys.exit(f"check_wgsl: {report['error']}")
        if report["error"]:
            print(f"{folder / report['name']}: {report['error']}", flush=True)
            rejected += 1
    return rejected


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    sources = {path.name: path.read_text() for path in sorted(folder.glob("*.wgsl"))}
    if not sources:
        sys.exit(f"check_wgsl: {folder} has no .wgsl file; fill it with PLAIT_DUMP_KERNELS")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        print("check_wgsl: chromium is not installed")
        return SKIPPED

    reports: Reports = queue.Queue()
    port = serve(sources, reports).server_port
    profile = tempfile.mkdtemp()
    browser = subprocess.Popen(
        [
            chromium,
            "--headless",
            "--enable-unsafe-webgpu",
            "--no-sandbox",  # Containers lack what the sandbox needs, and the page is our own.
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-gpu-watchdog",
            f"--user-data-dir={profile}",
            f"http://127.0.0.1:{port}/",
        ],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        rejected = count_rejected(folder, len(sources), reports)
    finally:
        os.killpg(browser.pid, signal.SIGKILL)
        browser.wait()
        shutil.rmtree(profile, ignore_errors=True)
    print(f"Chromium compiled {len(sources) - rejected} of {len(sources)} kernels")
    return 1 if rejected else 0


if __name__ == "__main__":
    sys.exit(main())
