"""Writes small ONNX files, and runs the programs. Importing it moves to an empty folder of the test's own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnx.parser

from run import read_safetensors

shutil.rmtree(sys.argv[1], ignore_errors=True)
os.makedirs(sys.argv[1])
os.chdir(sys.argv[1])


def model_of(graph, opset=18, **weights):
    """`graph` is in ONNX's text form. In the weights' names, `__` stands for a dot."""
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}]> graph {graph}')
    for name, array in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(array), name.replace("__", ".")))
    return model


def run(*command, status=0):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, errors="replace")
    assert done.returncode == status, f"{command}: status {done.returncode}\n{done.stderr}"
    return done.stdout + done.stderr


def results_of(bundle, entry, *flags, **inputs):
    np.savez("in.npz", **inputs)
    run("nnc-run", bundle, entry, "--input", "in.npz", "--save", "out.safetensors", *flags)
    return read_safetensors(Path("out.safetensors"))[0]


random = np.random.default_rng(0)
WEIGHT, BIAS = random.normal(size=(200, 3)).astype("f4"), random.normal(size=200).astype("f4")
LAYER = model_of(
    """(float[N, 3] x) => (float[N, 200] y) {
        [first] hidden = Gemm <transB = 1> (x, "fc.weight", "fc.bias")
        [second] y = Tanh(hidden)
    }""",
    fc__weight=WEIGHT,
    fc__bias=BIAS,
)
