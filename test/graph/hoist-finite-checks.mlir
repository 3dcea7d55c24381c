// RUN: nnc-opt %s --nn-hoist-finite-checks --nn-simplify | FileCheck %s

!x = tensor<?x4xf32>
!w = tensor<4x4xf32>
!n = tensor<f32>
nn.global @x input "x" : !x
nn.global @factor input "factor" : !n
nn.global @ok output "ok" : tensor<i1>

// CHECK-LABEL: @sums_and_factors_are_judged_apart
// CHECK: %[[FACTOR:.+]] = nn.read @factor
// CHECK: %[[PRODUCT:.+]] = nn.contract
// CHECK: %[[SUM:.+]] = nn.reduce sum
// CHECK-NEXT: nn.map bitcast %[[FACTOR]]
// CHECK: nn.all_finite %[[SUM]], %[[PRODUCT]] :
nn.entry @sums_and_factors_are_judged_apart "" {
  %x = nn.read @x : !x
  %factor = nn.read @factor : !n
  %product = nn.contract %x [0], %x [0] : !x, !x -> !w
  %sum = nn.reduce sum %x axes [0, 1] : !x -> !n
  %factors = nn.broadcast %factor axes [] : !n -> !w
  %turned = nn.permute %product axes [1, 0] : !w -> !w
  %scaled = nn.map mul %turned, %factors : (!w, !w) -> !w
  %a = nn.map add %scaled, %scaled : (!w, !w) -> !w
  %b = nn.map mul %sum, %factor : (!n, !n) -> !n
  %ok = nn.all_finite %a, %b : (!w, !n) -> tensor<i1>
  nn.write @ok, %ok : tensor<i1>
}

// CHECK-LABEL: @other_maps_can_make_infinities
// CHECK: %[[LOG:.+]] = nn.map log
// CHECK-NEXT: nn.all_finite %[[LOG]] :
nn.entry @other_maps_can_make_infinities "" {
  %x = nn.read @x : !x
  %product = nn.contract %x [0], %x [0] : !x, !x -> !w
  %log = nn.map log %product : (!w) -> !w
  %ok = nn.all_finite %log : (!w) -> tensor<i1>
  nn.write @ok, %ok : tensor<i1>
}
