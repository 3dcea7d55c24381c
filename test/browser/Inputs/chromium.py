"""Headless Chromium on a site of the test's own, driven through its DevTools pipe."""

import base64
import contextlib
import functools
import json
import os
import select
import subprocess
import tempfile
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
PATIENCE_SECONDS = 900
# Headless, a WebGPU canvas loses its device unless the page is composed with Vulkan too.
CANVAS_FLAGS = ["--use-angle=swiftshader", "--enable-features=Vulkan", "--use-vulkan=swiftshader"]


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def serve(site):
    """Gives the URL of a loopback server for the folder, in which the project's JavaScript has its usual paths."""
    site = Path(site)
    site.mkdir(parents=True, exist_ok=True)
    for name in ("runtime", "test"):
        if not (site / name).exists():
            (site / name).symlink_to(ROOT / name)
    (site / "index.html").write_text('<!DOCTYPE html><link rel="icon" href="data:,">')
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(QuietHandler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


class PageError(Exception):
    """What a script in the page threw."""


class Page:
    """One tab. `problems` gathers its uncaught exceptions and the warnings of its console, WebGPU's among them."""

    def __init__(self, browser, log):
        self.browser, self.log = browser, log
        self.unread, self.calls, self.events, self.problems = b"", 0, [], []
        self.session = {}
        target = self.send("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.send("Target.attachToTarget", targetId=target, flatten=True)
        for domain in ("Page", "Runtime", "Log"):
            self.send(f"{domain}.enable")

    def receive(self):
        while b"\0" not in self.unread:
            ready = select.select([self.browser.stdout], [], [], PATIENCE_SECONDS)[0]
            more = ready and os.read(self.browser.stdout.fileno(), 1 << 20)
            assert more, f"Chromium {'stopped' if ready else 'hangs'}:\n{self.log.read_text()}"
            self.unread += more
        text, _, self.unread = self.unread.partition(b"\0")
        message = json.loads(text)
        event, details = message.get("method"), message.get("params")
        assert event != "Inspector.targetCrashed", f"the page crashed:\n{self.log.read_text()}"
        if event == "Runtime.exceptionThrown":
            self.problems.append(describe(details["exceptionDetails"]))
        elif event == "Log.entryAdded" and details["entry"]["level"] in ("warning", "error"):
            self.problems.append(details["entry"]["text"])
        self.events.append(event)
        return message

    def send(self, method, **parameters):
        self.calls += 1
        call = {"id": self.calls, "method": method, "params": parameters, **self.session}
        self.browser.stdin.write(json.dumps(call).encode() + b"\0")
        self.browser.stdin.flush()
        while (reply := self.receive()).get("id") != self.calls:
            pass
        assert "result" in reply, reply
        return reply["result"]

    def open(self, url):
        self.events.clear()
        self.send("Page.navigate", url=url)
        while "Page.loadEventFired" not in self.events:
            self.receive()

    def evaluate(self, expression):
        reply = self.send("Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True)
        if "exceptionDetails" in reply:
            raise PageError(describe(reply["exceptionDetails"]))
        return reply["result"].get("value")

    def call(self, script, function, *arguments):
        """Calls a function that a script in this folder exports."""
        module = json.dumps(f"/test/browser/Inputs/{script}")
        return self.evaluate(f"import({module}).then((module) => module.{function}(...{json.dumps(arguments)}))")

    def screenshot(self):
        return base64.b64decode(self.send("Page.captureScreenshot")["data"])


def describe(thrown):
    return thrown.get("exception", {}).get("description", thrown["text"])


@contextlib.contextmanager
def browse(url, *flags):
    """Gives a page at the URL, in a browser that can reach no other host."""
    with tempfile.TemporaryDirectory(prefix="nnc-chromium-", ignore_cleanup_errors=True) as profile:
        command = [
            # The DevTools pipe is the descriptors 3 and 4.
            *("sh", "-c", 'exec chromium "$@" 3<&0 4>&1 0</dev/null 1>&2', "sh"),
            "--headless",
            "--remote-debugging-pipe",
            "--enable-unsafe-webgpu",
            "--disable-gpu-watchdog",  # A software driver can be slow to compile.
            f"--user-data-dir={profile}",
            "--no-startup-window",
            "--disable-background-networking",
            "--disable-component-update",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            *(["--no-sandbox"] if os.geteuid() == 0 else []),  # Chromium has none for root.
            *flags,
        ]
        environment = {name: value for name, value in os.environ.items() if not name.startswith(("VK_", "LD_"))}
        log = Path(profile) / "chromium.log"
        with log.open("w") as output:
            browser = subprocess.Popen(
                command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=output
            )
        try:
            page = Page(browser, log)
            page.open(url)
            yield page
        finally:
            # Chromium closes with its pipe.
            browser.stdin.close()
            try:
                browser.wait(60)
            except subprocess.TimeoutExpired:
                browser.kill()
