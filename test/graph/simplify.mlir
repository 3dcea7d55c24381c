// RUN: nnc-opt %s --nn-simplify | FileCheck %s

!x = tensor<?x4xf32>
!n = tensor<f32>
!taps = tensor<?x4x1xf32>
nn.global @x input "x" : !x
nn.global @v input "v" : tensor<4xf32>
nn.global @w parameter "w" : tensor<4x4xf32>
nn.global @batch control "batch" : tensor<i32>
nn.global @y output "y" : !x
nn.global @i output "i" : tensor<i32>

// CHECK-LABEL: @integers_fold_as_in_python
// CHECK-NEXT: %[[C:.+]] = nn.constant dense<-4>
// CHECK-NEXT: nn.write @i, %[[C]]
nn.entry @integers_fold_as_in_python "" {
  %a = nn.constant dense<-7> : tensor<i32>
  %b = nn.constant dense<2> : tensor<i32>
  %q = nn.map floor_div %a, %b : (tensor<i32>, tensor<i32>) -> tensor<i32>
  nn.write @i, %q : tensor<i32>
}

// CHECK-LABEL: @neutral_operands_and_views_vanish
// CHECK-NEXT: %[[X:.+]] = nn.read @x
// CHECK-NEXT: nn.write @y, %[[X]]
nn.entry @neutral_operands_and_views_vanish "" {
  %x = nn.read @x : !x
  %one = nn.constant dense<1.0> : tensor<4xf32>
  %ones = nn.broadcast %one axes [1] : tensor<4xf32> -> !x
  %zeros = nn.map sub %ones, %ones : (!x, !x) -> !x
  %a = nn.map mul %ones, %x : (!x, !x) -> !x
  %b = nn.map add %a, %zeros : (!x, !x) -> !x
  %c = nn.reshape %b : !x -> tensor<?x2x2xf32>
  %d = nn.permute %c axes [1, 2, 0] : tensor<?x2x2xf32> -> tensor<2x2x?xf32>
  %e = nn.permute %d axes [2, 0, 1] : tensor<2x2x?xf32> -> tensor<?x2x2xf32>
  %f = nn.reshape %e : tensor<?x2x2xf32> -> !x
  %g = nn.concat %zeros, %f axis 1 : (!x, !x) -> tensor<?x8xf32>
  %h = nn.slice %g axis 1 start 7 step -1 : tensor<?x8xf32> -> !x
  %j = nn.slice %h axis 1 start 3 step -1 : !x -> !x
  nn.write @y, %j : !x
}

// An infinite x makes both NaN.
// CHECK-LABEL: @times_zero_and_minus_itself_stay
// CHECK: nn.map mul
// CHECK: nn.map sub
nn.entry @times_zero_and_minus_itself_stay "" {
  %x = nn.read @x : !x
  %zero = nn.constant dense<0.0> : !n
  %zeros = nn.broadcast %zero axes [] : !n -> !x
  %a = nn.map mul %x, %zeros : (!x, !x) -> !x
  %b = nn.map sub %a, %a : (!x, !x) -> !x
  nn.write @y, %b : !x
}

// CHECK-LABEL: @maps_come_before_broadcasts
// CHECK: %[[V:.+]] = nn.read @v
// CHECK-NEXT: %[[SQUARE:.+]] = nn.map mul %[[V]], %[[V]]
// CHECK-NEXT: %[[Y:.+]] = nn.broadcast %[[SQUARE]] axes [1]
// CHECK-NEXT: nn.write @y, %[[Y]]
nn.entry @maps_come_before_broadcasts "" {
  %v = nn.read @v : tensor<4xf32>
  %vs = nn.broadcast %v axes [1] : tensor<4xf32> -> !x
  %two = nn.constant dense<2.0> : !n
  %twos = nn.broadcast %two axes [] : !n -> !x
  %y = nn.map pow %vs, %twos : (!x, !x) -> !x
  nn.write @y, %y : !x
}

// CHECK-LABEL: @permutes_fold_into_contracts
// CHECK-NEXT: %[[X:.+]] = nn.read @x
// CHECK-NEXT: %[[W:.+]] = nn.read @w
// CHECK-NEXT: %[[Y:.+]] = nn.contract %[[X]] [1], %[[W]] [0]
// CHECK-NEXT: nn.write @y, %[[Y]]
nn.entry @permutes_fold_into_contracts "" {
  %x = nn.read @x : !x
  %w = nn.read @w : tensor<4x4xf32>
  %xt = nn.permute %x axes [1, 0] : !x -> tensor<4x?xf32>
  %wt = nn.permute %w axes [1, 0] : tensor<4x4xf32> -> tensor<4x4xf32>
  %yt = nn.contract %wt [1], %xt [0] : tensor<4x4xf32>, tensor<4x?xf32> -> tensor<4x?xf32>
  %y = nn.permute %yt axes [1, 0] : tensor<4x?xf32> -> !x
  nn.write @y, %y : !x
}

