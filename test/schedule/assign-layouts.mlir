// RUN: nnc-opt %s --nnc-use-device=variant=cuda:sm_90 --tile-assign-layouts | FileCheck %s

!rows = !tile.tile<64, *, i32>
!sums = !tile.tile<64, *, f32>
!wide = !tile.tile<64, 32, f32>
!weights = !tile.matrix<32, 32, f32, panel = 8, row_stride = 8, panel_stride = 256>

// The matmul's layout reaches the load before it and the reduction after it, which stays in a warp.
// CHECK-LABEL: @layouts_spread_from_products
// CHECK: tile.load {{.*}} -> !tile.tile<64, 32, f32, <fragments, 16, 4 x 1>>
// CHECK-NOT: tile.to_shared
// CHECK: tile.reduce max {{.*}} -> !tile.tile<64, *, f32, <fragments, 16, 4 x 1>>
thread.kernel @layouts_spread_from_products threads 128 writable [true] {
^bb0(%buffer: !thread.buffer):
  %zero = arith.constant 0 : i32
  %row = tile.iota : !rows
  %w = tile.window %buffer[%zero] : !weights
  %x = tile.load %buffer[%row : !rows] stride 1 -> !wide
  %z = tile.dot %x, %w {tf32} : (!wide, !weights) -> !wide
  %most = tile.reduce max %z : (!wide) -> !sums
  tile.store %most : !sums, %buffer[%row : !rows] stride 0
}
