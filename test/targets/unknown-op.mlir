// RUN: not nnc-opt %s --nnc-print-code=variant=cuda:baseline 2>&1 | FileCheck %s
// RUN: not nnc-opt %s --nnc-print-code=variant=vulkan:baseline 2>&1 | FileCheck %s
// RUN: not nnc-opt %s --nnc-print-code=variant=opencl:baseline 2>&1 | FileCheck %s
// RUN: not nnc-opt %s --nnc-print-code=variant=webgpu:baseline 2>&1 | FileCheck %s

thread.kernel @k threads 1 writable [true] {
^bb0(%out: !thread.buffer):
  %id = thread.id
  %x = thread.load %out[%id + 0] : !thread.buffer, f32
  %y = scf.for %i = %id to %id step %id iter_args(%last = %x) -> f32 : i32 {
    // CHECK: unknown-op.mlir:[[@LINE+1]]:13: error: 'math.cbrt' op has no translation for this target
    %root = math.cbrt %last : f32
    scf.yield %root : f32
  }
  thread.store %y, %out[%id + 0] : !thread.buffer, f32
}
