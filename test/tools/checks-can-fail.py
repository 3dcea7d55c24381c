# RUN: %python %s
# END.
"""Reads the other tests for checks that would pass whatever the compiler did."""

import ast
import re
import sys
from collections.abc import Iterator
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
ROOT = TESTS.parent
LIT_KEYWORDS = {"RUN", "DEFINE", "REDEFINE", "REQUIRES", "COM"}


def text_of(*patterns: str) -> str:
    return "\n".join(path.read_text() for pattern in patterns for path in ROOT.glob(pattern))


DIALECTS = {folder.name: text_of(f"dialects/{folder.name}/*.td") for folder in ROOT.glob("dialects/*/")}
DIALECTS = {name: definitions for name, definitions in DIALECTS.items() if definitions}
COMPILER = text_of(
    *(f"{top}/**/*.{end}" for top in ("compiler", "dialects", "passes", "targets") for end in ("cpp", "h", "td"))
)
RUNTIME = text_of(*(f"{top}/**/*.{end}" for top in ("runtime", "tools") for end in ("cpp", "h")))


def unknown_operations(text: str) -> Iterator[str]:
    """What looks like the name of an op, a type or an attribute, and is none. A backslash may escape its dot."""
    for dialect, name in re.findall(rf"(?<![\w./%-])({'|'.join(DIALECTS)})\\?\.([a-z]\w*)", text):
        attributes = re.findall(r"\$(\w+)", "".join(re.findall(r"discardableAttrs = [^;]*", DIALECTS[dialect])))
        # Passes have attributes of their own. A checkpoint's keys and Python's modules look like those of nnc.
        is_other = f'"{dialect}.{name}"' in COMPILER + RUNTIME or (ROOT / "runtime/python" / dialect / name).exists()
        if f'"{name}"' not in DIALECTS[dialect] and name not in attributes and not is_other:
            yield f"the dialects have no {dialect}.{name}"


def stale_negative_checks(text: str) -> Iterator[str]:
    """A check that something is absent passes for ever once that thing is renamed."""
    negative = re.compile(r"""-NOT: *(.*)|implicit-check-not[= ]('.*?'|".*?"|\S+)|not grep (.*)""")
    known = COMPILER + negative.sub("", text)
    for match in negative.finditer(text):
        pattern = "".join(match.groups(""))
        yield from unknown_operations(pattern)
        for word in re.findall(r"(?<![\w@%])[a-z]*(?:_[a-z]+)+\b", pattern):
            if word not in known:
                yield f"neither the compiler nor this test writes '{word}'"


def unused_prefixes(text: str) -> Iterator[str]:
    commands = "\n".join(re.findall(r"\b(?:RUN|DEFINE):.*", text))
    used = {name for names in re.findall(r"check-prefix(?:es)?[= ]([\w,-]+)", commands) for name in names.split(",")}
    if any("check-prefix" not in call for call in re.findall(r"FileCheck[^|\n]*", commands.replace("\\\n", ""))):
        used.add("CHECK")
    directive = r"(?m)^[ /#]*([A-Z][A-Z0-9_-]+?)(?:-(?:NEXT|SAME|NOT|DAG|LABEL|EMPTY|COUNT-\d+))?(?:\{LITERAL\})?:"
    for prefix in sorted(set(re.findall(directive, text)) - used - LIT_KEYWORDS):
        yield f"no FileCheck reads the prefix {prefix}"


def conditions(text: str) -> Iterator[str]:
    """tools/test counts the tests that wait for --all. Nothing else may leave a test or a line out."""
    script = text.partition("END.\n")[0]
    for found in re.findall(r"%if\b|\b(?:UNSUPPORTED|XFAIL|ALLOW_RETRIES):|\bREQUIRES:(?! all-tests$)", script, re.M):
        yield f"'{found}' could hide a failure"


def idle_python(text: str) -> Iterator[str]:
    nodes = list(ast.walk(module := ast.parse(text)))
    named = {node.id for node in nodes if isinstance(node, ast.Name)}
    for item in module.body:
        if isinstance(item, ast.FunctionDef) and not item.decorator_list and item.name not in named:
            yield f"nothing calls {item.name}"
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield from unknown_operations(node.value)


def faults_in(text: str, is_python: bool) -> list[str]:
    faults = [*stale_negative_checks(text), *unused_prefixes(text), *conditions(text)]
    return faults + (list(idle_python(text)) if is_python else [])


for planted, is_python, fault in [
    ("RUN: FileCheck %s\nCHECK-NOT: tile.gone", False, "the dialects have no tile.gone"),
    (
        "RUN: FileCheck %s --implicit-check-not=long_gone",
        False,
        "neither the compiler nor this test writes 'long_gone'",
    ),
    ("RUN: FileCheck %s --check-prefix=ONE\nCHECK-NEXT: x", False, "no FileCheck reads the prefix CHECK"),
    ("RUN: %if tool %{ tool %}", False, "'%if' could hide a failure"),
    ("def forgotten(): pass", True, "nothing calls forgotten"),
    (r"text.count('thread\\.gone')", True, "the dialects have no thread.gone"),
]:
    assert faults_in(planted, is_python) == [fault], (planted, faults_in(planted, is_python))

files = [path for path in sorted(TESTS.rglob("*")) if path.suffix in (".mlir", ".yaml", ".test", ".py")]
tests = {path: text for path in files if "Inputs" not in path.parts and "RUN:" in (text := path.read_text())}
del tests[Path(__file__).resolve()]
assert len(tests) > 200, len(tests)
report = [
    f"{path.relative_to(ROOT)}: {fault}"
    for path, text in tests.items()
    for fault in faults_in(text, path.suffix == ".py")
]
sys.exit("\n".join(report) or None)
