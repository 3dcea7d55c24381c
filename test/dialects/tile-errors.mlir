// RUN: nnc-opt %s --split-input-file --verify-diagnostics

thread.kernel @k threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  // expected-error @below {{a tile cannot have elements of type 'f64'}}
  %x = tile.iota : !tile.tile<8, *, f64>
}

// -----

thread.kernel @k threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  // expected-error @below {{must give i32 along one axis}}
  %x = tile.iota : !tile.tile<8, 4, i32>
}

// -----

thread.kernel @k threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  // expected-error @below {{has a layout for 16 threads, but its kernel has 32}}
  %x = tile.iota : !tile.tile<8, *, i32, <threads, 1, 4 x 4>>
}

// -----

thread.kernel @k threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %rows = tile.iota : !tile.tile<8, *, i32>
  // expected-error @below {{needs one layout for its operands and result}}
  %x = tile.broadcast %rows : !tile.tile<8, *, i32> -> !tile.tile<8, 4, i32, <threads, 1, 8 x 4>>
}

// -----

thread.kernel @k threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %rows = tile.iota : !tile.tile<8, *, i32>
  // expected-error @below {{cannot broadcast}}
  %x = tile.broadcast %rows : !tile.tile<8, *, i32> -> !tile.tile<16, 4, i32>
}

// -----

thread.kernel @k threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %one = arith.constant 1.0 : f32
  %x = tile.broadcast %one : f32 -> !tile.tile<8, 4, f32>
  // expected-error @below {{needs 2 operands}}
  %y = tile.map add %x : (!tile.tile<8, 4, f32>) -> !tile.tile<8, 4, f32>
}

// -----

thread.kernel @k threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %one = arith.constant 1.0 : f32
  %x = tile.broadcast %one : f32 -> !tile.tile<8, 4, f32>
  %zero = arith.constant 0 : i32
  // expected-error @below {{mixes integers and floats}}
  %y = tile.map add %x, %zero : (!tile.tile<8, 4, f32>, i32) -> !tile.tile<8, 4, f32>
}

// -----

thread.kernel @k threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %one = arith.constant 1.0 : f32
  %x = tile.broadcast %one : f32 -> !tile.tile<8, 4, f32>
  // expected-error @below {{cannot give elements of type 'f32'}}
  %y = tile.map lt %x, %one : (!tile.tile<8, 4, f32>, f32) -> !tile.tile<8, 4, f32>
}

// -----

thread.kernel @k threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %one = arith.constant 1.0 : f32
  %x = tile.broadcast %one : f32 -> !tile.tile<8, 4, f32>
  // expected-error @below {{has a constancy, which only a select can have}}
  %y = tile.map neg %x {constancy = 4} : (!tile.tile<8, 4, f32>) -> !tile.tile<8, 4, f32>
}

// -----

thread.kernel @k threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %one = arith.constant 1.0 : f32
  %x = tile.broadcast %one : f32 -> !tile.tile<8, 4, f32>
  // expected-error @below {{needs a column of i32, not 'f32'}}
  %y = tile.gather %x[%one] : (!tile.tile<8, 4, f32>, f32) -> !tile.tile<8, *, f32>
}

// -----

thread.kernel @k threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %one = arith.constant 1.0 : f32
  %x = tile.broadcast %one : f32 -> !tile.tile<8, 4, f32>
  // expected-error @below {{has sizes that do not make a matmul}}
  %y = tile.dot %x, %x : (!tile.tile<8, 4, f32>, !tile.tile<8, 4, f32>) -> !tile.tile<8, 4, f32>
}

// -----

thread.kernel @k threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %one = arith.constant 1.0 : f32
  %x = tile.broadcast %one : f32 -> !tile.tile<8, 4, f32>
  // expected-error @below {{must multiply floats, and give f32}}
  %y = tile.dot %x, %x {transpose_a} : (!tile.tile<8, 4, f32>, !tile.tile<8, 4, f32>) -> !tile.tile<4, 4, f16>
}

// -----

thread.kernel @k threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %one = arith.constant 1.0 : f32
  %x = tile.broadcast %one : f32 -> !tile.tile<8, 4, f32>
  // expected-error @below {{cannot reduce}}
  %y = tile.reduce sum %x : (!tile.tile<8, 4, f32>) -> !tile.tile<4, *, f32>
}

// -----

thread.kernel @k threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %one = arith.constant 1.0 : f32
  %x = tile.broadcast %one : f32 -> !tile.tile<8, 4, f32>
  // expected-error @below {{cannot fold}}
  %y = tile.fold sum %x {axis = 0} : (!tile.tile<8, 4, f32>) -> !tile.tile<2, 2, f32>
}

// -----

thread.kernel @k threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %rows = tile.iota : !tile.tile<8, *, i32>
  // expected-error @below {{which does not broadcast to the elements that it moves}}
  %x = tile.load %in[%rows : !tile.tile<8, *, i32>] stride 1 -> !tile.tile<16, 4, f32>
}

// -----

thread.kernel @k threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %zero = arith.constant 0 : i32
  // expected-error @below {{needs an alignment that is a power of two}}
  %x = tile.load %in[%zero : i32] stride 1 {alignment = 3} -> !tile.tile<8, 4, f32>
}

// -----

