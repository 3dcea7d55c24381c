// RUN: nnc-opt %s --nnc-use-device=variant=vulkan:fragments_bf16 --tile-promote-to-shared --tile-assign-layouts \
// RUN:   --tile-allocate-shared --tile-insert-barriers --tile-distribute | FileCheck %s --implicit-check-not=multiply_matrix

!wide = !tile.tile<64, 16, f32>
!weights = !tile.matrix<16, 16, f32, panel = 16, row_stride = 16, panel_stride = 0, lane_order = true>

// A tf32 matmul is three of bf16, the small terms first.
// CHECK:      %[[A_HIGH:.+]] = thread.from_fragments {{.*}} bf16, a>
// CHECK-NEXT: %[[A_LOW:.+]] = thread.from_fragments {{.*}} bf16, a>
// CHECK:      %[[B_HIGH:.+]] = thread.from_fragments {{.*}} bf16, b>
// CHECK-NEXT: %[[B_LOW:.+]] = thread.from_fragments {{.*}} bf16, b>
// CHECK-NEXT: thread.multiply_matrix %[[A_LOW]], %[[B_HIGH]],
// CHECK-NEXT: thread.multiply_matrix %[[A_HIGH]], %[[B_LOW]],
// CHECK-NEXT: thread.multiply_matrix %[[A_HIGH]], %[[B_HIGH]],
thread.kernel @layer threads 128 writable [true] {
^bb0(%buffer: !thread.buffer):
  %zero = arith.constant 0 : i32
  %w = tile.window %buffer[%zero] : !weights
  %x = tile.load %buffer[%zero : i32] stride 1 -> !wide
  %z = tile.dot %x, %w {tf32} : (!wide, !weights) -> !wide
  tile.store %z : !wide, %buffer[%zero : i32] stride 1
}
