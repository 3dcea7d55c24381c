// RUN: nnc-opt %s --tile-allocate-shared | FileCheck %s --check-prefix=OFFSETS
// RUN: nnc-opt %s --tile-allocate-shared --tile-insert-barriers | FileCheck %s --check-prefix=BARRIERS

!value = !tile.tile<8, 4, f32>
!shared = !tile.matrix<8, 4, f32, panel = 4, row_stride = 4, panel_stride = 0>

// What a loop reads lives through it, and the third matrix takes the place of the second.
// OFFSETS: tile.to_shared {{.*}} {offset = 0 : i64}
// OFFSETS: tile.to_shared {{.*}} {offset = 32 : i64}
// OFFSETS: tile.to_shared {{.*}} {offset = 32 : i64}

// BARRIERS:      tile.to_shared
// BARRIERS-NEXT: thread.barrier
// BARRIERS-NEXT: scf.for
// BARRIERS-NEXT:   tile.from_shared
// The last trip may still be reading this place.
// BARRIERS-NEXT:   thread.barrier
// BARRIERS-NEXT:   tile.to_shared
// BARRIERS-NEXT:   thread.barrier
// BARRIERS-NEXT:   tile.from_shared
// BARRIERS-NEXT:   tile.from_shared
// BARRIERS-NEXT:   thread.barrier
// BARRIERS-NEXT:   tile.to_shared
// BARRIERS-NEXT:   thread.barrier
// BARRIERS-NEXT:   tile.from_shared
// BARRIERS-NEXT: }
thread.kernel @reuse threads 32 writable [] {
  %one = arith.constant 1.0 : f32
  %count = thread.workgroups
  %ones = tile.broadcast %one : f32 -> !value
  %kept = tile.to_shared %ones : !value -> !shared
  scf.for %trip = %count to %count step %count : i32 {
    %a = tile.from_shared %kept : !shared -> !value
    %first = tile.to_shared %a : !value -> !shared
    %b = tile.from_shared %first : !shared -> !value
    %c = tile.from_shared %first : !shared -> !value
    %second = tile.to_shared %b : !value -> !shared
    %d = tile.from_shared %second : !shared -> !value
  }
}
