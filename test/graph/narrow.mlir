// RUN: nnc-opt %s --nn-narrow=precision=f16 | FileCheck %s
// RUN: nnc-opt %s --nn-narrow=precision=tf32 | FileCheck %s --check-prefix=TF32 --implicit-check-not=xf16
// RUN: not nnc-opt %s --nn-narrow=precision=f8 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// TF32: nn.contract {{.+}} {tf32}
// UNKNOWN: error: the precision is f32, tf32, f16 or bf16, not 'f8'

!x = tensor<?x4xf32>
!w = tensor<4x4xf32>
!windows = tensor<?x4x4xf32>
nn.global @x input "x" : !x
nn.global @w parameter "w" : !w
nn.global @dw gradient "w.grad" : !w
nn.global @y output "y" : !x

// CHECK-LABEL: @only_the_copy_of_an_activation_is_read
// CHECK: %[[W:.+]] = nn.map narrow %{{.+}} : (tensor<4x4xf32>)
// CHECK: %[[Z:.+]] = nn.contract %{{.+}} [1], %[[W]] [1]
// CHECK-NEXT: %[[H:.+]] = nn.map tanh %[[Z]]
// CHECK-NEXT: %[[COPY:.+]] = nn.map narrow %[[H]]
// CHECK-NEXT: %[[DH:.+]] = nn.contract %[[COPY]] [1], %[[W]] [0] : {{.+}} -> tensor<?x4xf32>
// CHECK-NEXT: %[[WIDE:.+]] = nn.map cast %[[COPY]]
// CHECK-NEXT: nn.map mul %[[DH]], %[[WIDE]]
nn.entry @only_the_copy_of_an_activation_is_read "" {
  %x = nn.read @x : !x
  %w = nn.read @w : !w
  %z = nn.contract %x [1], %w [1] : !x, !w -> !x
  %h = nn.map tanh %z : (!x) -> !x
  %dh = nn.contract %h [1], %w [0] : !x, !w -> !x
  %dz = nn.map mul %dh, %h : (!x, !x) -> !x
  %dw = nn.contract %dz [0], %x [0] : !x, !x -> !w
  nn.write @dw, %dw : !w
}

// CHECK-LABEL: @a_preactivation_that_is_read_again_is_narrow
// CHECK: %[[Z:.+]] = nn.map add
// CHECK-NEXT: %[[COPY:.+]] = nn.map narrow %[[Z]]
// CHECK: nn.map sin
// CHECK: nn.contract
// CHECK-NEXT: %[[WIDE:.+]] = nn.map cast %[[COPY]]
// CHECK-NEXT: nn.map add %{{.+}}, %[[WIDE]]
nn.entry @a_preactivation_that_is_read_again_is_narrow "" {
  %x = nn.read @x : !x
  %w = nn.read @w : !w
  %product = nn.contract %x [1], %w [1] : !x, !w -> !x
  %z = nn.map add %product, %x : (!x, !x) -> !x
  %h = nn.map sin %z : (!x) -> !x
  %dh = nn.contract %h [1], %w [0] : !x, !w -> !x
  %dz = nn.map add %dh, %z : (!x, !x) -> !x
  %dw = nn.contract %dz [0], %x [0] : !x, !x -> !w
  nn.write @dw, %dw : !w
}

// CHECK-LABEL: @inputs_and_outputs_stay_wide
// CHECK-NOT: nn.map cast
nn.entry @inputs_and_outputs_stay_wide "" {
  %x = nn.read @x : !x
  %w = nn.read @w : !w
  %z = nn.contract %x [1], %w [1] : !x, !w -> !x
  %y = nn.map mul %z, %x : (!x, !x) -> !x
  nn.write @y, %y : !x
  %dw = nn.contract %z [0], %y [0] : !x, !x -> !w
  nn.write @dw, %dw : !w
}

// CHECK-LABEL: @sums_over_the_batch_stay_wide
// CHECK: %[[SUM:.+]] = nn.contract {{.+}} : tensor<?x4xf16>, tensor<?x4xf16>
// CHECK-NEXT: nn.contract %[[SUM]] [1], %{{.+}} [1] : tensor<4x4xf32>, tensor<4x4xf32>
nn.entry @sums_over_the_batch_stay_wide "" {
  %x = nn.read @x : !x
  %w = nn.read @w : !w
  %sum = nn.contract %x [0], %x [0] : !x, !x -> !w
  %dw = nn.contract %sum [1], %w [1] : !w, !w -> !w
  nn.write @dw, %dw : !w
}

