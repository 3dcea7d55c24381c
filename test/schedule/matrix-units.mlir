// RUN: nnc-opt %s --split-input-file --verify-diagnostics --tile-promote-to-shared --tile-assign-layouts | FileCheck %s

!half = !tile.tile<64, 64, f16>

// The blocks of a layout have the size of the unit.
// CHECK: tile.dot {{.+}} -> !tile.tile<64, 64, f32, <opaque, 32, 1 x 2>>
module attributes {nnc.device = #nnc.device<subgroup_size = 64,
                                            matrix_units = [<m = 32, n = 32, k = 32, subgroup_size = 64>]>} {
  thread.kernel @square threads 128 writable [true] {
  ^bb0(%buffer: !thread.buffer):
    %zero = arith.constant 0 : i32
    %x = tile.load %buffer[%zero : i32] stride 1 -> !half
    %y = tile.dot %x, %x : (!half, !half) -> !tile.tile<64, 64, f32>
    tile.store %y : !tile.tile<64, 64, f32>, %buffer[%zero : i32] stride 1
  }
}

// -----

!half = !tile.tile<64, 64, f16>

module attributes {nnc.device = #nnc.device<subgroup_size = 32, matrix_units = [<m = 8, n = 8, k = 16>]>} {
  thread.kernel @oblong threads 128 writable [false] {
  ^bb0(%buffer: !thread.buffer):
    %zero = arith.constant 0 : i32
    %x = tile.load %buffer[%zero : i32] stride 1 -> !half
    // expected-error @below {{has no layout for a matrix unit of 8 x 8 x 16}}
    %y = tile.dot %x, %x : (!half, !half) -> !tile.tile<64, 64, f32>
  }
}
