// RUN: nnc-opt %s --nn-expand-gradients --nn-simplify | FileCheck %s
// finite-differences.py checks the values; this checks the forms that fusion counts on.

!x = tensor<?x4xf32>
!y = tensor<?x3xf32>
!w = tensor<3x4xf32>
!n = tensor<f32>
nn.global @x input "x" : !x
nn.global @dy input "dy" : !y
nn.global @count input "count" : !n
nn.global @w parameter "w" : !w
nn.global @dx output "dx" : !x
nn.global @dw output "dw" : !w

// CHECK-LABEL: @a_layer_keeps_its_output_and_its_layouts
// CHECK-DAG: %[[X:.+]] = nn.read @x
// CHECK-DAG: %[[W:.+]] = nn.read @w
// CHECK: %[[Y:.+]] = nn.map relu
// CHECK: %[[MASK:.+]] = nn.map gt %[[Y]],
// CHECK: %[[DZ:.+]] = nn.map select %[[MASK]],
// CHECK-NEXT: %[[DX:.+]] = nn.contract %[[DZ]] [1], %[[W]] [0]
// CHECK-NEXT: %[[DW:.+]] = nn.contract %[[DZ]] [0], %[[X]] [0]
// CHECK-NEXT: nn.write @dx, %[[DX]]
// CHECK-NEXT: nn.write @dw, %[[DW]]
nn.entry @a_layer_keeps_its_output_and_its_layouts "" {
  %x = nn.read @x : !x
  %w = nn.read @w : !w
  %dy = nn.read @dy : !y
  %z = nn.contract %x [1], %w [1] : !x, !w -> !y
  %y = nn.map relu %z : (!y) -> !y
  %dx, %dw = nn.grad (%y) seeds (%dy) for (%x, %w) : (!y, !y, !x, !w) -> (!x, !w)
  nn.write @dx, %dx : !x
  nn.write @dw, %dw : !w
}

// Both terms are divided by a sum over the batch, which no row's gradient waits for.
// CHECK-LABEL: @factors_come_after_the_sum_over_rows
// CHECK: %[[COUNT:.+]] = nn.reduce sum
// CHECK-NOT: nn.broadcast %[[COUNT]]
// CHECK: %[[WEIGHT:.+]] = nn.map div %{{.+}}, %[[COUNT]]
// CHECK: %[[SUM:.+]] = nn.contract %{{.+}} [0], %{{.+}} [0]
// CHECK-NEXT: %[[FACTOR:.+]] = nn.broadcast %[[WEIGHT]]
// CHECK-NEXT: %[[DW:.+]] = nn.map mul %[[SUM]], %[[FACTOR]]
// CHECK-NEXT: nn.write @dw, %[[DW]]
nn.entry @factors_come_after_the_sum_over_rows "" {
  %x = nn.read @x : !x
  %w = nn.read @w : !w
  %one = nn.constant dense<1.0> : !n
  %half = nn.constant dense<0.5> : !n
  %count = nn.reduce sum %x axes [0, 1] : !x -> !n
  %z = nn.contract %x [1], %w [1] : !x, !w -> !y
  %a = nn.map exp %z : (!y) -> !y
  %b = nn.map sin %z : (!y) -> !y
  %sum_a = nn.reduce sum %a axes [0, 1] : !y -> !n
  %sum_b = nn.reduce sum %b axes [0, 1] : !y -> !n
  %half_b = nn.map mul %sum_b, %half : (!n, !n) -> !n
  %total = nn.map add %sum_a, %half_b : (!n, !n) -> !n
  %loss = nn.map div %total, %count : (!n, !n) -> !n
  %dw = nn.grad (%loss) seeds (%one) for (%w) : (!n, !n, !w) -> !w
  nn.write @dw, %dw : !w
}

// CHECK-LABEL: @detach_stops_a_gradient
// CHECK-NEXT: %[[ZERO:.+]] = nn.constant dense<0.0
// CHECK-NEXT: %[[DX:.+]] = nn.broadcast %[[ZERO]]
// CHECK-NEXT: nn.write @dx, %[[DX]]
nn.entry @detach_stops_a_gradient "" {
  %x = nn.read @x : !x
  %y = nn.detach %x : !x
  %dx = nn.grad (%y) seeds (%x) for (%x) : (!x, !x, !x) -> !x
  nn.write @dx, %dx : !x
}
