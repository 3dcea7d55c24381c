// RUN: nnc-opt %s --nnc-print-code=variant=metal:subgroup32 | FileCheck %s --implicit-check-not=fast::

// Binding i is buffer(i), also after one that is not used.
// CHECK-LABEL: // Kernel: bindings
// CHECK: kernel void main0(const device {{[^,]*}} {{\[\[}}buffer(0)]], device {{[^,]*}} {{\[\[}}buffer(2)]], uint3
thread.kernel @bindings threads 32 writable [false, false, true] {
^bb0(%in: !thread.buffer, %unused: !thread.buffer, %out: !thread.buffer):
  %id = thread.id
  %x = thread.load %in[%id + 0] : !thread.buffer, f32
  thread.store %x, %out[%id + 0] : !thread.buffer, f32
}

// Metal refuses two arguments with one index, so a binding of several types is one, with casts.
// CHECK-LABEL: // Kernel: aliases
// CHECK: kernel void main0(const device void* [[IN:[a-zA-Z0-9]+]] {{\[\[}}buffer(0)]], device void* [[OUT:[a-zA-Z0-9]+]] {{\[\[}}buffer(1)]], uint3
// CHECK: const device auto& {{.*}} = *(const device {{.*}}*)[[IN]];
// CHECK-NEXT: device auto& [[FLOATS:_[0-9]+]] = *(device {{.*}}*)[[OUT]];
// CHECK-NEXT: const device auto& {{.*}} = *(const device {{.*}}*)[[IN]];
// CHECK-NEXT: device auto& [[VECTORS:_[0-9]+]] = *(device {{.*}}*)[[OUT]];
thread.kernel @aliases threads 1 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %id = thread.id
  %four = thread.load %in[%id + 0] : !thread.buffer, vector<4xf32>
  %at = thread.load %in[%id + 4] : !thread.buffer, i32
  // A load stays before a store through another type.
  // CHECK: float [[OLD:_[0-9]+]] = [[FLOATS]]._m0[
  // CHECK: [[VECTORS]]._m0[{{.*}}] = float4(
  // CHECK: [[FLOATS]]._m0[{{.*}}] = [[OLD]];
  %old = thread.load %out[%id + 0] : !thread.buffer, f32
  thread.store %four, %out[%id + 0] : !thread.buffer, vector<4xf32>
  thread.store %old, %out[%at + 4] : !thread.buffer, f32
}

// CHECK-LABEL: // Kernel: cooperation
// CHECK: {{\[\[}}simdgroup_index_in_threadgroup]]{{.*}}{{\[\[}}thread_index_in_simdgroup]]
// CHECK: threadgroup half [[TILE:_[0-9]+]][64];
// Every lane takes part in a shuffle, also where only some want its result.
// CHECK: float [[OTHER:_[0-9]+]] = spvSubgroupShuffleXor({{.*}}, 4u);
// CHECK-NEXT: [[TILE]][{{.*}}] = half({{.*}} ? [[OTHER]] : {{.*}});
// CHECK: threadgroup_barrier(mem_flags::mem_threadgroup);
// CHECK: half {{.*}} = [[TILE]][
thread.kernel @cooperation threads 64 writable [true] {
^bb0(%data: !thread.buffer):
  %tile = thread.shared 64 of f16
  %id = thread.id
  %x = thread.load %data[%id + 0] : !thread.buffer, f32
  %other = thread.shuffle %x xor 4 : f32
  %last = arith.constant 63 : i32
  %wanted = arith.cmpi ne, %id, %last : i32
  %chosen = arith.select %wanted, %other, %x : f32
  %narrow = arith.truncf %chosen : f32 to f16
  thread.store %narrow, %tile[%id + 0] : !thread.shared, f16
  thread.barrier
  %opposite = arith.subi %last, %id : i32
  %moved = thread.load %tile[%opposite + 0] : !thread.shared, f16
  %wide = arith.extf %moved : f16 to f32
  thread.store %wide, %data[%id + 0] : !thread.buffer, f32
}

// A load stays outside a loop that overwrites what it read.
// CHECK-LABEL: // Kernel: bound
// CHECK: uint [[TRIPS:_[0-9]+]] = {{_[0-9]+}}._m0[
// CHECK: < int([[TRIPS]])
thread.kernel @bound threads 1 writable [true] {
^bb0(%data: !thread.buffer):
  %id = thread.id
  %c1 = arith.constant 1 : i32
  %trips = thread.load %data[%id + 0] : !thread.buffer, i32
  scf.for %i = %id to %trips step %c1 : i32 {
    thread.store %i, %data[%id + 0] : !thread.buffer, i32
  }
}

// CHECK-LABEL: // Kernel: extremes
// CHECK: precise::min(precise::max({{.*}}), 3.40282346{{[0-9]*}}e+38);
// CHECK: as_type<float>(0xff800000u /* -inf */);
thread.kernel @extremes threads 1 writable [true] {
^bb0(%data: !thread.buffer):
  %id = thread.id
  %lowest = thread.load %data[%id + 1] : !thread.buffer, f32
  %infinite = arith.constant 0xFF800000 : f32
  %largest = arith.constant 0x7F7FFFFF : f32
  %x = thread.load %data[%id + 0] : !thread.buffer, f32
  %above = arith.maxnumf %x, %lowest : f32
  %below = arith.minnumf %above, %largest : f32
  thread.store %below, %data[%id + 0] : !thread.buffer, f32
  thread.store %infinite, %data[%id + 1] : !thread.buffer, f32
}
