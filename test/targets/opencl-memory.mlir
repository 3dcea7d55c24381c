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
  %inside = arith.cmpi slt, %id, %c4 : i32
  // CHECK: float4 [[FOUR:v[0-9]+]] = [[INSIDE:v[0-9]+]] ? *(__global const float4 *)(binding0_float + 8 + [[AT:v[0-9]+]]) : (float4)0;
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
  // CHECK-NEXT: if ([[INSIDE]]) { (binding1_uchar + 3)[thread_id] = (uint)[[ONE]] & 255u; }
  %byte = arith.fptoui %one : f32 to i8
  thread.store %byte, %out[%id + 3] if %inside : !thread.buffer, i8
}
