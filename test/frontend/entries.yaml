# RUN: nnc %s --emit=nn | FileCheck %s --implicit-check-not=nn.read
precision: f16
inputs:
  x: {shape: [batch, 3], grad: true}
  y: [batch, 3]
  rate: []
model:
  - code = where(training, x, 0)
  - positive = code > 0
outputs: [positive]
entries:
  decode: {from: [code], to: [positive]}
train:
  loss: sum(code * y)
  metrics: {top: max(y)}
  optimizer: {adamw: {lr: rate / (1 + step)}}
  clip_norm: 0.5

# CHECK: nnc.precision = "f16"
# CHECK: input "x" {differentiable} : tensor<?x3xf32>
# CHECK: output "positive" : tensor<?x3xui8>
# CHECK: nn.global @[[CODE:.+]] input "code" : tensor<?x3xf32>

# CHECK-LABEL: nn.entry @infer
# CHECK: nn.read @x
# CHECK: nn.constant dense<false>
# CHECK: nn.write @positive

# CHECK-LABEL: nn.entry @forward
# CHECK: nn.read @x
# CHECK: nn.constant dense<true>
# CHECK: nn.write @positive

# CHECK: nn.entry @decode
# CHECK: nn.read @[[CODE]]
# CHECK-NOT: select
# CHECK: nn.write @positive

# CHECK-LABEL: nn.entry @eval
# CHECK: nn.read @x
# CHECK: nn.read @y
# CHECK: nn.constant dense<false>
# CHECK: nn.write @loss
# CHECK: nn.write @top

# CHECK-LABEL: nn.objective
# CHECK-SAME: beta1 = 9.0{{0*}}e-01 : f64, beta2 = 0.99{{89*|90*}} : f64, eps = 1.0{{0*}}e-08 : f64, kind = "adamw", weight_decay = 1.0{{0*}}e-02
# CHECK-SAME: clip_norm = 5.0{{0*}}e-01
# CHECK: nn.read @x
# CHECK: nn.read @y
# CHECK: nn.read @rate
# CHECK: nn.constant dense<true>
# CHECK: nn.read @step
# CHECK: nn.minimize
