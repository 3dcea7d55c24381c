# RUN: env PYTHONPATH=%S/Inputs %python %s %t
"""A bundle opens and runs while its files are being replaced, in the order that nnc replaces them."""

import itertools
import json
import os
import threading
import time

from support import line, run

bundle, stop = line(), threading.Event()


def replace_again_and_again():
    old = bundle.folder / "line.o"
    code = old.read_bytes()
    for number in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
        new = bundle.folder / f"line.{number}.o"
        new.write_bytes(code)
        for kernel in bundle.manifest["variants"][0]["kernels"]:
            kernel["file"] = new.name
        (bundle.folder / "draft").write_text(json.dumps(bundle.manifest))
        os.replace(bundle.folder / "draft", bundle.folder / "manifest.json")
        old.unlink()
        old = new
        time.sleep(0.005)


writer = threading.Thread(target=replace_again_and_again)
writer.start()
try:
    for _ in range(50):
        run("line", "infer", "--seed", 0, "--input", "x=[1]")
finally:
    stop.set()
    writer.join()
