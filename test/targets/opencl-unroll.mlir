// RUN: nnc-opt %s --nnc-print-code=variant=opencl:shared48 | FileCheck %s --implicit-check-not=pragma

// CHECK-LABEL: nnc_alone(
// CHECK:      #pragma unroll 8
// CHECK-NEXT: for (
// CHECK-LABEL: nnc_long(
// CHECK:      #pragma unroll 512
// CHECK-LABEL: nnc_crowded(
thread.kernel @alone threads 32 writable [true] attributes {shared_budget = 1024} {
^bb0(%data: !thread.buffer):
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %end = arith.constant 8 : i32
  scf.for %at = %zero to %end step %one : i32 {
    %x = thread.load %data[%at + 0] : !thread.buffer, f32
    thread.store %x, %data[%at + 8] : !thread.buffer, f32
  }
}

thread.kernel @long threads 32 writable [true] attributes {shared_budget = 1024} {
^bb0(%data: !thread.buffer):
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %end = arith.constant 4096 : i32
  scf.for %at = %zero to %end step %one : i32 {
    %x = thread.load %data[%at + 0] : !thread.buffer, f16
    thread.store %x, %data[%at + 8] : !thread.buffer, f16
  }
}

thread.kernel @crowded threads 32 writable [true] {
^bb0(%data: !thread.buffer):
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %end = arith.constant 8 : i32
  scf.for %at = %zero to %end step %one : i32 {
    %x = thread.load %data[%at + 0] : !thread.buffer, f32
    thread.store %x, %data[%at + 8] : !thread.buffer, f32
  }
}
