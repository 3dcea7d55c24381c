# What `nnc` writes, and what it leaves alone.
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %S/Inputs/line.yaml
import json
import subprocess
import sys
from pathlib import Path

model = Path(sys.argv[1])


def nnc(*arguments, source=model):
    return subprocess.run(["nnc", source, "--entries=infer", *arguments], capture_output=True, text=True)


def variants_in(folder):
    manifest = json.loads(Path(folder, "manifest.json").read_text())
    return {variant["name"]: variant for variant in manifest["variants"]}


def listed_in(folder):
    return {"manifest.json"} | {kernel["file"] for each in variants_in(folder).values() for kernel in each["kernels"]}


def files_in(folder):
    return {path.name for path in Path(folder).iterdir()}


# The default folder is the model's name, made safe. Several targets get a bundle each.
done = nnc("--target=vulkan,cuda")
assert (done.returncode, done.stderr) == (0, ""), done.stderr
assert files_in(".") == {"_._a_line"}
assert files_in("_._a_line") == {"vulkan", "cuda"}
precisions = {name: variant["precision"] for name, variant in variants_in("_._a_line/vulkan").items()}
assert precisions == {"cooperative16": "f16", "cooperative8": "f16", "baseline": "f32"}
assert variants_in("_._a_line/vulkan")["baseline"]["requires"].keys() == {"threads", "shared_bytes", "bindings"}

# `all` is every target but those for tests.
assert nnc("--target=all", "-o", "all").returncode == 0
assert files_in("all") == {"vulkan", "cuda", "opencl", "webgpu", "metal", "cpu"}

# A precision that the target lacks is widened, with a note, and needs no matrix unit.
Path("wide.yaml").write_text(model.read_text().replace("f16", "bf16"))
done = nnc("--target=vulkan", "-o", "deep/bundle/", source="wide.yaml")
assert done.stderr == "nnc: note: vulkan has no bf16 products, so they use f32\n", done.stderr
assert list(variants_in("deep/bundle")) == ["subgroup32", "baseline"]

# A new bundle replaces the kernels of the old one, and keeps the user's files.
Path("deep/bundle/weights.safetensors").write_text("precious")
assert nnc("--target=cuda", "-o", "deep/bundle").returncode == 0
assert files_in("deep/bundle") == listed_in("deep/bundle") | {"weights.safetensors"}
assert files_in("deep") == {"bundle"}

# A failure leaves the old bundle.
before = files_in("deep/bundle")
assert nnc("--target=vulkan", "-o", "deep/bundle", "-D", "width=0.5").returncode == 1
assert files_in("deep/bundle") == before

# Nothing is written over what is not a bundle.
Path("site").mkdir()
Path("site/manifest.json").write_text('{"name": "a web application"}')
for occupied in ("site", "deep", "wide.yaml"):
    done = nnc("--target=cuda", "-o", occupied)
    assert done.returncode == 1 and f"'{occupied}': it exists and is not a bundle" in done.stderr, done.stderr
assert Path("site/manifest.json").read_text() == '{"name": "a web application"}'
