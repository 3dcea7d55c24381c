// RUN: nnc-opt %s --nnc-print-code=variant=webgpu:baseline | FileCheck %s --check-prefixes=CHECK,PLAIN --implicit-check-not=enable --implicit-check-not='f16'
// RUN: nnc-opt %s --nnc-print-code=variant=webgpu:half32 | FileCheck %s --check-prefixes=CHECK,HALF --implicit-check-not=enable

// The narrowest store decides what a unit is made of, and the widest access its size.
// CHECK:      @group(0) @binding(0) var<storage, read> binding0: array<vec4<u32>>;
// CHECK-NEXT: @group(0) @binding(1) var<storage, read_write> binding1: array<array<f32, 4>>;
// CHECK-NEXT: @group(0) @binding(2) var<storage, read_write> binding2: array<atomic<u32>>;
// CHECK-NEXT: @group(0) @binding(3) var<storage, read> binding3:
// PLAIN-NEXT: var<workgroup> shared0: array<atomic<u32>, 8>;
// HALF-NEXT:  var<workgroup> shared0: array<f16, 16>;
// CHECK: @compute @workgroup_size(16)
// CHECK: _ = arrayLength(&binding3);
thread.kernel @units threads 16 writable [false, true, true, false] {
^bb0(%mixed: !thread.buffer, %floats: !thread.buffer, %bytes: !thread.buffer, %idle: !thread.buffer):
  %tile = thread.shared 16 of f16
  %id = thread.id
  %c0 = arith.constant 0 : i32
  // CHECK: let [[FOUR:v[0-9]+]] = binding0[2u];
  %four = thread.load %mixed[%c0 + 8] : !thread.buffer, vector<4xf32>
  // CHECK: binding1[1u] =
  thread.store %four, %floats[%c0 + 4] : !thread.buffer, vector<4xf32>
  // CHECK: binding1[{{.*}} + 2u][{{.*}}] =
  %one = vector.extract %four[0] : f32 from vector<4xf32>
  thread.store %one, %floats[%id + 8] : !thread.buffer, f32
  // CHECK: let [[WORD:v[0-9]+]] = binding0[0u][1u];
  %byte = thread.load %mixed[%c0 + 6] : !thread.buffer, i8
  // CHECK: atomicAnd(&binding2[{{.*}}], ~(255u << [[SHIFT:v[0-9]+]])); atomicOr(&binding2[{{.*}}], (([[WORD]] >> 16u) & 255u) << [[SHIFT]]);
  thread.store %byte, %bytes[%id + 0] : !thread.buffer, i8
  // PLAIN: atomicOr(&shared0
  // HALF: shared0[thread_id] = f16(
  %half = arith.truncf %one : f32 to f16
  thread.store %half, %tile[%id + 0] : !thread.shared, f16
}

// Only a bound that leads to a barrier, and that WGSL cannot see to be uniform, is made so.
// CHECK: workgroupUniformLoad
// CHECK-LABEL: fn nnc_bounds(
thread.kernel @bounds threads 16 writable [false, true] {
^bb0(%in: !thread.buffer, %state: !thread.buffer):
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %group = thread.workgroup
  // CHECK: let [[FIXED:v[0-9]+]] = binding0[0u];
  // CHECK: let [[CHANGING:v[0-9]+]] = binding1[0u];
  // CHECK-NOT: make_uniform
  %fixed = thread.load %in[%c0 + 0] : !thread.buffer, i32
  %changing = thread.load %state[%c0 + 0] : !thread.buffer, i32
  // CHECK: for (var n0 = group_id;
  scf.for %i = %group to %fixed step %c1 : i32 {
    // CHECK-NEXT: let [[FIRST:v[0-9]+]] = make_uniform([[CHANGING]], thread_id);
    // CHECK-NOT: make_uniform
    // CHECK: for (var n1 = [[FIRST]];
    scf.for %j = %changing to %i step %c1 : i32 {
      // CHECK-NEXT: workgroupBarrier();
      thread.barrier
    }
  }
  // CHECK-NOT: make_uniform
  // CHECK: for (var n2 = [[CHANGING]];
  scf.for %i = %changing to %c1 step %c1 : i32 {
    // CHECK-NEXT: subgroupShuffleXor(n2, 4u)
    %other = thread.shuffle %i xor 4 : i32
    thread.store %other, %state[%i + 1] : !thread.buffer, i32
  }
}
