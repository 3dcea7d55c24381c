// RUN: nnc-opt %s --thread-fence-products | FileCheck %s

// CHECK-LABEL: @a_product_is_fenced_from_a_sum
// CHECK: %[[PRODUCT:.*]] = arith.mulf
// CHECK: %[[BITS:.*]] = arith.bitcast %[[PRODUCT]]
// CHECK: %[[SAME:.*]] = arith.minui %[[BITS]]
// CHECK: %[[FENCED:.*]] = arith.bitcast %[[SAME]]
// CHECK: arith.negf %[[FENCED]]
thread.kernel @a_product_is_fenced_from_a_sum threads 32 writable [true] {
^bb0(%data: !thread.buffer):
  %id = thread.id
  %x = thread.load %data[%id + 0] : !thread.buffer, f32
  %square = arith.mulf %x, %x : f32
  %minus = arith.negf %square : f32
  %y = arith.addf %minus, %x : f32
  thread.store %y, %data[%id + 0] : !thread.buffer, f32
}

// CHECK-LABEL: @a_factor_is_left_alone
// CHECK-NOT: arith.minui
thread.kernel @a_factor_is_left_alone threads 32 writable [true] {
^bb0(%data: !thread.buffer):
  %id = thread.id
  %x = thread.load %data[%id + 0] : !thread.buffer, f32
  %square = arith.mulf %x, %x : f32
  %y = math.fma %square, %x, %x : f32
  thread.store %y, %data[%id + 0] : !thread.buffer, f32
}

// CHECK-LABEL: @times_zero_keeps_nan
// CHECK-NOT: arith.mulf
// CHECK: arith.minui
// CHECK: arith.subf
thread.kernel @times_zero_keeps_nan threads 32 writable [true] {
^bb0(%data: !thread.buffer):
  %id = thread.id
  %x = thread.load %data[%id + 0] : !thread.buffer, f32
  %zero = arith.constant 0.0 : f32
  %y = arith.mulf %zero, %x : f32
  thread.store %y, %data[%id + 0] : !thread.buffer, f32
}
