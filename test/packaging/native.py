# NAME.o computes, in each variant, what the runtime computes from NAME.c, and keeps within its memory.
# RUN: %python %s %t
import os
from pathlib import Path

import numpy as np
from support import BUILD, INPUTS, ROOT, assert_close, run

Path("net.yaml").write_text("""
inputs: {x: [batch, 3], y: [batch, 1]}
model: ['hidden = tanh(linear(x, 20))', 'out = linear(hidden, 1)']
train: {loss: 'mse(out, y)', optimizer: {sgd: {lr: 0.1, momentum: 0.5}}}
""")
run("nnc", "net.yaml", "--target=cpu", "--entries=fit,infer")
sources = [INPUTS / "native.c", "net/net.c", "net/net.o", BUILD / "runtime/libnnc-runtime.a", "-lstdc++", "-lm"]
run(
    "clang-22",
    "-fsanitize=address,undefined",
    "-fno-sanitize-recover",
    "-fno-sanitize=function",
    "-I.",
    f"-I{ROOT}/runtime/include",
    *sources,
)

lines = [line.split() for line in run("./a.out").splitlines()]
assert list(dict.fromkeys(line[0] for line in lines)) == os.environ["CPU_VARIANTS"].split()
assert_close(*np.array([line[1:] for line in lines], "f4").T)
