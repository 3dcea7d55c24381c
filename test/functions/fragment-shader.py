# The example's fragment shader draws what `infer` gives for the weights of that moment.
# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: nnc %examples/image_fit.yaml --target=webgpu --variant=baseline --entries=fit,infer -o bundle
# RUN: nnc %examples/image_fit.yaml --function=infer --lang=wgsl --name=photograph -o photograph.wgsl
# RUN: env PYTHONPATH=%S/../../runtime/python %python %examples/embedding/fragment_shader/draw.py \
# RUN:   bundle photograph.wgsl frames.png --steps 1 100 --size 64 --save weights
# RUN: %python %s %examples/cat.png
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from subjects import run

from run import read_safetensors, write_safetensors

SIZE = 64
early, late = np.split(np.asarray(Image.open("frames.png"), np.float32), 2, axis=1)

centres = (np.arange(SIZE, dtype=np.float32) + 0.5) / SIZE
write_safetensors(Path("xy.safetensors"), {"xy": np.stack(np.meshgrid(centres, centres), -1).reshape(-1, 2)})
run("nnc-run", "bundle", "infer", "--weights", "weights", "--input", "xy.safetensors", "--save", "color.safetensors")
inferred = np.clip(read_safetensors(Path("color.safetensors"))[0]["color"], 0, 1).reshape(late.shape) * 255
# Rounding to a byte moves a value by half a step.
assert np.abs(late - inferred).max() < 0.6, np.abs(late - inferred).max()

photograph = np.asarray(Image.open(sys.argv[1]).convert("RGB").resize((SIZE, SIZE)), np.float32)
errors = [np.abs(frame - photograph).mean() for frame in (early, late)]
assert errors[1] < 20 and errors[1] < errors[0] / 3, errors
