# One bounce and the cache come far nearer to 24 bounces than one bounce does alone.
# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: nnc %examples/graphics/radiance_cache/cache.yaml --target=vulkan --variant=baseline --entries=train,infer.pack -o cache
# RUN: radiance_cache cache picture.ppm 24 70 2>&1 | FileCheck %s --implicit-check-not={{.}}
# RUN: %python %s
# CHECK: {{[0-9.]+}} ms a frame
import numpy as np
from PIL import Image

short, cached, reference = np.split(np.asarray(Image.open("picture.ppm"), float), 3, 1)
errors = [np.abs(each - reference).mean() for each in (short, cached)]
assert errors[1] < errors[0] / 3 and abs((cached - reference).mean()) < errors[0] / 8, errors
