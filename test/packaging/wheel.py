# The wheel is small, holds all that it needs, and trains a picture with nothing of the build's in sight.
# RUN: %python %s %t
import sys
import zipfile
from pathlib import Path

from support import BARE, DEPS, ROOT, needed_by, run

run(ROOT / "tools/build-wheel", Path.cwd())
[wheel] = Path().glob("nnc-*-py3-none-manylinux_*_x86_64.whl")
assert wheel.stat().st_size < 100e6 and any("third-party" in name for name in zipfile.ZipFile(wheel).namelist())
run(sys.executable, "-m", "venv", "--without-pip", "env")
run(sys.executable, "-m", "pip", "--python", "env/bin/python", "install", "--no-index", "--no-deps", wheel)

[site] = Path("env").absolute().glob("lib/*/site-packages")
own = [*site.glob("nnc/bin/*"), *site.glob("nnc/*.so"), *site.glob("*.libs/*")]
foreign = {name.split(".so")[0] for name in set().union(*map(needed_by, own)) - {path.name for path in own}}
assert foreign <= {
    "ld-linux-x86-64",
    "libc",
    "libdl",
    "libgcc_s",
    "libm",
    "libpthread",
    "librt",
    "libstdc++",
    "libz",
}, foreign

user = BARE | {"PATH": f"{Path('env/bin').absolute()}:{BARE['PATH']}"}
run("nnc", "train", ROOT / "examples/image_fit.yaml", "--target=cpu", "--steps", 50, "-o", "cat", env=user)
run("nnc-run", "cat", "infer", "--split", "train", "--save", "cat.png", env=user)
assert Path("cat.png").read_bytes().startswith(b"\x89PNG")
# WebGPU's library is the wheel's own.
driver = {"VK_DRIVER_FILES": str(DEPS / "share/vulkan/icd.d/lvp_icd.x86_64.json")}
assert "loss" in run("nnc", "train", ROOT / "examples/logistic_regression.yaml", "--target=webgpu", env=user | driver)
