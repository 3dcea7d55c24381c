#!/usr/bin/env python3
"""Runs the conformance cases through the Python package, on a device that stays open. See README.md."""

from __future__ import annotations

import argparse
import functools
import multiprocessing
import sys
import tempfile
from pathlib import Path

import nnc

import run as conformance
from run import Case, Tensors


@functools.cache
def open_device(api: str, name: str | None) -> nnc.Device:
    return nnc.Device(api, name)


def results_of(case: Case, part: str, bundle: Path, options: argparse.Namespace) -> Tensors:
    device = open_device(options.target, options.device)
    workgroups = int(case.metadata["workgroups"]) if "workgroups" in case.metadata else None
    seed = nnc.Bundle(bundle).train.seed
    with nnc.Model(bundle, device, seed=seed, workgroups=workgroups) as model:
        if weights := case.under("weights"):
            model.set_weights(weights)
        known = {tensor.name for entry in model.entries.values() for tensor in entry.reads}
        inputs = {name: array for name, array in case.inputs(part).items() if name in known}
        if part != "train":
            return model.call(part.removeprefix("entry."), inputs)
        model.fit(inputs, steps=int(case.metadata["steps"]), batch=int(case.metadata["batch"]), shuffle=False)
        return model.get_weights()


def problems_of(case: Case, part: str, bundle: Path, options: argparse.Namespace) -> list[str]:
    try:
        first, second = (results_of(case, part, bundle, options) for _ in range(2))
    except nnc.Error as error:
        return [str(error)]
    unsteady = [name for name in first if first[name].tobytes() != second[name].tobytes()]
    return conformance.wrong_tensors(case, part, first) + [f"{name} differs between two runs" for name in unsteady]


def check_case(model: Path, options: argparse.Namespace) -> list[str]:
    case = Case(model, *conformance.read_safetensors(model.with_suffix(".safetensors")))
    with tempfile.TemporaryDirectory(prefix="nnc-conformance-") as work:
        bundle = options.bundles / options.target / model.stem if options.bundles else Path(work)
        if not options.bundles:
            try:
                conformance.compile_case(case, bundle, options)
            except conformance.Failure as failure:
                return [f"FAIL {model.stem} compile: {failure}"]
        return [
            f"FAIL {model.stem} {part}: {problem}"
            for part in case.tolerances()
            for problem in problems_of(case, part, bundle, options)[:1]
        ]


def main() -> int:
    parser = conformance.make_common_parser(__doc__)
    parser.add_argument("--cases", type=Path, default=Path(__file__).parent / "cases", metavar="DIR")
    parser.add_argument("--bundles", type=Path, metavar="DIR", help="run what run.py --compile-to wrote")
    options = parser.parse_args()
    names = conformance.selected([model.stem for model in options.cases.glob("*.yaml")], options)
    models = [options.cases / f"{name}.yaml" for name in sorted(names)]

    failed = 0
    with multiprocessing.Pool(options.jobs) as pool:
        for lines in pool.imap_unordered(functools.partial(check_case, options=options), models):
            failed += bool(lines)
            for line in lines:
                print(line, flush=True)
    print(f"{len(models) - failed} passed, {failed} failed")
    return 1 if failed or not models else 0


if __name__ == "__main__":
    sys.exit(main())
