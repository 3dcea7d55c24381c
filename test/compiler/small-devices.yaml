# A variant that the model does not fit is left out with a warning, unless it is the first.
# RUN: rm -rf %t && nnc %s --target=vulkan --entries=infer -o %t 2>&1 | FileCheck %s --check-prefix=LEFT-OUT --implicit-check-not=error:
# RUN: FileCheck %s --check-prefix=MANIFEST --implicit-check-not=baseline < %t/manifest.json
# RUN: not nnc %s --target=webgpu --entries=infer -o %t 2>&1 | FileCheck %s --check-prefix=REFUSED --implicit-check-not=warning:

# LEFT-OUT: small-devices.yaml:{{.*}} warning: the bundle has no variant 'baseline': {{.*}} bytes
# MANIFEST: "name": "subgroup32"
# REFUSED: small-devices.yaml:{{.*}} error: {{.*}} bytes
# REFUSED-NOT: error:
inputs:
  x: [batch, 8192]
model:
  - linear: {name: wide, units: 8192}
