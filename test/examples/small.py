# Runs the small examples as their headers say, and checks what they compute.
# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: nnc %examples/multiply.yaml --target=cpu -o multiply
# RUN: nnc-run multiply infer --split train --save multiply.out
# RUN: nnc train %examples/xor.yaml --target=cpu -o xor --save xor.weights
# RUN: nnc-run xor infer --weights xor.weights --split train --save xor.out
# RUN: nnc train %examples/logistic_regression.yaml --target=cpu -o logistic --save logistic.weights
# RUN: nnc-run logistic infer --weights logistic.weights --split train --save logistic.out
# RUN: env PYTHONPATH=%S/../conformance %python %s

import json
from pathlib import Path

import numpy as np

from run import read_safetensors


def output(example, name):
    return read_safetensors(Path(f"{example}.out"))[0][name]


def best_chances(x, y):
    """Logistic regression has one optimum, which Newton's method finds."""
    x = np.hstack([x, np.ones((len(x), 1))])
    weights = np.zeros((x.shape[1], 1))
    for _ in range(20):
        chance = 1 / (1 + np.exp(-x @ weights))
        weights -= np.linalg.solve(x.T @ (x * chance * (1 - chance)), x.T @ (chance - y))
    return chance


np.testing.assert_array_equal(output("multiply", "product"), [10, 1, -6, 0, 25])
np.testing.assert_allclose(output("xor", "l3"), [[0], [1], [1], [0]], atol=0.05)

points = json.loads(Path("logistic/manifest.json").read_text())["data"]["train"]
best = best_chances(np.array(points["x"]["values"]), np.array(points["y"]["values"]))
np.testing.assert_allclose(output("logistic", "chance"), best, atol=1e-4)
