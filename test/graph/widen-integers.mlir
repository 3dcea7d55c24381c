// RUN: nnc-opt %s --nn-widen-integers --nn-simplify | FileCheck %s
// test/frontend/integers.py checks the values; this checks who pays for them.

!i = tensor<i32>
!f = tensor<f32>
nn.global @step control "step" : !i
nn.global @bytes input "bytes" : tensor<?x4xui8>
nn.global @real output "real" : !f
nn.global @reals output "reals" : tensor<?xf32>
nn.global @flag output "flag" : tensor<i1>

// CHECK-LABEL: @a_square_is_also_taken_in_f32
// CHECK-DAG: nn.map mul %[[REAL:.+]], %[[REAL]] : (tensor<f32>
// CHECK-DAG: nn.map round
nn.entry @a_square_is_also_taken_in_f32 "a" {
  %step = nn.read @step : !i
  %square = nn.map mul %step, %step : (!i, !i) -> !i
  %real = nn.map cast %square : (!i) -> !f
  nn.write @real, %real : !f
}

// CHECK-LABEL: @a_remainder_and_an_equality_wrap
// CHECK-NOT: nn.map round
nn.entry @a_remainder_and_an_equality_wrap "b" {
  %step = nn.read @step : !i
  %ten = nn.constant dense<10> : !i
  %square = nn.map mul %step, %step : (!i, !i) -> !i
  %digit = nn.map mod %square, %ten : (!i, !i) -> !i
  %scaled = nn.map mul %digit, %ten : (!i, !i) -> !i
  %real = nn.map cast %scaled : (!i) -> !f
  %same = nn.map eq %square, %ten : (!i, !i) -> tensor<i1>
  nn.write @real, %real : !f
  nn.write @flag, %same : tensor<i1>
}

// CHECK-LABEL: @what_fits_stays
// CHECK-NOT: nn.map round
nn.entry @what_fits_stays "c" {
  %bytes = nn.read @bytes : tensor<?x4xui8>
  %wide = nn.map cast %bytes : (tensor<?x4xui8>) -> tensor<?x4xi32>
  %squares = nn.map mul %wide, %wide : (tensor<?x4xi32>, tensor<?x4xi32>) -> tensor<?x4xi32>
  %sums = nn.reduce sum %squares axes [1] : tensor<?x4xi32> -> tensor<?xi32>
  %reals = nn.map cast %sums : (tensor<?xi32>) -> tensor<?xf32>
  nn.write @reals, %reals : tensor<?xf32>
  %step = nn.read @step : !i
  %ten = nn.constant dense<10> : !i
  %left = nn.map sub %step, %ten : (!i, !i) -> !i
  %real = nn.map cast %left : (!i) -> !f
  nn.write @real, %real : !f
}
