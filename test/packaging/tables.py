# NAME.c and NAME.o say what the manifest says, whatever the names, and many link into one program.
# RUN: %python %s %t
import ast
import json
import re
from pathlib import Path

from support import INPUTS, ROOT, WARNINGS, run

HOSTILE = '../*/ "a" \\ ??/ %s\n#error é\x7f1 ' + "long" * 1100


def compile(name, target, *options, **keys):
    folder = Path(f"bundle{len(bundles)}")
    model = {"name": name, "inputs": {"x": ["batch", 3], "int": ["batch", 1]}, "model": ["NULL = linear(x, 1)"]}
    Path("model.yaml").write_text(json.dumps(model | keys))
    run("nnc", "model.yaml", f"--target={target}", "-o", folder, *options)
    bundles[folder] = json.loads((folder / "manifest.json").read_text())
    return bundles[folder]["identifier"]


def pick(record, *keys):
    return {key: record[key].encode().hex() if isinstance(record[key], str) else record[key] for key in keys}


def expected_variant(folder, variant, native):
    def requirement(key, value):
        if isinstance(value, str):
            return pick({"key": key, "number": 0, "text": value}, "key", "number", "text")
        return {"key": key.encode().hex(), "number": value}

    def kernel(item):
        code = {} if native else {"code": (folder / item["file"]).read_bytes().hex() + "00"}
        return pick(item, *item) | code | {"aligned": 1, "function": native}

    def entry(name, item):
        dispatches = [
            pick(each, "kernel", "bindings") | {"words": each.get("words", [])} | each["grid"]
            for each in item["dispatches"]
        ]
        loop = {"loop": pick(item["loop"], "kernel", "bindings", "max_batch", "max_runs")} if "loop" in item else {}
        own = {"name": name.encode().hex(), "dispatches": dispatches, "chunk_passes": item.get("chunk_passes", 0)}
        return own | pick(item, "reads", "writes", "max_batch") | loop

    def buffer(position, item):
        limits = [2**31 - 1 for tensor in variant["tensors"] if tensor["buffer"] == position] + [
            each["max_batch"]
            for each in variant["entries"].values()
            if any(binding["buffer"] == position for call in each["dispatches"] for binding in call["bindings"])
        ]
        return pick(item, *item) | {"holds_dataset": position in datasets, "max_batch": max(limits, default=0)}

    datasets = {tensor["buffer"] for tensor in variant["tensors"] if tensor["role"] == "dataset"}
    return pick(variant, "name", "precision", "max_batch") | {
        "requirements": [
            requirement(key, item)
            for key, value in sorted(variant["requires"].items())
            for item in (value if isinstance(value, list) else [value])
        ],
        "buffers": [buffer(*item) for item in enumerate(variant["buffers"])],
        "bounds": [{"elements": []} | pick(item, *item) for item in bundles[folder].get("bounds", [])],
        "tensors": [
            pick(item, *item) | {"shape": [-1 if size == "batch" else size for size in item["shape"]]}
            for item in variant["tensors"]
        ],
        "kernels": [kernel(item) for item in variant["kernels"]],
        "entries": [entry(*item) for item in sorted(variant["entries"].items())],
    }


def expected(folder, native):
    manifest = bundles[folder]
    kernels = sorted(path for path in folder.iterdir() if len(path.suffixes) == 2)
    shipped = {key: value for key, value in manifest.items() if key not in ("data", "source")}
    files = [{"name": b"manifest.json".hex(), "code": shipped}]
    files += [{"name": path.name.encode().hex(), "code": path.read_bytes().hex()} for path in kernels]
    tables = pick(manifest, "format", "name", "target", "api", "network") | {
        "variants": [expected_variant(folder, variant, native) for variant in manifest["variants"]],
        "files": [] if native else files,
    }
    if "train" in manifest:
        tables["train"] = {
            key: manifest["train"].get(key, 0) for key in ("batch", "seed", "shuffle", "steps", "epochs")
        }
    return tables


bundles = {}
loss = "mse(NULL, int) + cross_entropy(x, cast(x[:, 1] * 0.7, i32))"
train = {"loss": loss, "optimizer": "sgd", "batch": 4, "epochs": 3, "seed": 7}
for target in "cpu", "vulkan":
    assert compile("a_b", target, "--entries=fit,infer", train=train) == "a_b"
for target in "cuda", "opencl", "webgpu", "metal":
    compile("a_b", target, "--entries=infer", precision="f16")
assert any("loop" in variant["entries"].get("fit", {}) for each in bundles.values() for variant in each["variants"])

# Names that are alike once they are made safe, and names that C or the runtime has a use for.
names = ["a-b", "a b", "a__b", "_a_b", "9", "é", "nnc_device_open", "int", "a_b_cpu", HOSTILE, HOSTILE + "er"]
identifiers = [compile(name, "cpu", "--entries=infer", "--variant=baseline") for name in names]
assert len({"a_b", *identifiers}) == len(names) + 1
assert all(re.fullmatch(r"(?!nnc_)[a-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*", name) for name in identifiers), identifiers

forms = [(folder, False) for folder in bundles] + [
    (folder, True) for folder in bundles if bundles[folder]["api"] == "cpu"
]
stems = {folder: folder / manifest["identifier"] for folder, manifest in bundles.items()}
symbols = [f"&{stems[folder].name}_{bundles[folder]['target']}{'_native' * native}" for folder, native in forms]
includes = "".join(f'#include "{stem}.h"\n' * 2 for stem in stems.values())
Path("headers.h").write_text(f"{includes}#define TABLES {', '.join(symbols)}\n")
Path("unity.c").write_text("".join(f'#include "{stem}.c"\n' for stem in stems.values()))

objects = [f"{stems[folder]}.o" for folder, native in forms if native]
dump = ["-I.", f"-I{ROOT}/runtime/include", INPUTS / "dump.c"]
for compiler, sources in [
    (["gcc", "-std=c99"], [f"{stem}.c" for stem in stems.values()]),
    (["clang-22", "-std=c99"], ["unity.c"]),
    (["g++", "-std=c++11", "-xc++"], ["unity.c"]),
    (["clang++-22", "-std=c++20", "-xc++"], ["unity.c"]),
]:
    run(*compiler, *WARNINGS, *dump, *sources, "-xnone", *objects, "-o", "dump")
    for form, tables in zip(forms, ast.literal_eval(run("./dump")), strict=True):
        for manifest in tables["files"][:1]:
            manifest["code"] = json.loads(bytes.fromhex(manifest["code"]))
        assert tables == expected(*form), (compiler, form)
