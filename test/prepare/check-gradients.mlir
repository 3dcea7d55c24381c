// RUN: nnc-opt %s --plan-check-gradients | FileCheck %s

nn.global @x input "x" : tensor<?x4xf32>
nn.global @g gradient "g" : tensor<4xf32>
nn.global @y output "y" : tensor<4xf32>

// CHECK-LABEL: nn.entry @only_the_gradients_sum
// CHECK: nn.reduce sum %{{.+}} axes [0] {plan.checked} :
// CHECK: nn.reduce max %{{.+}} axes [0] :
nn.entry @only_the_gradients_sum "grad" {
  %x = nn.read @x : tensor<?x4xf32>
  %sum = nn.reduce sum %x axes [0] : tensor<?x4xf32> -> tensor<4xf32>
  %g = nn.map neg %sum : (tensor<4xf32>) -> tensor<4xf32>
  nn.write @g, %g : tensor<4xf32>
  %y = nn.reduce max %x axes [0] : tensor<?x4xf32> -> tensor<4xf32>
  nn.write @y, %y : tensor<4xf32>
}
