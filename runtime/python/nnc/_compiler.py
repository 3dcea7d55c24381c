"""Runs the compiler."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._bundle import Bundle
from ._errors import CompileError, warn

Description = str | os.PathLike[str] | Mapping[str, Any]
Defines = Mapping[str, int | float | bool]


@dataclass(frozen=True)
class Source:
    """A model's file, or its text and the folder from which its paths start."""

    path: Path
    text: str | None = None

    @staticmethod
    def of(model: Description) -> Source:
        if not isinstance(model, Mapping):
            return Source(Path(model).absolute())
        try:
            return Source(Path.cwd(), json.dumps(model, indent=1, ensure_ascii=False, default=_as_json))
        except (TypeError, ValueError) as problem:
            raise CompileError(f"the model holds what a model file cannot: {problem}") from None


def is_description(model: object) -> bool:
    """As against a bundle."""
    if not isinstance(model, str | os.PathLike):
        return isinstance(model, Mapping)
    path = Path(model)
    return not path.is_dir() and (path.suffix.lower() in (".yaml", ".yml", ".onnx") or path.is_file())


def compile(
    model: Description,
    target: str,
    path: str | os.PathLike[str],
    *,
    entries: Iterable[str] = (),
    defines: Defines | None = None,
) -> Bundle:
    """Writes the bundle of a model file, an ONNX file or a dict, as the command `nnc` does."""
    run_compiler(Source.of(model), [*flags_for(target, entries, defines), "-o", str(Path(path).absolute())])
    return Bundle(path)


def flags_for(target: str, entries: Iterable[str], defines: Defines | None) -> list[str]:
    names = [entries] if isinstance(entries, str) else entries
    settings = (f"-D{name}={value}" for name, value in (defines or {}).items())
    return [f"--target={target}", *(f"--entries={name}" for name in names), *settings]


def find_compiler() -> Path:
    own = Path(__file__).parent / "bin/nnc"
    if found := own if own.is_file() else shutil.which("nnc"):
        return Path(found)
    raise CompileError("this package holds no compiler, and there is no nnc on PATH; install the whole wheel")


def run_compiler(source: Source, flags: Sequence[str]) -> None:
    is_file = source.text is None
    done = subprocess.run(
        [find_compiler(), source.path if is_file else "-", *flags],
        input=(source.text or "").encode(errors="backslashreplace"),
        cwd=None if is_file else source.path,
        capture_output=True,
    )
    said = done.stderr.decode(errors="replace").strip()
    if done.returncode:
        raise CompileError(said or f"the compiler ended with status {done.returncode}")
    if "warning: " in said:
        warn(said)


def _as_json(value: Any) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else os.fspath(value)
