# RUN: env PYTHONPATH=%S/Inputs %python %s %t
"""Training, evaluating, timing and running single entries, on the model of Inputs/line.c."""

from pathlib import Path

import numpy as np
from support import line, load, refuses, report, run, save

X, Y = np.arange(5.0), np.arange(5.0) * 2 + 1
bundle = line()


def reference(steps, batch, seed=3, order=slice(None), x=X, y=Y, rate=0.05):
    w, b, first = float(seed), 0.25, 0
    for _ in range(steps):
        xs, ys = x[order][first : first + batch], y[order][first : first + batch]
        error = w * xs + b - ys
        w, b = w - rate * 2 * np.mean(error * xs), b - rate * 2 * np.mean(error)
        first = first + batch if first + batch < len(x) else 0
    return w, b


def check_training(expected, steps, *arguments, x=X, y=Y):
    result = report("line", "train", "--save", "w.safetensors", *arguments, NNC_POISON="1")
    weights = load("w.safetensors")
    assert sorted(weights) == ["b", "w"] and result["steps"] == steps, result
    np.testing.assert_allclose([weights["w"][0], weights["b"][0]], expected, rtol=1e-5)
    squares = (expected[0] * x + expected[1] - y) ** 2
    np.testing.assert_allclose([result["loss"], result["metrics"]["worst"]], [squares.mean(), squares.max()], 1e-3)


# The model's settings, then each option in their place. An epoch ends with a short batch.
check_training(reference(7, 2), 7)
check_training(reference(4, 2), 4, "--steps", 4)
check_training(reference(0, 2), 0, "--steps", 0)
check_training(reference(6, 2), 6, "--epochs", 2)
check_training(reference(2, 5, seed=8), 2, "--epochs", 2, "--batch", 99, "--seed", 8)
bundle.manifest["train"]["shuffle"] = True
bundle.write()
check_training(reference(7, 2, order=slice(None, None, -1)), 7)
check_training(reference(7, 2), 7, "--no-shuffle")
bundle.manifest["train"]["shuffle"] = False
bundle.write()

# --input replaces all of data.train. The scores are those of the test split, where there is one.
other = save("other.safetensors", {"x": X[:3], "y": -X[:3], "rate": 0.1})
check_training(reference(7, 2, x=X[:3], y=-X[:3], rate=0.1), 7, "--input", other, x=X[:3], y=-X[:3])
refuses("no data for 'y' [batch, 1]", "line", "train", "--input", "x=[1]")
uneven = ["--input", f"x={list(range(5))}", "--input", "y=[1]", "--input", "rate=1"]
refuses("input 'y': it has 1 rows, but 'x' has 5", "line", "train", *uneven)
tested = line("tested")
tested.manifest["data"]["test"] = {"x": {"values": [10]}, "y": {"values": [0]}}
tested.write()
assert report("tested", "train", "--steps", 0)["loss"] == report("tested", "eval")["loss"] == 30.25**2
np.testing.assert_allclose(report("tested", "eval", "--split", "train")["loss"], np.mean((X - 0.75) ** 2), 1e-6)

# What would fail after training fails before it.
tested.manifest["data"]["test"]["x"] = {"file": "/no/such.idx"}
tested.write()
for arguments in (["tested", "train"], ["line", "train", "--save", "no/such/folder"]):
    said = run(*arguments, status=1).stderr
    assert "No such file" in said and "step" not in said, said

# A bundle that does not say how to take chunks is scored in one batch, or not at all.
small = line("small")
assert report("small", "eval", "--batch", 2)["metrics"]["worst"] == 3.25**2
small.variant["max_batch"] = 2
small.write()
refuses("'eval' needs all 5 rows in one batch", "small", "eval")
refuses("it takes at most 2", "small", "infer", "--split", "train")
assert "training on" not in run("small", "train", status=1).stderr

# Skipped steps warn; 100 in a row end the run, and leave the old weights.
tested.manifest["data"]["test"]["x"] = {"values": [10]}
tested.write()
steep = ["tested", "train", "--input", "y=[1, 2]", "--input", "rate=0.01", "--batch", 1]
done = run(*steep, "--input", "x=[1, 1e30]", "--steps", 400, "--json")
assert "200 of 400 steps were skipped" in done.stderr and '"skipped":200' in done.stdout
assert "no step has changed the weights" in run(*steep, "--input", "x=[1e30, 1e30]", "--steps", 99).stderr
before = Path("w.safetensors").read_bytes()
refuses("stopped at step 100", *steep, "--input", "x=[1e30, 1e30]", "--steps", 999, "--save", "w.safetensors")
assert Path("w.safetensors").read_bytes() == before and not list(Path().glob("*.tmp"))

# Weights of any float type load, and reach the cache.
weights = {"w": np.array([2], "f2"), "b": np.array([-1], "f8"), "bn.num_batches_tracked": np.array(1)}
infer = ["line", "infer", "--input", "x=[1, 2, 3]", "--weights", "in.safetensors"]
save("in.safetensors", weights)
assert report(*infer) == {"outputs": {"out": [[1], [3], [5]]}}
assert run(*infer).stdout == "out [3, 1]: 1 3 5\n"
for change, message in [
    ({"w": np.zeros((1, 1))}, "'w' has the shape [1, 1], not [1]"),
    ({"v": np.zeros(1)}, "'v' is not a parameter"),
    ({"w": np.array([2])}, "'w' is I64, not a float"),
]:
    save("in.safetensors", weights | change)
    refuses(message, *infer)
save("in.safetensors", {"b": weights["b"]})
refuses("'w' is missing", *infer)
assert report(*infer, "--partial")["outputs"]["out"] == [[2], [5], [8]]

# `update` takes its gradients from --input.
gradients = save("gradients.safetensors", {"w.grad": [1.0], "b.grad": [0.5], "unused": [0]})
assert report("line", "update", "--input", gradients)["outputs"] == {"w": [2], "b": [-0.25]}
refuses("no data for 'w.grad'", "line", "update")

# The buffers beside the data are `state` (48 bytes), `parameters`, `rate` and `loss` (16 each).
timing = report("line", "profile", "--batch", 4)
assert (timing["launches_per_step"], timing["device_bytes"], timing["data_bytes"]) == (2, 96, 2 * 8 * 16), timing
assert timing["us_per_step"] > 0 and [dispatch["workgroups"] for dispatch in timing["dispatches"]] == [1, 1]
timing = report("line", "bench", "--entry", "infer", "--batch", 4)
assert (timing["launches_per_step"], timing["device_bytes"], timing["data_bytes"]) == (1, 64, 2 * 8 * 16), timing

del bundle.manifest["train"]["steps"]
bundle.write()
refuses("give --steps or --epochs", "line", "train")
refuses("no entry 'infre'; it has eval, fit, infer", "line", "infre")

for message, *arguments in [
    ("DIR is required",),
    ("say what to run", "line"),
    ("--steps does not apply to infer", "line", "infer", "--steps", 1),
    ("--save does not apply to bench", "line", "bench", "--save", "x"),
    ("excludes", "line", "train", "--steps", 1, "--epochs", 1),
    ("--batch must be a whole number from 1", "line", "train", "--batch", 0),
    ("--steps must be a whole number from 0", "line", "train", "--steps", -1),
    ("--weights: is empty", "line", "infer", "--weights", ""),
    ("--partial requires --weights", "line", "infer", "--partial"),
    ("--bogus", "line", "infer", "--bogus"),
]:
    refuses(message, *arguments, status=2)
