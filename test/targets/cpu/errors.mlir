// RUN: not nnc-opt %s --nnc-write-bundle='variant=cpu:baseline folder=%t' 2>&1 | FileCheck %s

// CHECK: has 32 threads, but a workgroup on a CPU has one
thread.kernel @many_threads threads 32 writable [] {
  %at = thread.workgroup
}
