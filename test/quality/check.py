#!/usr/bin/env python3
"""Trains the examples that have real data to the end, and checks what they reach. Needs only Python.

On a machine with a GPU but no compiler, give it the bundles from tools/build-benchmarks, and the data:
    check.py --bin DIR --target cuda --bundles BUNDLES --data examples --data fashion-mnist
"""

from __future__ import annotations

import argparse
import json
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Goal:
    measure: str  # `loss`, or a metric.
    wording: str
    is_met: Callable[[float], bool]


# docs/performance.md has what PyTorch reaches.
GOALS = {
    "image_fit": Goal("loss", "under 0.003", lambda loss: loss < 0.003),
    "fashion_mlp": Goal("accuracy", "0.87 or more", lambda accuracy: accuracy >= 0.87),
}


class Failure(Exception):
    pass


def output_of(*words: str | Path) -> str:
    command = [str(word) for word in words]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        raise Failure(f"exit status {done.returncode} from {shlex.join(command)}\n{done.stderr}")
    return done.stdout


def move_data(bundle: Path, folders: list[Path]) -> None:
    """Points each data source at the file of the same name in the first folder that has one."""
    path = bundle / "manifest.json"
    manifest = json.loads(path.read_text())
    sources = [source for split in manifest["data"].values() for source in split.values() if "file" in source]
    for source in sources:
        places = [folder / Path(source["file"]).name for folder in folders]
        source["file"] = next((str(place.resolve()) for place in places if place.exists()), source["file"])
    path.write_text(json.dumps(manifest))


def train(name: str, bundle: Path, options: argparse.Namespace) -> dict[str, Any]:
    if options.bundles:
        shutil.copytree(options.bundles / options.target / name, bundle, copy_function=shutil.copyfile)
    else:
        model = Path(__file__).resolve().parents[2] / "examples" / f"{name}.yaml"
        output_of(options.bin / "nnc", model, f"--target={options.target}", "-o", bundle)
    move_data(bundle, options.data)
    return dict(
        json.loads(output_of(options.bin / "nnc-run", bundle, "train", "--json", *shlex.split(options.run_args)))
    )


def check(name: str, options: argparse.Namespace) -> bool:
    try:
        with tempfile.TemporaryDirectory(prefix="nnc-quality-") as work:
            result = train(name, Path(work) / name, options)
    except (Failure, OSError) as error:
        print(f"FAIL {name}: {error}", flush=True)
        return False
    goal = GOALS[name]
    value = {**result["metrics"], "loss": result["loss"]}.get(goal.measure)
    met = isinstance(value, (int, float)) and goal.is_met(value)
    effort = f"{result['steps']} steps in {result['seconds']:.2f} s"
    print(f"{'PASS' if met else 'FAIL'} {name}: {goal.measure} {value}, wanted {goal.wording} ({effort})", flush=True)
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--bin", type=Path, required=True, metavar="DIR", help="holds nnc and nnc-run")
    parser.add_argument("--target", required=True, help="passed to nnc")
    parser.add_argument("--bundles", type=Path, metavar="DIR", help="run DIR/TARGET/MODEL, and compile nothing")
    parser.add_argument("--data", type=Path, action="append", default=[], metavar="DIR", help="look here for data")
    parser.add_argument("--only", choices=GOALS, help="only this model")
    parser.add_argument("--run-args", default="", metavar="ARGS", help="for nnc-run: --run-args='--seed 1'")
    options = parser.parse_args()
    options.bin = options.bin.absolute()

    verdicts = [check(name, options) for name in ([options.only] if options.only else GOALS)]
    print(f"{verdicts.count(True)} passed, {verdicts.count(False)} failed")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
