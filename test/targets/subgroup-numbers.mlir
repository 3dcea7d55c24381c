// No API but CUDA says which threads form a subgroup, and variants for different sizes can share a
// kernel. So a kernel that shuffles numbers its threads by their subgroup, whose size it reads.
// RUN: nnc-opt %s --nnc-print-code=variant=webgpu:subgroup16 | FileCheck %s --check-prefix=WGSL
// RUN: nnc-opt %s --nnc-print-code=variant=vulkan:cooperative8 -o /dev/null > %t.8
// RUN: nnc-opt %s --nnc-print-code=variant=vulkan:cooperative16 -o /dev/null > %t.32
// RUN: diff %t.8 %t.32
// RUN: FileCheck %s --check-prefix=SPIRV < %t.32

// WGSL-NOT: local_invocation_index
// WGSL: let thread_id = subgroup * lanes + lane;
// WGSL: subgroupShuffleXor(thread_id, 1u)
// SPIRV-NOT: BuiltIn LocalInvocationId
// SPIRV: BuiltIn SubgroupSize
thread.kernel @shuffles threads 128 writable [true] {
^bb0(%out: !thread.buffer):
  %id = thread.id
  %other = thread.shuffle %id xor 1 : i32
  thread.store %other, %out[%id + 0] : !thread.buffer, i32
}

// WGSL-NOT: subgroup
// WGSL: local_invocation_index
// SPIRV: Kernel: plain
// SPIRV-NOT: Subgroup
thread.kernel @plain threads 128 writable [true] {
^bb0(%out: !thread.buffer):
  %id = thread.id
  thread.store %id, %out[%id + 0] : !thread.buffer, i32
}
