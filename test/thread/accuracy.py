# Each scalar function against NumPy in f64, over its range and at its special values.
# RUN: %python %s vulkan %t
# RUN: %python %s opencl %t
# RUN: %python %s webgpu %t
# RUN: %python %s cpu %t
# RUN: %python %s metal %t --device metal-emulated
import math
import subprocess
import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "conformance"))
from run import read_safetensors, write_safetensors

ROWS = 4096
TOLERANCE = 1e-6
TINY = 2.0**-125  # What is smaller may be 0.
target, folder = sys.argv[1], Path(sys.argv[2])
random = np.random.default_rng(0)
np.seterr(all="ignore")

special = np.array([0, 0.5, 1, 2, 3, 100, 1e4, 1e30, np.inf])
special = np.array([*special, *-special[1:], np.nan])
first, second = (grid.ravel() for grid in np.meshgrid(special, special))


def sample(fixed, *ranges):
    """`fixed`, and then values that are uniform in each range."""
    count = ROWS // len(ranges) + 1
    drawn = random.permutation(np.concatenate([random.uniform(*bounds, count) for bounds in ranges]))
    return np.concatenate([fixed, drawn])[:ROWS].astype(np.float32)


inputs = {
    "x": sample(first, (-1e-4, 1e-4), (-1, 1), (-5, 5), (-90, 90)),
    "y": sample(second, (-1, 1), (-8, 8)),
    "positive": sample(special, (0.999, 1.001), (0, 2), (0, 1e-30), (0, 1e30), (0, 100)),
    "angle": sample([0, np.inf, np.nan], (-1e-4, 1e-4), (-4, 4), (-400, 400), (-1e5, 1e5)),
    "vast": sample([1e8, np.inf, -np.inf, np.nan, 1, 3.4e38, 2.1999384e10, 7.729179e28], (-1, 1)),
    "whole": np.round(sample([2**31 - 128, -(2**31), 0, 5], (-9, 9), (-1e9, 1e9))).astype(np.int32),
    "divisor": np.round(sample([-1, -1, 0, 0], (-9, 9), (-1e4, 1e4))).astype(np.int32),
}
inputs["vast"][8:] *= 10 ** random.uniform(3, 38, ROWS - 8)
x, y, positive, angle, vast = (inputs[name].astype(np.float64) for name in ("x", "y", "positive", "angle", "vast"))
whole, divisor = inputs["whole"], inputs["divisor"]
dividend, step = np.floor(x * 4), np.floor(y * 4)
in_range = ~(np.abs(dividend) > 1e6)


def folded(half_turns):
    """The angle within a quarter of a turn that has the same sine, without rounding."""
    nearest = np.round(half_turns)
    return (half_turns - nearest) * (1 - 2 * (nearest % 2))


def saturate(values, dtype):
    return np.clip(np.nan_to_num(np.trunc(values)), np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)


# An expression, its value, and how much an error in an exponent's last bit is magnified in it.
cases = [
    ("exp(x)", np.exp(x), np.abs(x)),
    ("exp2(x)", np.exp2(x), 0),
    ("expm1(x)", np.expm1(x), np.maximum(x, 0)),
    ("log(positive)", np.log(positive), 0),
    ("log2(positive)", np.log2(positive), 0),
    ("log1p(x)", np.log1p(x), 0),
    ("sqrt(positive)", np.sqrt(positive), 0),
    ("rsqrt(positive)", 1 / np.sqrt(positive), 0),
    ("tanh(x)", np.tanh(x), 0),
    ("erf(x)", np.vectorize(math.erf)(x), 0),
    ("gelu(maximum(x, -2))", (lambda z: z * np.vectorize(math.erfc)(-z / math.sqrt(2)) / 2)(np.maximum(x, -2)), 0),
    ("sigmoid(x)", 1 / (1 + np.exp(-x)), np.maximum(-x, 0)),
    ("softplus(x)", np.logaddexp(x, 0), np.maximum(-x, 0)),
    ("sin(angle)", np.sin(angle), 0),
    ("cos(angle)", np.cos(angle), 0),
    ("tan(angle)", np.tan(angle), 0),
    ("sin(vast)", np.sin(vast), 0),
    ("cos(vast)", np.cos(vast), 0),
    ("tan(vast)", np.tan(vast), 0),
    ("x * 0", x * 0, None),
    ("x - x", x - x, None),
    ("atan2(x, y)", np.arctan2(x, y), 0),
    ("x ** y", x**y, 4 * np.abs(y * np.log(np.abs(x)))),
    ("x ** floor(y)", x ** np.floor(y), 4 * np.abs(np.floor(y) * np.log(np.abs(x)))),
    ("frequency(angle[:, None], 1)[:, 0]", np.sin(np.pi * folded(angle)), 0),
    ("where(angle == 0, cos(angle) * exp(angle), 1)", np.ones(ROWS), None),
    ("relu(x)", np.maximum(x, 0), None),
    ("minimum(x, y)", np.minimum(x, y), None),
    ("sign(x)", np.nan_to_num(np.sign(x)), None),
    ("round(x)", np.round(x), None),
    ("cast(cast(x * 1024, f16), f32)", (x * 1024).astype(np.float16), None),
    ("cast(x * 2 ** 25, i32)", saturate(x * 2**25, np.int32), None),
    ("cast(x * 4, u8)", saturate(x * 4, np.uint8), None),
    ("cast(whole, u8)", saturate(whole, np.uint8), None),
    ("whole // divisor", whole // divisor, None),
    ("whole % divisor", whole % divisor, None),
    ("where(abs(floor(x * 4)) > 1e6, 0, floor(x * 4) // floor(y * 4))", np.where(in_range, dividend // step, 0), None),
    ("where(abs(floor(x * 4)) > 1e6, 0, floor(x * 4) % floor(y * 4))", np.where(in_range, dividend % step, 0), None),
]

folder.mkdir(parents=True, exist_ok=True)
types = {"f": "f32", "i": "i32"}
lines = ["inputs:", *(f"  {name}: {{shape: [batch], type: {types[data.dtype.kind]}}}" for name, data in inputs.items())]
lines += ["model:", *(f"  - 'value{i} = {case[0]}'" for i, case in enumerate(cases))]
lines.append(f"outputs: [{', '.join(f'value{i}' for i in range(len(cases)))}]")
(folder / "model.yaml").write_text("\n".join(lines))
write_safetensors(folder / "in.safetensors", inputs)
for command in (
    f"nnc model.yaml --target={target} --entries=infer -o bundle",
    f"nnc-run bundle infer --input in.safetensors --save out.safetensors {' '.join(sys.argv[3:])}",
):
    subprocess.run(command.split(), cwd=folder, check=True, stdout=subprocess.DEVNULL)
results, _ = read_safetensors(folder / "out.safetensors")

faults = []
for i, (expression, exact, magnified) in enumerate(cases):
    got = results[f"value{i}"]
    want = exact.astype(got.dtype)
    right = (got == want) | (np.isnan(got) & np.isnan(want))
    if magnified is not None:
        allowed = np.abs(exact) * (TOLERANCE + 2.0**-23 * np.minimum(np.nan_to_num(magnified), 400)) + TINY
        right |= np.isfinite(want) & (np.abs(got - exact) <= allowed)
    for row in np.flatnonzero(~right)[:4]:
        given = {name: data[row] for name, data in inputs.items() if name in expression}
        faults.append(f"{expression} at {given} is {got[row]!r}, not {want[row]!r}")
assert not faults, "\n".join(faults)
