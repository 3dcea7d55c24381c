// RUN: nnc-opt %s --nn-prune | FileCheck %s --check-prefix=ALL --implicit-check-not=@unused
// RUN: nnc-opt %s --nn-prune=entries=infer | FileCheck %s --implicit-check-not=@step --implicit-check-not=nn.constant
// RUN: not nnc-opt %s --nn-prune=entries=inferr 2>&1 | FileCheck %s --check-prefix=UNKNOWN

// An input with a batch stays, though unread, if nothing else could tell a host how long that is.
// RUN: sed 's|^//BATCH||' %s | nnc-opt --nn-prune | FileCheck %s --check-prefix=ROWS
// ROWS: nn.global @unused_rows

// The check of the rate stays with the entries that update, and has no name for users.
// RUN: nnc-opt %s --nn-prune=entries=update | FileCheck %s --check-prefix=RATE
// RATE: nn.entry @check

// ALL: nn.global @step
// ALL: nn.entry @update

// CHECK: nn.global @spare
// CHECK: nn.entry @infer
// CHECK-NOT: nn.entry @{{update|check}}
// CHECK: nn.entry @init
// CHECK: nn.entry @prepare

// UNKNOWN: error: the model has no entry 'inferr'; it has infer, update, init, prepare

nn.global @unused input "unused" : tensor<f32>
nn.global @unused_rows input "unused_rows" : tensor<?xf32>
nn.global @spare parameter "spare" : tensor<f32>
nn.global @step control "step" : tensor<i32>

nn.entry @infer "infer" {
}
nn.entry @update "update" {
  %step = nn.read @step : tensor<i32>
//BATCH nn.batch %step : tensor<i32>
  nn.write @step, %step : tensor<i32>
}
nn.entry @check "nnc/check_rate" {
}
nn.entry @init "init" {
  %zero = nn.constant dense<0> : tensor<i32>
  nn.write @step, %zero : tensor<i32>
}
nn.entry @prepare "prepare" {
}
