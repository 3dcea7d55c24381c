# nnc import gives tiny-cuda-nn's outputs and losses, and names what it leaves out.
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
import json
import subprocess
from pathlib import Path

import numpy as np
from reference import ACTIVATIONS, forward


def run(*command, status=0):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode == status, (command, done.stderr)
    return done.stderr if status or (done.stderr and command[1] == "import") else done.stdout


def translate(config, inputs, *flags, status=0):
    Path("config.json").write_text("// As its samples have.\n" + json.dumps(config))
    return run(
        "nnc", "import", "config.json", "--inputs", inputs, "--outputs", 3, "-o", "model.yaml", *flags, status=status
    )


def save(parameters, ending):
    halves = parameters.astype("f2").tobytes()
    contents = {
        "raw": halves,
        "json": json.dumps({"params_type": "__half", "params_binary": {"bytes": list(halves)}}).encode(),
        "msgpack": b"\x81\xadparams_binary\xc6" + len(halves).to_bytes(4, "big") + halves,
    }
    Path(f"saved.{ending}").write_bytes(contents[ending]) if ending in contents else np.savez(
        "saved.npz", params=parameters
    )
    return f"saved.{ending}"


def grid(kind, levels, **more):
    return {"otype": kind, "n_levels": levels, "base_resolution": 3, "per_level_scale": 1.7, **more}


def part(count, encoding):
    return {"n_dims_to_encode": count, **encoding}


MIXED = [
    part(2, {"otype": "Frequency", "n_frequencies": 3}),
    part(1, {"otype": "TriangleWave", "n_frequencies": 5}),
    part(3, grid("HashGrid", 4, log2_hashmap_size=7, n_features_per_level=4, interpolation="Smoothstep")),
    part(1, {"otype": "Empty"}),
    part(2, {"otype": "OneBlob", "n_bins": 4}),
    {"otype": "Identity", "scale": 2, "offset": -0.5},
    part(3, {"otype": "SphericalHarmonics", "degree": 2}),
]
PLANES = [part(2, grid("DenseGrid", 3, dims_to_encode_begin=0)), part(2, grid("TiledGrid", 3, dims_to_encode_begin=1))]
ENCODINGS = [
    (13, {"otype": "Composite", "nested": MIXED}),
    (3, {"otype": "Composite", "nested": PLANES, "reduction": "Product"}),
    (3, {"otype": "Composite", "nested": PLANES, "reduction": "Sum"}),
    (2, grid("HashGrid", 5, log2_hashmap_size=6, interpolation="Nearest")),
    (5, None),
]
LOSSES = {
    "L2": lambda p, t: (p - t) ** 2,
    "L1": lambda p, t: abs(p - t),
    "RelativeL2": lambda p, t: (p - t) ** 2 / (p**2 + 0.01),
    "RelativeL1": lambda p, t: abs(p - t) / (abs(p) + 0.01),
    "MAPE": lambda p, t: abs(p - t) / (abs(t) + 0.01),
    "SMAPE": lambda p, t: abs(p - t) / ((abs(p) + abs(t)) / 2 + 0.01),
    "RelativeL2Luminance": lambda p, t: (p - t) ** 2 / ((p @ [0.299, 0.587, 0.114])[:, None] ** 2 + 0.01),
    "CrossEntropy": lambda p, t: -t * np.log(p),
    "Variance": lambda p, t: t * t / p - t * t,
}

cases = []
for number, activation in enumerate(ACTIVATIONS):
    inputs, encoding = ENCODINGS[number % len(ENCODINGS)]
    network = {"otype": "CutlassMLP", "n_neurons": 24, "n_hidden_layers": (number + 2) % 4, "activation": activation}
    network |= {"output_activation": "Softplus" if network["n_hidden_layers"] else activation}
    loss = list(LOSSES)[number % len(LOSSES)]
    cases.append((inputs, {"network": network, "loss": {"otype": loss}} | ({"encoding": encoding} if encoding else {})))
cases.append((13, {"encoding": ENCODINGS[0][1]}))

for number, (inputs, config) in enumerate(cases):
    x = np.random.default_rng(number).random((20, inputs), "f4")
    x[:, -3:] = x[:, -3:] if inputs != 13 else (x[:, -3:] / np.linalg.norm(x[:, -3:], axis=1, keepdims=True) + 1) / 2
    wanted, parameters = forward(config, x.astype(float), 3)
    saved = save(parameters, ["raw", "json", "msgpack", "npz"][number % 4])
    assert not translate(config, inputs, "--params", saved, "--save", "weights.safetensors")
    run("nnc", "model.yaml", "--target=cpu", "--variant=baseline", "--entries=infer,eval", "-o", "bundle")
    np.savez("data.npz", x=x, y=0.25 + np.zeros_like(wanted))
    given = ["--weights", "weights.safetensors", "--input", "data.npz", "--json"]
    found = json.loads(run("nnc-run", "bundle", "infer", *given))["outputs"]["output"]
    np.testing.assert_allclose(found, wanted, atol=2e-5, rtol=2e-5, err_msg=str(config))
    if "loss" in config:
        loss = LOSSES[config["loss"]["otype"]](wanted, 0.25).mean()
        np.testing.assert_allclose(json.loads(run("nnc-run", "bundle", "eval", *given))["loss"], loss, rtol=1e-4)

# Sixteen levels from 16 to 512 have tiny-cuda-nn's size, and not that of `base` and `scale`.
large = {"otype": "HashGrid", "per_level_scale": np.exp(np.log(512 / 16) / 15)}
translate({"encoding": large}, 3)
assert "10,523,376" in run("nnc", "summary", "model.yaml", "--target=cpu", "--variant=baseline")

adam = {"otype": "Adam", "learning_rate": 0.01, "l2_reg": 1e-6, "adabound": True, "new\nkey": 1}
decay = {"otype": "ExponentialDecay", "decay_start": 20, "decay_interval": 10, "decay_base": 0.33, "nested": adam}
wrapped = {
    "otype": "Ema",
    "decay": 0.95,
    "nested": {"otype": "Batched", "nested": {"otype": "Lookahead", "nested": decay}},
}
said = translate({"encoding": ENCODINGS[3][1], "network": {}, "optimizer": wrapped, "envmap": {}}, 2)
text = Path("model.yaml").read_text()
for name in ('"envmap"', '"Lookahead"', "nested.adabound", '"new\\nkey"'):
    assert name in said and name in text, name
for line in (
    "0.01 * 0.33 ** maximum((minimum(step, 10000000) - 20) // 10 + 1, 0)",
    "ema: 0.95",
    "accumulate: 16",
    "sparse: true",
):
    assert line in text, text
run("nnc", "model.yaml", "--emit=graph")

for config, message in [
    ({"network": {"otype": "CutlassResNet"}}, 'config.json: network.otype "CutlassResNet" has no equivalent'),
    ({"encoding": {"otype": "HashGrid", "hash": "Rng"}}, 'encoding.hash "Rng" has no equivalent'),
    ({"encoding": {"otype": "Composite", "nested": MIXED}}, "encoding.nested[2] takes more than the 3 dimensions"),
    ({"network": {"n_neurons": -1}}, "network.n_neurons must be a number from 1"),
    ([], "the file must be an object"),
]:
    said = translate(config, 3, status=1)
    assert message in said and Path("model.yaml").read_text() == text, said
assert "but the configuration needs" in translate({"network": {}}, 3, "--params", "saved.raw", "--save", "w", status=1)
