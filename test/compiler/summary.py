# `nnc summary`, against sums worked out from the model and against the bundles themselves.
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s | FileCheck %s
import json
import re
import subprocess
from pathlib import Path

Path("model.yaml").write_text("""constants: {width: 4}
inputs:
  image: {shape: [batch, 1, 6, 6], type: u8}
  label: {shape: [batch], type: i32}
params: {gain: {shape: [3], init: 1}}
blocks:
  pair: {args: [x], steps: [linear: 5, linear: width]}
model:
  - conv2d(image / 255, 2, 3)
  - batch_norm
  - flatten
  - linear: {name: '1.x', units: width, activation: relu, repeat: 2}
  - h = pair(_)
  - again = pair(h, share=h)
  - slope = grad(again, h)
  - halves = reshape(h, [-1, 2])
  - n = 3
  - logits = linear(again, n) * gain
train: {loss: 'cross_entropy(logits, label)', optimizer: {adam: {lr: 0.1}}, batch: 10, steps: 1, freeze: [gain]}
""")
FLAGS = ["--target=cpu", "--variant=baseline", "-D", "width=8"]


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


summary = json.loads(run("nnc", "summary", "model.yaml", *FLAGS, "--json"))
PAIR = 2 * 2 * 8 * 5
assert [(s["name"], s["line"], s.get("shape"), s["parameters"], s["flops"] // 10) for s in summary["steps"]] == [
    ("0", 9, ["batch", 2, 4, 4], 2 * 9 + 2, 2 * 9 * 32),
    ("1", 10, ["batch", 2, 4, 4], 4 * 2, 0),
    ("2", 11, ["batch", 32], 0, 0),
    ("1.x", 12, ["batch", 8], 33 * 8 + 9 * 8, 2 * (32 + 8) * 8),
    ("h", 13, ["batch", 8], 9 * 5 + 6 * 8, PAIR),
    ("again", 14, ["batch", 8], 0, PAIR),
    ("slope", 15, ["batch", 8], 0, PAIR),
    ("halves", 16, ["4 * batch", 2], 0, 0),
    ("n", 17, None, 0, 0),
    ("logits", 18, ["batch", 3], 9 * 3, 2 * 8 * 3),
], summary["steps"]
assert [(each["name"], each["type"]) for each in summary["inputs"]] == [("image", "u8"), ("label", "i32")]
assert summary["parameters"] == sum(each["parameters"] for each in summary["steps"] + summary["params"]) == 487
assert summary["trained_parameters"] == 487 - 4 - 3
assert summary["training"]["data_bytes_per_row"] == 36 + 4
assert summary["inference"]["flops"] < summary["training"]["flops"] <= 3 * sum(s["flops"] for s in summary["steps"])

run("nnc", "model.yaml", *FLAGS, "--entries=infer", "-o", "bundle")
(variant,) = json.loads(Path("bundle/manifest.json").read_text())["variants"]
assert summary["inference"]["launches"] == len(variant["entries"]["infer"]["dispatches"])
sizes = [buffer["bytes"] + 10 * buffer["bytes_per_row"] for buffer in variant["buffers"]]
assert summary["inference"]["device_bytes"] == sum(size + -size % 16 for size in sizes)

# With no target it takes this machine's, and with no `train` a batch of 1.
Path("plain.yaml").write_text(
    'name: "a\\e[2Jb"\ninputs: {x: [batch, 1000]}\nmodel:\n- linear: {units: 20, activation: tanh, repeat: 2}'
)
print(run("nnc", "summary", "plain.yaml"))
# CHECK:      a?[2Jb on cpu ({{.*}}), with f32 matmuls, at a batch of 1
# CHECK:      line name operation result parameters FLOPs
# CHECK-NEXT: 2 x input f32 [batch, 1000]
# CHECK-NEXT: 4 0 linear, tanh x 2 f32 [batch, 20] 20,440 40,800
# CHECK-NEXT: total 20,440 40,800
# CHECK:      launches FLOPs device memory
# CHECK-NEXT: inference {{[0-9]+}} 40,800 {{[0-9.]+}} KiB
# CHECK-NOT:  training

# A step's first launch needs no reason, and each other has one, with the line that starts it.
why = json.loads(run("nnc", "summary", "model.yaml", *FLAGS, "--json", "--why"))["training"]
assert "why" not in summary["training"]
assert {row["launch"] for row in why["why"]} == set(range(2, why["launches"] + 1)), why
assert any(row["reason"] == "row_sum" and 10 in row["lines"] for row in why["why"]), why
assert re.search(r"(?m)^ +\d+  10\b.* it needs a sum over rows", run("nnc", "summary", "model.yaml", *FLAGS, "--why"))
