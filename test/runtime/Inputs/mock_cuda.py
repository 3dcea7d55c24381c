"""Bundles for libcuda.c, the mock of CUDA's driver."""

import subprocess
from pathlib import Path
from typing import Any


def disguise_as_cuda(folder: Path, variant: dict[str, Any]) -> None:
    """The mock of CUDA runs the kernels of a CPU bundle, each from a library that its "PTX" names."""
    for entry in variant["entries"].values():
        entry.pop("loop", None)
        for dispatch in entry["dispatches"]:
            kernel = variant["kernels"][dispatch["kernel"]]
            library = (folder / kernel["file"]).with_suffix(".so").resolve()
            if kernel["file"].endswith(".ptx"):
                continue
            subprocess.run(["ld.lld", "-shared", folder / kernel["file"], "-o", library], check=True)
            kernel["file"] = library.with_suffix(".ptx").name
            counts = f"{len(dispatch['bindings'])} {len(dispatch.get('words', []))}"
            (folder / kernel["file"]).write_text(f".version cpu {counts} {library}")
    variant["requires"] = {}
