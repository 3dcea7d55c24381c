# RUN: nnc %s --emit=nn | FileCheck %s -DWIDTH=8
# RUN: nnc %s --emit=nn -D 'base=2 * 3' | FileCheck %s -DWIDTH=12
# RUN: not nnc %s --emit=nn -D bass=1 2>&1 | FileCheck %s --check-prefix=UNKNOWN
# UNKNOWN: error: the model has no constant 'bass'; did you mean 'base'?
constants: {base: 4, width: 2 * base}
inputs:
  # CHECK: input "wide" : tensor<?x[[WIDTH]]xf32>
  wide: [batch, width]
  # CHECK: input "precedence" : tensor<6x512x5x4xf32>
  precedence: [10 + -2 ** 2, 2 ** 3 ** 2, 10 - 3 - 2, 2 ** -1 * 8]
  # CHECK: input "flooring" : tensor<6x2x1x3xf32>
  flooring: [-7 // 2 + 10, -7 % 3, 1 + 5 // 0, 7.5 // 2]
  # CHECK: input "functions" : tensor<3x4x2x5x7xf32>
  functions: [sqrt(9), ceil(7 / 2), round(2.5), 'clamp(9, 1, 5)', 'where(base > 0, 7, 1)']
  # CHECK: input "spellings" : tensor<16x8x1000x10x2xf32>
  spellings: [0x10, 0o10, 1_000, 1e+1, .5 * 4]
model:
  - wide
