// RUN: nnc-opt %s --nn-pack-weights | FileCheck %s --check-prefixes=CHECK,PLAIN
// RUN: nnc-opt %s --nnc-use-device=variant=cuda:sm_90 --nn-pack-weights | FileCheck %s --check-prefixes=CHECK,UNIT

// Multiply-adds get a copy for each direction, and a matrix unit one in panels for both.
// PLAIN: cache "w.{{.+}}" : tensor<1x16x32xf32>
// PLAIN: cache "w.{{.+}}" : tensor<1x32x16xf32>
// UNIT: cache "w.{{.+}}" : tensor<2x32x8xf32>
// UNIT-NOT: cache
nn.global @w parameter "w" : tensor<20x3xf32>
nn.global @x input "x" : tensor<?x3xf32>
nn.global @y output "y" : tensor<?x3xf32>

// CHECK-LABEL: nn.entry @both_directions
// PLAIN: nn.matmul {{.*}} {row_axes = 1 : i64, tf32}
// UNIT: nn.matmul {{.*}} {row_axes = 1 : i64, tf32, transposed}
// CHECK: nn.matmul {{.*}} {row_axes = 1 : i64, tf32}
nn.entry @both_directions "a" {
  %x = nn.read @x : tensor<?x3xf32>
  %w = nn.read @w : tensor<20x3xf32>
  %z = nn.contract %x [1], %w [1] {tf32} : tensor<?x3xf32>, tensor<20x3xf32> -> tensor<?x20xf32>
  %y = nn.contract %z [1], %w [0] {tf32} : tensor<?x20xf32>, tensor<20x3xf32> -> tensor<?x3xf32>
  nn.write @y, %y : tensor<?x3xf32>
}

// CHECK-LABEL: nn.entry @an_update_keeps_the_copies
// PLAIN: nn.repack {{.*}} order [1, 0]
// CHECK: nn.repack
nn.entry @an_update_keeps_the_copies "b" {
  %w = nn.read @w : tensor<20x3xf32>
  %new = nn.map neg %w : (tensor<20x3xf32>) -> tensor<20x3xf32>
  nn.write @w, %new : tensor<20x3xf32>
}

// CHECK-LABEL: nn.entry @prepare
// CHECK: nn.concat
// CHECK: nn.write @w_20x3
