"""Takes a target past the limits of the smallest devices. Arguments: target, variant, and options for nnc-run."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[2] / "conformance"))
from run import read_safetensors, write_safetensors

target, variant, *options = sys.argv[1:]
choice = [f"--target={target}", f"--variant={variant}"]
# More elements than 65,535 workgroups of 256 threads have, and more than half of a 128 MiB binding.
MANY = 65536 * 256 + 3


def run(model, entry, inputs, *arguments):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "model.yaml").write_text(model)
        write_safetensors(folder / "inputs", inputs)
        entries = {"train": "fit,eval"}.get(entry, entry)
        bundle = folder / "bundle"
        subprocess.run(["nnc", folder / "model.yaml", *choice, f"--entries={entries}", "-o", bundle], check=True)
        files = ["--input", folder / "inputs", "--save", folder / "results"]
        subprocess.run(["nnc-run", bundle, entry, *files, *arguments, *options], check=True)
        return read_safetensors(folder / "results")[0]


def many_rows():
    x = (np.arange(MANY) % 251).astype(np.int32)
    model = "inputs: {x: {shape: [batch], type: i32}}\nmodel: [y = x + 1, total = sum(x)]\noutputs: [y, total]"
    results = run(model, "infer", {"x": x})
    assert np.array_equal(results["y"], x + 1)
    assert results["total"] == x.sum(dtype=np.int64)


def many_parameters():
    """The parameters need two bindings of 128 MiB, and so do their velocities."""
    model = f"""
inputs: {{x: []}}
params:
  a: {{shape: [{MANY}], init: 1}}
  b: {{shape: [{MANY}], init: 2}}
model: ['sum(a * (arange({MANY}) % 4)) * x + sum(b)']
train: {{loss: output, optimizer: {{sgd: {{lr: 0.25, momentum: 0.5}}}}}}
"""
    results = run(model, "train", {"x": np.array(2, np.float32)}, "--steps", "2")
    # Two steps move a parameter by 0.25 * (1 + 1.5) of its gradient.
    assert np.array_equal(results["a"], 1 - 0.625 * 2 * (np.arange(MANY) % 4))
    assert np.all(results["b"] == 2 - 0.625)


def many_inputs():
    inputs = {f"x{i}": np.arange(15, dtype=np.float32).reshape(5, 3) % (i + 2) for i in range(35)}
    shapes = ", ".join(f"{name}: [batch, 3]" for name in inputs)
    terms = " + ".join(f"{i + 1} * {name}" for i, name in enumerate(inputs))
    results = run(f"inputs: {{{shapes}}}\nmodel: [{terms}]", "infer", inputs)
    assert np.array_equal(results["output"], sum((i + 1) * x for i, x in enumerate(inputs.values())))


def extreme_constants():
    largest = np.finfo(np.float32).max
    model = f"""
inputs: {{x: [batch]}}
model:
  - where(x == 0, inf, where(x == 1, -inf, where(x == 2, {float(largest)!r}, -{float(largest)!r})))
"""
    results = run(model, "infer", {"x": np.arange(4, dtype=np.float32)})
    assert results["output"].tolist() == [np.inf, -np.inf, largest, -largest]


for check in (extreme_constants, many_inputs, many_rows, many_parameters):
    check()
