// RUN: nnc-opt %s --plan-form-groups | FileCheck %s --check-prefix=EARLY
// RUN: nnc-opt %s --plan-postpone --plan-form-groups | FileCheck %s --check-prefix=LATE --implicit-check-not=plan.store

// The second layer waits for a sum of inputs, so the first need not run before it.
// EARLY: %[[A:.+]] = nn.matmul
// EARLY: plan.store %[[A]] :

// LATE: %[[A:.+]] = nn.matmul {{.*}}#plan.cut<delay for postponed, launch = 1>
// LATE: %[[B:.+]] = nn.matmul
// LATE: plan.accumulate
// LATE: plan.launch
// LATE: plan.compute %[[A]] :
// LATE-NEXT: plan.compute %[[B]] :
nn.global @batch control "batch" : tensor<i32>
nn.global @x input "x" : tensor<?x16xf32>
nn.global @w cache "w" : tensor<1x16x16xf32>
nn.global @y output "y" : tensor<?x16xf32>
nn.entry @waits "e" {
  %batch = nn.read @batch : tensor<i32>
  nn.batch %batch : tensor<i32>
  %x = nn.read @x : tensor<?x16xf32>
  %w = nn.read @w : tensor<1x16x16xf32>
  %a = nn.matmul %x, %w {row_axes = 1} : tensor<?x16xf32>, tensor<1x16x16xf32> -> tensor<?x16xf32>
  %sum = nn.reduce sum %x axes [0] : tensor<?x16xf32> -> tensor<16xf32>
  %all = nn.broadcast %sum axes [1] : tensor<16xf32> -> tensor<?x16xf32>
  %h = nn.map mul %a, %all : (tensor<?x16xf32>, tensor<?x16xf32>) -> tensor<?x16xf32>
  %y = nn.matmul %h, %w {row_axes = 1} : tensor<?x16xf32>, tensor<1x16x16xf32> -> tensor<?x16xf32>
  nn.write @y, %y : tensor<?x16xf32>
}
