// RUN: nnc-opt %s --nnc-use-device=variant=vulkan:fragments --nn-pack-weights | FileCheck %s

// Each direction has a copy of its own, which no matmul transposes.
// CHECK: cache "w.{{.+}}" : tensor<2x16x16xf16>
// CHECK: cache "w.{{.+}}" : tensor<1x32x16xf16>
nn.global @w parameter "w" : tensor<20x3xf32>
nn.global @x input "x" : tensor<?x3xf16>
nn.global @dz input "dz" : tensor<?x20xf16>
nn.global @z output "z" : tensor<?x20xf32>
nn.global @dx output "dx" : tensor<?x3xf32>

// CHECK-LABEL: nn.entry @both_directions
// CHECK-COUNT-2: nn.matmul {{.*}} {lane_order, row_axes = 1 : i64}
nn.entry @both_directions "a" {
  %x = nn.read @x : tensor<?x3xf16>
  %dz = nn.read @dz : tensor<?x20xf16>
  %w = nn.read @w : tensor<20x3xf32>
  %half = nn.map narrow %w : (tensor<20x3xf32>) -> tensor<20x3xf16>
  %z = nn.contract %x [1], %half [1] : tensor<?x3xf16>, tensor<20x3xf16> -> tensor<?x20xf32>
  %dx = nn.contract %dz [1], %half [0] : tensor<?x20xf16>, tensor<20x3xf16> -> tensor<?x3xf32>
  nn.write @z, %z : tensor<?x20xf32>
  nn.write @dx, %dx : tensor<?x3xf32>
}

// CHECK-LABEL: nn.entry @update
// CHECK-COUNT-2: nn.repack {{.*}} {lane_order}
nn.entry @update "b" {
  %w = nn.read @w : tensor<20x3xf32>
  %new = nn.map neg %w : (tensor<20x3xf32>) -> tensor<20x3xf32>
  nn.write @w, %new : tensor<20x3xf32>
}

// CHECK-LABEL: nn.entry @prepare
// CHECK: nn.permute {{.*}} -> tensor<2x1x8x4x2x2x2xf16>
