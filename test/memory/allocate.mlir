// RUN: nnc-opt %s --split-input-file --plan-place-globals --plan-allocate --verify-diagnostics | FileCheck %s

// The third value takes the place of the first, whose last reader has run.
// CHECK: thread.buffer @[[ROWS:.+]] "inference_rows" bytes {{[0-9]+}} per_row 32
// CHECK: plan.store %{{[0-9]+}} at <@[[ROWS]] + 0>
// CHECK: plan.store %{{[0-9]+}} at <@[[ROWS]] + 16>
// CHECK: plan.store %{{[0-9]+}} at <@[[ROWS]] + 0>
#grid = #thread.grid<fixed = 0, per_block = 1, block_rows = 32, occupancy = 1>
nn.global @batch control "batch" : tensor<i32>
nn.global @x input "x" : tensor<?x4xf32>
nn.global @y output "y" : tensor<?x4xf32>
nn.entry @lives "e" {
  %batch = nn.read @batch : tensor<i32>
  nn.batch %batch : tensor<i32>
  %x = nn.read @x : tensor<?x4xf32>
  %a = nn.map exp %x : (tensor<?x4xf32>) -> tensor<?x4xf32>
  %b = nn.map exp %a : (tensor<?x4xf32>) -> tensor<?x4xf32>
  %c = nn.map exp %b : (tensor<?x4xf32>) -> tensor<?x4xf32>
  nn.write @y, %c : tensor<?x4xf32>
  plan.launch grid #grid {
    plan.group 0 whole_rows rows 1 per_sample tiling <threads = 128, rows = 32> { plan.store %a : tensor<?x4xf32> }
  }
  plan.launch grid #grid {
    plan.group 1 whole_rows rows 1 per_sample tiling <threads = 128, rows = 32> { plan.store %b : tensor<?x4xf32> }
  }
  plan.launch grid #grid {
    plan.group 2 whole_rows rows 1 per_sample tiling <threads = 128, rows = 32> { plan.store %c : tensor<?x4xf32> }
  }
  plan.launch grid #grid {
    plan.group 3 whole_rows rows 1 per_sample tiling <threads = 128, rows = 32> { plan.write @y }
  }
}

// -----

// A sum takes a partial for each split, and its group a count of them. A checked one has a magnitude for each item.
// CHECK: thread.buffer @[[SCRATCH:.+]] "scratch" bytes 224 per_row 0
// CHECK: plan.group 0 {{.*}}magnitudes = #plan.address<@[[SCRATCH]] + 160>, partial_count = #plan.address<@[[SCRATCH]] + 208>
// CHECK: plan.accumulate %{{[0-9]+}} checked at <@[[SCRATCH]] + 0>
#grid = #thread.grid<fixed = 10, per_block = 0, block_rows = 1, occupancy = 1>
nn.global @batch control "batch" : tensor<i32>
nn.global @x input "x" : tensor<?x3xf32>
nn.global @y output "y" : tensor<3xf32>
nn.entry @partials "e" {
  %batch = nn.read @batch : tensor<i32>
  nn.batch %batch : tensor<i32>
  %x = nn.read @x : tensor<?x3xf32>
  %y = nn.reduce sum %x axes [0] : tensor<?x3xf32> -> tensor<3xf32>
  nn.write @y, %y : tensor<3xf32>
  plan.launch grid #grid {
    plan.group 0 whole_rows rows 1 per_sample tiling <threads = 128, rows = 32, splits = 10> {
      plan.accumulate %y checked : tensor<3xf32>
    }
  }
  plan.launch grid #grid {
    plan.group 1 blocks rows 1 cols 3 tiling <threads = 128, rows = 1, cols = 3> { plan.write @y }
  }
}

// -----

module {
  // expected-error @+1 {{a tensor of 'parameters' needs 2147483648 bytes, and a buffer holds 2146435072}}
  nn.global @a parameter "a" : tensor<536870912xf32>
}
