# RUN: rm -rf %t && %python %s %t
"""The example page learns what nnc-run learns, and draws it without reading anything back. Its network is cut down,
because Chromium's software driver is slow. The screenshot is left in the test's folder."""

import base64
import io
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from chromium import CANVAS_FLAGS, PATIENCE_SECONDS, ROOT, browse, serve
from PIL import Image

from run import mismatch, read_safetensors

STEPS = 6
SOURCES = {"xy": "coordinates", "rgb": "pixels"}
BACKGROUND, BLUE, ORANGE = np.array([[22, 27, 38], [70, 160, 255], [255, 160, 64]])
COUNT_READBACKS = """
globalThis.readbacks = 0;
const { mapAsync } = GPUBuffer.prototype;
GPUBuffer.prototype.mapAsync = function (...values) { ++readbacks; return mapAsync.apply(this, values); };
"""

site = Path(sys.argv[1]).resolve()
folder, cat = site / "examples/embedding/browser", site / "examples/cat.png"
shutil.copytree(ROOT / folder.relative_to(site), folder, ignore=shutil.ignore_patterns("bundle"))
Image.open(ROOT / "examples/cat.png").resize((40, 40)).save(cat)
sizes = [f"-D{size}" for size in ("octaves=1", "width=4", "depth=1", "rows=128", f"steps={STEPS}")]
options = ["--target=webgpu", "--variant=baseline", "--entries=fit,infer", "-o", folder / "bundle"]
subprocess.run(["nnc", folder / "picture.yaml", *sizes, *options], check=True)


def nnc_run(picture, command, *options):
    """What it prints, and what it saves."""
    inputs = [f"--input={name}={{file: {json.dumps(str(picture))}, as: {kind}}}" for name, kind in SOURCES.items()]
    arguments = ["nnc-run", folder / "bundle", command, *inputs, *options, "--json", "--save", site / "result"]
    return json.loads(subprocess.check_output(arguments)), read_safetensors(site / "result")[0]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline and text("#status") != "stopped", (text("#problem"), page.problems)
        time.sleep(0.2)


def text(selector):
    return page.evaluate(f"document.querySelector('{selector}').textContent")


def click(selector):
    page.evaluate(f"document.querySelector('{selector}').click()")


def wait_for_training():
    page.evaluate("new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)))")
    wait_until(lambda: text("#status") == f"step {STEPS} of {STEPS}")


def canvases(selector):
    urls = page.evaluate(f"Array.from(document.querySelectorAll('{selector}'), (canvas) => canvas.toDataURL())")
    return [pixels_of(io.BytesIO(base64.b64decode(url.partition(",")[2]))) for url in urls]


def pixels_of(file):
    return np.asarray(Image.open(file).convert("RGB"), float)


def check_canvases(picture):
    """Gives the weights that the page should have."""
    wanted = pixels_of(picture)
    wait_until(lambda: text("#size") == f"{wanted.shape[1]} \N{MULTIPLICATION SIGN} {wanted.shape[0]} pixels")
    wait_for_training()
    scores, weights = nnc_run(picture, "train")
    colors = nnc_run(picture, "infer", "--weights", (site / "result").rename(site / "weights"))[1]["color"]
    target, learned, curve = canvases("#target, #learned, #curve")
    assert np.array_equal(target, wanted)
    assert np.abs(learned - 255 * colors.reshape(wanted.shape)).max() < 0.6

    matrices = [weights[name][..., None] for name in ("hidden.0.weight", "color.weight")]
    for drawn, matrix in zip(canvases("#layers canvas"), matrices, strict=True):
        strength = abs(matrix) / (abs(matrix) + 0.3)
        assert np.abs(drawn - BACKGROUND - strength * (np.where(matrix > 0, ORANGE, BLUE) - BACKGROUND)).max() < 0.6

    end = np.flatnonzero((curve[:, -1] == ORANGE).all(axis=1)).mean() + 0.5
    assert abs(end + np.log10(scores["loss"]) / 4 * len(curve)) < 1, (end, scores)
    return weights


def drop(file):
    data = {"items": [], "files": [str(file)], "dragOperationsMask": 1}
    for event in ("dragEnter", "dragOver", "drop"):
        page.send("Input.dispatchDragEvent", type=event, x=300, y=300, data=data)


with serve(site) as url, browse(url, *CANVAS_FLAGS) as page:
    page.send("Emulation.setDeviceMetricsOverride", width=900, height=600, deviceScaleFactor=1, mobile=False)
    page.send("Page.addScriptToEvaluateOnNewDocument", source=COUNT_READBACKS)
    page.send("Page.setDownloadBehavior", behavior="allow", downloadPath=str(site))
    page.open(f"{url}examples/embedding/browser/?pace=4")
    check_canvases(cat)

    # The picture reaches the screen.
    (site / "screenshot.png").write_bytes(page.screenshot())
    box = page.evaluate("document.querySelector('#target').getBoundingClientRect().toJSON()")
    shown = Image.open(site / "screenshot.png").crop((box["left"], box["top"], box["right"], box["bottom"]))
    assert np.abs(np.asarray(shown.convert("RGB").resize((40, 40))) - pixels_of(cat)).mean() < 8

    # A picture from the picker, then a file that is none, then a dropped one that is smaller than a batch.
    Image.open(cat).crop((0, 0, 37, 21)).save(site / "wide.png")
    picker = page.send("Runtime.evaluate", expression="document.querySelector('#file')")["result"]["objectId"]
    page.send("DOM.setFileInputFiles", files=[str(site / "wide.png")], objectId=picker)
    check_canvases(site / "wide.png")

    (site / "<b>notes.png").write_text("no picture")
    drop(site / "<b>notes.png")
    wait_until(lambda: text("#problem").startswith("Cannot use <b>notes.png: "))

    Image.open(cat).crop((9, 9, 16, 20)).save(site / "small.png")
    drop(site / "small.png")
    weights = check_canvases(site / "small.png")
    assert text("#problem") == ""

    click("#pause")
    click("#restart")
    wait_until(lambda: text("#status") == f"step 0 of {STEPS}")
    click("#pause")
    wait_for_training()
    assert page.evaluate("readbacks") == 0

    click("#save")
    wait_until((site / "picture.safetensors").exists)
    assert page.evaluate("readbacks") > 0
    assert not page.problems, page.problems

saved, initial = read_safetensors(site / "picture.safetensors")[0], nnc_run(cat, "init")[1]
assert saved.keys() == weights.keys()
for name in weights:
    problem = mismatch(saved[name], weights[name], 1e-3, initial[name])
    assert not problem, f"{name} {problem}"
