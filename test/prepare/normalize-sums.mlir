// RUN: nnc-opt %s --nn-normalize-sums | FileCheck %s

nn.global @x input "x" : tensor<?x3x5xf32>
nn.global @long input "long" : tensor<?x10x8xf32>
nn.global @out output "out" : tensor<3xf32>
nn.global @sums output "sums" : tensor<3x5xf32>
nn.global @square output "square" : tensor<3x5x3x5xf32>
nn.global @grouped output "grouped" : tensor<?x3x3xf32>
nn.global @finite output "finite" : tensor<i1>

// CHECK-LABEL: @inner_axes_go_before_the_batch
// CHECK: %[[ROWS:.*]] = nn.reduce max {{.*}} axes [2]
// CHECK: nn.reduce max %[[ROWS]] axes [0]
nn.entry @inner_axes_go_before_the_batch "a" {
  %x = nn.read @x : tensor<?x3x5xf32>
  %most = nn.reduce max %x axes [0, 2] : tensor<?x3x5xf32> -> tensor<3xf32>
  nn.write @out, %most : tensor<3xf32>
}

// CHECK-LABEL: @a_lone_sum_stays
// CHECK: nn.reduce sum {{.*}} axes [0]
nn.entry @a_lone_sum_stays "b" {
  %x = nn.read @x : tensor<?x3x5xf32>
  %sum = nn.reduce sum %x axes [0] : tensor<?x3x5xf32> -> tensor<3x5xf32>
  nn.write @sums, %sum : tensor<3x5xf32>
}

// CHECK-LABEL: @a_sum_beside_a_contraction_becomes_one
// CHECK: nn.contract {{.*}} tensor<?x3x5xf32>, tensor<?xf32> -> tensor<3x5xf32>
// CHECK-NOT: nn.reduce
nn.entry @a_sum_beside_a_contraction_becomes_one "c" {
  %x = nn.read @x : tensor<?x3x5xf32>
  %square = nn.contract %x [0], %x [0] : tensor<?x3x5xf32>, tensor<?x3x5xf32> -> tensor<3x5x3x5xf32>
  %sum = nn.reduce sum %x axes [0] : tensor<?x3x5xf32> -> tensor<3x5xf32>
  nn.write @square, %square : tensor<3x5x3x5xf32>
  nn.write @sums, %sum : tensor<3x5xf32>
}

// CHECK-LABEL: @small_groups_multiply_elements
// CHECK: nn.map mul {{.*}} -> tensor<?x3x3x5xf32>
// CHECK: nn.reduce sum {{.*}} axes [3]
nn.entry @small_groups_multiply_elements "d" {
  %x = nn.read @x : tensor<?x3x5xf32>
  %y = nn.contract %x [2], %x [2] {groups = 1} : tensor<?x3x5xf32>, tensor<?x3x5xf32> -> tensor<?x3x3xf32>
  nn.write @grouped, %y : tensor<?x3x3xf32>
}

// CHECK-LABEL: @large_groups_stay_products
// CHECK-NEXT: nn.read
// CHECK-NEXT: nn.contract {{.*}} {groups = 1 : i64}
nn.entry @large_groups_stay_products "" {
  %x = nn.read @long : tensor<?x10x8xf32>
  %y = nn.contract %x [2], %x [2] {groups = 1} : tensor<?x10x8xf32>, tensor<?x10x8xf32> -> tensor<?x10x10xf32>
}

// CHECK-LABEL: @a_few_terms_between_other_axes_become_maps
// CHECK-COUNT-2: nn.map max {{.*}} -> tensor<?x1x5xf32>
// CHECK-NEXT: nn.reshape {{.*}} -> tensor<?x5xf32>
// CHECK-NEXT: }
nn.entry @a_few_terms_between_other_axes_become_maps "" {
  %x = nn.read @x : tensor<?x3x5xf32>
  %y = nn.reduce max %x axes [1] : tensor<?x3x5xf32> -> tensor<?x5xf32>
}

// CHECK-LABEL: @ten_terms_stay_a_reduction
// CHECK-NEXT: nn.read
// CHECK-NEXT: nn.reduce max
nn.entry @ten_terms_stay_a_reduction "" {
  %x = nn.read @long : tensor<?x10x8xf32>
  %y = nn.reduce max %x axes [1] : tensor<?x10x8xf32> -> tensor<?x8xf32>
}

// CHECK-LABEL: @what_is_no_sum_is_judged_by_its_sum
// CHECK: %[[SUM:.+]] = nn.reduce sum {{.*}} -> tensor<f32>
// CHECK: nn.all_finite %[[SUM]]
nn.entry @what_is_no_sum_is_judged_by_its_sum "e" {
  %x = nn.read @x : tensor<?x3x5xf32>
  %finite = nn.all_finite %x : (tensor<?x3x5xf32>) -> tensor<i1>
  nn.write @finite, %finite : tensor<i1>
}

// CHECK-LABEL: @a_sum_is_not_rounded_to_tf32
// CHECK: nn.reduce sum
nn.entry @a_sum_is_not_rounded_to_tf32 "" {
  %x = nn.read @x : tensor<?x3x5xf32>
  %square = nn.contract %x [0], %x [0] {tf32} : tensor<?x3x5xf32>, tensor<?x3x5xf32> -> tensor<3x5x3x5xf32>
  %sums = nn.reduce sum %x axes [0] : tensor<?x3x5xf32> -> tensor<3x5xf32>
}
