// RUN: nnc-opt %s --nn-expand-scatters | FileCheck %s --implicit-check-not=nn.scatter

!at = tensor<?x8xi32>
!rows = tensor<?x8x4xf32>
nn.global @batch control "batch" : tensor<i32>
nn.global @at input "at" : !at
nn.global @rows input "rows" : !rows
nn.global @small parameter "small" : tensor<10x4xf32>
nn.global @each input "each" : tensor<?x300x4xf32>

// CHECK-LABEL: @a_small_table_takes_a_product_with_one_hot_rows
// CHECK: %[[TABLE:.+]] = nn.read @small
// CHECK: nn.map eq {{.+}} -> tensor<?x8x10xi1>
// CHECK: %[[SUM:.+]] = nn.contract {{.+}} -> tensor<10x4xf32>
// CHECK-NEXT: nn.map add %[[TABLE]], %[[SUM]]
nn.entry @a_small_table_takes_a_product_with_one_hot_rows "" {
  %at = nn.read @at : !at
  %rows = nn.read @rows : !rows
  %table = nn.read @small : tensor<10x4xf32>
  %y = nn.scatter %table plus (%rows) at (%at) : tensor<10x4xf32> (!rows) (!at)
}

// CHECK-LABEL: @each_element_looks_through_the_few_updates_of_its_group
// CHECK: %[[TERMS:.+]] = nn.map select {{.+}} -> tensor<?x8x300x4xf32>
// CHECK-NEXT: nn.reduce sum %[[TERMS]] axes [1]
nn.entry @each_element_looks_through_the_few_updates_of_its_group "" {
  %at = nn.read @at : !at
  %rows = nn.read @rows : !rows
  %table = nn.read @each : tensor<?x300x4xf32>
  %y = nn.scatter %table plus (%rows) at (%at) {groups = 1} : tensor<?x300x4xf32> (!rows) (!at)
}

// Integers cannot hold a NaN, so the check judges the updates.
// CHECK-LABEL: @a_large_table_takes_integers
// CHECK: nn.map abs
// CHECK: %[[MAGNITUDE:.+]] = nn.reduce {{.+}} -> tensor<f32>
// CHECK: nn.scatter {{.+}} : tensor<500000x{{.+}}xi32>
// CHECK: nn.all_finite %[[MAGNITUDE]] :
nn.entry @a_large_table_takes_integers "" {
  %batch = nn.read @batch : tensor<i32>
  nn.batch %batch : tensor<i32>
  %at = nn.read @at : !at
  %rows = nn.read @rows : !rows
  %zero = nn.constant dense<0.0> : tensor<f32>
  %zeros = nn.broadcast %zero axes [] : tensor<f32> -> tensor<500000x4xf32>
  %y = nn.scatter %zeros plus (%rows) at (%at) : tensor<500000x4xf32> (!rows) (!at)
  %finite = nn.all_finite %y : (tensor<500000x4xf32>) -> tensor<i1>
}

// Each position reaches a band of its own. 16 KiB hold 1792 elements of two words, so the last band
// is cut.
// CHECK-LABEL: @a_table_with_many_updates_is_cut_into_slices
// CHECK: %[[SUM:.+]] = nn.scatter {{.+}} slicing <first_rows = [0, 100, 200, 300, 400, 500, 600, 700, 1000, 1300],
// CHECK-SAME: bands = [0, 1, 2, 3, 4, 5, 6, 7, 7], columns = 4, limbs = 2,
// CHECK: nn.all_finite %[[SUM]] :
nn.entry @a_table_with_many_updates_is_cut_into_slices "" {
  %any = nn.read @at : !at
  %rows = nn.read @rows : !rows
  %sizes = nn.constant dense<[100, 100, 100, 100, 100, 100, 100, 600]> : tensor<8xi32>
  %firsts = nn.constant dense<[0, 100, 200, 300, 400, 500, 600, 700]> : tensor<8xi32>
  %size = nn.broadcast %sizes axes [1] : tensor<8xi32> -> !at
  %first = nn.broadcast %firsts axes [1] : tensor<8xi32> -> !at
  %within = nn.map unsigned_rem %any, %size : (!at, !at) -> !at
  %at = nn.map add %within, %first : (!at, !at) -> !at
  %zero = nn.constant dense<0.0> : tensor<f32>
  %zeros = nn.broadcast %zero axes [] : tensor<f32> -> tensor<1300x4xf32>
  %y = nn.scatter %zeros plus (%rows) at (%at) : tensor<1300x4xf32> (!rows) (!at)
  %finite = nn.all_finite %y : (tensor<1300x4xf32>) -> tensor<i1>
}
