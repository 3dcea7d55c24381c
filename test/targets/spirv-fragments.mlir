// RUN: nnc-opt %s --nnc-print-code=variant=vulkan:fragments | FileCheck %s

!b = !thread.cooperative<16, 16, f16, b>
!pair = vector<2xf16>

// The probe's bit for `b` chooses between the second and the third quarter, in both directions.
// CHECK: OpDecorate %[[FOUND:.+]] SpecId 0
// CHECK: %[[BIT:.+]] = OpBitwiseAnd %uint %[[FOUND]] %uint_4
// CHECK: %[[SWAPPED:.+]] = OpINotEqual %bool %[[BIT]] %uint_0
// CHECK: %[[MATRIX:.+]] = OpCooperativeMatrixLoadKHR
// CHECK: %[[SECOND:.+]] = OpCompositeExtract %half %[[MATRIX]] 2
// CHECK: %[[THIRD:.+]] = OpCompositeExtract %half %[[MATRIX]] 4
// CHECK: OpSelect %half %[[SWAPPED]] %[[THIRD]] %[[SECOND]]
// CHECK: OpSelect %half %[[SWAPPED]] %[[SECOND]] %[[THIRD]]
// CHECK-COUNT-6: OpSelect %half %[[SWAPPED]]
// CHECK: OpCompositeInsert
thread.kernel @reverse threads 32 writable [] {
  %tile = thread.shared 256 of f16
  %c0 = arith.constant 0 : i32
  %loaded = thread.load_matrix %tile[%c0 + 0] stride 16 : !thread.shared, !b
  %q:4 = thread.to_fragments %loaded : !b -> !pair, !pair, !pair, !pair
  %reversed = thread.from_fragments %q#3, %q#2, %q#1, %q#0 : !pair, !pair, !pair, !pair -> !b
  thread.store_matrix %reversed, %tile[%c0 + 0] stride 16 : !thread.shared, !b
}
