// RUN: nnc-opt %s --split-input-file --plan-place-globals --plan-choose-tiles --verify-diagnostics | FileCheck %s

// A given tiling stays, and gets its grid. The group with more items goes first.
// CHECK: plan.launch grid <fixed = 12, per_block = 0, block_rows = 1, occupancy = 1>
// CHECK-SAME: order = array<i32: 1, 0>
// CHECK-NEXT: tiling <threads = 32, rows = 1, cols = 50>
// CHECK: tiling <threads = 32, rows = 1, cols = 10>
nn.global @x input "x" : tensor<100xf32>
nn.global @y output "y" : tensor<100xf32>
nn.global @z output "z" : tensor<100xf32>
nn.entry @given "e" {
  %x = nn.read @x : tensor<100xf32>
  nn.write @y, %x : tensor<100xf32>
  nn.write @z, %x : tensor<100xf32>
  plan.launch {
    plan.group 0 blocks rows 1 cols 100 tiling <threads = 32, rows = 1, cols = 50> { plan.write @y }
    plan.group 1 blocks rows 1 cols 100 tiling <threads = 32, rows = 1, cols = 10> { plan.write @z }
  }
}

// -----

module attributes {nnc.device = #nnc.device<shared_bytes = 16>} {
  nn.global @x input "x" : tensor<64x16xf32>
  nn.global @w cache "w" : tensor<1x16x16xf32>
  nn.global @y output "y" : tensor<64x16xf32>
  nn.entry @too_large "e" {
    %x = nn.read @x : tensor<64x16xf32>
    %w = nn.read @w : tensor<1x16x16xf32>
    %y = nn.matmul %x, %w {row_axes = 1, plan.home = #plan.home<0, tile>}
      : tensor<64x16xf32>, tensor<1x16x16xf32> -> tensor<64x16xf32>
    nn.write @y, %y : tensor<64x16xf32>
    plan.launch {
      // expected-error @+1 {{this group fits the device in no tiling; run plan-fit first}}
      plan.group 0 whole_rows rows 64 {
        plan.compute %y : tensor<64x16xf32>
        plan.write @y
      }
    }
  }
}
