// RUN: nnc-opt %s --nnc-print-code=variant=vulkan:cooperative8 | FileCheck %s

!a = !thread.cooperative<8, 8, f16, a>
!b = !thread.cooperative<8, 8, f16, b>
!sum = !thread.cooperative<8, 8, f32, accumulator>
!rounded = !thread.cooperative<8, 8, f16, accumulator>

// CHECK: Version: 1.6
// CHECK: OpMemoryModel Logical Vulkan
// CHECK: OpDecorate {{.*}} NonWritable
thread.kernel @product threads 8 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %tile = thread.shared 64 of f16
  %c0 = arith.constant 0 : i32
  %zero = arith.constant 0.0 : f32
  // The plain load is for the validation layer.
  // CHECK: OpLoad %half
  // CHECK-NEXT: OpCooperativeMatrixLoadKHR {{.*}} %uint_0 %uint_8{{$}}
  // CHECK: OpCooperativeMatrixLoadKHR {{.*}} %uint_1 %uint_16{{$}}
  %a = thread.load_matrix %in[%c0 + 0] stride 8 : !thread.buffer, !a
  %b = thread.load_matrix %in[%c0 + 64] stride 16 {transposed} : !thread.buffer, !b
  // A matrix of one value needs no access to its elements.
  // CHECK: OpCompositeConstruct
  // CHECK-NEXT: OpCooperativeMatrixMulAddKHR
  %none = thread.join_matrix %zero, %zero, %zero, %zero, %zero, %zero, %zero, %zero : !sum
  %sum = thread.multiply_matrix %a, %b, %none : !a, !b, !sum
  %rounded = thread.convert_matrix %sum : !sum -> !rounded

  // What passes through shared memory is not private, and the barrier publishes it.
  // CHECK: OpCooperativeMatrixStoreKHR {{.*}} NonPrivatePointer
  // CHECK: OpControlBarrier %uint_2 %uint_2 %uint_24840
  // CHECK: OpLoad {{.*}} NonPrivatePointer
  thread.store_matrix %rounded, %tile[%c0 + 0] stride 8 : !thread.shared, !rounded
  thread.barrier
  %id = thread.id
  %half = thread.load %tile[%id + 0] : !thread.shared, f16
  thread.store %half, %out[%id + 0] : !thread.buffer, f16
}
