// RUN: nnc-opt %s --split-input-file --plan-form-groups | FileCheck %s

// Layers and a row reduction share a group, and pass their values in registers.
// CHECK-LABEL: nn.entry @rows_stay_apart
// CHECK: %[[A:.+]] = nn.matmul {{.*}}plan.home = #plan.home<0, tile>
// CHECK: nn.map relu {{.*}}plan.home = #plan.home<0, tile>
// CHECK: %[[B:.+]] = nn.matmul
// CHECK: %[[SUM:.+]] = nn.reduce
// CHECK: plan.launch {
// CHECK-NEXT: plan.group 0 whole_rows rows 1 per_sample {
// CHECK-NEXT: plan.scalars
// CHECK-NEXT: plan.compute %[[A]] :
// CHECK-NEXT: plan.compute %[[B]] :
// CHECK-NEXT: plan.compute %[[SUM]] :
// CHECK-NEXT: plan.write @y
// CHECK-NOT: plan.launch
nn.global @batch control "batch" : tensor<i32>
nn.global @x input "x" : tensor<?x16xf32>
nn.global @w cache "w" : tensor<1x16x16xf32>
nn.global @y output "y" : tensor<?xf32>
nn.entry @rows_stay_apart "e" {
  %batch = nn.read @batch : tensor<i32>
  nn.batch %batch : tensor<i32>
  %x = nn.read @x : tensor<?x16xf32>
  %w = nn.read @w : tensor<1x16x16xf32>
  %a = nn.matmul %x, %w {row_axes = 1} : tensor<?x16xf32>, tensor<1x16x16xf32> -> tensor<?x16xf32>
  %h = nn.map relu %a : (tensor<?x16xf32>) -> tensor<?x16xf32>
  %b = nn.matmul %h, %w {row_axes = 1} : tensor<?x16xf32>, tensor<1x16x16xf32> -> tensor<?x16xf32>
  %y = nn.reduce sum %b axes [1] : tensor<?x16xf32> -> tensor<?xf32>
  nn.write @y, %y : tensor<?xf32>
}

// -----

// A sum over rows ends its launch, and what lives across that is stored.
// CHECK-LABEL: nn.entry @centred
// CHECK: %[[A:.+]] = nn.matmul
// CHECK: %[[SUM:.+]] = nn.reduce
// CHECK: plan.group 0 whole_rows
// CHECK: plan.store %[[A]] :
// CHECK-NEXT: plan.accumulate %[[SUM]] :
// CHECK: plan.launch
// CHECK-NEXT: plan.group 1 whole_rows rows 1 per_sample for row_sum {
// CHECK: plan.write @y
nn.global @batch control "batch" : tensor<i32>
nn.global @x input "x" : tensor<?x16xf32>
nn.global @w cache "w" : tensor<1x16x16xf32>
nn.global @y output "y" : tensor<?x16xf32>
nn.entry @centred "e" {
  %batch = nn.read @batch : tensor<i32>
  nn.batch %batch : tensor<i32>
  %x = nn.read @x : tensor<?x16xf32>
  %w = nn.read @w : tensor<1x16x16xf32>
  %a = nn.matmul %x, %w {row_axes = 1} : tensor<?x16xf32>, tensor<1x16x16xf32> -> tensor<?x16xf32>
  %sum = nn.reduce sum %a axes [0] : tensor<?x16xf32> -> tensor<16xf32>
  %all = nn.broadcast %sum axes [1] : tensor<16xf32> -> tensor<?x16xf32>
  %y = nn.map sub %a, %all : (tensor<?x16xf32>, tensor<?x16xf32>) -> tensor<?x16xf32>
  nn.write @y, %y : tensor<?x16xf32>
}

// -----

// A wide matmul is cut into blocks, with its epilogue, and its gradient is a split-K matmul.
// CHECK-LABEL: nn.entry @wide
// CHECK: nn.map relu {{.*}}plan.home = #plan.home<0, tile>
// CHECK: plan.group 0 blocks rows 1 per_sample cols 512 {
// CHECK: plan.group 1 split_k rows 1 per_sample cols 512 for wide_rows {
// CHECK: plan.group 2 blocks rows 1 cols 8192 for row_sum {
nn.global @batch control "batch" : tensor<i32>
nn.global @x input "x" : tensor<?x16xf32>
nn.global @w cache "w" : tensor<1x16x512xf32>
nn.global @g gradient "g" : tensor<16x512xf32>
nn.entry @wide "e" {
  %batch = nn.read @batch : tensor<i32>
  nn.batch %batch : tensor<i32>
  %x = nn.read @x : tensor<?x16xf32>
  %w = nn.read @w : tensor<1x16x512xf32>
  %a = nn.matmul %x, %w {row_axes = 1} : tensor<?x16xf32>, tensor<1x16x512xf32> -> tensor<?x512xf32>
  %h = nn.map relu %a : (tensor<?x512xf32>) -> tensor<?x512xf32>
  %g = nn.contract %x [0], %h [0] : tensor<?x16xf32>, tensor<?x512xf32> -> tensor<16x512xf32>
  nn.write @g, %g : tensor<16x512xf32>
}