thread.kernel @k threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %zero = arith.constant 0 : i32
  // expected-error @below {{has a stride, so it can have no runs}}
  %x = tile.load %in[%zero : i32] stride 1 {run = 4} -> !tile.tile<8, 4, f32>
}

// -----

thread.kernel @k threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %one = arith.constant 1.0 : f32
  %x = tile.broadcast %one : f32 -> !tile.tile<8, 4, f32>
  %zero = arith.constant 0 : i32
  // expected-error @below {{writes to binding 0, which its kernel may only read}}
  tile.store %x : !tile.tile<8, 4, f32>, %in[%zero : i32] stride 1
}

// -----

thread.kernel @k threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %one = arith.constant 1.0 : f32
  %x = tile.broadcast %one : f32 -> !tile.tile<8, 4, f32>
  %zero = arith.constant 0 : i32
  // expected-error @below {{adds only i32}}
  tile.atomic add %x : !tile.tile<8, 4, f32>, %out[%zero : i32] stride 1
}

// -----

thread.kernel @k threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %zero = arith.constant 0 : i32
  // expected-error @below {{adds only f32}}
  tile.accumulate %zero : i32, %out[%zero : i32] stride 0
}

// -----

thread.kernel @k threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %one = arith.constant 1.0 : f32
  %x = tile.broadcast %one : f32 -> !tile.tile<8, 4, f32>
  // expected-error @below {{cannot copy}}
  %m = tile.to_shared %x : !tile.tile<8, 4, f32> -> !tile.matrix<4, 4, f32, panel = 4, row_stride = 4, panel_stride = 0>
}

// -----

thread.kernel @k threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %one = arith.constant 1.0 : f32
  %x = tile.broadcast %one : f32 -> !tile.tile<8, 4, f32>
  // expected-error @below {{is direct, so its source must be a load}}
  %m = tile.to_shared %x {direct} : !tile.tile<8, 4, f32> -> !tile.matrix<8, 4, f32, panel = 4, row_stride = 4, panel_stride = 0>
}

// -----

thread.kernel @k threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %one = arith.constant 1.0 : f32
  %x = tile.broadcast %one : f32 -> !tile.tile<8, 4, f32>
  %m = tile.to_shared %x : !tile.tile<8, 4, f32> -> !tile.matrix<8, 4, f32, panel = 4, row_stride = 4, panel_stride = 0>
  // expected-error @below {{reads at 8, which is outside its source}}
  %y = tile.from_shared %m {at = 8} : !tile.matrix<8, 4, f32, panel = 4, row_stride = 4, panel_stride = 0> -> !tile.tile<*, 4, f32>
}

// -----

thread.kernel @k threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %one = arith.constant 1.0 : f32
  %x = tile.broadcast %one : f32 -> !tile.tile<8, 4, f32>
  %m = tile.to_shared %x : !tile.tile<8, 4, f32> -> !tile.matrix<8, 4, f32, panel = 4, row_stride = 4, panel_stride = 0>
  %rows = tile.iota : !tile.tile<8, *, i32>
  // expected-error @below {{writes only i32, to a single row in shared memory}}
  tile.shared_atomic_add %rows, %m[%rows] : !tile.tile<8, *, i32>, !tile.matrix<8, 4, f32, panel = 4, row_stride = 4, panel_stride = 0>, !tile.tile<8, *, i32>
}

// -----

thread.kernel @k threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %one = arith.constant 1.0 : f32
  %x = tile.broadcast %one : f32 -> !tile.tile<8, 4, f32>
  %m = tile.to_shared %x : !tile.tile<8, 4, f32> -> !tile.matrix<8, 4, f32, panel = 4, row_stride = 4, panel_stride = 0>
  %zero = arith.constant 0 : i32
  // expected-error @below {{needs a pipeline buffer}}
  %stage = tile.pipeline_stage %m[%zero] : !tile.matrix<8, 4, f32, panel = 4, row_stride = 4, panel_stride = 0>
}

// -----

thread.kernel @k threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %one = arith.constant 1.0 : f32
  %x = tile.broadcast %one : f32 -> !tile.tile<8, 4, f32>
  %m = tile.to_shared %x : !tile.tile<8, 4, f32> -> !tile.matrix<8, 4, f32, panel = 4, row_stride = 4, panel_stride = 0>
  %true = arith.constant true
  // expected-error @below {{must copy a load or a window to a pipeline stage}}
  tile.async_copy %x, %m if %true : !tile.tile<8, 4, f32>, !tile.matrix<8, 4, f32, panel = 4, row_stride = 4, panel_stride = 0>
}

// -----

thread.kernel @k threads 32 writable [] {
  %one = arith.constant 1.0 : f32
  %x = tile.broadcast %one : f32 -> !tile.tile<8, 4, f32>
  // expected-error @below {{must copy an aligned power of two of its source's rows}}
  %m = tile.to_shared %x {late, first_row = 6} : !tile.tile<8, 4, f32> -> !tile.matrix<4, 4, f32, panel = 4, row_stride = 4, panel_stride = 0>
}

// -----

thread.kernel @k threads 32 writable [] {
  %one = arith.constant 1.0 : f32
  %x = tile.broadcast %one : f32 -> !tile.tile<8, 8, f32>
  // expected-error @below {{can copy late only the rows that it sums over}}
  %y = tile.dot %x, %x {late_copy_rows = 4} : (!tile.tile<8, 8, f32>, !tile.tile<8, 8, f32>) -> !tile.tile<8, 8, f32>
}
