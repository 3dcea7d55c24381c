# RUN: env PYTHONPATH=%S/../interpreter/Inputs %python %s
"""Running sums, upsampling and indexing, against NumPy."""

import numpy as np
from interpret import interpret

rng = np.random.default_rng(0)


def evaluate(expression, **inputs):
    inputs = {name: x.astype("<i4" if x.dtype.kind == "i" else "<f4") for name, x in inputs.items()}
    declared = [f"{n}: {{shape: {list(x.shape)}, type: {x.dtype.kind}32}}" for n, x in inputs.items()]
    model = f"inputs: {{{', '.join(declared)}}}\nmodel: ['{expression}']\n"
    return interpret(model, "infer", inputs=inputs)["output"]


def close(got, want):
    assert got.shape == want.shape, (got.shape, want.shape)
    np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-5)


def running_sums_hold_at_every_depth():
    for size in [1, 32, 33, 64, 600]:
        x = rng.integers(-(2**20), 2**20, (2, size, 3))
        assert np.array_equal(evaluate("cumsum(x, 1)", x=x), x.cumsum(1))
        assert np.array_equal(evaluate("cumsum(x, -2, exclusive=true)", x=x), x.cumsum(1) - x)
    x, w = rng.normal(size=(2, 70))
    close(evaluate("grad(cumsum(x, 0) * w, x)", x=x, w=w), w[::-1].cumsum()[::-1])


def an_infinity_reaches_only_later_sums():
    x = np.ones(70)
    x[37] = np.inf
    close(evaluate("cumsum(x, 0)", x=x), x.cumsum())
    close(evaluate("cumsum(x, 0, true)", x=x), np.append(0, x[:-1].cumsum()))


def interpolation(size, scale):
    """The matrix that enlarges an axis."""
    centres = (np.arange(size * scale) + 0.5) / scale - 0.5
    return np.stack([np.interp(centres, np.arange(size), unit) for unit in np.eye(size)], 1)


def upsampling_takes_a_scale_for_each_axis():
    for height, width, down, across in [(3, 2, 4, 5), (1, 1, 2, 3), (2, 3, 1, 2)]:
        x = rng.normal(size=(2, 3, height, width))
        close(evaluate(f"upsample2d(x, [{down}, {across}])", x=x), x.repeat(down, 2).repeat(across, 3))
        want = interpolation(height, down) @ x @ interpolation(width, across).T
        close(evaluate(f"upsample2d(x, [{down}, {across}], bilinear)", x=x), want)


def a_tensor_or_a_list_picks_along_one_axis():
    x, i = rng.normal(size=(4, 5, 6)), rng.integers(0, 4, (2, 3))
    many = str([-1, 2, 0] * 6)
    for index in [
        "i",
        ":, i, 1:4",
        "..., i, None",
        "None, 1:, [4, -5, 4]",
        f"..., {many}",
        "[[0], [-1]]",
        ":, i[0, 0]",
    ]:
        close(evaluate(f"x[{index}]", x=x, i=i), eval(f"x[{index}]"))
    close(evaluate("x[1, :, i]", x=x, i=i), x[1][:, i])
    close(evaluate("[0.5, 2][i]", i=np.array([1, 0, 2, -1])), np.array([2, 0.5, 0, 0]))


running_sums_hold_at_every_depth()
an_infinity_reaches_only_later_sums()
upsampling_takes_a_scale_for_each_axis()
a_tensor_or_a_list_picks_along_one_axis()
