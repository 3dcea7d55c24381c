// RUN: nnc-opt %s --nnc-print-code=variant=opencl:baseline | FileCheck %s --check-prefixes=BOTH,CL
// RUN: nnc-opt %s --nnc-print-code=variant=webgpu:baseline | FileCheck %s --check-prefixes=BOTH,WGSL

// A value with one use stands where it is used, in no more parentheses than it needs.
// BOTH-LABEL: nnc_inlined(
// BOTH:      [[X:v[0-9]+]] = binding0{{(_float)?}}[{{thread_id|v0}}];
// BOTH-NEXT: [[SUM:v[0-9]+]] = [[X]] + [[X]] + 0.1f;
// BOTH-NEXT: [{{thread_id|v0}}] = [[SUM]] * ([[X]] - ([[SUM]] + [[X]]));
thread.kernel @inlined threads 32 writable [true] {
^bb0(%data: !thread.buffer):
  %id = thread.id
  %tenth = arith.constant 0.1 : f32
  %x = thread.load %data[%id + 0] : !thread.buffer, f32
  %unused = arith.divf %x, %x : f32
  %twice = arith.addf %x, %x : f32
  %sum = arith.addf %twice, %tenth : f32
  %more = arith.addf %sum, %x : f32
  %less = arith.subf %x, %more : f32
  %y = arith.mulf %sum, %less : f32
  thread.store %y, %data[%id + 0] : !thread.buffer, f32
}

// Nothing moves into a loop. A variable is read before it is set, and an inner loop takes it over.
// BOTH-LABEL: nnc_loops(
// BOTH:      [[OUTSIDE:v[0-9]+]] = thread_id * thread_id;
// BOTH-NEXT: [[A:a[0-9]+]] = 0u;
// BOTH-NEXT: [[B:a[0-9]+]] = 1u;
// BOTH-NEXT: for ({{uint|var}} n0 = 0u; n0 < 8u; n0 += 1u) {
// BOTH-NEXT:   [[NEXT:v[0-9]+]] = [[A]] + [[OUTSIDE]];
// CL-NEXT:     for (uint n1 = thread_id; (int)n1 < 8; n1 += 1u) {
// WGSL-NEXT:   for (var n1 = thread_id; i32(n1) < 8; n1 += 1u) {
// BOTH-NEXT:     [[B]] = [[B]] ^ n1;
// BOTH-NEXT:   }
// BOTH-NEXT:   [[A]] = [[B]];
// BOTH-NEXT:   [[B]] = [[NEXT]];
// BOTH-NEXT: }
thread.kernel @loops threads 1 writable [true] {
^bb0(%out: !thread.buffer):
  %id = thread.id
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c8 = arith.constant 8 : i32
  %outside = arith.muli %id, %id : i32
  %last:2 = scf.for %i = %c0 to %c8 step %c1 iter_args(%a = %c0, %b = %c1) -> (i32, i32) : i32 {
    %next = arith.addi %a, %outside : i32
    %mixed = scf.for %j = %id to %c8 step %c1 iter_args(%bits = %b) -> i32 : i32 {
      %flipped = arith.xori %bits, %j : i32
      scf.yield %flipped : i32
    }
    scf.yield %mixed, %next : i32, i32
  }
  thread.store %last#0, %out[%id + 0] : !thread.buffer, i32
}

// WGSL refuses a constant that is not finite, and the shortest decimal of the largest f32.
// WGSL: fn infinity() -> f32 {
// BOTH-LABEL: nnc_constants(
// CL:   (float4)(-INFINITY, NAN, 0x1.fffffep+127f, 2.0f / 0.0f)
// WGSL: (-infinity(), nan(), 0x1.fffffep+127f, 2.0f / bitcast<f32>(at_run_time(0u)))
thread.kernel @constants threads 32 writable [true] {
^bb0(%out: !thread.buffer):
  %id = thread.id
  %lowest = arith.constant 0xFF800000 : f32
  %nan = arith.constant 0x7FC00000 : f32
  %largest = arith.constant 0x7F7FFFFF : f32
  %zero = arith.constant 0.0 : f32
  %two = arith.constant 2.0 : f32
  %pole = arith.divf %two, %zero : f32
  %all = vector.from_elements %lowest, %nan, %largest, %pole : vector<4xf32>
  thread.store %all, %out[%id + 0] : !thread.buffer, vector<4xf32>
}

// BOTH-LABEL: nnc_products(
// CL:   = fma([[X:v[0-9]+]], [[X]], [[X]] * [[X]] + [[X]]);
// WGSL: = fma([[X:v[0-9]+]], [[X]], fma([[X]], [[X]], [[X]]));
thread.kernel @products threads 1 writable [true] {
^bb0(%data: !thread.buffer):
  %id = thread.id
  %x = thread.load %data[%id + 0] : !thread.buffer, f32
  %loose = math.fma %x, %x, %x : f32
  %exact = math.fma %x, %x, %loose {nnc.exact} : f32
  thread.store %exact, %data[%id + 0] : !thread.buffer, f32
}

// Only a NaN differs from itself, and a driver may assume that there is none.
// BOTH-LABEL: nnc_with_itself(
// CL:   isnan(
// WGSL: is_nan(
// BOTH-NOT: ==
thread.kernel @with_itself threads 32 writable [true] {
^bb0(%data: !thread.buffer):
  %id = thread.id
  %one = arith.constant 1.0 : f32
  %x = thread.load %data[%id + 0] : !thread.buffer, f32
  %differs = arith.cmpf une, %x, %x : f32
  %y = arith.select %differs, %one, %x : f32
  thread.store %y, %data[%id + 0] : !thread.buffer, f32
}
