// RUN: nnc-opt %s --nnc-use-device=variant=cuda:sm_80 --tile-promote-to-shared --tile-pipeline-loops | FileCheck %s

!rows = !tile.tile<64, *, i32>
!sum = !tile.tile<64, 32, f32>
!half = !tile.tile<64, 32, f16>
!weights = !tile.matrix<32, 32, f16, panel = 8, row_stride = 8, panel_stride = 256>

// Two copies start before the loop, and each trip copies to the stage that the one before it read.
// CHECK-LABEL: @copies_run_two_trips_ahead
// CHECK:       %[[END:.+]] = thread.workgroups
// CHECK:       %[[BUFFER:.+]] = tile.pipeline_buffer 3
// CHECK:       tile.async_copy
// CHECK:       thread.await_copies but 2
// CHECK:       tile.async_copy
// CHECK:       scf.for
// CHECK-NEXT:    thread.await_copies but 1
// CHECK-NEXT:    thread.barrier
// CHECK-NEXT:    %[[NOW:.+]] = tile.pipeline_stage %[[BUFFER]]
// CHECK:         %[[COMES:.+]] = tile.map lt %{{.+}}, %[[END]] :
// CHECK:         tile.async_copy %{{.+}}, %{{.+}} if %[[COMES]]
// CHECK-NOT:     tile.to_shared
// CHECK:         tile.dot %[[NOW]]
thread.kernel @copies_run_two_trips_ahead threads 128 writable [true] {
^bb0(%buffer: !thread.buffer):
  %zero = arith.constant 0 : i32
  %width = arith.constant 32 : i32
  %nothing = arith.constant 0.0 : f32
  %end = thread.workgroups
  %row = tile.iota : !rows
  %offset = tile.map mul %row, %width : (!rows, i32) -> !rows
  %w = tile.window %buffer[%zero] : !weights
  %empty = tile.broadcast %nothing : f32 -> !sum
  %total = scf.for %first = %zero to %end step %width iter_args(%sum = %empty) -> !sum : i32 {
    %place = tile.map add %offset, %first : (!rows, i32) -> !rows
    %x = tile.load %buffer[%place : !rows] stride 1 {alignment = 8} -> !half
    %next = tile.dot %x, %w plus %sum : (!half, !weights, !sum) -> !sum
    scf.yield %next : !sum
  } {nnc.pipeline_stages = 3}
  tile.store %total : !sum, %buffer[%offset : !rows] stride 1 {alignment = 4}
}

// A trip that never comes must not load its address.
// CHECK-LABEL: @a_loaded_address_is_not_run_ahead
// CHECK-NOT:   tile.pipeline_buffer
// CHECK:       scf.for
// CHECK:         tile.to_shared %{{.+}} {direct
thread.kernel @a_loaded_address_is_not_run_ahead threads 128 writable [true] {
^bb0(%buffer: !thread.buffer):
  %zero = arith.constant 0 : i32
  %width = arith.constant 32 : i32
  %nothing = arith.constant 0.0 : f32
  %end = thread.workgroups
  %row = tile.iota : !rows
  %offset = tile.map mul %row, %width : (!rows, i32) -> !rows
  %w = tile.window %buffer[%zero] : !weights
  %empty = tile.broadcast %nothing : f32 -> !sum
  %total = scf.for %trip = %zero to %end step %width iter_args(%sum = %empty) -> !sum : i32 {
    %first = tile.load %buffer[%trip : i32] stride 0 -> i32
    %place = tile.map add %offset, %first : (!rows, i32) -> !rows
    %x = tile.load %buffer[%place : !rows] stride 1 {alignment = 8} -> !half
    %next = tile.dot %x, %w plus %sum : (!half, !weights, !sum) -> !sum
    scf.yield %next : !sum
  } {nnc.pipeline_stages = 3}
  tile.store %total : !sum, %buffer[%offset : !rows] stride 1 {alignment = 4}
}

// With four stages a warpgroup MMA runs on into the next trip, so copies run only two trips ahead. The first ones for
// the next tile start ahead of the epilogue.
// RUN: nnc-opt %s --nnc-use-device=variant=cuda:sm_90 --tile-promote-to-shared --tile-pipeline-loops | FileCheck %s --check-prefix=HOPPER
// HOPPER-LABEL:   @tiles_of_a_deep_product
// HOPPER:         tile.pipeline_buffer 4
// HOPPER-COUNT-4: tile.async_copy
// HOPPER-NOT:     tile.async_copy
// HOPPER:         scf.for
// HOPPER-NOT:       tile.async_copy
// HOPPER:           scf.for
// HOPPER-NEXT:        thread.await_copies but 1
// HOPPER:             tile.dot {{.*}}nnc.outlasts_trip
// HOPPER:             scf.yield
// HOPPER-NEXT:      }
// HOPPER-NEXT:      thread.barrier
// HOPPER-COUNT-4:   tile.async_copy
// HOPPER-NOT:       tile.async_copy
// HOPPER:           tile.store
thread.kernel @tiles_of_a_deep_product threads 128 writable [true] {
^bb0(%buffer: !thread.buffer):
  %zero = arith.constant 0 : i32
  %width = arith.constant 32 : i32
  %depth = arith.constant 1024 : i32
  %nothing = arith.constant 0.0 : f32
  %first = thread.workgroup
  %step = thread.workgroups
  %row = tile.iota : !rows
  %empty = tile.broadcast %nothing : f32 -> !sum
  scf.for %tile = %first to %depth step %step : i32 {
    %rows = tile.map add %row, %tile : (!rows, i32) -> !rows
    %offset = tile.map mul %rows, %depth : (!rows, i32) -> !rows
    %total = scf.for %k = %zero to %depth step %width iter_args(%sum = %empty) -> !sum : i32 {
      %place = tile.map add %offset, %k : (!rows, i32) -> !rows
      %x = tile.load %buffer[%place : !rows] stride 1 {alignment = 8} -> !half
      %w = tile.window %buffer[%k] : !weights
      %matrix = tile.to_shared %w {padded} : !weights -> !weights
      %next = tile.dot %x, %matrix plus %sum : (!half, !weights, !sum) -> !sum
      scf.yield %next : !sum
    } {nnc.pipeline_stages = 4}
    tile.store %total : !sum, %buffer[%offset : !rows] stride 1 {alignment = 4}
  }
}
