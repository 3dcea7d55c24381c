// RUN: nnc-opt %s --thread-expand-math | FileCheck %s --implicit-check-not=math.sin --implicit-check-not=math.cos

// CHECK-LABEL: @independent_angles_share_a_loop
// CHECK: %[[TRIPS:.*]] = arith.select {{.*}} : i32
// CHECK: :2 = scf.for unsigned {{.*}} to %[[TRIPS]]
// CHECK-NOT: scf.for
thread.kernel @independent_angles_share_a_loop threads 32 writable [true] {
^bb0(%data: !thread.buffer):
  %id = thread.id
  %x = thread.load %data[%id + 0] : !thread.buffer, f32
  %sine = math.sin %x : f32
  thread.store %sine, %data[%id + 0] : !thread.buffer, f32
  %twice = arith.addf %x, %x : f32
  %cosine = math.cos %twice : f32
  thread.store %cosine, %data[%id + 32] : !thread.buffer, f32
}

// CHECK-LABEL: @a_later_load_starts_another
// CHECK: scf.for
// CHECK: thread.store
// CHECK: thread.load
// CHECK: scf.for
thread.kernel @a_later_load_starts_another threads 32 writable [true] {
^bb0(%data: !thread.buffer):
  %id = thread.id
  %x = thread.load %data[%id + 0] : !thread.buffer, f32
  %sine = math.sin %x : f32
  thread.store %sine, %data[%id + 0] : !thread.buffer, f32
  %y = thread.load %data[%id + 0] : !thread.buffer, f32
  %again = math.sin %y : f32
  thread.store %again, %data[%id + 0] : !thread.buffer, f32
}