// -----

// A transpose that mixes rows leaves the group. Attention's scores are never stored.
// CHECK-LABEL: nn.entry @attention
// CHECK: nn.permute %{{[0-9]+}} axes [0, 2, 1] :
// CHECK: nn.contract {{.*}}plan.recomputed
// CHECK: nn.map exp {{.*}}plan.recomputed
// CHECK: plan.group 1 whole_rows rows 64 per_sample for other_rows attributes {rows_per_matrix = 64
nn.global @batch control "batch" : tensor<i32>
nn.global @x input "x" : tensor<?x64x16xf32>
nn.global @w cache "w" : tensor<1x16x16xf32>
nn.global @y output "y" : tensor<?x64x16xf32>
nn.entry @attention "e" {
  %batch = nn.read @batch : tensor<i32>
  nn.batch %batch : tensor<i32>
  %x = nn.read @x : tensor<?x64x16xf32>
  %w = nn.read @w : tensor<1x16x16xf32>
  %q = nn.matmul %x, %w {row_axes = 2} : tensor<?x64x16xf32>, tensor<1x16x16xf32> -> tensor<?x64x16xf32>
  %k = nn.permute %q axes [0, 2, 1] : tensor<?x64x16xf32> -> tensor<?x16x64xf32>
  %s = nn.contract %q [2], %k [1] {groups = 1} : tensor<?x64x16xf32>, tensor<?x16x64xf32> -> tensor<?x64x64xf32>
  %p = nn.map exp %s : (tensor<?x64x64xf32>) -> tensor<?x64x64xf32>
  %y = nn.contract %p [2], %x [1] {groups = 1} : tensor<?x64x64xf32>, tensor<?x64x16xf32> -> tensor<?x64x16xf32>
  nn.write @y, %y : tensor<?x64x16xf32>
}

// -----

// Each kind of cut is obeyed.
// CHECK-LABEL: nn.entry @cuts
// CHECK: %[[X:.+]] = nn.map neg
// CHECK: plan.group 0 whole_rows
// CHECK: plan.store %[[X]] :
// CHECK: plan.group 1 whole_rows rows 1 per_sample for repeated_work attributes {may_spill} {
// CHECK: plan.group 2 whole_rows rows 1 per_sample for footprint {
// CHECK: plan.group 3 blocks rows 1 per_sample cols 16 for large_matrix {
nn.global @batch control "batch" : tensor<i32>
nn.global @x input "x" : tensor<?x16xf32>
nn.global @w cache "w" : tensor<1x16x16xf32>
nn.global @y output "y" : tensor<?x16xf32>
nn.entry @cuts "e" {
  %batch = nn.read @batch : tensor<i32>
  nn.batch %batch : tensor<i32>
  %x = nn.read @x : tensor<?x16xf32>
  %w = nn.read @w : tensor<1x16x16xf32>
  %n = nn.map neg %x {plan.cuts = [#plan.cut<store for repeated_work>]} : (tensor<?x16xf32>) -> tensor<?x16xf32>
  %a = nn.matmul %n, %w {row_axes = 1, plan.cuts = [#plan.cut<spill for footprint>]}
    : tensor<?x16xf32>, tensor<1x16x16xf32> -> tensor<?x16xf32>
  %b = nn.matmul %a, %w {row_axes = 1, plan.cuts = [#plan.cut<delay for footprint, launch = 2>]}
    : tensor<?x16xf32>, tensor<1x16x16xf32> -> tensor<?x16xf32>
  %c = nn.matmul %b, %w {row_axes = 1, plan.cuts = [#plan.cut<apart for large_matrix>]}
    : tensor<?x16xf32>, tensor<1x16x16xf32> -> tensor<?x16xf32>
  nn.write @y, %c : tensor<?x16xf32>
}

// -----

// A counter is copied by the launch before the one that advances it.
// CHECK-LABEL: nn.entry @count
// CHECK: %[[STEP:.+]] = nn.read @step
// CHECK: plan.store %[[STEP]] :
// CHECK: plan.group 1 blocks rows 1 cols 1 for overwrite {
nn.global @step control "step" : tensor<i32>
nn.entry @count "count" {
  %step = nn.read @step : tensor<i32>
  %next = nn.map add %step, %step : (tensor<i32>, tensor<i32>) -> tensor<i32>
  nn.write @step, %next : tensor<i32>
}
