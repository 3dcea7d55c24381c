"""Runs clang-tidy in parallel, leaving out the sources that have passed before with the same contents.

Runs in the repository's root, after a build: that makes the precompiled header, and finds what each source includes.
"""

import argparse
import functools
import hashlib
import json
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
MOST_IN_BATCH = 24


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


@functools.cache
def private_names(path: Path) -> set[str]:
    """What another source might define too. It is a guess, from lines that clang-format starts in the first column."""
    text = path.read_text()
    private = re.findall(r"(?ms)^namespace \{$.*?^\} // namespace$|^static [^\n]*", text)
    declaration = r"(?m)^(?!namespace|template|using [^=\n]*;)\w[^\n(={;]*?(\w+)(?: final)?(?:\(| ?[={;]| : )"
    outermost = "".join(re.findall(r"(?m)^namespace (\S+) \{", text)[:1])
    names = {f"{outermost}::{name}" for name in re.findall(declaration, "\n".join(private))}
    # Entry points, and the helpers that TableGen numbers from 1 for each dialect.
    return names | set(re.findall(r"\bmain\(|LLVMFuzzerTestOneInput|GET_OP_CLASSES", text))


def batches_of(sources: list[Source]) -> list[list[Source]]:
    """Sources that are likely to compile as one file. The largest batches come first."""
    alike: dict[tuple[str, ...], list[list[Source]]] = {}
    for source in sorted(sources, key=lambda source: source.path):
        flags = [command.partition(" -o ")[0] for command in source.commands]
        # A using-directive would reach the sources that follow. C is quick to check, and has no namespaces.
        directives = sorted(set(re.findall(r"(?m)^using namespace .*", source.path.read_text())))
        batches = alike.setdefault((str(source.path),) if source.path.suffix == ".c" else (*flags, *directives), [])
        names = private_names(source.path)
        for batch in batches:
            if len(batch) < MOST_IN_BATCH and not any(names & private_names(other.path) for other in batch):
                batch.append(source)
                break
        else:
            batches.append([source])
    return sorted((batch for batches in alike.values() for batch in batches), key=len, reverse=True)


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
