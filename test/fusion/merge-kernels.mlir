// RUN: nnc-opt %s --thread-merge-kernels | FileCheck %s

// CHECK: thread.kernel @first
// CHECK-NOT: thread.kernel @twin
// CHECK: thread.kernel @wider
thread.kernel @first threads 32 writable [] { thread.barrier }
thread.kernel @twin threads 32 writable [] { thread.barrier }
thread.kernel @wider threads 64 writable [] { thread.barrier }

// CHECK: thread.launch @first
// CHECK: thread.launch @wider
thread.program "run" reads [] writes [] {
  thread.launch @twin [] grid <fixed = 1, per_block = 0, block_rows = 1, per_unit = 1>
  thread.launch @wider [] grid <fixed = 1, per_block = 0, block_rows = 1, per_unit = 1>
}
