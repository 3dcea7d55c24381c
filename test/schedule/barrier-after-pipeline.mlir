// Without cp.async, a trip's copy is stored when the trip ends, so the barrier inside the loop
// does not keep it from what takes the buffer's space afterwards.
// RUN: nnc-opt %s --nnc-use-device=variant=vulkan:fragments --tile-insert-barriers | FileCheck %s --check-prefixes=CHECK,REGISTERS
// RUN: nnc-opt %s --nnc-use-device=variant=cuda:sm_80 --tile-insert-barriers | FileCheck %s

!window = !tile.matrix<32, 32, f16, panel = 8, row_stride = 8, panel_stride = 256>

// CHECK:          tile.async_copy
// CHECK-NEXT:     thread.barrier
// CHECK-NEXT:     }
// REGISTERS-NEXT: thread.barrier
// CHECK-NEXT:     tile.to_shared
thread.kernel @reuse threads 128 writable [false] {
^bb0(%buffer: !thread.buffer):
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %end = thread.workgroups
  %w = tile.window %buffer[%zero] : !window
  %stages = tile.pipeline_buffer 2 {offset = 0} : !window
  thread.barrier
  scf.for %trip = %zero to %end step %one : i32 {
    %comes = tile.map lt %trip, %end : (i32, i32) -> i1
    %stage = tile.pipeline_stage %stages[%zero] : !window
    tile.async_copy %w, %stage if %comes : !window, !window
    thread.barrier
  }
  %later = tile.to_shared %w {offset = 0} : !window -> !window
}
