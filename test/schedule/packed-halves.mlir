// DEFINE: %{lower} = --tile-promote-to-shared --tile-assign-layouts --tile-allocate-shared \
// DEFINE:   --tile-insert-barriers --tile-distribute
// RUN: nnc-opt %s --nnc-use-device=variant=vulkan:half32 %{lower} > %t
// RUN: FileCheck %s < %t
// RUN: nnc-opt %t --nnc-print-code=variant=vulkan:half32 | FileCheck %s --check-prefix=SPIRV
// RUN: nnc-opt %t --nnc-print-code=variant=webgpu:half32 | FileCheck %s --check-prefix=WGSL

!half = !tile.tile<8, 64, f16>
!sums = !tile.tile<8, 64, f32>
!weights = !tile.matrix<64, 64, f16, panel = 64, row_stride = 64, panel_stride = 0>

// Each thread has two pairs of sums. Nothing is widened until 16 terms are in them.
// CHECK: scf.for {{.*}} step %c16
// CHECK-NOT: arith.extf
// CHECK-COUNT-32: math.fma {{.*}} : vector<2xf16>
// CHECK-NOT: math.fma
// CHECK-COUNT-4: arith.addf {{.*}} : f32
// CHECK-NEXT: scf.yield

// SPIRV: OpExecutionMode {{.*}} RoundingModeRTE 16
// SPIRV-COUNT-32: OpExtInst %v2half %{{.*}} Fma

// WGSL: var<storage, read> binding0: array<vec4<f16>>;
// WGSL: var<workgroup> shared0: array<vec4<f16>,
// WGSL-COUNT-32: = fma({{.*}});
thread.kernel @layer threads 128 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %zero = arith.constant 0 : i32
  %w = tile.window %in[%zero] : !weights
  %x = tile.load %in[%zero : i32] stride 1 -> !half
  %z = tile.dot %x, %w {half_sums} : (!half, !weights) -> !sums
  tile.store %z : !sums, %out[%zero : i32] stride 1
}
