// RUN: nnc-opt %s --tile-promote-to-shared --tile-assign-layouts --tile-load-ahead | FileCheck %s

// With room for many workgroups, the registers of the loads would cost one.
// RUN: nnc-opt %s --nnc-use-device=variant=cuda:sm_80 --tile-promote-to-shared --tile-assign-layouts --tile-load-ahead \
// RUN:   | FileCheck %s --check-prefix=CROWDED --implicit-check-not=iter_args
// CROWDED: scf.for

!rows = !tile.tile<64, *, i32>
!wide = !tile.tile<64, 16, f32>
!half = !tile.tile<64, 16, f16>
!weights = !tile.matrix<16, 16, f16, panel = 8, row_stride = 8, panel_stride = 128>

module attributes {nnc.device = #nnc.device<threads_per_multiprocessor = 256, subgroup_size = 32,
                                            matrix_units = [<m = 16, n = 8, k = 16, layout = fragments>]>} {
  // The input is loaded a trip ahead, but not if there is no trip. The target is loaded before the matmuls.
  // CHECK-LABEL: @an_input_and_a_target
  // CHECK:       %[[RUNS:.+]] = tile.map lt
  // CHECK:       %[[FIRST:.+]] = tile.load {{.*}} if %[[RUNS]]
  // CHECK:       scf.for {{.*}} iter_args(%[[X:.+]] = %[[FIRST]])
  // CHECK:         tile.map narrow %[[X]]
  // CHECK:         %[[TARGET:.+]] = tile.load
  // CHECK:         tile.map select
  // CHECK:         %[[NEXT:.+]] = tile.load
  // CHECK-COUNT-2: tile.dot
  // CHECK:         tile.map sub %{{.+}}, %[[TARGET]]
  // CHECK:         scf.yield %[[NEXT]]
  thread.kernel @an_input_and_a_target threads 128 writable [false, false, true] {
  ^bb0(%inputs: !thread.buffer, %targets: !thread.buffer, %errors: !thread.buffer):
    %zero = arith.constant 0 : i32
    %step = arith.constant 1024 : i32
    %width = arith.constant 16 : i32
    %end = thread.workgroups
    %row = tile.iota : !rows
    %offset = tile.map mul %row, %width : (!rows, i32) -> !rows
    %w = tile.window %inputs[%zero] : !weights
    scf.for %first = %zero to %end step %step : i32 {
      %place = tile.map add %offset, %first : (!rows, i32) -> !rows
      %x = tile.load %inputs[%place : !rows] stride 1 {alignment = 4} -> !wide
      %a = tile.map narrow %x : (!wide) -> !half
      %z = tile.dot %a, %w : (!half, !weights) -> !wide
      %h = tile.map narrow %z : (!wide) -> !half
      %y = tile.dot %h, %w : (!half, !weights) -> !wide
      %target = tile.load %targets[%place : !rows] stride 1 {alignment = 4} -> !wide
      %error = tile.map sub %y, %target : (!wide, !wide) -> !wide
      tile.store %error : !wide, %errors[%place : !rows] stride 1 {alignment = 4}
    }
  }

  // Other threads hide the wait.
  // CHECK-LABEL: @no_matmul
  // CHECK-NOT:   tile.load
  // CHECK:       scf.for
  // CHECK:         tile.load
  thread.kernel @no_matmul threads 128 writable [false, true] {
  ^bb0(%inputs: !thread.buffer, %outputs: !thread.buffer):
    %zero = arith.constant 0 : i32
    %step = arith.constant 1024 : i32
    %end = thread.workgroups
    scf.for %first = %zero to %end step %step : i32 {
      %x = tile.load %inputs[%first : i32] stride 1 -> !wide
      tile.store %x : !wide, %outputs[%first : i32] stride 1
    }
  }
}
