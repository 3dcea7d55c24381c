// RUN: nnc-opt %s --nn-form-multiply-adds | FileCheck %s

nn.global @x input "x" : tensor<?xf32>
nn.global @y output "y" : tensor<?xf32>
nn.global @z output "z" : tensor<?xf32>

// CHECK-LABEL: @a_product_joins_its_only_reader
// CHECK: %[[X:.*]] = nn.read
// CHECK-NEXT: %[[MINUS:.*]] = nn.map neg %[[X]]
// CHECK-NEXT: nn.map multiply_add %[[X]], %[[MINUS]], %[[X]]
// CHECK-NEXT: nn.write
nn.entry @a_product_joins_its_only_reader "a" {
  %x = nn.read @x : tensor<?xf32>
  %square = nn.map mul %x, %x : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  %y = nn.map sub %x, %square : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  nn.write @y, %y : tensor<?xf32>
}

// CHECK-LABEL: @a_shared_product_is_rounded_for_all
// CHECK-NOT: multiply_add
nn.entry @a_shared_product_is_rounded_for_all "b" {
  %x = nn.read @x : tensor<?xf32>
  %square = nn.map mul %x, %x : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  %y = nn.map add %square, %x : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  nn.write @y, %y : tensor<?xf32>
  nn.write @z, %square : tensor<?xf32>
}
