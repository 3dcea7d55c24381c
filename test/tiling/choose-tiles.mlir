// DEFINE: %{plan} = --plan-place-globals --plan-form-groups --plan-choose-tiles
// RUN: nnc-opt %s %{plan} | FileCheck %s --check-prefix=PLAIN
// RUN: nnc-opt %s --nnc-use-device=variant=cuda:sm_90 %{plan} | FileCheck %s --check-prefix=UNIT
// RUN: nnc-opt %s --nnc-use-device=variant=cpu:avx2 %{plan} | FileCheck %s --check-prefix=CPU
// RUN: nnc-opt %s %{plan}=tuning-option=layer-rows-down | FileCheck %s --check-prefix=OPTION

// A sum gets a split for each workgroup that runs at once. A launch that leaves multiprocessors idle gets a budget.
// PLAIN: plan.launch grid <fixed = 256, per_block = 0, block_rows = 1, occupancy = 8> {
// PLAIN: plan.group 0 {{.*}} tiling <threads = 128, rows = 64, chunk = 128, splits = 256, occupancy = 8, prefetch = true>
// PLAIN: plan.launch grid <fixed = 1, {{.*}} attributes {one_item_each, shared_budget = 16384 : i64}
// OPTION: plan.group 0 {{.*}} tiling <threads = 128, rows = 32,
// UNIT: plan.group 0 {{.*}} tiling <threads = 128, rows = 128, {{.*}} stages = 2, resident = true, prefetch = true>
// CPU: plan.group 0 {{.*}} tiling <threads = 1, rows = 64, chunk = 128, splits = 8>
// CPU: plan.group 1 {{.*}} adjacent = true>
module attributes {nnc.batch = 65536} {
  nn.global @batch control "batch" : tensor<i32>
  nn.global @x input "x" : tensor<?x16xf32>
  nn.global @w cache "w" : tensor<2x16x8xf32>
  nn.global @y output "y" : tensor<16xf32>
  nn.entry @layer_and_sum "e" {
    %batch = nn.read @batch : tensor<i32>
    nn.batch %batch : tensor<i32>
    %x = nn.read @x : tensor<?x16xf32>
    %w = nn.read @w : tensor<2x16x8xf32>
    %a = nn.matmul %x, %w {row_axes = 1, tf32} : tensor<?x16xf32>, tensor<2x16x8xf32> -> tensor<?x16xf32>
    %y = nn.reduce sum %a axes [0] : tensor<?x16xf32> -> tensor<16xf32>
    nn.write @y, %y : tensor<16xf32>
  }
}
