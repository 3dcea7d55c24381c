// RUN: nnc-opt %s --split-input-file --plan-place-globals | FileCheck %s

// Control scalars lead their arena, a tensor of a cache line starts at one, and an input has its own buffer.
// CHECK: nn.global @moment optimizer "moment" {buffer = @[[STATE:.+]], offset = 128 : i64}
// CHECK: nn.global @step control "step" {buffer = @[[STATE]]}
// CHECK: nn.global @x input "x" {buffer = @[[X:.+]]}
// CHECK: thread.buffer @[[STATE]] "state" bytes 256 per_row 0
// CHECK: thread.buffer @[[X]] "x" bytes 0 per_row 12
nn.global @moment optimizer "moment" : tensor<32xf32>
nn.global @step control "step" : tensor<i32>
nn.global @x input "x" : tensor<?x3xf32>

// -----

// Arenas split at the device's limit.
// CHECK: thread.buffer {{.*}} "parameters" bytes 4000
// CHECK: thread.buffer {{.*}} "parameters.1" bytes 4000
module attributes {nnc.device = #nnc.device<buffer_bytes = 6000>} {
  nn.global @a parameter "a" : tensor<1000xf32>
  nn.global @b parameter "b" : tensor<1000xf32>
}

// -----

// A tensor may be larger than all devices allow, since the host checks its own.
// CHECK: thread.buffer {{.*}} "parameters" bytes 8096
module attributes {nnc.device = #nnc.device<buffer_bytes = 3999>} {
  nn.global @a parameter "a" : tensor<1000xf32>
  nn.global @b parameter "b" : tensor<1000xf32>
}
