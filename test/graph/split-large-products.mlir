// RUN: nnc-opt %s --nnc-use-device=variant=cuda:sm_90 --nn-narrow=precision=f32 | FileCheck %s
// RUN: nnc-opt %s --nnc-use-device=variant=cuda:sm_75 --nn-narrow=precision=f32 | FileCheck %s --check-prefix=NO_UNIT

// NO_UNIT-NOT: {split

!x = tensor<?x64xf32>
!narrow = tensor<?x2xf32>
module attributes {nnc.batch = 65536} {
  nn.global @x input "x" : !x
  nn.global @square parameter "square" : tensor<64x64xf32>
  nn.global @thin parameter "thin" : tensor<2x64xf32>
  nn.global @y output "y" : !narrow

  // CHECK-LABEL: @a_large_matmul_takes_a_small_one_along
  // CHECK-COUNT-2: nn.contract {{.+}} {split, tf32}
  nn.entry @a_large_matmul_takes_a_small_one_along "a" {
    %x = nn.read @x : !x
    %square = nn.read @square : tensor<64x64xf32>
    %thin = nn.read @thin : tensor<2x64xf32>
    %h = nn.contract %x [1], %square [1] : !x, tensor<64x64xf32> -> !x
    %y = nn.contract %h [1], %thin [1] : !x, tensor<2x64xf32> -> !narrow
    nn.write @y, %y : !narrow
  }

  // CHECK-LABEL: @a_small_one_alone
  // CHECK-NOT: tf32
  nn.entry @a_small_one_alone "b" {
    %x = nn.read @x : !x
    %thin = nn.read @thin : tensor<2x64xf32>
    %y = nn.contract %x [1], %thin [1] : !x, tensor<2x64xf32> -> !narrow
    nn.write @y, %y : !narrow
  }
}
