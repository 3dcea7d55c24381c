# OpenEXR files are read and saved as the format's own library has them.
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
import subprocess
from pathlib import Path

import numpy as np
import OpenEXR

Path("copy.yaml").write_text("constants: {c: 3}\ninputs: {x: [batch, c]}\nmodel: [y = x * 1]\n")
for channels in (1, 3, 4):
    subprocess.run(
        ["nnc", "copy.yaml", f"-Dc={channels}", "--target=cpu", "--variant=baseline", "-o", str(channels)], check=True
    )


def copy(channels, source, *flags, status=0):
    done = subprocess.run(
        ["nnc-run", str(channels), "infer", "--input", f"x={source}", *flags], capture_output=True, text=True
    )
    assert done.returncode == status, done.stderr
    return done.stderr


picture = np.exp(np.random.default_rng(0).normal(size=(37, 21, 4)) * 2) - 0.1
for name, dtype, compression in [("RGB", "f2", "ZIPS"), ("RGBA", "f4", "ZIP"), ("Y", "f4", "RLE"), ("RGB", "f4", "NO")]:
    pixels = np.ascontiguousarray(picture[..., : len(name)].squeeze(), dtype)
    OpenEXR.File({"compression": getattr(OpenEXR, f"{compression}_COMPRESSION")}, {name: pixels}).write("in.exr")
    copy(len(name), "{file: in.exr, as: pixels}", "--save", "out.exr")
    np.testing.assert_array_equal(OpenEXR.File("out.exr").channels()[name].pixels, pixels)

OpenEXR.File({"type": OpenEXR.tiledimage, "tiles": OpenEXR.TileDescription()}, {"RGB": pixels}).write("tiled.exr")
assert "is tiled; save it in scan lines" in copy(3, "{file: tiled.exr, as: pixels}", "--save", "out.npy", status=1)
OpenEXR.File({"compression": OpenEXR.PIZ_COMPRESSION}, {"RGB": pixels}).write("piz.exr")
assert "with PIZ; save it with ZIP" in copy(3, "{file: piz.exr, as: pixels}", "--save", "out.npy", status=1)

np.save("rows.npy", pixels.reshape(-1, 3))
copy(3, "rows.npy", "--save", "out.exr", "--picture", "37x21")
np.testing.assert_array_equal(OpenEXR.File("out.exr").channels()["RGB"].pixels, pixels.reshape(21, 37, 3))
assert "needs 20 rows" in copy(3, "rows.npy", "--save", "out.png", "--picture", "4x5", status=1)
assert "--picture" in copy(3, "rows.npy", "--save", "out.png", "--picture", "45", status=2)

Path("short.exr").write_bytes(Path("in.exr").read_bytes()[:-900])
OpenEXR.File({"compression": OpenEXR.DWAA_COMPRESSION}, {"RGB": pixels}).write("lossy.exr")
for name in ("short.exr", "lossy.exr"):
    assert f"{name}: cannot read the OpenEXR image" in copy(
        3, f"{{file: {name}, as: pixels}}", "--save", "out.npy", status=1
    )
