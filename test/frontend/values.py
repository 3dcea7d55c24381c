# RUN: env PYTHONPATH=%S/../conformance %python %s %t
"""The values of functions, at the points that no conformance case reaches."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from run import read_safetensors, write_safetensors

rng = np.random.default_rng(0)
folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)


def run(model, entry, inputs=None):
    (folder / "model.yaml").write_text(model)
    choice = ["--target=cpu", "--variant", os.environ["CPU_VARIANTS"].split()[0]]
    subprocess.run(["nnc", folder / "model.yaml", *choice, "-o", folder / "bundle"], check=True)
    command = ["nnc-run", folder / "bundle", entry, "--save", folder / "results.safetensors"]
    if inputs:
        write_safetensors(folder / "inputs.safetensors", inputs)
        command += ["--input", folder / "inputs.safetensors"]
    subprocess.run(command, check=True)
    return read_safetensors(folder / "results.safetensors")[0]


def evaluate(expression, **inputs):
    inputs = {name: np.asarray(x, "<i4" if np.asarray(x).dtype.kind == "i" else "<f4") for name, x in inputs.items()}
    declared = [f"{n}: {{shape: {list(x.shape)}, type: {x.dtype.kind}32}}" for n, x in inputs.items()]
    model = f"inputs: {{{', '.join(declared)}}}\nmodel: ['{expression}']\n"
    return run(model, "infer", inputs)["output"]


def close(got, want):
    np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-6)


def initial_weights_have_their_distributions():
    model = """
    inputs: {x: [batch, 100]}
    params:
      bell: {shape: [100, 100], init: 'normal(3, 2)'}
      listed: {shape: [2, 2], init: [[1, 2], [3, -4]]}
    model:
      - a = linear(x, 100)
      - b = linear(x, 100)
      - c = linear(x, 2, init=0.5)
    """
    got = run(model, "init")
    weight, bell = got["a.weight"], (got["bell"] - 3) / 2
    assert 0.099 < -weight.min() <= 0.10001 and 0.099 < weight.max() <= 0.10001
    assert abs(weight.std() - 0.1 / 3**0.5) < 1e-3 and len(np.unique(weight)) > 9900
    assert abs(np.corrcoef(weight.ravel(), got["b.weight"].ravel())[0, 1]) < 0.04
    assert abs(bell.mean()) < 0.04 and abs(bell.std() - 1) < 0.03 and abs((bell**4).mean() - 3) < 0.3
    assert got["listed"].tolist() == [[1, 2], [3, -4]]
    assert (got["c.weight"] == 0.5).all() and (abs(got["c.bias"]) <= 0.1).all()


def bce_is_finite_at_saturation():
    p, t = [0.0, 1.0, 0.0, 1.0], [1.0, 0.0, 0.0, 1.0]
    close(evaluate("bce(p, t)", p=p, t=t), 50)
    close(evaluate("grad(bce(p, t), p) * 4", p=p, t=t), [-1e12, 1e12, 0, 0])


def cross_entropy_skips_masked_logits_and_labels_out_of_range():
    logits, labels = [[0, -np.inf, 0], [1, 2, 3], [3, 2, 1]], [0, -100, 3]
    close(evaluate("cross_entropy(x, i)", x=logits, i=labels), np.log(2))
    close(evaluate("grad(cross_entropy(x, i), x)", x=logits, i=labels), [[-0.5, 0, 0.5], [0, 0, 0], [0, 0, 0]])


def infinities_and_nan_reduce_as_in_pytorch():
    close(evaluate("logsumexp(x, 1)", x=[[-np.inf, -np.inf], [0, np.inf]]), [-np.inf, np.inf])
    assert evaluate("argmax(x, 1)", x=[[1, np.nan, 2], [-np.inf] * 3]).tolist() == [1, 0]


def frequency_holds_at_high_octaves():
    x = rng.uniform(-1, 1, (5, 2)).astype("<f4")
    angles = np.pi * (x[:, None, :].astype(float) * 2.0 ** np.arange(40)[:, None] % 2)
    close(evaluate("frequency(x, 40)", x=x), np.stack([np.sin(angles), np.cos(angles)], -1).reshape(5, -1))


def spherical_harmonics_are_orthonormal():
    z, weights = np.polynomial.legendre.leggauss(8)
    z, angle = np.meshgrid(z, np.arange(16) * np.pi / 8)
    radius = np.sqrt(1 - z * z)
    y = evaluate("spherical_harmonics(d, 8)", d=np.stack([radius * np.cos(angle), radius * np.sin(angle), z], -1))
    np.testing.assert_allclose(np.einsum("azi,azj,z->ij", y, y, weights * np.pi / 8), np.eye(64), atol=1e-5)


def products_broadcast_as_in_numpy():
    for left, right in [((3,), (3,)), ((3,), (2, 3, 4)), ((4, 3), (5, 2, 3, 6)), ((2, 1, 4, 3), (5, 3, 2))]:
        a, b = rng.normal(size=left), rng.normal(size=right)
        close(evaluate("a @ b", a=a, b=b), a @ b)


def pixel_shuffle_interleaves_channels():
    got = evaluate("pixel_shuffle(x, 2)", x=np.arange(8).reshape(1, 4, 1, 2))
    assert got.tolist() == [[[[0, 2, 1, 3], [4, 6, 5, 7]]]]


def windows_do_not_count_against_the_limit_on_axes():
    x = rng.normal(size=(2, 1, 1, 1, 3, 2, 4, 4))
    close(evaluate("conv2d(x, 2, 4, groups=2, bias=false, init=1)", x=x), x.sum((-2, -1), keepdims=True))


initial_weights_have_their_distributions()
bce_is_finite_at_saturation()
cross_entropy_skips_masked_logits_and_labels_out_of_range()
infinities_and_nan_reduce_as_in_pytorch()
frequency_holds_at_high_octaves()
spherical_harmonics_are_orthonormal()
products_broadcast_as_in_numpy()
pixel_shuffle_interleaves_channels()
windows_do_not_count_against_the_limit_on_axes()
