# An entry gives the results of one batch, however its rows are cut into chunks.
# RUN: rm -rf %t && mkdir %t && cd %t && env PYTHONPATH=%S/Inputs %python %s
import json
import subprocess

import numpy as np
from host import Host, parts_of

ROWS = 37
MODEL = """
inputs: {x: [batch, 4], y: [batch, 4], label: {shape: [batch], type: i32}}
model:
  - o = linear(x, 4)
  - e = embedding(label, 4, 2)
  - worst = max(abs(o - y), axis=0)
  - total = sum(label * 3)
  - gram = transpose(x) @ o
  - pulled = grad(sum(e * x[:, :2]) + sum(e.weight[arange(2)]), e.weight)
  - spread = var(o, axis=0)
  - best = argmax(x * 0.3 + y, 0)
  - pairs = reshape(x, [-1, 2])
  - last = argmax(pairs[:, 0], 0)
  - share = softmax(o, axis=0)
  - place = arange(batch) / batch
  - places = reshape(arange(2 * batch), [batch, 2])
  - noise = uniform_like(x) + normal_like(reshape(pairs, [batch, 4]))
  - centred = noise - mean(noise)
  - count = batch * 2
outputs: [o]
entries:
  sums: [worst, total, gram, pulled]
  nested: [spread, best, last]
  back: [share]
  positions: [place, places, count]
  random: [noise]
  centre: [centred]
train:
  loss: cross_entropy(o, label)
  metrics:
    accuracy: accuracy(o, label)
    psnr: psnr(o, y)
    r2: 1 - sum((o - y) ** 2) / sum((y - mean(y)) ** 2)
  optimizer: sgd
"""
PASSES = {"infer": 1, "eval": 2, "sums": 1, "nested": 2, "back": 3, "positions": 1, "random": 1, "centre": 2}


def in_chunks(host, entry, data, sizes):
    for number in range(host.variant["entries"][entry]["chunk_passes"]):
        words = {"chunk_total": sum(sizes), "chunk_pass": number}
        results = [host.run(entry, part, chunk_first=first, **words) for first, part in parts_of(data, sizes)]
    with_rows = [tensor["name"] for tensor in host.used(entry, "writes") if "batch" in tensor["shape"]]
    return results[-1] | {name: np.concatenate([each[name] for each in results]) for name in with_rows}


host = Host(MODEL, ",".join(PASSES), ROWS)
assert {name: entry.get("chunk_passes") for name, entry in host.variant["entries"].items()} == PASSES | {
    "init": None,
    "prepare": None,
}
assert not any("chunk" in each["name"] or "total" in each["name"] for each in host.used("infer", "reads"))

random = np.random.default_rng(0)
data = {"x": random.normal(size=(ROWS, 4)), "y": random.normal(size=(ROWS, 4)), "label": random.integers(0, 4, ROWS)}
data["label"][:3] = -100
data["x"][[20, 30], 0] = 9
for entry in PASSES:
    host.run("init", {})
    whole = host.run(entry, data)
    for sizes in [ROWS], [16, 16, 5], [2, 34, 1], [1] * ROWS:
        host.run("init", {})
        for name, got in in_chunks(host, entry, data, sizes).items():
            np.testing.assert_allclose(got, whole[name], rtol=1e-5, atol=1e-5, equal_nan=False, err_msg=name)
    # The words are clear again, and no total lingers.
    host.words()["draws"][...] = 0
    np.testing.assert_equal(host.run(entry, data), whole)

# One batch means what it should.
o, y = host.run("infer", data)["o"], data["y"]
scores, nested = host.run("eval", data), host.run("nested", data)
np.testing.assert_allclose(scores["accuracy"], np.mean(o.argmax(1)[3:] == data["label"][3:]), rtol=1e-6)
np.testing.assert_allclose(scores["r2"], 1 - np.mean((o - y) ** 2) / np.var(y), rtol=1e-5)
np.testing.assert_equal(nested["best"], np.argmax(data["x"] * 0.3 + y, 0))
assert nested["last"] == 40
host.run("init", {})
assert in_chunks(host, "centre", data, [30, 7])["draws"] == 1

# Terms below half the last place of the total still count, and an infinity stays one.
host = Host("inputs: {x: [batch]}\nmodel: [total = sum(x), top = max(x)]\noutputs: [total, top]", "infer", 1)
assert in_chunks(host, "infer", {"x": np.array([2.0**24] + [0.5] * 1000)}, [1] * 1001)["total"] == 2**24 + 500
for odd in np.inf, np.nan:
    results = in_chunks(host, "infer", {"x": np.array([1, odd, 2, 3])}, [1] * 4)
    np.testing.assert_equal([results["total"], results["top"]], [odd, odd])

# A driver's compiler does not simplify the compensation away.
subprocess.run(["nnc", host.folder.parent / "model.yaml", "--target=vulkan", "-o", "gpu"], check=True)
np.save("x.npy", np.array([2.0**24] + [0.5] * 100, np.float32))
said = subprocess.check_output(["nnc-run", "gpu", "infer", "--input", "x=x.npy", "--batch", "1", "--json"])
assert json.loads(said)["outputs"]["total"] == 2**24 + 50, said
