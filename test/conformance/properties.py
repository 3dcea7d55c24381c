#!/usr/bin/env python3
"""Checks what the conformance cases leave out, through `nnc` and `nnc-run`. See README.md."""

from __future__ import annotations

import argparse
import shutil
import sys
import traceback
from pathlib import Path

from checks import CHECKS, Bundle, Check
from run import (
    Failure,
    execute,
    make_parser,
    run_all,
    selected,
)


def perform(item: Check, work: Path, options: argparse.Namespace) -> list[str]:
    """Says what failed, if anything did. `work` is kept only then."""
    work.mkdir()
    store = options.bundles or options.compile_to
    folder = work / "bundle"
    kept = store / options.target / item.name if store else folder
    try:
        if not options.bundles:
            model = work / "model.yaml"
            model.write_text(item.model)
            shutil.rmtree(kept, ignore_errors=True)
            kept.parent.mkdir(parents=True, exist_ok=True)
            command = [str(options.bin / "nnc"), str(model), f"--target={options.target}", "-o", str(kept)]
            command += ["--variant", options.variant] if options.variant else []
            execute([*command, *item.flags], options.timeout)
        if options.bundles:
            shutil.copytree(kept, folder)  # `play` adds to the manifest.
        if not options.compile_to:
            item.body(Bundle(folder, options))
    except (Failure, OSError) as failure:
        return [f"FAIL {item.name}: {failure}"]
    except AssertionError as failure:
        line = traceback.extract_tb(failure.__traceback__)[1].lineno
        return [f"FAIL {item.name}, line {line}: {failure}; its files are in {work}"]
    shutil.rmtree(work)
    return []


def main() -> int:
    options = make_parser(__doc__).parse_args()
    names = selected([item.name for item in CHECKS], options)
    checks = [item for item in CHECKS if item.name in names]
    return run_all(checks, lambda item, work: perform(item, work / item.name, options), options.jobs)


if __name__ == "__main__":
    sys.exit(main())