// CHECK-LABEL: @a_batch_that_nothing_has_goes
// CHECK-NEXT: }
nn.entry @a_batch_that_nothing_has_goes "" {
  %size = nn.read @batch : tensor<i32>
  nn.batch %size : tensor<i32>
  %x = nn.read @x : !x
}

// A window of one tap, and a sum of one term, as in a 1 x 1 convolution's gradient.
// CHECK-LABEL: @single_taps_vanish
// CHECK-NEXT: %[[X:.+]] = nn.read @x
// CHECK-NEXT: nn.write @y, %[[X]]
nn.entry @single_taps_vanish "" {
  %x = nn.read @x : !x
  %a = nn.reshape %x : !x -> !taps
  %b = nn.shift %a axis 1 tap 2 stride 1 dilation 3 offset 0 spacing 1 : !taps -> !taps
  %y = nn.reduce sum %b axes [2] : !taps -> !x
  nn.write @y, %y : !x
}

// CHECK-LABEL: @a_single_tap_that_moves_stays
// CHECK: nn.shift {{.*}} offset 1
// CHECK: nn.shift {{.*}} stride 2
// CHECK: nn.shift {{.*}} spacing 2
nn.entry @a_single_tap_that_moves_stays "" {
  %x = nn.read @x : !x
  %a = nn.reshape %x : !x -> !taps
  %b = nn.shift %a axis 1 tap 2 stride 1 dilation 1 offset 1 spacing 1 : !taps -> !taps
  %c = nn.shift %b axis 1 tap 2 stride 2 dilation 1 offset 0 spacing 1 : !taps -> !taps
  %d = nn.shift %c axis 1 tap 2 stride 1 dilation 1 offset 0 spacing 2 : !taps -> !taps
  %y = nn.reshape %d : !taps -> !x
  nn.write @y, %y : !x
}

// CHECK-LABEL: @padded_terms_join_unless_they_overlap
// CHECK: %[[X:.+]] = nn.read @x
// CHECK: %[[JOINED:.+]] = nn.concat %[[X]], %{{.+}}, %[[X]] axis 1
// CHECK: nn.map add %[[JOINED]], %{{.+}} :
// CHECK-NOT: nn.map add
nn.entry @padded_terms_join_unless_they_overlap "" {
  %x = nn.read @x : !x
  %zero = nn.constant dense<0.0> : !n
  %gap = nn.broadcast %zero axes [] : !n -> tensor<?x6xf32>
  %first = nn.concat %x, %gap axis 1 : (!x, tensor<?x6xf32>) -> tensor<?x10xf32>
  %last = nn.concat %gap, %x axis 1 : (tensor<?x6xf32>, !x) -> tensor<?x10xf32>
  %apart = nn.map add %first, %last : (tensor<?x10xf32>, tensor<?x10xf32>) -> tensor<?x10xf32>
  %overlapping = nn.map add %apart, %last : (tensor<?x10xf32>, tensor<?x10xf32>) -> tensor<?x10xf32>
  %y = nn.slice %overlapping axis 1 start 3 step 1 : tensor<?x10xf32> -> !x
  nn.write @y, %y : !x
}

nn.global @flag output "flag" : tensor<i1>

// CHECK-LABEL: @false_decides_an_and
// CHECK-NEXT: %[[FALSE:.+]] = nn.constant dense<false>
// CHECK-NEXT: nn.write @flag, %[[FALSE]]
nn.entry @false_decides_an_and "" {
  %batch = nn.read @batch : tensor<i32>
  %two = nn.constant dense<2> : tensor<i32>
  %few = nn.map lt %batch, %two : (tensor<i32>, tensor<i32>) -> tensor<i1>
  %false = nn.constant dense<false> : tensor<i1>
  %both = nn.map and %few, %false : (tensor<i1>, tensor<i1>) -> tensor<i1>
  nn.write @flag, %both : tensor<i1>
}

// CHECK-LABEL: @gelu_as_exporters_write_it
// CHECK: %[[X:.+]] = nn.read @wide
// CHECK: nn.map normal_cdf %[[X]]
nn.global @wide parameter "wide" : tensor<f32>
nn.entry @gelu_as_exporters_write_it "" {
  %x = nn.read @wide : tensor<f32>
  %root = nn.constant dense<1.41421354> : tensor<f32>
  %one = nn.constant dense<1.0> : tensor<f32>
  %scaled = nn.map div %x, %root : (tensor<f32>, tensor<f32>) -> tensor<f32>
  %erf = nn.map erf %scaled : (tensor<f32>) -> tensor<f32>
  %y = nn.map add %erf, %one : (tensor<f32>, tensor<f32>) -> tensor<f32>
  nn.write @wide, %y : tensor<f32>
}
