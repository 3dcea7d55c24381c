// RUN: nnc-opt %s --nn-build-entries --nn-simplify | FileCheck %s --implicit-check-not=nn.detach --implicit-check-not=nn.objective
// RUN: sed 's/output "out" : !y/output "loss" : !y/' %s | not nnc-opt --nn-build-entries 2>&1 | FileCheck %s --check-prefix=TAKEN
// TAKEN: error: training needs the name 'loss' for another output

!x = tensor<?x4xf32>
!y = tensor<?xf32>
!w = tensor<4xf32>
!n = tensor<f32>
nn.global @x input "x" {differentiable} : !x
nn.global @target input "target" : !y
nn.global @rate input "rate" : !n
nn.global @w parameter "w" {differentiable} : !w
nn.global @spare parameter "spare" {differentiable} : !w
nn.global @out output "out" : !y

// CHECK-DAG: nn.global @out_grad input "out.grad"
// CHECK-DAG: nn.global @x_grad output "x.grad"
// CHECK-DAG: nn.global @w_grad gradient "w.grad"
// CHECK-DAG: nn.global @[[VELOCITY:.+]] optimizer "w.momentum_buffer"
// CHECK-DAG: nn.global @[[ALL_X:.+]] dataset "x"
// CHECK-DAG: nn.global @[[ALL_TARGETS:.+]] dataset "target"

// CHECK-LABEL: nn.entry @forward
// CHECK: nn.batch
nn.entry @forward "forward" {
  %x = nn.read @x : !x
  %w = nn.read @w : !w
  %y = nn.contract %x [1], %w [0] : !x, !w -> !y
  nn.write @out, %y : !y
}

nn.objective {kind = "sgd", momentum = 0.9, nesterov = false, weight_decay = 0.1} {
  %x = nn.read @x : !x
  %w = nn.read @w : !w
  %target = nn.read @target : !y
  %y = nn.contract %x [1], %w [0] : !x, !w -> !y
  %fixed = nn.detach %target : !y
  %loss = nn.contract %y [0], %fixed [0] : !y, !y -> !n
  %rate = nn.read @rate : !n
  nn.minimize %loss rate %rate : !n, !n
}

// CHECK-LABEL: nn.entry @backward
// CHECK: nn.read @out_grad
// CHECK: nn.write @x_grad
// CHECK: nn.write @w_grad

// CHECK-LABEL: nn.entry @grad
// CHECK: nn.write @loss
// CHECK: nn.write @x_grad
// CHECK: nn.write @w_grad
// CHECK: nn.write @spare_grad

// CHECK-LABEL: nn.entry @update
// CHECK-NOT: {{nn.batch|@x|@spare}}
// CHECK: nn.read @w_grad
// CHECK: nn.write @w,
// CHECK-NOT: @spare

// CHECK-LABEL: nn.entry @train
// CHECK-NOT: _grad
// CHECK: nn.all_finite
// CHECK: nn.write @w,

// CHECK-LABEL: nn.entry @fit
// CHECK: %[[SIZE:.+]] = nn.map min
// CHECK: nn.batch %[[SIZE]]
// CHECK: nn.read_rows @[[ALL_X]][%[[ROWS:.+]]]
// CHECK: nn.read_rows @[[ALL_TARGETS]][%[[ROWS]]]
// CHECK: nn.read @rate
// CHECK: nn.write @cursor
// CHECK: nn.write @bad_rate

// CHECK-LABEL: nn.entry @init
// CHECK-NOT: nn.write @{{batch|seed|rows|shuffle}}
// CHECK-DAG: nn.write @[[VELOCITY]]
// CHECK-DAG: nn.write @step
// CHECK-DAG: nn.write @cursor

// CHECK-LABEL: nn.entry @prepare
// CHECK-NEXT: }
