// RUN: nnc-opt %s --nnc-print-code=variant=opencl:baseline | FileCheck %s --implicit-check-not=pragma

// CHECK:      __kernel __attribute__((reqd_work_group_size(16, 1, 1)))
// CHECK-NEXT: void nnc_copy(
// CHECK-NEXT:   __global const void *restrict binding0,
// CHECK-NEXT:   __global void *restrict binding1) {
// CHECK-NEXT: __local uint4 shared0[8];
thread.kernel @copy threads 16 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %tile = thread.shared 64 of f16
  %id = thread.id
  %c4 = arith.constant 4 : i32
  %at = arith.muli %id, %c4 : i32
  // CHECK: int [[ID:v[0-9]+]] = (int)thread_id;
  %inside = arith.cmpi slt, %id, %c4 : i32
  // CHECK: float4 [[FOUR:v[0-9]+]] = [[INSIDE:v[0-9]+]] ? *(__global const float4 *)(binding0_float + 8 + (int)[[AT:v[0-9]+]]) : (float4)0;
  %four = thread.load %in[%at + 8] if %inside : !thread.buffer, vector<4xf32>

  // A store of halves rounds by itself.
  // CHECK-NOT: round_to_half
  // CHECK: vstorea_half4_rte((float4)([[FOUR]].s0, [[FOUR]].s1, [[FOUR]].s2, [[FOUR]].s3), 0, shared0_half + [[AT]]);
  %halves = arith.truncf %four : vector<4xf32> to vector<4xf16>
  thread.store %halves, %tile[%at + 0] : !thread.shared, vector<4xf16>
  // CHECK-NEXT: barrier(CLK_LOCAL_MEM_FENCE);
  thread.barrier
  // CHECK-NEXT: float [[ONE:v[0-9]+]] = vload_half(thread_id, shared0_half + 1);
  %half = thread.load %tile[%id + 1] : !thread.shared, f16
  %one = arith.extf %half : f16 to f32
  // CHECK-NEXT: if ([[INSIDE]]) { (binding1_uchar + 3)[[[ID]]] = (uint)[[ONE]] & 255u; }
  %byte = arith.fptoui %one : f32 to i8
  thread.store %byte, %out[%id + 3] if %inside : !thread.buffer, i8
}

// Each kind of access to a buffer has a signed index. NVIDIA's compiler can make a wild address of
// an unsigned one that counts down, as that of a flipped axis does.
// CHECK-LABEL: void nnc_flipped(
thread.kernel @flipped threads 16 writable [false, true, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer, %counts: !thread.buffer):
  %id = thread.id
  %c15 = arith.constant 15 : i32
  // CHECK:      int [[BACK:v[0-9]+]] = (int)(15u - thread_id);
  %back = arith.subi %c15, %id : i32
  // CHECK-NEXT: = binding0_float[[[BACK]]];
  %x = thread.load %in[%back + 0] : !thread.buffer, f32
  // CHECK-NEXT: = vload_half([[BACK]], binding0_half + 32);
  %half = thread.load %in[%back + 32] : !thread.buffer, f16
  // CHECK-NEXT: binding1_float[[[BACK]]] =
  thread.store %x, %out[%back + 0] : !thread.buffer, f32
  // CHECK-NEXT: vstore_half_rte({{v[0-9]+}}, [[BACK]], binding1_half + 32);
  thread.store %half, %out[%back + 32] : !thread.buffer, f16
  // CHECK-NEXT: atomic_add(binding2_uint + [[BACK]], thread_id);
  thread.atomic add %id, %counts[%back + 0] : !thread.buffer
}
