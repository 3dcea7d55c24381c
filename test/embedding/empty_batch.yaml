# A batch of 0 leaves alone parameters, statistics, the optimizer, the loss scale, counters and rows.
# RUN: nnc %s --target=cpu,vulkan --variant=baseline --entries=train,fit,infer -o %t
# RUN: nnc-empty-batch-test %t/cpu infer train fit | FileCheck %s --match-full-lines
# RUN: nnc-empty-batch-test %t/vulkan infer train fit | FileCheck %s --match-full-lines
# CHECK: infer changes: batch
# CHECK-NEXT: train changes: loss
# CHECK-NEXT: fit changes:
precision: f16
inputs:
  x: [batch, 4]
  word: {shape: [batch], type: i32}
  y: [batch, 4]
model:
  - table = embedding(word, 50, 4)
  - batch_norm(x + table)
  - guess = linear(_, 4)
train:
  loss: mse(guess, y)
  optimizer: {adamw: {lr: 0.01, weight_decay: 0.1}}
  batch: 8
