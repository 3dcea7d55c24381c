// RUN: nnc-opt %s --tile-lower-to-loops --cse --canonicalize | FileCheck %s

!rows = !tile.tile<16, *, i32>
!columns = !tile.tile<*, 64, i32>
!row = !tile.tile<1, 64, f32>
!tile = !tile.tile<16, 16, f32>

module attributes {nnc.device = #nnc.device<threads = 1, vector_lanes = 8, registers = 16>} {

// CHECK-LABEL: @chain_is_one_loop
// CHECK-NOT: thread.shared
// CHECK: scf.for
// CHECK-NEXT: thread.load {{.+}} vector<8xf32>
// CHECK-NEXT: arith.mulf
// CHECK-NEXT: arith.addf
// CHECK-NEXT: thread.store
// CHECK-NOT: scf.for
thread.kernel @chain_is_one_loop threads 1 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %zero = arith.constant 0 : i32
  %x = tile.load %in[%zero : i32] stride 1 -> !row
  %square = tile.map mul %x, %x : (!row, !row) -> !row
  %y = tile.map add %square, %x : (!row, !row) -> !row
  tile.store %y : !row, %out[%zero : i32] stride 1
}

// Three rounds of eight shuffles turn a square of eight vectors.
// CHECK-LABEL: @transpose_shuffles
// CHECK-COUNT-24: vector.shuffle
// CHECK-NOT: vector.shuffle
thread.kernel @transpose_shuffles threads 1 writable [true] {
^bb0(%buffer: !thread.buffer):
  %rows = tile.iota : !rows
  %x = tile.load %buffer[%rows : !rows] stride 1 -> !tile
  %y = tile.transpose %x : (!tile) -> !tile
  tile.store %y : !tile, %buffer[%rows : !rows] stride 1
}

// CHECK-LABEL: @load_stays_before_store
// CHECK: ^bb0(%[[BUFFER:.+]]: !thread.buffer)
// CHECK: %[[SHARED:.+]] = thread.shared 64 of f32
// CHECK: scf.for
// CHECK: thread.load %[[BUFFER]]
// CHECK: thread.store %{{.+}}, %[[SHARED]]
// CHECK: scf.for
// CHECK: thread.load %[[SHARED]]
// CHECK: thread.store %{{.+}}, %[[BUFFER]]
thread.kernel @load_stays_before_store threads 1 writable [true] {
^bb0(%buffer: !thread.buffer):
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %x = tile.load %buffer[%zero : i32] stride 1 -> !row
  tile.store %x : !row, %buffer[%one : i32] stride 1
}

// CHECK-LABEL: @neighbours_share_a_loop
// CHECK: thread.shared 128 of f32
// CHECK-COUNT-3: scf.for
// CHECK-NOT: scf.for
thread.kernel @neighbours_share_a_loop threads 1 writable [true] {
^bb0(%buffer: !thread.buffer):
  %first = arith.constant 0 : i32
  %second = arith.constant 64 : i32
  %x = tile.load %buffer[%first : i32] stride 1 -> !row
  %y = tile.load %buffer[%second : i32] stride 1 -> !row
  tile.store %y : !row, %buffer[%first : i32] stride 1
  tile.store %x : !row, %buffer[%second : i32] stride 1
}

// CHECK-LABEL: @row_offset_is_a_scalar_and_ragged_columns_are_masked
// CHECK: scf.for %[[ROW:[^ ]+]] =
// CHECK-NEXT: arith.muli %[[ROW]], %{{.+}} : i32
// CHECK-NEXT: scf.for
// CHECK: %[[INSIDE:.+]] = arith.cmpi slt, {{.+}} : vector<8xi32>
// CHECK: thread.load_lanes {{.+}} if %[[INSIDE]] : (!thread.buffer, i32,
// CHECK: thread.store_lanes {{.+}} if %[[INSIDE]]
thread.kernel @row_offset_is_a_scalar_and_ragged_columns_are_masked threads 1 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %width = arith.constant 19 : i32
  %rows = tile.iota : !rows
  %at = tile.map mul %rows, %width : (!rows, i32) -> !rows
  %x = tile.load %in[%at : !rows] stride 1 -> !tile.tile<16, 19, f32>
  tile.store %x : !tile.tile<16, 19, f32>, %out[%at : !rows] stride 1
}

// CHECK-LABEL: @runs_need_no_gather
// CHECK: thread.launch_constant 0
// CHECK: scf.for
// CHECK-NOT: vector<8xi32>
// CHECK: thread.load {{.+}} vector<8xf32>
// CHECK-NOT: vector<8xi32>
// CHECK-COUNT-2: thread.store {{.+}} vector<4xf32>
thread.kernel @runs_need_no_gather threads 1 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %start = thread.launch_constant 0
  %columns = tile.iota : !columns
  %at = tile.map add %columns, %start : (!columns, i32) -> !columns
  %x = tile.load %in[%at : !columns] stride 0 {run = 16} -> !row
  tile.store %x : !row, %out[%at : !columns] stride 0 {run = 4}
}

// CHECK-LABEL: @each_lane_of_a_run_has_its_own_mask
// CHECK: %[[MASK:.+]] = arith.cmpi ne, {{.+}} : vector<8xi32>
// CHECK: %[[SECOND:.+]] = vector.extract %[[MASK]][1]
// CHECK: thread.atomic add {{.+}} if %[[SECOND]]
thread.kernel @each_lane_of_a_run_has_its_own_mask threads 1 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %zero = arith.constant 0 : i32
  %at = tile.iota : !columns
  %x = tile.load %in[%zero : i32] stride 1 -> !columns
  %adds = tile.map ne %x, %zero : (!columns, i32) -> !tile.tile<*, 64, i1>
  tile.atomic add %x : !columns, %out[%at : !columns] stride 0 if %adds : !tile.tile<*, 64, i1> {run = 8}
}

// One tile for the sum, and one for both factors in turn.
// CHECK-LABEL: @sums_accumulate_in_place
// CHECK: thread.shared 512 of f32
// CHECK: %{{.+}}:8 = scf.for
// CHECK-COUNT-8: vector.fma
// CHECK-NEXT: scf.yield
thread.kernel @sums_accumulate_in_place threads 1 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %first = thread.workgroup
  %step = thread.workgroups
  %end = arith.constant 100 : i32
  %zero = arith.constant 0.0 : f32
  %rows = tile.iota : !rows
  %start = tile.broadcast %zero : f32 -> !tile
  %total = scf.for %i = %first to %end step %step iter_args(%sum = %start) -> !tile : i32 {
    %x = tile.load %in[%rows : !rows] stride 1 -> !tile
    %some = tile.dot %x, %x plus %sum {transpose_a} : (!tile, !tile, !tile) -> !tile
    %y = tile.load %in[%rows : !rows] stride 2 -> !tile
    %more = tile.dot %y, %y plus %some {transpose_a} : (!tile, !tile, !tile) -> !tile
    scf.yield %more : !tile
  }
  tile.store %total : !tile, %out[%rows : !rows] stride 16
}

}
