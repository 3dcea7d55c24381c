"""Runs clang-tidy in parallel, leaving out the sources that have passed before with the same contents.

Runs in the repository's root, after a build: that makes the precompiled header, and finds what each source includes.
"""

import argparse
import functools
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path.cwd()
BUILD = ROOT / "build"
TIDY = ["clang-tidy-22", "--quiet", "-p", "build"]


@dataclass(frozen=True)
class Source:
    path: Path
    commands: list[str]
    reads: set[Path]  # The project's own files, generated ones included.


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def files_read() -> dict[Path, set[Path]]:
    """For each source, the files under ROOT that its last compilation read."""
    reads: dict[Path, set[Path]] = {}
    for record in output_of("ninja", "-C", "build", "-t", "deps").split("\n\n"):
        names = [line.strip() for line in record.splitlines() if line.startswith(" ")]
        own = [BUILD / name for name in names if name.startswith(str(ROOT)) or not name.startswith("/")]
        if own:
            # The source comes first. CMake's files for the precompiled header hold this clone's path.
            reads.setdefault(own[0], set()).update(path.resolve() for path in own if "cmake_pch" not in path.name)
    return reads


def find_sources() -> list[Source]:
    commands: dict[Path, list[str]] = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        commands.setdefault(Path(entry["file"]), []).append(entry["command"])
    reads = files_read()
    return [Source(path, commands[path], reads.get(path, set())) for path in commands if BUILD not in path.parents]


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
