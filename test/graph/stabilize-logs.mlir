// RUN: nnc-opt %s --nn-stabilize-logs --nn-expand-gradients --nn-simplify | FileCheck %s
// test/frontend/logarithms.py checks the values.

!x = tensor<4xf32>
!n = tensor<f32>
nn.global @x input "x" : !x
nn.global @y output "y" : !x
nn.global @total output "total" : !n

// CHECK-LABEL: @the_logarithm_of_a_sigmoid_is_a_softplus
// CHECK-NOT: nn.map {{log|sigmoid}}
// CHECK: nn.map softplus
// CHECK-NOT: nn.map log
nn.entry @the_logarithm_of_a_sigmoid_is_a_softplus "a" {
  %x = nn.read @x : !x
  %p = nn.map sigmoid %x : (!x) -> !x
  %y = nn.map log %p : (!x) -> !x
  nn.write @y, %y : !x
}

// CHECK-LABEL: @a_sum_that_is_stable_stays
// CHECK: nn.reduce max
// CHECK-NOT: nn.reduce max
// CHECK: %[[SUM:.+]] = nn.reduce sum
// CHECK: %[[LOG:.+]] = nn.map log %[[SUM]]
// CHECK: nn.write @total, %[[LOG]]
nn.entry @a_sum_that_is_stable_stays "b" {
  %x = nn.read @x : !x
  %peak = nn.reduce max %x axes [0] : !x -> !n
  %peaks = nn.broadcast %peak axes [] : !n -> !x
  %shifted = nn.map sub %x, %peaks : (!x, !x) -> !x
  %terms = nn.map exp %shifted : (!x) -> !x
  %sum = nn.reduce sum %terms axes [0] : !x -> !n
  %total = nn.map log %sum : (!n) -> !n
  nn.write @total, %total : !n
}

// CHECK-LABEL: @a_sum_with_another_term_stays
// CHECK: %[[SUM:.+]] = nn.map add
// CHECK: nn.map log %[[SUM]]
nn.entry @a_sum_with_another_term_stays "c" {
  %x = nn.read @x : !x
  %p = nn.map exp %x : (!x) -> !x
  %sum = nn.map add %p, %x : (!x, !x) -> !x
  %y = nn.map log %sum : (!x) -> !x
  nn.write @y, %y : !x
}
