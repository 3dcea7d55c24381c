// RUN: nnc-opt %s --nnc-use-device=variant=cuda:sm_90 --nn-split-depth | FileCheck %s
// RUN: nnc-opt %s --nnc-use-device=variant=cpu:avx2 --nn-split-depth | FileCheck %s --check-prefix=CPU

// CPU-NOT: parts

module attributes {nnc.batch = 32} {
  nn.global @x input "x" : tensor<?x4096xf16>
  nn.global @many input "many" : tensor<?x512x4096xf16>
  nn.global @short input "short" : tensor<?x512xf16>
  nn.global @w cache "w" : tensor<16x4096x8xf16>
  nn.global @v cache "v" : tensor<16x512x8xf16>
  nn.global @y output "y" : tensor<?x100xf32>
  nn.global @z output "z" : tensor<?x512x100xf32>

  // CHECK-LABEL: @few_deep_tiles
  // CHECK: %[[PARTS:.+]] = nn.matmul {{.+}} {parts = 16 {{.+}} -> tensor<?x16x128xf32>
  // CHECK: %[[UNPADDED:.+]] = nn.slice %[[PARTS]] {{.+}} -> tensor<?x16x100xf32>
  // CHECK: nn.reduce sum %[[UNPADDED]] axes [1]
  nn.entry @few_deep_tiles "a" {
    %x = nn.read @x : tensor<?x4096xf16>
    %w = nn.read @w : tensor<16x4096x8xf16>
    %y = nn.matmul %x, %w {row_axes = 1} : tensor<?x4096xf16>, tensor<16x4096x8xf16> -> tensor<?x100xf32>
    nn.write @y, %y : tensor<?x100xf32>
  }

  // CHECK-LABEL: @many_tiles_or_little_depth
  // CHECK-NOT: parts
  nn.entry @many_tiles_or_little_depth "b" {
    %many = nn.read @many : tensor<?x512x4096xf16>
    %w = nn.read @w : tensor<16x4096x8xf16>
    %z = nn.matmul %many, %w {row_axes = 2} : tensor<?x512x4096xf16>, tensor<16x4096x8xf16> -> tensor<?x512x100xf32>
    nn.write @z, %z : tensor<?x512x100xf32>
    %short = nn.read @short : tensor<?x512xf16>
    %v = nn.read @v : tensor<16x512x8xf16>
    %y = nn.matmul %short, %v {row_axes = 1} : tensor<?x512xf16>, tensor<16x512x8xf16> -> tensor<?x100xf32>
    nn.write @y, %y : tensor<?x100xf32>
  }
}
