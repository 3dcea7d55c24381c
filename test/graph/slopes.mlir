// RUN: nnc-opt %s --nnc-use-device=variant=cuda:sm_90 --nn-narrow=precision=f16 | FileCheck %s
// RUN: nnc-opt %s --nn-narrow=precision=f16 | FileCheck %s --check-prefix=NO-SINES
// NO-SINES-NOT: rough_sin
// NO-SINES:     nn.map sin

!x = tensor<?x4xf32>
!w = tensor<4x4xf32>
nn.global @x input "x" : !x
nn.global @w parameter "w" : !w
nn.global @dw gradient "w.grad" : !w

// CHECK-LABEL: @the_slope_is_kept_in_place_of_the_input
// CHECK:      %[[Z:.+]] = nn.contract
// CHECK-NEXT: nn.map rough_sin %[[Z]]
// CHECK:      %[[SLOPE:.+]] = nn.map rough_cos %[[Z]]
// CHECK-NEXT: %[[KEPT:.+]] = nn.map narrow %[[SLOPE]] {nnc.slope}
// CHECK-NEXT: %[[DH:.+]] = nn.contract
// CHECK-NEXT: %[[WIDE:.+]] = nn.map cast %[[KEPT]]
// CHECK-NEXT: nn.map mul %[[DH]], %[[WIDE]]
nn.entry @the_slope_is_kept_in_place_of_the_input "" {
  %x = nn.read @x : !x
  %w = nn.read @w : !w
  %z = nn.contract %x [1], %w [1] : !x, !w -> !x
  %h = nn.map sin %z : (!x) -> !x
  %dh = nn.contract %h [1], %w [0] : !x, !w -> !x
  %slope = nn.map cos %z : (!x) -> !x
  %dz = nn.map mul %dh, %slope : (!x, !x) -> !x
  %dw = nn.contract %dz [0], %x [0] : !x, !x -> !w
  nn.write @dw, %dw : !w
}

// CHECK-LABEL: @a_slope_that_could_overflow_is_not
// CHECK-NOT: nnc.slope
// CHECK:     nn.write
nn.entry @a_slope_that_could_overflow_is_not "" {
  %x = nn.read @x : !x
  %w = nn.read @w : !w
  %z = nn.contract %x [1], %w [1] : !x, !w -> !x
  %h = nn.map log %z : (!x) -> !x
  %dh = nn.contract %h [1], %w [0] : !x, !w -> !x
  %dz = nn.map div %dh, %z : (!x, !x) -> !x
  %dw = nn.contract %dz [0], %x [0] : !x, !x -> !w
  nn.write @dw, %dw : !w
}

// CHECK-LABEL: @an_angle_that_carries_an_input_keeps_its_digits
// CHECK: nn.map sin
nn.entry @an_angle_that_carries_an_input_keeps_its_digits "" {
  %x = nn.read @x : !x
  %w = nn.read @w : !w
  %z = nn.contract %x [1], %w [1] : !x, !w -> !x
  %angle = nn.map add %z, %x : (!x, !x) -> !x
  %h = nn.map sin %angle : (!x) -> !x
  %dw = nn.contract %h [0], %x [0] : !x, !x -> !w
  nn.write @dw, %dw : !w
}
