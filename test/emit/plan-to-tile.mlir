// RUN: nnc-opt %s --plan-to-tile | FileCheck %s

// No rule would choose this plan. Its cut, sizes, address and grid all reach the code as they are.
// CHECK: module attributes {nnc.max_batch = {{[0-9]+}} : i64}
// CHECK-LABEL: thread.kernel @odd_0 threads 96 {{.*}}shared_budget = 1234
// CHECK: tile.load {{.*}} -> !tile.tile<24, 8, f32>
// CHECK-NEXT: tile.map exp
// CHECK: tile.store
// CHECK-LABEL: thread.kernel @odd_1 threads 64
// CHECK: tile.load {{.*}} -> !tile.tile<5, 4, f32>
// CHECK-NEXT: tile.map neg
// CHECK-LABEL: thread.program "odd" reads [@batch, @x] writes [@y]
// CHECK-NEXT: thread.launch @odd_0 [@state, @in, @rows] grid <fixed = 7, per_block = 0, block_rows = 1, occupancy = 3>
// CHECK-SAME: array<i32: 0, 0, 160>
// CHECK-NEXT: thread.launch @odd_1 [@state, @rows, @out] grid <fixed = 0, per_block = 2, block_rows = 5, occupancy = 1>
nn.global @batch control "batch" {buffer = @state} : tensor<i32>
nn.global @x input "x" {buffer = @in} : tensor<?x8xf32>
nn.global @y output "y" {buffer = @out} : tensor<?x8xf32>
thread.buffer @state "state" bytes 4 per_row 0
thread.buffer @in "x" bytes 0 per_row 32
thread.buffer @out "y" bytes 0 per_row 32
thread.buffer @rows "rows" bytes 600 per_row 72
nn.entry @odd "odd" {
  %batch = nn.read @batch : tensor<i32>
  nn.batch %batch : tensor<i32>
  %x = nn.read @x : tensor<?x8xf32>
  %e = nn.map exp %x : (tensor<?x8xf32>) -> tensor<?x8xf32>
  %y = nn.map neg %e : (tensor<?x8xf32>) -> tensor<?x8xf32>
  nn.write @y, %y : tensor<?x8xf32>
  plan.launch grid <fixed = 7, per_block = 0, block_rows = 1, occupancy = 3> attributes {shared_budget = 1234} {
    plan.group 0 whole_rows rows 1 per_sample tiling <threads = 96, rows = 24, splits = 7> {
      plan.store %e at <@rows + 40> : tensor<?x8xf32>
    }
  }
  plan.launch grid <fixed = 0, per_block = 2, block_rows = 5, occupancy = 1> {
    plan.group 1 blocks rows 1 per_sample cols 8 tiling <threads = 64, rows = 5, cols = 4, splits = 1000> {
      plan.write @y
    }
  }
}
