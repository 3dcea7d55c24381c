// RUN: nnc-opt %s --nnc-use-device=variant=vulkan:fragments --tile-promote-to-shared | FileCheck %s
// RUN: nnc-opt %s --nnc-use-device=variant=vulkan:fragments --tile-promote-to-shared --tile-assign-layouts \
// RUN:   --tile-allocate-shared --tile-insert-barriers --tile-distribute | FileCheck %s --check-prefix=THREAD

!rows = !tile.tile<64, *, i32>
!half = !tile.tile<64, 16, f16>
!wide = !tile.tile<64, 16, f32>
!sum = !tile.tile<16, 16, f32>
!weights = !tile.matrix<16, 16, f16, panel = 16, row_stride = 16, panel_stride = 0, lane_order = true>

// Nothing goes to shared memory until the gradient, which then takes half of the rows at a time.
// CHECK:      %[[X:.+]] = tile.load
// CHECK-NEXT: tile.dot %[[X]],
// CHECK-NEXT: %[[H:.+]] = tile.map narrow
// CHECK-NEXT: %[[H0:.+]] = tile.to_shared %[[H]] {late, padded} : {{.*}} -> !tile.matrix<32, 16,
// CHECK-NEXT: %[[X0:.+]] = tile.to_shared %[[X]] {late, padded}
// CHECK-NEXT: %[[PART:.+]] = tile.dot %[[H0]], %[[X0]] {transpose_a}
// CHECK-NEXT: %[[H1:.+]] = tile.to_shared %[[H]] {first_row = 32 : i64, late, padded}
// CHECK-NEXT: %[[X1:.+]] = tile.to_shared %[[X]] {first_row = 32 : i64, late, padded}
// CHECK-NEXT: tile.dot %[[H1]], %[[X1]] plus %[[PART]] {transpose_a}

// The halves share their space. The layer has its rows in registers, and its weights in one load.
// THREAD:      thread.shared 1536 of f16
// THREAD:      %[[A:.+]] = thread.from_fragments {{.*}} f16, a>
// THREAD:      thread.load {{.*}} !thread.buffer, vector<8xf16>
// THREAD:      %[[B:.+]] = thread.from_fragments {{.*}} f16, b>
// THREAD-NEXT: thread.multiply_matrix %[[A]], %[[B]],
// THREAD-NOT:  thread.barrier
// THREAD:      scf.if
// THREAD-NEXT:   thread.store_matrix
// THREAD:      thread.barrier
// THREAD:      thread.load_matrix {{.*}} {transposed} : !thread.shared
// THREAD:      thread.barrier
// THREAD:      scf.if
// THREAD-NEXT:   thread.store_matrix
thread.kernel @gradient threads 128 writable [true] {
^bb0(%buffer: !thread.buffer):
  %zero = arith.constant 0 : i32
  %width = arith.constant 16 : i32
  %row = tile.iota : !rows
  %offset = tile.map mul %row, %width : (!rows, i32) -> !rows
  %w = tile.window %buffer[%zero] : !weights
  %x = tile.load %buffer[%offset : !rows] stride 1 {alignment = 4} -> !half
  %z = tile.dot %x, %w : (!half, !weights) -> !wide
  %h = tile.map narrow %z : (!wide) -> !half
  %dw = tile.dot %h, %x {transpose_a, late_copy_rows = 32} : (!half, !half) -> !sum
  tile.store %dw : !sum, %buffer[%zero : i32] stride 1
}
