// RUN: nnc-opt %s --tile-allocate-shared | FileCheck %s --check-prefix=OFFSETS
// RUN: nnc-opt %s --tile-allocate-shared --tile-insert-barriers | FileCheck %s --check-prefix=BARRIERS

!value = !tile.tile<8, 4, f32>
!staged = !tile.matrix<8, 4, f32, panel = 4, row_stride = 4, panel_stride = 0>

// What a loop reads lives through it, and the third matrix takes the place of the second.
// OFFSETS: tile.stage {{.*}} {offset = 0 : i64}
// OFFSETS: tile.stage {{.*}} {offset = 32 : i64}
// OFFSETS: tile.stage {{.*}} {offset = 32 : i64}

// BARRIERS:      tile.stage
// BARRIERS-NEXT: thread.barrier
// BARRIERS-NEXT: scf.for
// BARRIERS-NEXT:   tile.fetch
// The last trip may still be reading this place.
// BARRIERS-NEXT:   thread.barrier
// BARRIERS-NEXT:   tile.stage
// BARRIERS-NEXT:   thread.barrier
// BARRIERS-NEXT:   tile.fetch
// BARRIERS-NEXT:   tile.fetch
// BARRIERS-NEXT:   thread.barrier
// BARRIERS-NEXT:   tile.stage
// BARRIERS-NEXT:   thread.barrier
// BARRIERS-NEXT:   tile.fetch
// BARRIERS-NEXT: }
thread.kernel @reuse threads 32 writable [] {
  %one = arith.constant 1.0 : f32
  %count = thread.workgroups
  %ones = tile.spread %one : f32 -> !value
  %kept = tile.stage %ones : !value -> !staged
  scf.for %trip = %count to %count step %count : i32 {
    %a = tile.fetch %kept : !staged -> !value
    %first = tile.stage %a : !value -> !staged
    %b = tile.fetch %first : !staged -> !value
    %c = tile.fetch %first : !staged -> !value
    %second = tile.stage %b : !value -> !staged
    %d = tile.fetch %second : !staged -> !value
  }
}
