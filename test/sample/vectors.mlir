// RUN: nnc-opt %s --nn-lower-to-sample=vectors=packed | FileCheck %s
// RUN: nnc-opt %s --nn-lower-to-sample=vectors=cooperative | FileCheck %s --check-prefix=SCALAR --implicit-check-not=sample.product

nn.global @x input "x" : tensor<?x3xf32>
nn.global @w parameter "w" : tensor<5x3xf32>
nn.global @b parameter "b" : tensor<5xf32>
nn.global @v parameter "v" : tensor<5x2xf32>
nn.global @y output "y" : tensor<?x2xf32>

// The maps between two products stay on vectors, and the one after the last is in f32.
// CHECK-LABEL: thread.kernel @infer
// CHECK:      %[[X:.*]] = sample.load_vector {{.*}} tensor<3xf16>
// CHECK-NEXT: %[[Z:.*]] = sample.product %[[X]], %arg1[0, 1, 3]
// CHECK-NEXT: %[[B:.*]] = sample.load_vector %arg2[0]
// CHECK-NEXT: %[[S:.*]] = sample.apply "add" %[[Z]], %[[B]]
// CHECK-NEXT: %[[H:.*]] = sample.apply "relu" %[[S]]
// CHECK-NEXT: %[[Y:.*]] = sample.product %[[H]], %arg3[0, 2, 1]
// CHECK-NOT:  sample.apply
// CHECK:      sample.store_vector %[[Y]]
// CHECK:      arith.negf

// Cooperative vectors need their matrices in a compact buffer.
// SCALAR: sample.function @infer
nn.entry @infer "infer" {
  %x = nn.read @x : tensor<?x3xf32>
  %w = nn.read @w : tensor<5x3xf32>
  %b = nn.read @b : tensor<5xf32>
  %v = nn.read @v : tensor<5x2xf32>
  %z = nn.contract %x [1], %w [1] : tensor<?x3xf32>, tensor<5x3xf32> -> tensor<?x5xf32>
  %rows = nn.broadcast %b axes [1] : tensor<5xf32> -> tensor<?x5xf32>
  %s = nn.map add %z, %rows : (tensor<?x5xf32>, tensor<?x5xf32>) -> tensor<?x5xf32>
  %h = nn.map relu %s : (tensor<?x5xf32>) -> tensor<?x5xf32>
  %o = nn.contract %h [1], %v [0] : tensor<?x5xf32>, tensor<5x2xf32> -> tensor<?x2xf32>
  %y = nn.map neg %o : (tensor<?x2xf32>) -> tensor<?x2xf32>
  nn.write @y, %y : tensor<?x2xf32>
}
