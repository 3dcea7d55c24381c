# RUN: env PYTHONPATH=%S/../conformance:%S/Inputs %python %s %t
"""The logarithm of an exponential that f32 cannot hold."""

import numpy as np
from on_cpu import evaluate, run

x = np.array([[0, 88, -1], [-90, -100, -95], [-300, 200, 0], [0.5, -np.inf, -0.25]])
label = np.array([[0], [2], [0], [3]])
softmax = np.exp(x) / np.exp(x).sum(1, keepdims=True)
sigmoid = 1 / (1 + np.exp(-x))
chosen = label == np.arange(3)

with np.errstate(divide="ignore"):
    cases = {
        "log(softmax(x))": np.log(softmax),
        "log2(softmax(x))[:, 0]": np.log2(softmax)[:, 0],
        "log(transpose(softmax(x))[0])": np.log(softmax)[:, 0],
        "log(gather(softmax(x), label, 1))": np.log((softmax * chosen).sum(1, keepdims=True)),
        "log(sum(softmax(x) * one_hot(label[:, 0], 3), axis=1))": np.log((softmax * chosen).sum(1)),
        "log(exp(x) / sum(exp(x), axis=1, keepdims=true))": np.log(softmax),
        "log(sigmoid(x))": np.log(sigmoid),
        "log(0.5 * sigmoid(x) + exp(x))": np.log(0.5 * sigmoid + np.exp(x)),
        "log(softplus(x))": np.log(np.logaddexp(x, 0)),
        "log(exp2(x))": x * np.log(2),
        "log(mean(exp(x), axis=1))": np.log(np.exp(x).mean(1)),
        "log(where(x < 0, exp(x), 2))": np.where(x < 0, x, np.log(2)),
        "grad(log(softmax(x))[:, 0], x)": (np.arange(3) == 0) - softmax,
        "grad(log(sigmoid(x)), x)": 1 - sigmoid,
        "bce(sigmoid(x[1]), ones([3]))": 95,
    }
for (text, want), got in zip(cases.items(), evaluate(cases, x=x.astype("<f4"), label=label.astype("<i4"))):
    np.testing.assert_allclose(got, want, rtol=2e-6, atol=1e-6, err_msg=text)

# A value that is differentiated for, or given from outside, stays in the logarithm.
MODEL = """
inputs: {x: [2]}
model: [p = sigmoid(x), y = log(p), 'slope = grad(y, p)']
entries: {later: {from: [p], to: [y]}}
"""
np.testing.assert_allclose(run(MODEL, "infer", {"x": np.zeros(2, "<f4")})["slope"], 2, rtol=1e-6)
np.testing.assert_allclose(run(MODEL, "later", {"p": np.ones(2, "<f4")})["y"], 0, atol=1e-7)
