"""Entries of models, with inputs, a bundle's buffer of weights, and what the entry must give."""

import json
import re
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from run import Case, mismatch, read_safetensors, write_safetensors

HERE = Path(__file__).parent
CASES = HERE.parents[1] / "conformance" / "cases"
ROWS = 5
SEED = 3
TYPES = {"f32": np.float32, "f16": np.float32, "i32": np.int32, "u8": np.uint32}


def run(*command):
    return subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE, text=True).stdout


@dataclass
class Argument:
    """One line of the comment that opens a function's text."""

    name: str
    label: str
    type: str
    count: int


@dataclass
class Subject:
    name: str
    model: Path
    entry: str
    weights: Path
    parameters: np.ndarray
    inputs: dict
    expected: dict
    rows: int
    tolerance: float

    def compile(self, language, *options):
        return run("nnc", self.model, f"--function={self.entry}", f"--lang={language}", f"--name={self.name}", *options)


class Call:
    """Calls of a function, for each of which one row of words holds the inputs and another the outputs."""

    def __init__(self, subject, text):
        self.subject, self.text = subject, text
        tensors = [
            Argument(name, label, type, int(np.prod(json.loads(shape))))
            for name, label, type, shape in re.findall(r"^//   (\w+): '(.*)', (\w+) (\[.*\])$", text, re.MULTILINE)
        ]
        self.inputs = [each for each in tensors if each.name.startswith("in_")]
        self.outputs = [each for each in tensors if each.name.startswith("out_")]
        self.words = re.findall(r"^//   in_([a-z]+)\w*: the ", text, re.MULTILINE)
        self.takes_buffer = bool(re.search(r"\n//   (parameters|weights): ", text))
        self.is_compact = ".pack' writes" in text

    def given(self):
        rows = self.subject.rows
        words = {"row": np.arange(rows), "batch": rows, "seed": SEED, "step": 0, "draws": 0}
        parts = [(self.subject.inputs[each.label].astype(TYPES[each.type]), each.count) for each in self.inputs]
        parts += [(np.asarray(words[word], np.uint32), 1) for word in self.words]
        columns = [np.broadcast_to(part.reshape(-1, count).view(np.uint32), (rows, count)) for part, count in parts]
        return np.hstack([*columns, np.zeros((rows, 1), np.uint32)])

    def check(self, words, where):
        columns = words.reshape(self.subject.rows, -1)
        assert {each.label for each in self.outputs} >= set(self.subject.expected)
        for each in self.outputs:
            got, columns = columns[:, : each.count].copy().view(TYPES[each.type]), columns[:, each.count :]
            want = self.subject.expected.get(each.label)
            if want is not None:
                want = np.broadcast_to(want.reshape(-1, each.count), got.shape)
                problem = mismatch(got, want, self.subject.tolerance, None)
                assert not problem, f"{self.subject.name} in {where}: {each.label} {problem}"


def variant_of(bundle):
    return json.loads(Path(bundle, "manifest.json").read_text())["variants"][0]


def pack(variant, weights):
    """The buffer `parameters`, as a host of this variant would fill it."""
    sizes = [buffer["bytes"] for buffer in variant["buffers"] if buffer["name"] == "parameters"]
    floats = np.full(max(sum(sizes) // 4, 1), np.nan, np.float32)
    for tensor in variant["tensors"]:
        if tensor["role"] == "parameter":
            values = weights[tensor["name"]].ravel()
            floats[tensor["offset"] // 4 :][: values.size] = values
    return floats


def build(model, name, entries):
    run("nnc", model, "--target=cpu", "--variant=baseline", f"--entries={','.join(entries)}", "-o", name)
    return variant_of(name)


def from_model(model, *entries, trains=False):
    """Random weights and inputs, and what nnc-run makes of them."""
    name = model.stem
    variant = build(model, name, [*entries, *["train"] * trains])
    random = np.random.default_rng(0)
    tensors = {"parameter": {}, "input": {}}
    for tensor in variant["tensors"]:
        shape = [ROWS if size == "batch" else size for size in tensor["shape"]]
        if tensor["role"] == "parameter":
            least = 0.5 if tensor["name"].endswith("running_var") else -1
            tensors["parameter"][tensor["name"]] = random.uniform(least, 1, shape).astype(np.float32)
        elif tensor["role"] == "input":
            # Some indices are out of range.
            kinds = {"f32": ("<f4", 0, 1), "f16": ("<f2", 0, 1), "i32": ("<i4", -2, 9), "u8": ("u1", 0, 256)}
            dtype, least, most = kinds[tensor["type"]]
            tensors["input"][tensor["name"]] = random.uniform(least, most, shape).astype(dtype)
    weights, inputs = Path(f"{name}.weights"), Path(f"{name}.in.safetensors")
    write_safetensors(weights, tensors["parameter"])
    write_safetensors(inputs, tensors["input"])

    subjects = []
    for entry in entries:
        result = Path(f"{name}.{entry}.safetensors")
        run("nnc-run", name, entry, "--weights", weights, "--input", inputs, "--seed", SEED, "--save", result)
        parameters = pack(variant, tensors["parameter"])
        expected = read_safetensors(result)[0]
        subjects.append(
            Subject(f"{name}_{entry}", model, entry, weights, parameters, tensors["input"], expected, ROWS, 2e-5)
        )
    return subjects


def packed(subject, *flags, entries=()):
    """The subject, with the compact buffer that a bundle with these further entries writes."""
    entry = f"{subject.entry}.pack"
    run(
        "nnc",
        subject.model,
        "--target=cpu",
        "--variant=baseline",
        f"--entries={','.join([entry, *entries])}",
        "-o",
        "packer",
        *flags,
    )
    run("nnc-run", "packer", entry, "--weights", subject.weights, "--save", "packed.raw")
    return replace(subject, parameters=np.fromfile("packed.raw", np.uint32))


def from_case(name, with_buffer=True):
    """The values that PyTorch gave a conformance case. Without a buffer, no bundle is compiled."""
    case = Case(CASES / f"{name}.yaml", *read_safetensors(CASES / f"{name}.safetensors"))
    parts = {
        part.removeprefix("entry."): part for part in case.tolerances() if part == "infer" or part.startswith("entry.")
    }
    weights, values = Path(f"{name}.weights"), case.under("weights")
    write_safetensors(weights, values)
    parameters = (
        pack(build(case.model, name, ["prepare"]), values) if with_buffer and values else np.zeros(1, np.float32)
    )
    return [
        Subject(
            f"{name}_{entry.replace('.', '_')}",
            case.model,
            entry,
            weights,
            parameters,
            case.inputs(part),
            case.under(part),
            int(case.metadata["batch"]),
            case.tolerances()[part],
        )
        for entry, part in parts.items()
    ]
