// RUN: nnc-opt %s --thread-keep-in-shared | FileCheck %s

// The state is copied in before the runs and out after them. Scratch memory needs neither copy.
// CHECK-LABEL: @state_and_scratch
// CHECK-NOT:     residents
// CHECK:       ^bb0(%[[STATE:.+]]: !thread.buffer, %{{.+}}: !thread.buffer, %[[DATA:.+]]: !thread.buffer):
// CHECK-NEXT:    %[[NEAR:.+]] = thread.shared 32 of f32
// CHECK-NEXT:    %[[TEMPORARY:.+]] = thread.shared 32 of f32
// CHECK:         %[[FIRST:.+]] = thread.load %[[STATE]]
// CHECK-NEXT:    thread.store %[[FIRST]], %[[NEAR]]
// CHECK-NEXT:    thread.barrier
// CHECK-NEXT:    scf.for
// CHECK-NEXT:      thread.load %[[NEAR]]
// CHECK-NEXT:      thread.load %[[DATA]]
// CHECK-NEXT:      thread.store %{{.+}}, %[[TEMPORARY]]
// CHECK-NEXT:      thread.store %{{.+}}, %[[NEAR]]
// CHECK:         %[[LAST:.+]] = thread.load %[[NEAR]]
// CHECK-NEXT:    thread.store %[[LAST]], %[[STATE]]
// CHECK-NEXT:  }
thread.kernel @state_and_scratch threads 32 writable [true, true, false] attributes {residents = [
    #thread.resident<binding = 0, element = f32, begin = 0, end = 32, persistent = true>,
    #thread.resident<binding = 1, element = f32, begin = 0, end = 32, persistent = false>]} {
^bb0(%state: !thread.buffer, %scratch: !thread.buffer, %data: !thread.buffer):
  %id = thread.id
  %runs = thread.launch_constant 0
  scf.for %run = %id to %runs step %runs : i32 {
    %old = thread.load %state[%id + 0] : !thread.buffer, f32
    %new = thread.load %data[%id + 0] : !thread.buffer, f32
    thread.store %old, %scratch[%id + 0] : !thread.buffer, f32
    thread.store %new, %state[%id + 0] : !thread.buffer, f32
    thread.barrier
  }
}

// The budget has space for a dummy element for each thread, so the store needs no condition.
// CHECK-LABEL: @idle_threads_store_to_dummies
// CHECK:         %[[ARRAY:.+]] = thread.shared 36 of i32
// CHECK:         %[[TARGET:.+]] = arith.select
// CHECK:         thread.store %{{.+}}, %[[ARRAY]][%[[TARGET]] + 0] :
thread.kernel @idle_threads_store_to_dummies threads 32 writable [true] attributes {
    shared_budget = 128,
    residents = [#thread.resident<binding = 0, element = i32, begin = 0, end = 4, persistent = false>]} {
^bb0(%scratch: !thread.buffer):
  %id = thread.id
  %four = arith.constant 4 : i32
  %inside = arith.cmpi slt, %id, %four : i32
  scf.for %run = %id to %four step %four : i32 {
    thread.store %run, %scratch[%id + 0] if %inside : !thread.buffer, i32
    thread.barrier
  }
}

// CHECK-LABEL: @nothing_is_resident
// CHECK-NOT:     thread.shared
// CHECK:         thread.store {{.+}} !thread.buffer
thread.kernel @nothing_is_resident threads 32 writable [true] {
^bb0(%out: !thread.buffer):
  %id = thread.id
  thread.store %id, %out[%id + 0] : !thread.buffer, i32
}
