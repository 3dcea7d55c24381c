// RUN: nnc-opt %s --tile-allocate-shared --tile-insert-barriers | FileCheck %s

!words = !tile.tile<32, *, i32>
!row = !tile.matrix<1, 32, i32, panel = 36, row_stride = 36, panel_stride = 0>

// Atomic adds wait for the zeros and a read waits for them, but they do not wait for each other.
// CHECK:      tile.to_shared
// CHECK-NEXT: thread.barrier
// CHECK-NEXT: tile.shared_atomic_add
// CHECK-NEXT: tile.shared_atomic_add
// CHECK-NEXT: thread.barrier
// CHECK-NEXT: tile.gather
thread.kernel @count threads 32 writable [] {
  %zero = arith.constant 0 : i32
  %each = tile.iota : !words
  %zeros = tile.broadcast %zero : i32 -> !tile.tile<1, 32, i32>
  %row = tile.to_shared %zeros : !tile.tile<1, 32, i32> -> !row
  tile.shared_atomic_add %each, %row[%each] : !words, !row, !words
  tile.shared_atomic_add %each, %row[%zero] : !words, !row, i32
  %sums = tile.gather %row[%each] : (!row, !words) -> !words
}
