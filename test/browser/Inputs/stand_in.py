"""Usage: stand_in.py chromium|deno [OPTION]...

Runs test/conformance/run.py for webgpu, with a stand-in for nnc-run that uses the module.
"""

import base64
import contextlib
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from socketserver import StreamRequestHandler, UnixStreamServer

from chromium import ROOT, PageError, browse, serve

FORWARD = """
import json, socket, sys
with socket.socket(socket.AF_UNIX) as browser:
    browser.connect(sys.argv[1])
    browser.sendall(json.dumps(sys.argv[2:]).encode() + b"\\n")
    sys.exit(browser.makefile().read() or None)
"""


@contextlib.contextmanager
def in_deno(work):
    yield ["deno", "run", "--allow-read", "--allow-write", str(Path(__file__).with_name("command.js"))]


@contextlib.contextmanager
def in_chromium(work):
    """One browser serves all commands. It sees only the files under `work`."""

    class Command(StreamRequestHandler):
        def handle(self):
            words = [word.removeprefix(str(work)) for word in json.loads(self.rfile.readline())]
            try:
                result = page.call("command.js", "runCommand", url.rstrip("/"), words)
                Path(f"{work}{result['path']}").write_bytes(base64.b64decode(result["base64"]))
            except (PageError, AssertionError) as error:
                page.problems.insert(0, str(error))
            self.wfile.write("\n".join(page.problems).encode())
            page.problems.clear()

    with serve(work) as url, browse(url) as page, UnixStreamServer(str(work / "socket"), Command) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield [sys.executable, "-S", "-c", FORWARD, str(work / "socket")]
        server.shutdown()


def main(engine, *options):
    work = Path(tempfile.mkdtemp(prefix="nnc-js-"))
    with {"chromium": in_chromium, "deno": in_deno}[engine](work) as command:
        (work / "nnc").symlink_to(shutil.which("nnc"))
        (work / "nnc-run").write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        (work / "nnc-run").chmod(0o755)
        arguments = [sys.executable, ROOT / "test/conformance/run.py", "--bin", work, "--target=webgpu", *options]
        status = subprocess.run(arguments, env={**os.environ, "TMPDIR": str(work)}).returncode
    if status == 0:
        shutil.rmtree(work)
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
