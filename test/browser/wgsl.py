# RUN: rm -rf %t && %conformance %few_cases --target webgpu --compile-to %t
# RUN: %python %s %t
"""Chromium accepts the WGSL of a sample of the conformance cases, in every variant that its adapter supports.

Its compiler is not wgpu's: it is stricter about uniformity and about constants.
"""

import functools
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

PATIENCE_SECONDS = 300
site = Path(sys.argv[1]).resolve()


class Site(SimpleHTTPRequestHandler):
    def do_POST(self):
        self.server.report = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *arguments):
        self.server.last_heard = time.monotonic()


def visit():
    """Opens the site in a browser that can reach nothing else, and gives what the page posts."""
    server = HTTPServer(("127.0.0.1", 0), functools.partial(Site, directory=site))
    server.timeout, server.report, server.last_heard = 1, None, time.monotonic()
    command = [
        "chromium",
        "--headless",
        "--enable-unsafe-webgpu",
        f"--user-data-dir={site / 'profile'}",
        "--disable-background-networking",
        "--disable-component-update",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        *(["--no-sandbox"] if os.geteuid() == 0 else []),  # Chromium has none for root.
        f"http://127.0.0.1:{server.server_port}/",
    ]
    # Chromium brings its own Vulkan loader and driver.
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("VK_", "LD_"))}
    log = site / "chromium.log"
    with log.open("w") as output:
        browser = subprocess.Popen(command, env=environment, stdout=output, stderr=output, start_new_session=True)
    try:
        while server.report is None:
            assert browser.poll() is None, f"Chromium stopped:\n{log.read_text()}"
            assert time.monotonic() - server.last_heard < PATIENCE_SECONDS, f"Chromium hangs:\n{log.read_text()}"
            server.handle_request()
    finally:
        if browser.poll() is None:
            os.killpg(browser.pid, signal.SIGKILL)
            browser.wait()
    return server.report


def faulty(name, code):
    """A bundle that the browser must refuse, which shows that its errors get here."""
    (site / name).mkdir()
    (site / name / "kernel.wgsl").write_text(code)
    variant = {"name": "baseline", "requires": {}, "kernels": [{"file": "kernel.wgsl", "symbol": "main"}]}
    variant["entries"] = {"infer": {"dispatches": [{"kernel": 0, "bindings": []}]}}
    (site / name / "manifest.json").write_text(json.dumps({"variants": [variant]}))
    return name


cases = sorted(f"webgpu/{folder.name}" for folder in (site / "webgpu").iterdir())
DIVERGENT = (
    "@compute @workgroup_size(2) fn main(@builtin(local_invocation_index) i: u32) { if i == 0 { workgroupBarrier(); } }"
)
faults = {
    faulty("divergent", DIVERGENT): "uniform control flow",
    faulty("wide", "@compute @workgroup_size(32, 16) fn main() {}"): "exceeds the maximum",
}
(site / "bundles.json").write_text(json.dumps([*cases, *faults]))
(site / "index.html").write_text('<!DOCTYPE html><script type="module" src="compile.js"></script>')
shutil.copy(Path(__file__).parent / "Inputs/compile.js", site)

report = visit()
assert "results" in report, report
last_variants = {result["bundle"]: result for result in report["results"]}
for name, message in faults.items():
    assert message in "".join(last_variants[name]["errors"]), last_variants[name]

results = [result for result in report["results"] if result["bundle"] in cases]
errors = [error for result in results for error in result["errors"]]
assert not errors, "\n".join(errors)
assert cases and all(last_variants[case]["compiled"] for case in cases)
# Chromium's own adapter has subgroups, but no shader-f16.
assert any(result["compiled"] for result in results if result["variant"] == "subgroup16")
for name in sorted({result["variant"] for result in results}):
    counts = [result["compiled"] for result in results if result["variant"] == name]
    print(f"{name}: {sum(counts)} kernels compiled; {counts.count(0)} of {len(counts)} cases are beyond the adapter")
