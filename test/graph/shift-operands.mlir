// RUN: nnc-opt %s --nn-shift-operands --nn-simplify | FileCheck %s

// 5 positions of 8 channels go back through 3 taps to 10 positions of 4 channels.
!dy = tensor<?x5x8xf32>
!w = tensor<8x3x4xf32>
!taps = tensor<?x5x3x4xf32>
!shifted = tensor<?x10x3x4xf32>
!dx = tensor<?x10x4xf32>
nn.global @dy input "dy" : !dy
nn.global @w parameter "w" : !w
nn.global @dx output "dx" : !dx

// CHECK-LABEL: @a_sum_over_taps_joins_the_product
// CHECK-NEXT: %[[DY:.+]] = nn.read @dy
// CHECK-NEXT: %[[W:.+]] = nn.read @w
// CHECK-NEXT: %[[TAPS:.+]] = nn.broadcast %[[DY]] axes [0, 1, 3]
// CHECK-NEXT: %[[WINDOWS:.+]] = nn.shift %[[TAPS]] axis 1 tap 2 stride 1 dilation -1 offset 1 spacing 2
// CHECK-NEXT: %[[DX:.+]] = nn.contract %[[WINDOWS]] [2, 3], %[[W]] [1, 0]
// CHECK-NEXT: nn.write @dx, %[[DX]]
nn.entry @a_sum_over_taps_joins_the_product "" {
  %dy = nn.read @dy : !dy
  %w = nn.read @w : !w
  %taps = nn.contract %dy [2], %w [0] : !dy, !w -> !taps
  %shifted = nn.shift %taps axis 1 tap 2 stride 1 dilation -1 offset 1 spacing 2 : !taps -> !shifted
  %dx = nn.reduce sum %shifted axes [2] : !shifted -> !dx
  nn.write @dx, %dx : !dx
}

// CHECK-LABEL: @a_fill_would_be_multiplied
// CHECK: nn.reduce sum
nn.entry @a_fill_would_be_multiplied "" {
  %dy = nn.read @dy : !dy
  %w = nn.read @w : !w
  %taps = nn.contract %dy [2], %w [0] : !dy, !w -> !taps
  %shifted = nn.shift %taps axis 1 tap 2 stride 1 dilation -1 offset 1 spacing 2 {fill = 1.0} : !taps -> !shifted
  %dx = nn.reduce sum %shifted axes [2] : !shifted -> !dx
  nn.write @dx, %dx : !dx
}

// CHECK-LABEL: @a_maximum_is_no_sum
// CHECK: nn.reduce max
nn.entry @a_maximum_is_no_sum "" {
  %dy = nn.read @dy : !dy
  %w = nn.read @w : !w
  %taps = nn.contract %dy [2], %w [0] : !dy, !w -> !taps
  %shifted = nn.shift %taps axis 1 tap 2 stride 1 dilation -1 offset 1 spacing 2 : !taps -> !shifted
  %dx = nn.reduce max %shifted axes [2] : !shifted -> !dx
  nn.write @dx, %dx : !dx
}
