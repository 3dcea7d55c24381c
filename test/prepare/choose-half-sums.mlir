// RUN: nnc-opt %s --nnc-use-device=variant=webgpu:half32 --nn-choose-half-sums | FileCheck %s
// RUN: nnc-opt %s --nnc-use-device=variant=opencl:baseline --nn-choose-half-sums \
// RUN:   | FileCheck %s --check-prefix=WIDE --implicit-check-not=half_sums
// WIDE: nn.matmul

!half = tensor<?x16xf16>
!wide = tensor<?x16xf32>
!w = tensor<1x16x16xf16>
nn.global @x input "x" : !half
nn.global @w cache "w" : !w
nn.global @y output "y" : !wide

// CHECK-LABEL: @a_hidden_layer_but_no_output
// CHECK: nn.matmul {{.*}}{half_sums,
// CHECK: nn.matmul {{.*}}{row_axes
nn.entry @a_hidden_layer_but_no_output "a" {
  %x = nn.read @x : !half
  %w = nn.read @w : !w
  %z = nn.matmul %x, %w {row_axes = 1} : !half, !w -> !wide
  %active = nn.map relu %z : (!wide) -> !wide
  %h = nn.map narrow %active : (!wide) -> !half
  %y = nn.matmul %h, %w {row_axes = 1} : !half, !w -> !wide
  nn.write @y, %y : !wide
}

// CHECK-LABEL: @a_sum_beyond_f16_may_be_squashed
// CHECK-NOT: half_sums
nn.entry @a_sum_beyond_f16_may_be_squashed "b" {
  %x = nn.read @x : !half
  %w = nn.read @w : !w
  %z = nn.matmul %x, %w {row_axes = 1} : !half, !w -> !wide
  %active = nn.map tanh %z : (!wide) -> !wide
  %h = nn.map narrow %active : (!wide) -> !half
  %y = nn.matmul %h, %w {row_axes = 1} : !half, !w -> !wide
  nn.write @y, %y : !wide
}

// CHECK-LABEL: @one_wide_reader_is_enough
// CHECK-NOT: half_sums
nn.entry @one_wide_reader_is_enough "c" {
  %x = nn.read @x : !half
  %w = nn.read @w : !w
  %z = nn.matmul %x, %w {row_axes = 1} : !half, !w -> !wide
  %h = nn.map narrow %z : (!wide) -> !half
  %next = nn.matmul %h, %w {row_axes = 1} : !half, !w -> !wide
  %y = nn.map add %next, %z : (!wide, !wide) -> !wide
  nn.write @y, %y : !wide
}
