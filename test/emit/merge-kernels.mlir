// RUN: nnc-opt %s --split-input-file --thread-merge-kernels | FileCheck %s

#one = #thread.grid<fixed = 1, per_block = 0, block_rows = 1, occupancy = 1>

// CHECK: thread.kernel @first
// CHECK-NOT: thread.kernel @twin
// CHECK: thread.kernel @wider
thread.kernel @first threads 32 writable [] { thread.barrier }
thread.kernel @twin threads 32 writable [] { thread.barrier }
thread.kernel @wider threads 64 writable [] { thread.barrier }

// CHECK: thread.launch @first
// CHECK-NEXT: thread.launch @first
// CHECK-NEXT: thread.launch @wider
thread.program "run" reads [] writes [] {
  thread.launch @first [] grid #one
  thread.launch @twin [] grid #one
  thread.launch @wider [] grid #one
}

// -----

#one = #thread.grid<fixed = 1, per_block = 0, block_rows = 1, occupancy = 1>
thread.buffer @memory "memory" bytes 64 per_row 0

// The word that the launches agree on becomes a constant, and the other moves up.
// CHECK-LABEL: thread.kernel @layer
// CHECK-DAG: %[[VALUE:.+]] = arith.constant 7
// CHECK-DAG: %[[OFFSET:.+]] = thread.launch_constant 0
// CHECK: tile.store %[[VALUE]] : i32, %{{.+}}[%[[OFFSET]] : i32]
// CHECK-NOT: thread.kernel
thread.kernel @layer threads 32 writable [true] {
^bb0(%memory: !thread.buffer):
  %value = thread.launch_constant 0
  %offset = thread.launch_constant 1
  tile.store %value : i32, %memory[%offset : i32] stride 0
}
thread.kernel @next threads 32 writable [true] {
^bb0(%memory: !thread.buffer):
  %value = thread.launch_constant 0
  %offset = thread.launch_constant 1
  tile.store %value : i32, %memory[%offset : i32] stride 0
}

// CHECK: thread.launch @layer {{.+}} {constants = array<i32: 4>}
// CHECK-NEXT: thread.launch @layer {{.+}} {constants = array<i32: 8>}
thread.program "run" reads [] writes [] {
  thread.launch @layer [@memory] grid #one {constants = array<i32: 7, 4>}
  thread.launch @next [@memory] grid #one {constants = array<i32: 7, 8>}
}
