// RUN: nnc-opt %s --nn-pack-weights | FileCheck %s

// The copy of a permuted parameter is in the product's order, so no step permutes it.
// CHECK: nn.global @[[COPY:.+]] cache "w.8x4x3.2_1_0.2.f32.0" : tensor<1x16x16xf32>
// CHECK-NOT: cache
nn.global @w parameter "w" : tensor<8x4x3xf32>
nn.global @x input "x" : tensor<?x12xf32>
nn.global @wide input "wide" : tensor<?x16xf32>
nn.global @y output "y" : tensor<?x8xf32>
nn.global @z output "z" : tensor<?x6xf32>

// CHECK-LABEL: nn.entry @whole_axes
// CHECK-NEXT: %[[X:.+]] = nn.read @x
// CHECK-NEXT: %[[MATRIX:.+]] = nn.read @[[COPY]]
// CHECK-NEXT: nn.matmul %[[X]], %[[MATRIX]]
nn.entry @whole_axes "a" {
  %x = nn.read @x : tensor<?x12xf32>
  %w = nn.read @w : tensor<8x4x3xf32>
  %turned = nn.permute %w axes [0, 2, 1] : tensor<8x4x3xf32> -> tensor<8x3x4xf32>
  %matrix = nn.reshape %turned : tensor<8x3x4xf32> -> tensor<8x12xf32>
  %y = nn.contract %x [1], %matrix [1] : tensor<?x12xf32>, tensor<8x12xf32> -> tensor<?x8xf32>
  nn.write @y, %y : tensor<?x8xf32>
}

// CHECK-LABEL: nn.entry @a_matrix_that_splits_an_axis_is_packed_where_it_is_used
// CHECK: nn.read @w :
// CHECK: nn.permute
// CHECK: nn.matmul
nn.entry @a_matrix_that_splits_an_axis_is_packed_where_it_is_used "b" {
  %x = nn.read @wide : tensor<?x16xf32>
  %w = nn.read @w : tensor<8x4x3xf32>
  %turned = nn.permute %w axes [0, 2, 1] : tensor<8x4x3xf32> -> tensor<8x3x4xf32>
  %matrix = nn.reshape %turned : tensor<8x3x4xf32> -> tensor<6x16xf32>
  %z = nn.contract %x [1], %matrix [1] : tensor<?x16xf32>, tensor<6x16xf32> -> tensor<?x6xf32>
  nn.write @z, %z : tensor<?x6xf32>
}

// CHECK-LABEL: nn.entry @update
// CHECK: nn.repack @[[COPY]], %{{.+}} order [2, 1, 0] rows 2
nn.entry @update "c" {
  %w = nn.read @w : tensor<8x4x3xf32>
  %new = nn.map neg %w : (tensor<8x4x3xf32>) -> tensor<8x4x3xf32>
  nn.write @w, %new : tensor<8x4x3xf32>
}
