# RUN: env PYTHONPATH=%S/../conformance:%S/Inputs %python %s %t
"""Integers that end as floats or in a comparison of order have their true values, and hashes wrap."""

import numpy as np
from on_cpu import evaluate, run

rng = np.random.default_rng(0)
EDGES = [0, 1, -1, 46340, 46341, -46341, 65536, 2**24 + 1, 2**30 + 1, 2**31 - 1, -(2**31), 7]
i = np.array([EDGES, rng.integers(-(2**31), 2**31, 12), rng.integers(-(10**5), 10**5, 12)], "<i4")
j = np.roll(i, 1, axis=1)
# Python's integers have no limit.
a, b = i.astype(object), j.astype(object)


def wrapped(x):
    return (x + 2**31) % 2**32 - 2**31


def floats_have_true_values():
    cases = {
        "i * 1103515245 + 12345": a * 1103515245 + 12345,
        "i ** 3": a**3,
        "-i": -a,
        "abs(i * j)": abs(a * b),
        "sign(i * j)": np.sign(a * b),
        "relu(i * j)": np.maximum(a * b, 0),
        "minimum(i * i, 1000) + j": np.minimum(a * a, 1000) + b,
        "maximum(i * j, 5) + 1": np.maximum(a * b, 5) + 1,
        "clamp(i * j, -9, 9)": np.clip(a * b, -9, 9),
        "where(i * j < 0, i * j, 3)": np.where(a * b < 0, a * b, 3),
        "i * j // 1000": a * b // 1000,
        "i * j // (0 * i)": 0 * a,
        "sum(i, axis=1)": a.sum(1),
        "max(i * j, axis=1)": (a * b).max(1),
        "cumsum(i, 1)": a.cumsum(1),
        "concat([transpose(i * j)[::2], transpose(i)], axis=0)": np.concatenate([(a * b).T[::2], a.T]),
        "take(i * j, [2, 0])": (a * b)[[2, 0]],
        "sum([2000000000, 2000000000]) + 0 * i": 4000000000 + 0 * a,
    }
    for (text, want), got in zip(cases.items(), evaluate([f"cast({text}, f32)" for text in cases], i=i, j=j)):
        np.testing.assert_allclose(got, want.astype(float), rtol=4e-7, err_msg=text)


def what_fits_in_the_end_is_exact():
    cases = {"(i - (i // 2) * 2) * 1000000007": a % 2 * 1000000007, "i * 5 + j - 5 * i": b, "i * 1 // 3": a // 3}
    for (text, want), got in zip(cases.items(), evaluate([f"cast({text}, f32)" for text in cases], i=i, j=j)):
        np.testing.assert_array_equal(got, want.astype(np.int64).astype("<f4"), err_msg=text)


def order_is_true():
    cases = {"i * i >= 0": a * a >= 0, "i + 1 > i": a + 1 > a, "i * j < j": a * b < b, "i * 3 <= i * 3 - 1": a < a}
    for (text, want), got in zip(cases.items(), evaluate(cases, i=i, j=j)):
        np.testing.assert_array_equal(got, want.astype(bool), err_msg=text)


def hashes_wrap():
    h, true = "(i * 1103515245 + 12345)", wrapped(a * 1103515245 + 12345)
    cases = {
        h: true,
        f"{h} // 65536 % 32768 * 1.0": true // 65536 % 32768,
        f"abs({h}) % 1000": wrapped(abs(true)) % 1000,
        f"clamp({h}, 0, 9)": np.clip(true, 0, 9),
        f"take([5.0, 6, 7], {h} % 3)": 5 + true % 3,
        "i * i == 0": wrapped(a * a) == 0,
    }
    for (text, want), got in zip(cases.items(), evaluate(cases, i=i)):
        np.testing.assert_array_equal(got, want.astype(np.int64), err_msg=text)


def the_batch_and_sums_over_it_do_not_wrap():
    model = """
    inputs: {x: {shape: [batch, 1], type: u8}}
    model: ['pairs = 1 / (batch * (batch - 1))', 'pixels = sum(expand(x * 73, [batch, 784])) / (batch * 784)']
    outputs: [pairs, pixels]
    """
    got = run(model, "infer", {"x": np.ones((60000, 1), "u1")})
    np.testing.assert_allclose([got["pairs"], got["pixels"]], [1 / (60000 * 59999), 73], rtol=1e-6)


def a_schedule_does_not_wrap():
    model = """
    inputs: {x: [batch, 1]}
    params: {w: {shape: [], init: 0}}
    model: [o = x * w]
    train: {loss: mean(o), optimizer: {sgd: {lr: '1e-3 * (1 - step ** 2 / steps ** 2)'}}, steps: 100000}
    """
    np.testing.assert_allclose(run(model, "train", {"x": np.ones((1, 1), "<f4")})["w"], -200 / 3, rtol=1e-3)


floats_have_true_values()
what_fits_in_the_end_is_exact()
order_is_true()
hashes_wrap()
the_batch_and_sums_over_it_do_not_wrap()
a_schedule_does_not_wrap()
