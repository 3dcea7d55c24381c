"""Keeps compiled models on disk. Each has a folder, with its bundle and a stamp of what that was made from."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ._bundle import Bundle
from ._compiler import Source, find_compiler, run_compiler
from ._errors import BundleError

_MOST_BYTES = 4 << 30
_STAMP = "stamp.json"


def cached_bundle(source: Source, flags: Sequence[str], files: Mapping[str, str] | None = None) -> tuple[Bundle, str]:
    """Also gives a digest of the files that it was made from. `files` has the text for each flag that takes a file."""
    compiler = find_compiler().stat()
    request = [compiler.st_size, compiler.st_mtime_ns, str(source.path), source.text, flags, files]
    home = _home()
    folder = home / _digest(json.dumps(request).encode()) if home else None
    if folder and (found := _load(folder)):
        return found
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=home) as name:
        draft = Path(name, "model")
        made = _build(draft, source, flags, files or {})
        if folder:
            shutil.rmtree(folder, ignore_errors=True)
            with contextlib.suppress(OSError):  # Another process has been quicker, or is tidying up.
                draft.rename(folder)
                made[0].folder = folder / "bundle"
                _evict(folder.parent)
    return made


def _home() -> Path | None:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "nnc/models")
    if not (home := os.environ.get("NNC_MODEL_CACHE", str(usual))):
        return None
    with contextlib.suppress(OSError):
        os.makedirs(home, mode=0o700, exist_ok=True)
    return Path(home).absolute() if os.access(home, os.W_OK) else None


def _load(folder: Path) -> tuple[Bundle, str] | None:
    with contextlib.suppress(OSError, ValueError, TypeError, BundleError):
        stamp = (folder / _STAMP).read_bytes()
        if stamp == _stamp_of(json.loads(stamp)):
            os.utime(folder)
            return Bundle(folder / "bundle"), _digest(stamp)
    return None


def _build(folder: Path, source: Source, flags: Sequence[str], files: Mapping[str, str]) -> tuple[Bundle, str]:
    folder.mkdir()
    for flag, text in files.items():
        (folder / flag).write_text(text)
    start = time.time_ns()
    named = [f"--{flag}={folder / flag}" for flag in (*files, "depfile")]
    run_compiler(source, [*flags, *named, "-o", str(folder / "bundle")])
    words = re.findall(r"(?:\\[ #]|[^ ])+", os.fsdecode((folder / "depfile").read_bytes()).removesuffix("\n"))
    paths = [re.sub(r"\\([ #])|\$(\$)", r"\1\2", word) for word in words[1:]]
    stamp = _stamp_of(paths)
    # A file that changed meanwhile may not be what was compiled.
    if not any(start < os.stat(path).st_mtime_ns <= time.time_ns() for path in paths):
        (folder / _STAMP).write_bytes(stamp)
    return Bundle(folder / "bundle"), _digest(stamp)


def _stamp_of(paths: Iterable[str]) -> bytes:
    return json.dumps({path: _digest(Path(path).read_bytes()) for path in paths}).encode()


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _evict(home: Path) -> None:
    """Those that were used longest ago go first, and the latest always stays."""
    folders = [
        path for path in home.iterdir() if re.fullmatch("[0-9a-f]{32}", path.name) and (path / "depfile").exists()
    ]
    total = 0
    for age, folder in enumerate(sorted(folders, key=os.path.getmtime, reverse=True)):
        total += sum(file.stat().st_size for file in folder.rglob("*"))
        if age and total > _MOST_BYTES:
            shutil.rmtree(folder, ignore_errors=True)
