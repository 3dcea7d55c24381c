// RUN: nnc-opt %s --nnc-print-code=variant=vulkan:cooperative16 | FileCheck %s

// A value that is rounded and widened passes through its bits. One that was loaded does not, nor one whose sign is all that counts.
// CHECK:      %[[HALF:.+]] = OpFConvert %half
// CHECK-NEXT: OpCompositeConstruct %v2half %[[HALF]] %[[HALF]]
// CHECK:      UMin
// CHECK:      OpFConvert %float
// CHECK-NOT:  UMin
thread.kernel @casts threads 32 writable [true] {
^bb0(%buffer: !thread.buffer):
  %id = thread.id
  %zero = arith.constant 0.0 : f32
  %x = thread.load %buffer[%id + 0] : !thread.buffer, f32
  %half = arith.truncf %x : f32 to f16
  %rounded = arith.extf %half : f16 to f32
  %stored = thread.load %buffer[%id + 128] : !thread.buffer, f16
  %loaded = arith.extf %stored : f16 to f32
  %narrow = arith.truncf %loaded : f32 to f16
  %wide = arith.extf %narrow : f16 to f32
  %positive = arith.cmpf ogt, %wide, %zero : f32
  %result = arith.select %positive, %rounded, %loaded : f32
  thread.store %result, %buffer[%id + 0] : !thread.buffer, f32
}
