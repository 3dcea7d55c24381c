// RUN: nnc-opt %s --nn-unshare-tables | FileCheck %s

nn.global @i input "i" : tensor<4xi32>
nn.global @a output "a" : tensor<8xi32>
nn.global @b output "b" : tensor<8xi32>

// CHECK-LABEL: nn.entry @two_scatters
// CHECK: %[[ZEROS:.+]] = nn.constant
// CHECK: %[[COPY:.+]] = nn.constant
// CHECK-NEXT: nn.scatter %[[COPY]] plus
// CHECK-NEXT: nn.scatter %[[ZEROS]] plus
nn.entry @two_scatters "two_scatters" {
  %zeros = nn.constant dense<0> : tensor<8xi32>
  %i = nn.read @i : tensor<4xi32>
  %a = nn.scatter %zeros plus(%i) at(%i) : tensor<8xi32>(tensor<4xi32>)(tensor<4xi32>)
  %b = nn.scatter %zeros plus(%i) at(%i) : tensor<8xi32>(tensor<4xi32>)(tensor<4xi32>)
  nn.write @a, %a : tensor<8xi32>
  nn.write @b, %b : tensor<8xi32>
}
