# NAME.o refuses what would give a wrong result, and says why.
# RUN: %python %s %t
from pathlib import Path

from support import INPUTS, WARNINGS, run

Path("net.yaml").write_text("""
inputs: {x: {shape: [batch, 2], type: f16}, y: {shape: [batch, 2], type: i32}}
model: ['hidden = linear(x, 4096)', 'out = linear(relu(hidden), 3)']
train: {loss: 'cross_entropy(out, y[:, 1])', optimizer: {sgd: {lr: '0.01 * (1 - step / 10)'}}, steps: 10}
""")
run("nnc", "net.yaml", "--target=cpu", "--variant=baseline", "--entries=fit,eval,infer")
for flags in ["-fsanitize=address,undefined", "-fno-sanitize-recover"], ["-O2", "-ffast-math"]:
    run("gcc", *WARNINGS, *flags, "-I.", INPUTS / "refusals.c", "net/net.o")
    run("./a.out")
