// RUN: nnc-opt %s --split-input-file --sample-reuse-arrays --verify-diagnostics | FileCheck %s

// The second array is live together with the first. The third takes the first, which grows.
// CHECK-LABEL: @a_chain_needs_two
// CHECK: %[[FIRST:.+]] = thread.shared 16 of f32
// CHECK: %[[SECOND:.+]] = thread.shared 8 of f32
// CHECK-NOT: = thread.shared
// CHECK: %[[LAST:.+]] = thread.load %[[SECOND]]
// CHECK-NEXT: thread.store %[[LAST]], %[[FIRST]]
thread.kernel @a_chain_needs_two threads 1 writable [] {
  %i = arith.constant 0 : i32
  %first = thread.shared 4 of f32
  %second = thread.shared 8 of f32
  %a = thread.load %first[%i + 0] : !thread.shared, f32
  thread.store %a, %second[%i + 0] : !thread.shared, f32
  %third = thread.shared 16 of f32
  %b = thread.load %second[%i + 0] : !thread.shared, f32
  thread.store %b, %third[%i + 0] : !thread.shared, f32
}

// -----

// CHECK-LABEL: @types_stay_apart
// CHECK-NEXT: thread.shared 4 of f32
// CHECK-NEXT: thread.shared 4 of i32
thread.kernel @types_stay_apart threads 1 writable [] {
  %floats = thread.shared 4 of f32
  %integers = thread.shared 4 of i32
}

// -----

// CHECK-LABEL: @the_limit_holds_after_reuse
// CHECK-NEXT: thread.shared 131072 of f32
// CHECK-NEXT: }
thread.kernel @the_limit_holds_after_reuse threads 1 writable [] {
  %first = thread.shared 131072 of f32
  %second = thread.shared 131072 of f32
}

// -----

thread.kernel @one_element_too_many threads 1 writable [] {
  %small = thread.shared 1 of i32
  // expected-error @+1 {{needs 524292 bytes of a thread's own memory, 524288 of them for this value}}
  %large = thread.shared 131072 of f32
}
