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
TILED = {"type": OpenEXR.tiledimage, "tiles": OpenEXR.TileDescription()}
for name, dtype, compression, layout in [
    ("RGB", "f2", "ZIPS", {}),
    ("RGBA", "f4", "ZIP", TILED),
    ("Y", "f4", "RLE", {}),
    ("RGBA", "f2", "PIZ", {}),
    ("RGB", "f2", "DWAA", {}),
    ("RGB", "f4", "PXR24", {}),
    ("RGB", "f4", "NO", {}),
]:
    pixels = np.ascontiguousarray(picture[..., : len(name)].squeeze(), dtype)
    header = layout | {"compression": getattr(OpenEXR, f"{compression}_COMPRESSION")}
    OpenEXR.File(header, {name: pixels}).write("in.exr")
    copy(len(name), "{file: in.exr, as: pixels}", "--save", "out.exr")
    ours, theirs = (OpenEXR.File(path).channels()[name].pixels for path in ("out.exr", "in.exr"))
    # Builds of DWA's transform round to halves differently.
    np.testing.assert_allclose(ours, theirs, rtol=0.005 if compression == "DWAA" else 0)

np.save("rows.npy", pixels.reshape(-1, 3))
copy(3, "rows.npy", "--save", "out.exr", "--picture", "37x21")
np.testing.assert_array_equal(OpenEXR.File("out.exr").channels()["RGB"].pixels, pixels.reshape(21, 37, 3))
assert "needs 20 rows" in copy(3, "rows.npy", "--save", "out.png", "--picture", "4x5", status=1)
assert "--picture" in copy(3, "rows.npy", "--save", "out.png", "--picture", "45", status=2)

Path("short.exr").write_bytes(Path("in.exr").read_bytes()[:-900])
assert "short.exr: the OpenEXR image is damaged" in copy(3, "{file: short.exr, as: pixels}", status=1)
