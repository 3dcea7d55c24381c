// RUN: nnc-opt %s --nnc-print-code=variant=cuda:sm_90 | FileCheck %s
// RUN: nnc-opt %s --nnc-print-code=variant=cuda:sm_90 -o %t.mlir > %t.ptx && ptxas -arch=sm_90 %t.ptx -o %t.cubin
// RUN: nnc-opt %s --nnc-print-code=variant=cuda:baseline -o %t.mlir > %t.ptx && ptxas -arch=sm_90 %t.ptx -o %t.cubin

// CHECK: .extern .shared .align 16 .b8 shared_memory[];
// CHECK: .entry nnc_a_kernel_(
// CHECK-COUNT-2: .param .u64
// CHECK-COUNT-3: .param .u32
// CHECK: .maxntid 64
// CHECK-NOT: .local
thread.kernel @"a kernel!" threads 64 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %first = thread.shared 3 of f16
  %second = thread.shared 512 of f16
  %id = thread.id
  %c8 = arith.constant 8 : i32
  %at = arith.muli %id, %c8 : i32

  // A vector is one instruction, and the offset is a part of it.
  // CHECK: ld.global.nc.v4.b32 {[[HALVES:.*]]}, [%rd{{[0-9]+}}+32];
  %halves = thread.load %in[%at + 16] : !thread.buffer, vector<8xf16>
  // The second array starts 16 bytes in, and shared addresses have 32 bits.
  // CHECK: st.shared.v4.b32 [%r{{[0-9]+}}+32], {[[HALVES]]};
  thread.store %halves, %second[%at + 8] : !thread.shared, vector<8xf16>
  // CHECK: bar.sync 0;
  thread.barrier
  // What the kernel may write is not read through the read-only cache.
  // CHECK: ld.global.v2.b32
  %floats = thread.load %out[%at + 0] : !thread.buffer, vector<2xf32>
  thread.store %floats, %out[%at + 2] : !thread.buffer, vector<2xf32>
  // CHECK: prefetch.global.L2
  thread.prefetch %in[%at + 4096] of f32

  // A condition is a predicate, not a branch.
  // CHECK-NOT: bra
  // CHECK: @%p{{[0-9]+}} ld.global.nc.v4.b32
  // CHECK: @%p{{[0-9]+}} st.global.v4.b32
  // CHECK: @%p{{[0-9]+}} ld.global.nc.b8
  // CHECK: @%p{{[0-9]+}} st.global.b8
  // CHECK: @%p{{[0-9]+}} ld.shared.b16
  // CHECK: @%p{{[0-9]+}} st.shared.b16
  // CHECK: @%p{{[0-9]+}} ld.global.nc.b32
  // CHECK-NOT: bra
  %inside = arith.cmpi slt, %id, %c8 : i32
  %four = thread.load %in[%at + 4] if %inside : !thread.buffer, vector<4xf32>
  thread.store %four, %out[%at + 4] if %inside : !thread.buffer, vector<4xf32>
  %byte = thread.load %in[%id + 1] if %inside : !thread.buffer, i8
  thread.store %byte, %out[%id + 1] if %inside : !thread.buffer, i8
  %half = thread.load %second[%id + 1] if %inside : !thread.shared, f16
  thread.store %half, %first[%id + 0] if %inside : !thread.shared, f16
  %bytes = thread.load %in[%at + 0] if %inside : !thread.buffer, vector<4xi8>
  thread.store %bytes, %out[%at + 0] : !thread.buffer, vector<4xi8>

  // Nothing waits for an atomic add.
  // CHECK: {{^[^@]*}}red.global.add.u32 [%rd{{[0-9]+}}], %r
  // CHECK: @%p{{[0-9]+}} red.shared.add.u32 [%r{{[0-9]+}}], %r
  %counts = thread.shared 64 of i32
  %term = thread.launch_constant 2
  thread.atomic add %term, %out[%id + 1] : !thread.buffer
  thread.atomic add %term, %counts[%id + 0] if %inside : !thread.shared
}
