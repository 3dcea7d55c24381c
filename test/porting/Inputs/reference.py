"""tiny-cuda-nn's forward pass in NumPy, with its padding and its one flat array of parameters."""

import itertools
import math

import numpy as np

f32 = np.float32
PRIMES = [1, 2654435761, 805459861, 3674653429]
ACTIVATIONS = {
    "None": lambda h: h,
    "ReLU": lambda h: np.maximum(h, 0),
    "LeakyReLU": lambda h: np.maximum(h, 0.01 * h),
    "SiLU": lambda h: h / (1 + np.exp(-h)),
    "Exponential": np.exp,
    "Sine": np.sin,
    "Sigmoid": lambda h: 1 / (1 + np.exp(-h)),
    "Tanh": np.tanh,
    "Squareplus": lambda h: (10 * h + np.sqrt(100 * h * h + 4)) / 20,
    "Softplus": lambda h: np.logaddexp(10 * h, 0) / 10,
}


def round_up(count, multiple):
    return -(-count // multiple) * multiple


def grid(config, x, take):
    kind, dimensions = config["otype"], x.shape[1]
    base, features = config["base_resolution"], config.get("n_features_per_level", 2)
    for level in range(config["n_levels"]):
        growth = f32(math.log2(f32(config["per_level_scale"])))
        scale = f32(2 ** float(f32(level) * growth)) * f32(base) - f32(1)
        side = math.ceil(scale) + 1
        most = {"HashGrid": 2 ** config.get("log2_hashmap_size", 19), "TiledGrid": base**dimensions}.get(kind, math.inf)
        rows = min(round_up(side**dimensions, 8), most)
        table = take(rows * features).reshape(rows, features)
        t, cell = np.modf(x * scale + 0.5)
        t = {"Smoothstep": t * t * (3 - 2 * t), "Nearest": 0 * t}.get(config.get("interpolation"), t)
        total = 0
        for corner in itertools.product([0, 1], repeat=dimensions):
            place = cell.astype(np.int64) + corner
            if kind == "HashGrid" and side**dimensions > rows:
                row = np.bitwise_xor.reduce(place * PRIMES[:dimensions], 1)
            else:
                row = place @ side ** np.arange(dimensions)
            total += table[row % 2**32 % rows] * np.where(corner, t, 1 - t).prod(1, keepdims=True)
        yield total


def one_blob(x, bins):
    u = (np.arange(bins + 1) / bins - x[..., None] + np.reshape([-1, 0, 1], (3, 1, 1, 1))) * bins
    return np.diff(np.clip(15 / 16 * u * (1 - 2 / 3 * u**2 + u**4 / 5) + 0.5, 0, 1).sum(0))


def alignment_of(config):
    if "nested" in config:
        return math.lcm(*map(alignment_of, config["nested"]))
    return config.get("n_features_per_level", 2) if "Grid" in config["otype"] else 1


def encode(config, x, take, start=0, multiple=1):
    """Padded so that its columns, which begin at `start`, end at a multiple."""
    kind, n = config["otype"], np.arange(config.get("n_frequencies", 12))
    if kind == "Composite":
        parts, first, nested = [], 0, config["nested"]
        rest = x.shape[1] - sum(each.get("n_dims_to_encode", 0) for each in nested)
        for each, wanted in zip(nested, [*map(alignment_of, nested[1:]), multiple]):
            first, count = each.get("dims_to_encode_begin", first), each.get("n_dims_to_encode", rest)
            parts.append(
                encode(each, x[:, first : first + count], take, start, multiple if "reduction" in config else wanted)
            )
            first, start = first + count, start + parts[-1].shape[1] * ("reduction" not in config)
        return {"Sum": sum, "Product": math.prod, None: np.hstack}[config.get("reduction")](parts)
    if "Grid" in kind:
        y = np.hstack(list(grid(config, x, take)))
    elif kind == "Frequency":
        y = np.sin(np.pi * (x[..., None, None] * 2.0 ** n[:, None] + [0, 0.5]))
    elif kind == "TriangleWave":
        y = 4 * abs((x[..., None] * 2.0 ** (n - 1) + n / 4) % 1 - 0.5) - 1
    elif kind == "OneBlob":
        y = one_blob(x, config["n_bins"])
    elif kind == "SphericalHarmonics":
        y = np.hstack([0.28209479 + 0 * x[:, :1], (2 * x - 1)[:, [1, 2, 0]] * [-0.48860251, 0.48860251, -0.48860251]])
    else:
        y = x[:, : x.shape[1] * (kind != "Empty")] * config.get("scale", 1) + config.get("offset", 0)
    y = y.reshape(len(x), -1)
    padding = np.full((len(x), -(start + y.shape[1]) % multiple), "Grid" not in kind)
    return np.hstack([padding, y] if kind == "SphericalHarmonics" else [y, padding])


def forward(config, x, outputs):
    """With random parameters, which it also gives."""
    random, tables, matrices = np.random.default_rng(0), [], []

    def draw(into, count, spread=1.0):
        into.append((random.normal(size=count) * spread).astype("f2").astype(float))
        return into[-1]

    network = config.get("network")
    h = encode(
        config.get("encoding", {"otype": "Identity"}), x, lambda count: draw(tables, count), 0, 16 if network else 1
    )
    if network:
        for last in [False] * network["n_hidden_layers"] + [True]:
            units = round_up(outputs, 16) if last else network["n_neurons"]
            h = h @ draw(matrices, units * h.shape[1], h.shape[1] ** -0.5).reshape(units, -1).T
            h = ACTIVATIONS[network.get("output_activation", "None") if last else network.get("activation", "ReLU")](h)
    return h[:, :outputs] if network else h, np.concatenate(matrices + tables)
