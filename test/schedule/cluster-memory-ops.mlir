// RUN: nnc-opt %s --tile-cluster-memory-ops --tile-allocate-shared --tile-insert-barriers | FileCheck %s

!value = !tile.tile<8, 4, f32, <threads, 1, 8 x 4>>
!shared = !tile.matrix<8, 4, f32, panel = 4, row_stride = 4, panel_stride = 0>

// Two chains share their waits, and neither is written before both are read.
// CHECK-LABEL: @within_budget
// CHECK:      tile.load
// CHECK-NEXT: tile.load
// CHECK-NEXT: tile.to_shared {{.*}} {offset = 0 : i64}
// CHECK-NEXT: tile.to_shared {{.*}} {offset = 32 : i64}
// CHECK-NEXT: thread.barrier
// CHECK-NEXT: tile.from_shared
// CHECK-NEXT: tile.from_shared
// CHECK-NEXT: tile.store
// CHECK-NEXT: tile.store
thread.kernel @within_budget threads 32 writable [true] attributes {shared_budget = 256} {
^bb0(%data: !thread.buffer):
  %here = arith.constant 0 : i32
  %there = arith.constant 4 : i32
  %a = tile.load %data[%here : i32] stride 1 -> !value
  %first = tile.to_shared %a : !value -> !shared
  %b = tile.from_shared %first : !shared -> !value
  tile.store %b : !value, %data[%here : i32] stride 1
  %c = tile.load %data[%there : i32] stride 1 -> !value
  %second = tile.to_shared %c : !value -> !shared
  %d = tile.from_shared %second : !shared -> !value
  tile.store %d : !value, %data[%there : i32] stride 1
}

// CHECK-LABEL: @one_byte_short
// CHECK: tile.to_shared {{.*}} {offset = 0 : i64}
// CHECK: tile.store
// CHECK: tile.load
// CHECK: tile.to_shared {{.*}} {offset = 0 : i64}
thread.kernel @one_byte_short threads 32 writable [true] attributes {shared_budget = 255} {
^bb0(%data: !thread.buffer):
  %here = arith.constant 0 : i32
  %there = arith.constant 4 : i32
  %a = tile.load %data[%here : i32] stride 1 -> !value
  %first = tile.to_shared %a : !value -> !shared
  %b = tile.from_shared %first : !shared -> !value
  tile.store %b : !value, %data[%here : i32] stride 1
  %c = tile.load %data[%there : i32] stride 1 -> !value
  %second = tile.to_shared %c : !value -> !shared
  %d = tile.from_shared %second : !shared -> !value
  tile.store %d : !value, %data[%there : i32] stride 1
}
