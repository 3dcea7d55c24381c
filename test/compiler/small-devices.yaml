# A variant that the model does not fit is left out with a warning, unless it is the first.
# RUN: rm -rf %t && nnc %s --target=vulkan --entries=infer -o %t 2>&1 | FileCheck %s --check-prefix=LEFT-OUT --implicit-check-not=error:
# RUN: FileCheck %s --check-prefix=MANIFEST --implicit-check-not=baseline < %t/manifest.json
# RUN: not nnc %s --target=vulkan --variant=baseline --entries=infer -o %t 2>&1 | FileCheck %s --check-prefix=REFUSED --implicit-check-not=warning:

# LEFT-OUT: small-devices.yaml:{{.*}} warning: the bundle has no variant 'baseline': {{.*}} bytes
# MANIFEST: "name": "cooperative16"
# REFUSED: small-devices.yaml:{{.*}} error: {{.*}} bytes
# REFUSED-NOT: error:

# Padded for products, the weight fits in a buffer as f16, but not as f32.
precision: f16
inputs:
  x: [batch, 2]
model:
  - linear: {name: wide, units: 40000000}
