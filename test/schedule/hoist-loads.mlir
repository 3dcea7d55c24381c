// RUN: nnc-opt %s --thread-hoist-loads | FileCheck %s

!b = !thread.cooperative<16, 16, f16, b>

module attributes {nnc.device = #nnc.device<subgroup_size = 32, matrix_units = [<m = 16, n = 16, k = 16>]>} {

// CHECK-LABEL: @weights_cross_one_barrier
// CHECK:      thread.barrier
// CHECK-NEXT: arith.addi
// CHECK-NEXT: thread.load_matrix
// CHECK-NEXT: thread.barrier
thread.kernel @weights_cross_one_barrier threads 32 writable [false] {
^bb0(%weights: !thread.buffer):
  %id = thread.subgroup
  thread.barrier
  thread.barrier
  %index = arith.addi %id, %id : i32
  %b = thread.load_matrix %weights[%index + 0] stride 16 : !thread.buffer, !b
}

// Another thread may write the first before the barrier, and the last needs what it gave.
// CHECK-LABEL: @written_memory_stays
// CHECK:      thread.id
// CHECK-NEXT: thread.barrier
// CHECK-NEXT: thread.load
// CHECK-NEXT: thread.load
thread.kernel @written_memory_stays threads 32 writable [true, false] {
^bb0(%scratch: !thread.buffer, %table: !thread.buffer):
  %id = thread.id
  thread.barrier
  %index = thread.load %scratch[%id + 0] : !thread.buffer, i32
  %entry = thread.load %table[%index + 0] : !thread.buffer, f32
}

}
