"""Runs clang-tidy in parallel, leaving out the sources that have passed before with the same contents.

Runs in the repository's root, after a build: that makes the precompiled header, and finds what each source includes.
"""

import argparse
import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path.cwd()
BUILD = ROOT / "build"
TIDY = ["clang-tidy-22", "--quiet", "-p", "build"]


@dataclass(frozen=True)
class Source:
    path: Path
    commands: list[str] = field(default_factory=list)
    reads: set[Path] = field(default_factory=set)  # The project's own files, generated ones too.


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def files_read() -> dict[str, set[Path]]:
    """For each object file, the project's files that its last compilation read."""
    reads: dict[str, set[Path]] = {}
    for record in output_of("ninja", "-C", "build", "-t", "deps").strip().split("\n\n"):
        heading, *lines = record.splitlines()
        paths = [Path(os.path.normpath(BUILD / line.strip())) for line in lines]
        # CMake's wrappers of the precompiled header are left out, as they hold this clone's path.
        own = {path for path in paths if path.is_relative_to(ROOT) and "cmake_pch" not in path.name}
        reads[heading.partition(": ")[0]] = own
    return reads


def find_sources() -> list[Source]:
    reads = files_read()
    sources: dict[Path, Source] = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        path, words = Path(entry["file"]), shlex.split(entry["command"])
        source = sources.setdefault(path, Source(path))
        source.commands.append(entry["command"])
        source.reads.update(reads.get(words[words.index("-o") + 1], ()))
    return [source for path, source in sources.items() if not path.is_relative_to(BUILD)]


@functools.cache
def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def fingerprint(source: Source, version: str) -> str:
    """Changes with whatever could change the verdict, but is the same in every clone."""
    settings = {folder / ".clang-tidy" for folder in source.path.parents}
    files = [f"{path} {digest(path)}" for path in sorted(source.reads | settings) if path.exists()]
    text = "\n".join([version, *TIDY, *source.commands, *files])
    return hashlib.sha256(text.replace(str(ROOT), "").encode()).hexdigest()


def check(source: Source, mark: Path) -> bool:
    done = subprocess.run([*TIDY, str(source.path)], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode != 0:
        print(done.stdout, end="", flush=True)
    elif source.reads:  # Otherwise it was never compiled, and the fingerprint misses its contents.
        mark.touch()
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, required=True, metavar="DIR", help="remembers what has passed")
    parser.add_argument("files", type=Path, nargs="+", help="a header stands for the sources that include it")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)

    wanted = {path.resolve() for path in options.files}
    version = output_of(TIDY[0], "--version").splitlines()[0]
    sources = [source for source in find_sources() if wanted & {source.path, *source.reads}]
    marked = [(source, options.cache / fingerprint(source, version)) for source in sources]
    changed = [(source, mark) for source, mark in marked if not mark.exists()]
    print(f"clang-tidy: checking {len(changed)} of {len(sources)} sources", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(lambda job: check(*job), changed))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
