"""What a check is, and how it reaches its bundle."""

from __future__ import annotations

import argparse
import fnmatch
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable

import numpy as np

from run import Tensors, execute_runner, mismatch, read_safetensors, write_safetensors


@dataclass
class Bundle:
    folder: Path
    options: argparse.Namespace
    runs: int = 0

    def manifest(self) -> Any:
        return json.loads((self.folder / "manifest.json").read_text())

    def run(self, entry: str, *flags: str, inputs: Tensors | None = None, weights: Tensors | None = None) -> Tensors:
        """What `nnc-run ENTRY` saves, with the flags added. Without `weights`, it uses the initial ones."""
        self.runs += 1
        stem = f"{self.folder}.{self.runs}"
        command = [str(self.options.bin / "nnc-run"), str(self.folder), entry, *flags, "--save", f"{stem}.out"]
        if not weights and entry not in ("init", "train") and not any(flag.startswith("--seed") for flag in flags):
            command.append(f"--seed={self.manifest().get('train', {}).get('seed', 0)}")
        for flag, tensors in (("input", inputs), ("weights", weights)):
            if tensors:
                write_safetensors(Path(f"{stem}.{flag}"), tensors)
                command += [f"--{flag}", f"{stem}.{flag}"]
        execute_runner(command, Path(stem), self.options)
        return read_safetensors(Path(f"{stem}.out"))[0]

    def play(self, entries: str, *flags: str, inputs: Tensors | None = None, weights: Tensors | None = None) -> Tensors:
        """Runs entries one after another on one model, as a host would: as one entry that has all their dispatches."""
        manifest = self.manifest()
        for variant in manifest["variants"]:
            parts = [variant["entries"][name] for name in entries.split()]
            variant["entries"]["played"] = {
                "reads": sorted({tensor for part in parts for tensor in part["reads"]}),
                "writes": sorted({tensor for part in parts for tensor in part["writes"]}),
                "dispatches": [dispatch for part in parts for dispatch in part["dispatches"]],
            }
        (self.folder / "manifest.json").write_text(json.dumps(manifest))
        return self.run("played", *flags, inputs=inputs, weights=weights)

    def initial(self, *flags: str) -> Tensors:
        return self.run("init", *flags)


@dataclass(frozen=True)
class Check:
    name: str
    model: str
    flags: tuple[str, ...]
    body: Callable[[Bundle], None]


CHECKS: list[Check] = []


def check(model: str, *flags: str, name: str = "") -> Callable[[Callable[[Bundle], None]], Callable[[Bundle], None]]:
    """Registers a function of the bundle that nnc makes of this model, with these flags."""

    def register(body: Callable[[Bundle], None]) -> Callable[[Bundle], None]:
        CHECKS.append(Check(name or body.__name__, model, flags, body))
        return body

    return register


def expect(got: Tensors, want: dict[str, Any], tolerance: float = 1e-5, origin: Tensors | None = None) -> None:
    """As for the conformance cases. A tolerance of 0 asks for equality."""
    assert want, "nothing is expected"
    for name, value in want.items():
        problem = mismatch(got.get(name), np.asarray(value), tolerance, origin[name] if origin else None)
        assert not problem, f"{name} {problem}"


def normal(**shapes: tuple[int, ...]) -> Tensors:
    random = np.random.default_rng(0)
    return {name: random.normal(size=shape).astype("f4") for name, shape in shapes.items()}


def named(tensors: Tensors, pattern: str) -> Tensors:
    return {name: tensor for name, tensor in tensors.items() if fnmatch.fnmatchcase(name, pattern)}
