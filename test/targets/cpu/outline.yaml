# A deep model's loops get functions of their own, which keeps compile time linear. A shallow one's stay in place.
# RUN: nnc %s --target=cpu --entries=infer --emit=code | FileCheck %s --check-prefix=DEEP
# RUN: nnc %s --target=cpu --entries=infer --emit=code -D depth=1 | FileCheck %s --implicit-check-not=call
# DEEP: callq kernel.
# CHECK: kernel:
constants: {depth: 14}
inputs: {x: [batch, 8]}
model:
  - linear: {units: 8, activation: relu, repeat: depth}
