// RUN: nnc-opt %s --tile-lower-to-loops --split-input-file --verify-diagnostics

// expected-error @below {{needs a device with 'vector_lanes'}}
thread.kernel @not_a_cpu threads 1 writable [true] {
^bb0(%buffer: !thread.buffer):
}

// -----

module attributes {nnc.device = #nnc.device<threads = 1, vector_lanes = 8>} {
  thread.kernel @panels threads 1 writable [false] {
  ^bb0(%buffer: !thread.buffer):
    %zero = arith.constant 0 : i32
    // expected-error @below {{has more than one panel}}
    %w = tile.window %buffer[%zero] : !tile.matrix<16, 32, f32, panel = 16, row_stride = 16, panel_stride = 256>
  }
}

// -----

module attributes {nnc.device = #nnc.device<threads = 1, vector_lanes = 8>} {
  thread.kernel @wrong_lanes threads 1 writable [] {
    %x = tile.iota : !tile.tile<*, 32, i32>
    // expected-error @below {{must fold a whole tile to one vector}}
    %y = tile.fold sum %x : (!tile.tile<*, 32, i32>) -> !tile.tile<*, 4, i32>
  }
}

// -----

module attributes {nnc.device = #nnc.device<threads = 1, vector_lanes = 8>} {
  thread.kernel @ragged_transpose threads 1 writable [] {
    %zero = arith.constant 0.0 : f32
    %x = tile.broadcast %zero : f32 -> !tile.tile<8, 12, f32>
    // expected-error @below {{needs whole vectors along both axes}}
    %y = tile.transpose %x : (!tile.tile<8, 12, f32>) -> !tile.tile<12, 8, f32>
  }
}
