// RUN: nnc-opt %s --plan-entries --plan-to-tile | FileCheck %s
// RUN: nnc-opt %s --plan-entries --plan-to-tile --thread-merge-kernels --tile-promote-to-shared --tile-assign-layouts --tile-distribute \
// RUN:   | FileCheck %s --check-prefix=THREAD

nn.global @batch control "batch" : tensor<i32>
nn.global @x input "x" : tensor<?x4x12xf32>
nn.global @y output "y" : tensor<?x4x8xf32>

// A row of the slice is not contiguous, but its pieces are.
// CHECK-LABEL: thread.kernel @aligned_0
// CHECK: tile.load {{.*}} stride 0 {alignment = 4 : i64, run = 4 : i64}
// THREAD-LABEL: thread.kernel @aligned_0
// THREAD: thread.load {{.*}} vector<4xf32>
nn.entry @aligned "aligned" {
  %batch = nn.read @batch : tensor<i32>
  nn.batch %batch : tensor<i32>
  %x = nn.read @x : tensor<?x4x12xf32>
  %y = nn.slice %x axis 2 start 4 step 1 : tensor<?x4x12xf32> -> tensor<?x4x8xf32>
  nn.write @y, %y : tensor<?x4x8xf32>
}

// CHECK-LABEL: thread.kernel @odd_0
// CHECK-NOT: run =
// THREAD-LABEL: thread.kernel @odd_0
// THREAD-NOT: thread.load {{.*}} vector
nn.entry @odd "odd" {
  %batch = nn.read @batch : tensor<i32>
  nn.batch %batch : tensor<i32>
  %x = nn.read @x : tensor<?x4x12xf32>
  %y = nn.slice %x axis 2 start 3 step 1 : tensor<?x4x12xf32> -> tensor<?x4x8xf32>
  nn.write @y, %y : tensor<?x4x8xf32>
}
