# RUN: not nnc %s --emit=nn 2>&1 | FileCheck %s --strict-whitespace
inputs:
  x: [batch, 3]
blocks:
  residual:
    args: [v]
    steps:
      - v + linear(v, 4)
# CHECK: diagnostic.yaml:[[@LINE-1]]:11: error: the shapes [batch, 3] and [batch, 4] do not broadcast
# CHECK-NEXT: {{^}}      - v + linear(v, 4)
# CHECK-NEXT: {{^}}          ^
model:
  - residual
# CHECK-NEXT: diagnostic.yaml:[[@LINE-1]]:5: note: in this call of 'residual'
