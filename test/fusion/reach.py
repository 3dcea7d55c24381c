# RUN: env PYTHONPATH=%S/../conformance %python %s %t %cpu_variant
"""A 4K frame, as the rows of a batch and as an image whose windows 32 bits cannot count."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np

from run import read_safetensors, write_safetensors

HEIGHT, WIDTH = 2160, 3840
folder, cpu_variant = Path(sys.argv[1]), sys.argv[2]
folder.mkdir(parents=True, exist_ok=True)


def nnc(model, *options):
    (folder / "model.yaml").write_text(model)
    return subprocess.check_output(["nnc", folder / "model.yaml", *options], text=True)


def plan(model, target, variant, entries):
    """The largest batch of each entry, and the bytes a row of each buffer."""
    text = nnc(model, f"--target={target}", f"--variant={variant}", f"--entries={entries}", "--emit=tile")
    limits = re.findall(r'thread.program "(\w+)".*[{ ]max_batch = (\d+)', text)
    buffers = re.findall(r'thread.buffer \S+ "(.*)" bytes \d+ per_row (\d+)', text)
    return {entry: int(limit) for entry, limit in limits}, {name: int(row) for name, row in buffers}


def inference_is_not_limited_by_training():
    model = """
precision: f16
inputs: {p: [batch, 3], y: [batch, 3]}
model: [hash_grid, {linear: {units: 64, activation: relu, repeat: 5}}, 'o = linear(_, 3)']
train: {loss: 'mse(o, y)', optimizer: adam, batch: 16384}
"""
    for target, variant in (("vulkan", "baseline"), ("cuda", "sm_90")):
        limits, _ = plan(model, target, variant, "infer,fit")
        assert limits["infer"] >= HEIGHT * WIDTH > limits["fit"], (target, limits)


def each_entry_has_the_limit_that_it_would_have_alone():
    model = """
inputs: {x: [batch, 4], y: [batch, 4]}
model: ['linear(x, 1100)', 'narrow = linear(_, 4)', 'linear(_, 4400)', 'wide = linear(_, 4)']
outputs: [narrow]
entries: {whole: [wide]}
train: {loss: 'mse(wide, y)', optimizer: sgd}
"""
    together, _ = plan(model, "cpu", "avx2", "infer,whole,eval,grad")
    assert together["infer"] > together["whole"] > together["grad"], together
    for entry in ("infer", "whole"):
        assert plan(model, "cpu", "avx2", entry)[0][entry] == together[entry], (entry, together)


def large_images_take_turns_in_their_buffers():
    model = f"inputs: {{x: [batch, 64, {HEIGHT}, {WIDTH}]}}\n"
    model += "model: [conv2d: {channels: 64, kernel: 3, padding: 1, repeat: 6}]"
    limits, buffers = plan(model, "webgpu", "baseline", "infer")
    assert limits["infer"] == 1 and sum("rows" in name for name in buffers) == 2, (limits, buffers)


def windows_are_no_tensors():
    for layer in (
        "conv2d(z, 64, 3, padding=1)",
        "conv2d(z, 64, 3, padding=1, groups=64)",
        "conv2d(z, 64, 3, padding=1, groups=16)",
        "conv2d(z, 64, 3, padding=1, groups=2)",
        "conv_transpose2d(z, 64, 3, padding=1)",
        "max_pool2d(z, 3, 2, 1)",
        "avg_pool2d(z, 5, 1, 2)",
        "upsample2d(z[:, :16], 2, bilinear)",
    ):
        model = f"""
inputs: {{x: [batch, 3, {HEIGHT}, {WIDTH}]}}
model: ['z = relu(conv2d(x, 64, 1))', 'out = {layer}']
train: {{loss: 'mean(out ** 2)', optimizer: sgd, batch: 1}}
"""
        for target, variant in (("cpu", "avx2"), ("vulkan", "baseline")):
            limits, _ = plan(model, target, variant, "infer,grad")
            assert limits["infer"] == limits["grad"] == 1, (layer, target, limits)


def the_far_corner_is_right():
    """The windows of `each` have 4.8e9 elements, of which only those at the corner are computed."""
    model = f"""
inputs: {{x: [batch, 1, {HEIGHT}, {WIDTH}]}}
model:
  - plain = conv2d(x, 1, 3, padding=1, bias=false)
  - each = conv2d(x * reshape(arange(64), [64, 1, 1]), 64, 3, padding=1, groups=64, bias=false)
  - out = concat([plain[..., -4:, -4:], each[..., -4:, -4:]], 1)
"""
    nnc(model, "--target=cpu", f"--variant={cpu_variant}", "-o", folder / "bundle")
    random = np.random.default_rng(0)
    x, weights = random.random((1, 1, HEIGHT, WIDTH), np.float32), random.random((65, 1, 3, 3), np.float32)
    write_safetensors(folder / "input", {"x": x})
    write_safetensors(folder / "weights", {"plain.weight": weights[:1], "each.weight": weights[1:]})
    files = ["--input", folder / "input", "--weights", folder / "weights", "--save", folder / "results"]
    subprocess.run(["nnc-run", folder / "bundle", "infer", *files], check=True)
    (folder / "input").unlink()

    windows = np.lib.stride_tricks.sliding_window_view(np.pad(x[0, 0, -5:, -5:], (0, 1)), (3, 3))
    expected = np.einsum("hwij,cij,c->chw", windows, weights[:, 0], [1, *range(64)])
    np.testing.assert_allclose(read_safetensors(folder / "results")[0]["out"][0], expected, rtol=1e-5)


inference_is_not_limited_by_training()
each_entry_has_the_limit_that_it_would_have_alone()
large_images_take_turns_in_their_buffers()
windows_are_no_tensors()
the_far_corner_is_right()
