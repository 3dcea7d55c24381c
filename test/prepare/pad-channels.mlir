// RUN: nnc-opt %s --nnc-use-device=variant=cuda:sm_90 --nn-pad-channels --cse | FileCheck %s
// RUN: nnc-opt %s --nnc-use-device=variant=cuda:baseline --nn-pad-channels | FileCheck %s --check-prefix=PLAIN

// With no matrix unit, zeros cost as much as any other channel.
// PLAIN-NOT: nn.concat

!image = tensor<?x4096x3xf16>
!windows = tensor<?x4096x5x3xf16>
!result = tensor<?x4096x16xf32>
module attributes {nnc.batch = 64} {
  nn.global @x input "x" : !image
  nn.global @short input "short" : tensor<?x32x3xf16>
  nn.global @dy input "dy" : tensor<?x4096x16xf16>
  nn.global @w input "w" : tensor<16x5x3xf16>
  nn.global @y output "y" : !result
  nn.global @z output "z" : tensor<?x32x16xf32>
  nn.global @dw gradient "dw" : tensor<16x5x3xf32>

  // CHECK-LABEL: @a_layer_and_its_gradient
  // CHECK: %[[WINDOWS:.+]] = nn.shift {{.+}} -> tensor<?x4096x5x8xf16>
  // CHECK: nn.contract %[[WINDOWS]] {{.+}}, tensor<16x5x8xf16> -> tensor<?x4096x16xf32>
  // CHECK: %[[WIDE:.+]] = nn.contract {{.+}} %[[WINDOWS]] {{.+}} -> tensor<16x5x8xf32>
  // CHECK: nn.slice %[[WIDE]] {{.+}} -> tensor<16x5x3xf32>
  nn.entry @a_layer_and_its_gradient "a" {
    %x = nn.read @x : !image
    %w = nn.read @w : tensor<16x5x3xf16>
    %dy = nn.read @dy : tensor<?x4096x16xf16>
    %taps = nn.broadcast %x axes [0, 1, 3] : !image -> !windows
    %windows = nn.shift %taps axis 1 tap 2 stride 1 dilation 1 offset -2 spacing 1 : !windows -> !windows
    %y = nn.contract %windows [2, 3], %w [1, 2] : !windows, tensor<16x5x3xf16> -> !result
    %dw = nn.contract %dy [0, 1], %windows [0, 1] : tensor<?x4096x16xf16>, !windows -> tensor<16x5x3xf32>
    nn.write @y, %y : !result
    nn.write @dw, %dw : tensor<16x5x3xf32>
  }

  // CHECK-LABEL: @a_small_image_stays
  // CHECK-NOT: nn.concat
  nn.entry @a_small_image_stays "b" {
    %x = nn.read @short : tensor<?x32x3xf16>
    %w = nn.read @w : tensor<16x5x3xf16>
    %taps = nn.broadcast %x axes [0, 1, 3] : tensor<?x32x3xf16> -> tensor<?x32x5x3xf16>
    %windows = nn.shift %taps axis 1 tap 2 stride 1 dilation 1 offset -2 spacing 1 : tensor<?x32x5x3xf16> -> tensor<?x32x5x3xf16>
    %z = nn.contract %windows [2, 3], %w [1, 2] : tensor<?x32x5x3xf16>, tensor<16x5x3xf16> -> tensor<?x32x16xf32>
    nn.write @z, %z : tensor<?x32x16xf32>
  }
}
