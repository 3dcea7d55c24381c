"""Compiles and runs models on the CPU, in the folder that the test's first argument names."""

import os
import subprocess
import sys
from pathlib import Path

from run import read_safetensors, write_safetensors

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)


def run(model, command, inputs):
    (folder / "model.yaml").write_text(model)
    write_safetensors(folder / "inputs.safetensors", inputs)
    variant = os.environ["CPU_VARIANTS"].split()[0]
    bundle, results = folder / "bundle", folder / "results.safetensors"
    subprocess.run(["nnc", folder / "model.yaml", "--target=cpu", "--variant", variant, "-o", bundle], check=True)
    results.unlink(missing_ok=True)
    subprocess.run(
        ["nnc-run", bundle, command, "--input", folder / "inputs.safetensors", "--save", results], check=True
    )
    return read_safetensors(results)[0]


def evaluate(expressions, **inputs):
    """The value of each expression, for arrays of f32 or i32."""
    declared = [f"{name}: {{shape: {list(x.shape)}, type: {x.dtype.kind}32}}" for name, x in inputs.items()]
    names = [f"value{number}" for number in range(len(expressions))]
    steps = [f"'{name} = {expression}'" for name, expression in zip(names, expressions)]
    model = f"inputs: {{{', '.join(declared)}}}\nmodel: [{', '.join(steps)}]\noutputs: [{', '.join(names)}]\n"
    results = run(model, "infer", inputs)
    return [results[name] for name in names]
