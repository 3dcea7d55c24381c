// RUN: nnc-opt %s --nn-narrow=precision=f16 | FileCheck %s --implicit-check-not=overflow
// RUN: nnc-opt %s --nn-narrow=precision=bf16 | FileCheck %s --check-prefix=WIDE --implicit-check-not=overflow
// WIDE: nn.entry @init

!x = tensor<?x4xf32>
!w = tensor<4x4xf32>
!truths = tensor<?x4xi1>
!ints = tensor<?x4xi32>
nn.global @batch control "batch" : tensor<i32>
nn.global @x input "x" : !x
nn.global @labels input "labels" : !ints
nn.global @w parameter "w" : !w
nn.global @y output "y" : !x
nn.global @p output "p" : !x
nn.global @part output "part" : tensor<?x2xf32>
nn.global @c output "c" : !ints
// CHECK: nn.global @compared_overflow control "compared.overflow" : tensor<i32>
// CHECK: nn.global @forward_overflow control "forward.overflow"
// CHECK: nn.global @sliced_overflow control "sliced.overflow"
// CHECK: nn.global @masked_overflow control "masked.overflow"

// CHECK-LABEL: nn.entry @init
// CHECK: nn.write @chunk_first
// CHECK: nn.write @compared_overflow
// CHECK: nn.write @forward_overflow
// CHECK: nn.write @sliced_overflow
// CHECK: nn.write @masked_overflow
nn.entry @init "init" {
}

// CHECK-LABEL: @only_the_last_matmul_is_watched
// CHECK: nn.read @chunk_first
// CHECK: %[[X:.+]] = nn.read @x
// CHECK: nn.contract
// CHECK: %[[Z:.+]] = nn.contract
// CHECK-NOT: bitcast
// CHECK: nn.map bitcast %[[Z]]
// CHECK: nn.map bitcast %[[X]]
// CHECK: nn.reduce min
// CHECK: nn.write @chunk_first
// CHECK: nn.read @compared_overflow
// CHECK: nn.write @compared_overflow
nn.entry @only_the_last_matmul_is_watched "compared" {
  %rows = nn.read @batch : tensor<i32>
  nn.batch %rows : tensor<i32>
  %x = nn.read @x : !x
  %w = nn.read @w : !w
  %h = nn.contract %x [1], %w [1] : !x, !w -> !x
  %z = nn.contract %h [1], %w [1] : !x, !w -> !x
  %above = nn.map gt %z, %x : (!x, !x) -> !truths
  %p = nn.map cast %above : (!truths) -> !x
  nn.write @p, %p : !x
}

// CHECK-LABEL: @a_cast_hides_and_forward_has_no_chunks
// CHECK-NOT: chunk_first
// CHECK: nn.write @forward_overflow
nn.entry @a_cast_hides_and_forward_has_no_chunks "forward" {
  %rows = nn.read @batch : tensor<i32>
  nn.batch %rows : tensor<i32>
  %x = nn.read @x : !x
  %w = nn.read @w : !w
  %z = nn.contract %x [1], %w [1] : !x, !w -> !x
  %c = nn.map cast %z : (!x) -> !ints
  nn.write @c, %c : !ints
}

// CHECK-LABEL: @a_float_output_shows_it
nn.entry @a_float_output_shows_it "shown" {
  %x = nn.read @x : !x
  %w = nn.read @w : !w
  %z = nn.contract %x [1], %w [1] : !x, !w -> !x
  %y = nn.map sigmoid %z : (!x) -> !x
  %p = nn.map sign %z : (!x) -> !x
  nn.write @y, %y : !x
  nn.write @p, %p : !x
}

// CHECK-LABEL: @a_slice_shows_only_some
// CHECK: nn.write @sliced_overflow
nn.entry @a_slice_shows_only_some "sliced" {
  %x = nn.read @x : !x
  %w = nn.read @w : !w
  %z = nn.contract %x [1], %w [1] : !x, !w -> !x
  %part = nn.slice %z axis 1 start 0 step 1 : !x -> tensor<?x2xf32>
  %p = nn.map sign %z : (!x) -> !x
  nn.write @part, %part : tensor<?x2xf32>
  nn.write @p, %p : !x
}

// CHECK-LABEL: @a_clamp_gives_the_nan_back
nn.entry @a_clamp_gives_the_nan_back "clamped" {
  %x = nn.read @x : !x
  %w = nn.read @w : !w
  %z = nn.contract %x [1], %w [1] : !x, !w -> !x
  %below = nn.map lt %z, %x : (!x, !x) -> !truths
  %y = nn.map select %below, %x, %z : (!truths, !x, !x) -> !x
  %part = nn.slice %y axis 1 start 0 step 1 : !x -> tensor<?x2xf32>
  nn.write @part, %part : tensor<?x2xf32>
}

// CHECK-LABEL: @the_other_branch_does_not
// CHECK: nn.write @masked_overflow
nn.entry @the_other_branch_does_not "masked" {
  %x = nn.read @x : !x
  %w = nn.read @w : !w
  %z = nn.contract %x [1], %w [1] : !x, !w -> !x
  %above = nn.map gt %z, %x : (!x, !x) -> !truths
  %y = nn.map select %above, %z, %x : (!truths, !x, !x) -> !x
  nn.write @y, %y : !x
}

// CHECK-LABEL: @a_loss_shows_all_rows_that_accuracy_counts
nn.entry @a_loss_shows_all_rows_that_accuracy_counts "eval" {
  %x = nn.read @x : !x
  %w = nn.read @w : !w
  %labels = nn.read @labels : !ints
  %zero = nn.constant dense<0> : tensor<i32>
  %zeros = nn.broadcast %zero axes [] : tensor<i32> -> !ints
  %four = nn.constant dense<4> : tensor<i32>
  %fours = nn.broadcast %four axes [] : tensor<i32> -> !ints
  %low = nn.map ge %labels, %zeros : (!ints, !ints) -> !truths
  %high = nn.map lt %labels, %fours : (!ints, !ints) -> !truths
  %counted = nn.map and %low, %high : (!truths, !truths) -> !truths
  %z = nn.contract %x [1], %w [1] : !x, !w -> !x
  %y = nn.map select %counted, %z, %x : (!truths, !x, !x) -> !x
  %class = nn.map cast %z : (!x) -> !ints
  %right = nn.map eq %class, %labels : (!ints, !ints) -> !truths
  %p = nn.map cast %right : (!truths) -> !x
  nn.write @y, %y : !x
  nn.write @p, %p : !x
}
