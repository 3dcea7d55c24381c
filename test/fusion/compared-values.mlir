// RUN: nnc-opt %s --nn-normalize-sums | FileCheck %s

nn.global @x input "x" : tensor<?x4xf32>
nn.global @found output "found" : tensor<?x4xi1>

// CHECK-LABEL: @a_sum_of_a_product_is_computed_once
// CHECK: nn.map add {{.*}} {nnc.pinned}
nn.entry @a_sum_of_a_product_is_computed_once "a" {
  %x = nn.read @x : tensor<?x4xf32>
  %square = nn.map mul %x, %x : (tensor<?x4xf32>, tensor<?x4xf32>) -> tensor<?x4xf32>
  %y = nn.map add %square, %x : (tensor<?x4xf32>, tensor<?x4xf32>) -> tensor<?x4xf32>
  %max = nn.reduce max %y axes [1] : tensor<?x4xf32> -> tensor<?xf32>
  %spread = nn.broadcast %max axes [0] : tensor<?xf32> -> tensor<?x4xf32>
  %found = nn.map eq %y, %spread : (tensor<?x4xf32>, tensor<?x4xf32>) -> tensor<?x4xi1>
  nn.write @found, %found : tensor<?x4xi1>
}

// CHECK-LABEL: @a_rectified_sum_rounds_one_way
// CHECK-NOT: nnc.pinned
nn.entry @a_rectified_sum_rounds_one_way "b" {
  %x = nn.read @x : tensor<?x4xf32>
  %sum = nn.map add %x, %x : (tensor<?x4xf32>, tensor<?x4xf32>) -> tensor<?x4xf32>
  %y = nn.map relu %sum : (tensor<?x4xf32>) -> tensor<?x4xf32>
  %max = nn.reduce max %y axes [1] : tensor<?x4xf32> -> tensor<?xf32>
  %spread = nn.broadcast %max axes [0] : tensor<?xf32> -> tensor<?x4xf32>
  %found = nn.map eq %y, %spread : (tensor<?x4xf32>, tensor<?x4xf32>) -> tensor<?x4xi1>
  nn.write @found, %found : tensor<?x4xi1>
}
