// RUN: nnc-opt %s --nnc-print-code=variant=vulkan:cooperative16_bf16 | FileCheck %s

!a = !thread.cooperative<16, 16, bf16, a>
!b = !thread.cooperative<16, 16, bf16, b>
!sum = !thread.cooperative<16, 16, f32, accumulator>

// CHECK-DAG: OpCapability BFloat16TypeKHR
// CHECK-DAG: OpCapability BFloat16CooperativeMatrixKHR
// CHECK:     OpExtension "SPV_KHR_bfloat16"
thread.kernel @product threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %c0 = arith.constant 0 : i32
  %c4 = arith.constant 4 : i32
  %c1 = arith.constant 1 : i32
  %zero = arith.constant 0.0 : f32
  %none = thread.join_matrix %zero, %zero, %zero, %zero, %zero, %zero, %zero, %zero : !sum
  // A loop of products stays a loop.
  // CHECK: OpLoopMerge {{.*}} DontUnroll
  // CHECK: OpCooperativeMatrixMulAddKHR
  %total = scf.for %step = %c0 to %c4 step %c1 iter_args(%sum = %none) -> !sum : i32 {
    %a = thread.load_matrix %in[%c0 + 0] stride 16 : !thread.buffer, !a
    %b = thread.load_matrix %in[%c0 + 256] stride 16 : !thread.buffer, !b
    %next = thread.multiply_matrix %a, %b, %sum : !a, !b, !sum
    scf.yield %next : !sum
  }
  // An element is rounded before the driver converts it, and is stored with no atomics.
  // CHECK:     OpLoopMerge {{.*}} None
  // CHECK:     Fma %{{.+}} %float_0_00390625
  // CHECK:     OpBitwiseAnd {{.*}} %uint_4294901760
  // CHECK:     %[[EXACT:.+]] = OpBitcast
  // CHECK:     %[[ROUNDED:.+]] = OpFConvert %{{.+}} %[[EXACT]]
  // CHECK-NOT: OpAtomic
  // CHECK:     OpStore %{{.+}} %[[ROUNDED]]
  scf.for %index = %c0 to %c4 step %c1 : i32 {
    %wide = arith.sitofp %index : i32 to f32
    %narrow = arith.truncf %wide : f32 to bf16
    thread.store %narrow, %out[%index + 0] : !thread.buffer, bf16
  }
  // What only passes through f32 needs no rounding.
  // CHECK:     %[[LOADED:.+]] = OpLoad
  // CHECK-NOT: Fma
  // CHECK:     OpStore %{{.+}} %[[LOADED]]
  %loaded = thread.load %in[%c0 + 0] : !thread.buffer, bf16
  %widened = arith.extf %loaded : bf16 to f32
  %same = arith.truncf %widened : f32 to bf16
  thread.store %same, %out[%c4 + 0] : !thread.buffer, bf16
}
