// RUN: nnc-opt %s --nnc-print-code=variant=vulkan:baseline | FileCheck %s

// The baseline asks for nothing beyond Vulkan 1.1.
// CHECK: Version: 1.3
// CHECK: OpCapability Shader
// CHECK-NOT: OpCapability
// CHECK-NOT: OpExtension

// A binding is declared once for each type that it is accessed as.
// CHECK-DAG: OpDecorate [[IN:%[0-9]+]] NonWritable
// CHECK-DAG: OpDecorate [[IN]] Binding 0
// CHECK-DAG: OpDecorate [[WORDS:%[0-9]+]] Aliased
// CHECK-DAG: OpDecorate [[VECTORS:%[0-9]+]] Aliased
// CHECK-DAG: OpDecorate [[WORDS]] Binding 1
// CHECK-DAG: OpDecorate [[VECTORS]] Binding 1
// CHECK-DAG: OpDecorate {{.*}} NoContraction
// CHECK: OpTypeArray %v4float %uint_16
thread.kernel @copy threads 16 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %tile = thread.shared 64 of f32
  %id = thread.id
  %c4 = arith.constant 4 : i32
  %at = arith.muli %id, %c4 : i32
  %inside = arith.cmpi slt, %id, %c4 : i32
  // A load with a condition takes no branch.
  // CHECK-NOT: OpBranch
  // CHECK: OpLoad %v4float
  %four = thread.load %in[%at + 8] if %inside : !thread.buffer, vector<4xf32>
  thread.store %four, %tile[%at + 0] : !thread.shared, vector<4xf32>
  // CHECK: OpControlBarrier %uint_2 %uint_2 %uint_264
  thread.barrier
  // CHECK: OpLoad %float
  %one = thread.load %tile[%id + 1] : !thread.shared, f32
  %sine = math.sin %one : f32

  // Other threads write the other bytes of the word.
  // CHECK: OpAtomicAnd
  // CHECK: OpAtomicOr
  %half = arith.truncf %sine : f32 to f16
  thread.store %half, %out[%id + 0] : !thread.buffer, f16
  // CHECK: OpBranchConditional
  // CHECK: OpStore
  thread.store %four, %out[%at + 64] if %inside : !thread.buffer, vector<4xf32>
}
