#!/usr/bin/env python3
"""Compares the gradients of benchmarks, on a full batch of random data, with those of the `cpu` target in f32.

Prints the relative error of each model's worst tensor, in the 2-norm. The exit status is 1 if two runs differ.
Needs `nnc` on the PATH, and the Python package.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import nnc
import numpy as np
import numpy.typing as npt

Arrays = dict[str, npt.NDArray[np.generic]]
# A tensor that is this small beside the largest is only rounding, like the gradient of a bias before a batch norm.
NEGLIGIBLE = 1e-5


def random_inputs(model: nnc.Model, batch: int) -> Arrays:
    random = np.random.default_rng(0)
    inputs: Arrays = {}
    for tensor in model.entries["grad"].reads:
        if tensor.role == "input":
            shape = [size or batch for size in tensor.shape]
            inputs[tensor.name] = random.random(shape) if tensor.type[0] == "f" else random.integers(0, 2, shape)
    return inputs


def gradients_of(source: Path, target: str, runs: int) -> list[Arrays]:
    """Every target draws the same weights from a seed."""
    with tempfile.TemporaryDirectory(prefix="nnc-gradients-") as folder:
        subprocess.run(["nnc", source, f"--target={target}", "--entries=grad", "-o", folder], check=True)
        bundle = nnc.Bundle(folder)

        def run() -> Arrays:
            with nnc.Model(bundle, seed=0) as model:  # A new one each time, so that it draws the same noise.
                return dict(model.call("grad", random_inputs(model, bundle.train.batch or 1)))

        return [run() for _ in range(runs)]


def worst_error(found: Arrays, expected: Arrays) -> float:
    wanted = {name: array.astype(np.float64) for name, array in expected.items() if name.endswith(".grad")}
    sizes = {name: float(np.linalg.norm(array)) for name, array in wanted.items()}
    least = NEGLIGIBLE * max(sizes.values())
    errors = [
        np.linalg.norm(found[name].astype(np.float64) - wanted[name]) / size
        for name, size in sizes.items()
        if size > least
    ]
    return float(np.max(errors))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+", metavar="MODEL.yaml")
    parser.add_argument("--targets", default="cuda,vulkan", metavar="NAME,...")
    options = parser.parse_args()
    repeats = True
    for source in options.models:
        [expected] = gradients_of(source, "cpu", 1)
        for target in options.targets.split(","):
            first, second = gradients_of(source, target, 2)
            same = all(first[name].tobytes() == second[name].tobytes() for name in first)
            print(f"{source.stem} {target} {worst_error(first, expected):.2%}{'' if same else ', and two runs differ'}")
            repeats &= same
    return 0 if repeats else 1


if __name__ == "__main__":
    sys.exit(main())
