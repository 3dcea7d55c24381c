# The compressed material beats a plain texture of its size, and the fragment shader draws it.
# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: env -u VK_INSTANCE_LAYERS %python %examples/graphics/material.py --target cpu --side 128 --steps 3000 > printed
# RUN: %python %s %examples/cat.png
import re
import sys
from pathlib import Path

import numpy as np
from PIL import Image

neural, plain = map(float, re.findall(r"([\d.]+) dB", Path("printed").read_text()))
assert neural > plain + 1, (neural, plain)
albedo = np.asarray(Image.open("material.png"), float)[:, :128]
error = np.mean((albedo - np.asarray(Image.open(sys.argv[1]).convert("RGB").resize((128, 128)))) ** 2)
assert 10 * np.log10(255**2 / error) > neural - 2, error
