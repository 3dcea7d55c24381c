// RUN: nnc-opt %s --thread-dispatch-loops | FileCheck %s

// What several loops use stays before them, and the rest goes with the loop that follows it.
// CHECK-LABEL: @three
// CHECK:      %[[END:.+]] = thread.load %arg0
// CHECK:      scf.for %[[TURN:.+]] = {{.*}} {
// CHECK:        arith.cmpi slt, %[[TURN]], %c1_i32
// CHECK-NEXT:   scf.if
// CHECK-NEXT:     scf.for
// CHECK:        } else {
// CHECK:          arith.cmpi slt, %[[TURN]], %c2_i32
// CHECK-NEXT:     scf.if
// CHECK-NEXT:       thread.store
// CHECK-NEXT:       scf.for {{.*}} to %[[END]]
// CHECK:          } else {
// CHECK-NEXT:       %[[LATER:.+]] = arith.addi
// CHECK-NEXT:       scf.for {{.*}} = %[[LATER]] to %[[END]]
thread.kernel @three threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %first = thread.workgroup
  %step = thread.workgroups
  scf.for %i = %first to %step step %step : i32 { thread.barrier }
  %end = thread.load %in[%first + 0] : !thread.buffer, i32
  thread.store %end, %out[%first + 0] : !thread.buffer, i32
  scf.for %i = %first to %end step %step : i32 { thread.barrier }
  %later = arith.addi %first, %step : i32
  scf.for %i = %later to %end step %step : i32 { thread.barrier }
}

// A load of what the kernel may have written cannot move before the first loop, which leaves only two arms.
// CHECK-LABEL: @held_back
// CHECK-NOT: scf.if
thread.kernel @held_back threads 32 writable [true] {
^bb0(%out: !thread.buffer):
  %first = thread.workgroup
  %step = thread.workgroups
  scf.for %i = %first to %step step %step : i32 { thread.barrier }
  %end = thread.load %out[%first + 0] : !thread.buffer, i32
  scf.for %i = %first to %end step %step : i32 { thread.barrier }
  scf.for %i = %first to %end step %step : i32 { thread.barrier }
}
