// DEFINE: %{schedule} = nnc-opt %s --nnc-use-device=variant=cuda:sm_80 --tile-promote-to-shared --tile-assign-layouts --tile-shorten-steps
// RUN: %{schedule} | FileCheck %s
// RUN: %{schedule} --tile-allocate-shared --tile-insert-barriers --tile-distribute | FileCheck %s --check-prefix=THREAD

!wide = !tile.tile<8, 64, f32>
!half = !tile.tile<8, 64, f16>
!weights = !tile.matrix<64, 64, f16, panel = 8, row_stride = 8, panel_stride = 512>

// The state keeps the layout of the matmul, so only its narrow copy passes through shared memory.
// CHECK-LABEL: @alone_on_its_multiprocessor
// CHECK:       %[[FIRST:.+]] = tile.load
// CHECK:       scf.for {{.*}} iter_args({{.*}}, %[[X:.+]] = %[[FIRST]]) -> (!tile.tile<8, 64, f32, <fragments
// CHECK:         %[[NEXT:.+]] = tile.load
// CHECK:         tile.to_shared {{.*}} f16
// CHECK-NEXT:    tile.dot {{.*}} {nnc.holds_matrix}
// CHECK-NEXT:    tile.map add %{{.+}}, %[[X]]
// CHECK-NOT:     shared
// CHECK:         scf.yield %{{.+}}, %[[NEXT]]

// Four blocks of the weights are loaded once, and four of the state in each step.
// THREAD-LABEL:   @alone_on_its_multiprocessor
// THREAD:         thread.barrier
// THREAD-COUNT-4: thread.load_fragments
// THREAD:         scf.for
// THREAD-COUNT-4:   thread.load_fragments
// THREAD-NOT:       thread.load_fragments
// THREAD:           scf.yield
thread.kernel @alone_on_its_multiprocessor threads 128 writable [false, true] attributes {shared_budget = 49152} {
^bb0(%inputs: !thread.buffer, %outputs: !thread.buffer):
  %zero = arith.constant 0 : i32
  %none = arith.constant 0.0 : f32
  %step = arith.constant 64 : i32
  %end = thread.workgroups
  %window = tile.window %inputs[%zero] : !weights
  %w = tile.to_shared %window {padded} : !weights -> !weights
  %start = tile.broadcast %none : f32 -> !wide
  %last = scf.for %at = %zero to %end step %step iter_args(%h = %start) -> !wide : i32 {
    %x = tile.load %inputs[%at : i32] stride 1 {alignment = 4} -> !wide
    %a = tile.map narrow %h : (!wide) -> !half
    %z = tile.dot %a, %w : (!half, !weights) -> !wide
    %sum = tile.map add %z, %x : (!wide, !wide) -> !wide
    %next = tile.map tanh %sum : (!wide) -> !wide
    scf.yield %next : !wide
  } {nnc.recurrence}
  tile.store %last : !wide, %outputs[%zero : i32] stride 1 {alignment = 4}
}

// A thread's share of these weights is 256 registers.
// CHECK-LABEL: @wide_weights
// CHECK-NOT:   holds_matrix
!wider = !tile.tile<8, 256, f32>
!large = !tile.matrix<256, 256, f16, panel = 8, row_stride = 8, panel_stride = 2048>
thread.kernel @wide_weights threads 128 writable [false, true] attributes {shared_budget = 49152} {
^bb0(%inputs: !thread.buffer, %outputs: !thread.buffer):
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %end = thread.workgroups
  %w = tile.window %inputs[%zero] : !large
  %start = tile.load %inputs[%zero : i32] stride 1 -> !wider
  %last = scf.for %at = %zero to %end step %one iter_args(%h = %start) -> !wider : i32 {
    %a = tile.map narrow %h : (!wider) -> !tile.tile<8, 256, f16>
    %z = tile.dot %a, %w : (!tile.tile<8, 256, f16>, !large) -> !wider
    scf.yield %z : !wider
  } {nnc.recurrence}
  tile.store %last : !wider, %outputs[%zero : i32] stride 1
}
