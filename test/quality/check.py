#!/usr/bin/env python3
"""Trains the larger examples to the end, and checks what they reach. Needs NumPy.

    check.py --bin build/bin --target cpu

For a machine with a GPU but no compiler, first pack the bundles and their data into a folder:

    check.py --bin build/bin --target cuda --pack PACKED     where nnc is
    check.py --bin DIR --target cuda --bundles PACKED        where nnc-run and the GPU are
"""

from __future__ import annotations

import argparse
import json
import shlex
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from goals import GOALS, SHORT_GOALS
from trial import Failure, Trial, output_of

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def compile_example(name: str, bundle: Path, options: argparse.Namespace) -> None:
    model = EXAMPLES / f"{name}.yaml"
    choice = [f"--target={options.target}", *([f"--variant={options.variant}"] if options.variant else [])]
    output_of(options.bin / "nnc", model, *choice, "--entries=fit,eval,infer", "-o", bundle)


def file_sources(manifest: dict[str, Any]) -> list[dict[str, Any]]:
    return [source for split in manifest.get("data", {}).values() for source in split.values() if "file" in source]


def move_data(bundle: Path, folders: list[Path]) -> None:
    """Points each data source at the file of the same name in the first folder that has one."""
    path = bundle / "manifest.json"
    manifest = json.loads(path.read_text())
    for source in file_sources(manifest):
        places = [folder / Path(source["file"]).name for folder in folders]
        source["file"] = next((str(place.resolve()) for place in places if place.exists()), source["file"])
    path.write_text(json.dumps(manifest))


def pack(name: str, options: argparse.Namespace) -> bool:
    bundle = options.pack / options.target / name
    compile_example(name, bundle, options)
    (options.pack / "data").mkdir(exist_ok=True)
    for source in file_sources(json.loads((bundle / "manifest.json").read_text())):
        shutil.copyfile(source["file"], options.pack / "data" / Path(source["file"]).name)
    return True


def check(name: str, options: argparse.Namespace) -> bool:
    goal = (GOALS | SHORT_GOALS if options.short else GOALS)[name]
    with tempfile.TemporaryDirectory(prefix="nnc-quality-") as work:
        bundle = Path(work) / name
        if options.bundles:
            shutil.copytree(options.bundles / options.target / name, bundle, copy_function=shutil.copyfile)
            move_data(bundle, [*options.data, options.bundles / "data"])
        else:
            compile_example(name, bundle, options)
            move_data(bundle, options.data)
        if options.pictures:
            options.pictures.mkdir(parents=True, exist_ok=True)

        trial = Trial(options.bin / "nnc-run", bundle, shlex.split(options.run_args), options.pictures)
        verdicts = []
        for figure in goal(trial):
            verdicts.append(figure.is_met)
            print(
                f"{'PASS' if figure.is_met else 'FAIL'} {name}: {figure} ({trial.precision}, {trial.effort})",
                flush=True,
            )
        return all(verdicts)


def attempt(name: str, options: argparse.Namespace) -> bool:
    try:
        return pack(name, options) if options.pack else check(name, options)
    except (Failure, OSError) as error:
        print(f"FAIL {name}: {error}", flush=True)
        return False


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--bin", type=Path, required=True, metavar="DIR", help="holds nnc and nnc-run")
    parser.add_argument("--target", required=True, help="one target, for nnc")
    parser.add_argument("--variant", metavar="NAME", help="compile only this variant")
    stages = parser.add_mutually_exclusive_group()
    stages.add_argument("--pack", type=Path, metavar="DIR", help="write DIR/TARGET/MODEL and DIR/data, and run nothing")
    stages.add_argument("--bundles", type=Path, metavar="DIR", help="run DIR/TARGET/MODEL, and compile nothing")
    parser.add_argument("--data", type=Path, action="append", default=[], metavar="DIR", help="look here for data")
    parser.add_argument("--only", choices=GOALS, action="append", help="only this example; may be repeated")
    parser.add_argument("--short", action="store_true", help="shorten what takes minutes on a CPU")
    parser.add_argument("--pictures", type=Path, metavar="DIR", help="draw the results here")
    parser.add_argument("--run-args", default="", metavar="ARGS", help="for nnc-run: --run-args='--device 1'")
    options = parser.parse_args()
    options.bin = options.bin.absolute()

    verdicts = [attempt(name, options) for name in options.only or GOALS]
    print(f"{verdicts.count(True)} {'packed' if options.pack else 'passed'}, {verdicts.count(False)} failed")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
