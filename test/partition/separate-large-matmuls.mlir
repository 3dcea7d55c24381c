// RUN: nnc-opt %s --split-input-file --plan-separate-large-matmuls | FileCheck %s

// CHECK-LABEL: nn.entry @few_rows
// CHECK: nn.matmul {{.*}}plan.cuts = [#plan.cut<apart for large_matrix>]
// CHECK-NEXT: nn.matmul %{{[0-9]+}}, %{{[0-9]+}} {row_axes = 1 : i64} :
module attributes {nnc.batch = 32} {
  nn.global @x input "x" : tensor<?x256xf32>
  nn.global @large cache "large" : tensor<1x256x128xf32>
  nn.global @small cache "small" : tensor<1x128x128xf32>
  nn.entry @few_rows "e" {
    %x = nn.read @x : tensor<?x256xf32>
    %large = nn.read @large : tensor<1x256x128xf32>
    %small = nn.read @small : tensor<1x128x128xf32>
    %a = nn.matmul %x, %large {row_axes = 1} : tensor<?x256xf32>, tensor<1x256x128xf32> -> tensor<?x128xf32>
    %b = nn.matmul %a, %small {row_axes = 1} : tensor<?x128xf32>, tensor<1x128x128xf32> -> tensor<?x128xf32>
  }
}

// -----

// With a tile for every multiprocessor, none stands idle.
// CHECK-LABEL: nn.entry @many_rows
// CHECK: nn.matmul %{{[0-9]+}}, %{{[0-9]+}} {row_axes = 1 : i64} :
module attributes {nnc.batch = 32, nnc.device = #nnc.device<multiprocessors = 2>} {
  nn.global @x input "x" : tensor<?x256xf32>
  nn.global @large cache "large" : tensor<1x256x128xf32>
  nn.entry @many_rows "e" {
    %x = nn.read @x : tensor<?x256xf32>
    %large = nn.read @large : tensor<1x256x128xf32>
    %a = nn.matmul %x, %large {row_axes = 1} : tensor<?x256xf32>, tensor<1x256x128xf32> -> tensor<?x128xf32>
  }
}
