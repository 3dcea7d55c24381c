# Shares of a batch, weighted as the manifest says, give the loss and the gradient of the whole.
# RUN: rm -rf %t && mkdir %t && cd %t && env PYTHONPATH=%S/Inputs %python %s
import re
import subprocess
from pathlib import Path

import numpy as np
from host import Host, parts_of

ROWS = 9
MODEL = """inputs: {x: [batch, 3], y: [batch, 3], mask: [batch, 1], label: {shape: [batch], type: i32}}
model:
  - o = linear(x, 3)
  - normed = batch_norm(o)
  - gram = transpose(o) @ o
  - error = (o - y) ** 2
  - decay = sum(o.weight ** 2)
train:
  loss: %s
  optimizer: sgd
"""
random = np.random.default_rng(0)
padded = {
    "x": random.normal(size=(ROWS, 3)),
    "y": random.normal(size=(ROWS, 3)),
    "mask": np.array([[0, 0, 1, 2, 0, 1, 0.5, 0, 1]]).T,
    "label": np.array([-1, -100, 0, 2, -1, 1, 1, 0, 2]),
}
full = padded | {"label": np.abs(padded["label"]) % 3}

for loss, weights, data in [
    ("mse(o, y) + 0.1 * decay", ["rows"], padded),
    ("sum(error) / 2", ["one"], padded),
    ("sum(error) + decay - 3 * mean(mean(o, axis=0))", ["rows"], padded),
    ("cross_entropy(o, label, smoothing=0.1) + decay", ["rank_weight.0"], padded),
    ("cross_entropy(o, label) + l1(o, y)", ["rank_weight.0", "rows"], full),
    ("sum(error * mask) / (3 * sum(mask))", ["rank_weight.0"], padded),
    ("sum(error * (y > 0)) / sum(y > 0)", ["rank_weight.0"], padded),
    ("sum(error) / (batch * 3)", ["rows"], padded),
    ("mean(dropout(error, 0.5)) + mean(sum(o, axis=1) * arange(batch) / batch)", ["one"], padded),
    ("mean(error) + decay / batch", ["rows"], padded),
]:
    host = Host(MODEL % loss, "grad", ROWS)
    assert host.manifest["train"]["ranks"] == {"weights": weights}, (loss, host.manifest["train"])
    whole, shares = host.run("grad", data), []
    for first, part in parts_of(data, [2, 6, 1]):
        host.run("init", {})
        result = host.run("grad", part, chunk_first=first, chunk_total=ROWS)
        shares.append(((result | {"rows": len(part["x"]), "one": 1})[weights[0]], result))
        assert not any(word for name, word in host.words().items() if name.startswith("chunk"))
    total = 1 if weights == ["one"] else sum(weight for weight, _ in shares)
    for name in "loss", "o.weight.grad", "o.bias.grad":
        combined = sum(weight / total * result[name] for weight, result in shares if weight)
        np.testing.assert_allclose(combined, whole[name], rtol=1e-5, atol=1e-5, equal_nan=False, err_msg=loss)


def graph(loss, entries):
    Path("model.yaml").write_text(MODEL % loss)
    return subprocess.check_output(["nnc", "model.yaml", "--emit=graph", f"--entries={entries}"], text=True)


for loss, line in [
    ("mse(normed, y)", 4),
    ("mean(gram ** 2)", 5),
    ("-psnr(o, y)", 9),
    ("max(error)", 9),
    ("mean(error) * mean(o)", 9),
    ("mean(error) * detach(mean(o))", 9),
    ("sum(error * exp(o)) / sum(exp(o))", 9),
    ("sum(error) / sum(mask)", 9),
    ("sum(error * mask) / (sum(mask) + 1)", 9),
]:
    assert re.findall(r"nnc.coupled_line = (\d+)", graph(loss, "grad")) == [str(line)], loss

# Entries that see whole batches pay nothing.
text = graph("cross_entropy(dropout(o, 0.5), label) + sum(error / batch)", "train,fit,update")
assert not re.search(r"@(chunk|rank)_", text), text
