# RUN: env PYTHONPATH=%S/Inputs:%S/../conformance %python %s %t
"""The limits of a tensor apply to attention as a whole, and not to its parts."""

import numpy as np
from mistakes import check
from on_cpu import evaluate

# The heads are a ninth axis, which the model never sees.
x = np.random.default_rng(0).normal(size=(2, 1, 2, 1, 1, 2, 3, 4)).astype("<f4")
many, few = evaluate(["attention(x, x, x, 2)", "attention(y, y, y, 2)"], x=x, y=x.reshape(8, 3, 4))
np.testing.assert_allclose(many, few.reshape(x.shape), rtol=1e-5, atol=1e-6)

LONG = "inputs: {x: [batch, 40000, 4]}\nmodel:\n- $attention(x, x, x, 2, causal=true)\n"
check([(LONG, "this needs a tensor of shape [batch, 2, 40000, 40000]")])