// CHECK-LABEL: @what_a_view_shows_is_narrowed_before_it
// CHECK: %[[H:.+]] = nn.map tanh
// CHECK-NEXT: %[[COPY:.+]] = nn.map narrow %[[H]]
// CHECK-NEXT: %[[TAPS:.+]] = nn.broadcast %[[COPY]]
// CHECK-NEXT: %[[WINDOWS:.+]] = nn.shift %[[TAPS]] {{.+}} -> tensor<?x4x4xf16>
// CHECK-NEXT: nn.contract %[[WINDOWS]]
nn.entry @what_a_view_shows_is_narrowed_before_it "" {
  %x = nn.read @x : !x
  %w = nn.read @w : !w
  %h = nn.map tanh %x : (!x) -> !x
  %taps = nn.broadcast %h axes [0, 1] : !x -> !windows
  %windows = nn.shift %taps axis 1 tap 2 stride 1 dilation 1 offset -1 spacing 1 : !windows -> !windows
  %y = nn.contract %windows [2], %w [1] : !windows, !w -> !windows
}

// CHECK-LABEL: @a_view_that_others_read_stays_wide
// CHECK: %[[COPY:.+]] = nn.map narrow
// CHECK: %[[OWN:.+]] = nn.slice %[[COPY]] {{.+}} -> tensor<?x4xf16>
// CHECK: %[[FLIPPED:.+]] = nn.slice {{.+}} -> tensor<?x4xf32>
// CHECK: nn.contract %[[OWN]]
// CHECK: nn.map add %{{.+}}, %[[FLIPPED]]
nn.entry @a_view_that_others_read_stays_wide "" {
  %x = nn.read @x : !x
  %w = nn.read @w : !w
  %flipped = nn.slice %x axis 1 start 3 step -1 : !x -> !x
  %z = nn.contract %flipped [1], %w [1] : !x, !w -> !x
  %y = nn.map add %z, %flipped : (!x, !x) -> !x
  nn.write @y, %y : !x
}

// CHECK-LABEL: @a_sum_shares_the_narrow_view
// CHECK: %[[FLIPPED:.+]] = nn.slice {{.+}} -> tensor<?x4xf32>
// CHECK-NEXT: nn.map narrow %[[FLIPPED]]
// CHECK-NOT: nn.slice
nn.entry @a_sum_shares_the_narrow_view "" {
  %x = nn.read @x : !x
  %flipped = nn.slice %x axis 1 start 3 step -1 : !x -> !x
  %dw = nn.contract %flipped [0], %x [0] : !x, !x -> !w
  %db = nn.reduce sum %flipped axes [0] : !x -> tensor<4xf32>
  nn.write @dw, %dw : !w
}

// CHECK-LABEL: @turned_parts_are_narrowed_before_they_join
// CHECK: %[[H:.+]] = nn.map tanh
// CHECK: %[[COPY:.+]] = nn.map narrow %[[H]]
// CHECK-NEXT: nn.reshape %[[COPY]]
// CHECK: %[[JOINED:.+]] = nn.concat {{.*}} -> tensor<?x4xf16>
// CHECK: nn.contract %[[JOINED]]
nn.entry @turned_parts_are_narrowed_before_they_join "" {
  %x = nn.read @x : !x
  %w = nn.read @w : !w
  %half = nn.slice %x axis 1 start 0 step 1 : !x -> tensor<?x2xf32>
  %heads = nn.reshape %half : tensor<?x2xf32> -> tensor<?x1x2xf32>
  %h = nn.map tanh %heads : (tensor<?x1x2xf32>) -> tensor<?x1x2xf32>
  %part = nn.reshape %h : tensor<?x1x2xf32> -> tensor<?x2xf32>
  %joined = nn.concat %part, %part axis 1 : (tensor<?x2xf32>, tensor<?x2xf32>) -> !x
  %y = nn.contract %joined [1], %w [1] : !x, !w -> !x
  nn.write @y, %y : !x
}
