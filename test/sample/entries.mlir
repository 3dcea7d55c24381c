// The pass lowers the entry that it is given, and refuses one that a sample's code cannot compute.
// Its result can be read back.

// RUN: nnc-opt %s --nn-lower-to-sample=entry=copy | nnc-opt | FileCheck %s
// CHECK: sample.function @copies [@x, @y]
// CHECK: nn.entry @sums
// CHECK: nn.entry @detaches

// RUN: not nnc-opt %s --nn-lower-to-sample=entry=dream 2>&1 | FileCheck %s --check-prefix=ABSENT
// ABSENT: error: there is no entry 'dream'

nn.global @x input "x" : tensor<?xf32>
nn.global @y output "y" : tensor<?xf32>
nn.global @total output "total" : tensor<f32>

nn.entry @copies "copy" {
  %x = nn.read @x : tensor<?xf32>
  nn.write @y, %x : tensor<?xf32>
}

// RUN: not nnc-opt %s --nn-lower-to-sample=entry=sum 2>&1 | FileCheck %s --check-prefix=MIXES
nn.entry @sums "sum" {
  %x = nn.read @x : tensor<?xf32>
  // MIXES: entries.mlir:[[@LINE+1]]:{{.*}} error: {{.*}} combines all rows of the batch
  %total = nn.reduce sum %x axes [0] : tensor<?xf32> -> tensor<f32>
  nn.write @total, %total : tensor<f32>
}

// RUN: not nnc-opt %s --nn-lower-to-sample=entry=detach 2>&1 | FileCheck %s --check-prefix=EARLY
nn.entry @detaches "detach" {
  %x = nn.read @x : tensor<?xf32>
  // EARLY: entries.mlir:[[@LINE+1]]:{{.*}} error: 'nn.detach' op cannot be part of a function
  %y = nn.detach %x : tensor<?xf32>
  nn.write @y, %y : tensor<?xf32>
}
