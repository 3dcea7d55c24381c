"""Runs clang-tidy in parallel, leaving out the sources that have passed before with the same contents.

Runs in the repository's root, after a build: that makes the precompiled header, and finds what each source includes.
"""

import argparse
import functools
import hashlib
import json
import math
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path.cwd()
BUILD = ROOT / "build"
TIDY = ["clang-tidy-22", "--quiet", "-p", "build"]
MOST_IN_BATCH = 12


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


def batches_of(sources: list[Source]) -> list[list[Source]]:
    """Sources of one folder and one target, with the same flags. The largest batches come first."""
    alike: dict[tuple[Path, str], list[Source]] = {}
    for source in sources:
        flags = "\n".join(source.commands).replace(source.path.name, "")
        alike.setdefault((source.path.parent, flags), []).append(source)
    batches = []
    for group in alike.values():
        count = math.ceil(len(group) / MOST_IN_BATCH)
        batches += [group[first::count] for first in range(count)]
    return sorted(batches, key=len, reverse=True)


def failures_in(batch: list[Source]) -> list[Source]:
    """Reading the headers takes most of the time, so a batch is checked as one file.

    Its sources' private names may clash, so only a source that fails by itself is at fault.
    """
    others = [f"--extra-arg={word}" for source in batch[1:] for word in ("-Xclang", f"-include{source.path}")]
    done = subprocess.run(
        [*TIDY, *others, str(batch[0].path)], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    if done.returncode == 0:
        return []
    if len(batch) == 1:
        print(done.stdout, end="", flush=True)
        return batch
    named = {Path(path) for path in re.findall(r"^(\S+?):\d+:\d+: error:", done.stdout, re.MULTILINE)}
    suspects = [source for source in batch if source.path in named]
    if len(suspects) in (0, len(batch)):
        suspects = batch[::2]
    return failures_in(suspects) + failures_in([source for source in batch if source not in suspects])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, required=True, metavar="DIR", help="remembers what has passed")
    parser.add_argument("files", type=Path, nargs="+", help="a header stands for the sources that include it")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)

    wanted = {path.resolve() for path in options.files}
    version = output_of(TIDY[0], "--version").splitlines()[0]
    sources = [source for source in find_sources() if wanted & {source.path, *source.reads}]
    marks = {source.path: options.cache / fingerprint(source, version) for source in sources}
    changed = [source for source in sources if not marks[source.path].exists()]
    print(f"clang-tidy: checking {len(changed)} of {len(sources)} sources", flush=True)

    def check(batch: list[Source]) -> bool:
        failures = failures_in(batch)
        for source in batch:
            # One that reads nothing was never compiled, and its fingerprint misses its contents.
            if source.reads and source not in failures:
                marks[source.path].touch()
        return not failures

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(check, batches_of(changed)))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
