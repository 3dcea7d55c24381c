// RUN: nnc-opt %s --plan-place-globals --plan-fit=most-rounds=3 | FileCheck %s
// RUN: not nnc-opt %s --plan-place-globals --plan-fit=most-rounds=2 2>&1 | FileCheck %s --check-prefix=BOUND
// RUN: not nnc-opt %s --plan-fit 2>&1 | FileCheck %s --check-prefix=UNPLACED
// RUN: not nnc-opt %s --plan-place-globals --plan-fit=tuning-option=faster 2>&1 | FileCheck %s --check-prefix=OPTION

// A loop that cannot fit is only left out.
// CHECK-NOT: plan.loop
// CHECK: nn.entry @sum
// CHECK: #plan.cut<store for bindings>

// BOUND: error: no plan for 'sum' fits the device after 2 rounds of cuts
// UNPLACED: error: 'nn.global' op has no buffer; run plan-place-globals first
// OPTION: error: there is no tuning option 'faster'
module attributes {nnc.device = #nnc.device<bindings = 3>} {
  nn.global @a input "a" : tensor<8xf32>
  nn.global @b input "b" : tensor<8xf32>
  nn.global @c input "c" : tensor<8xf32>
  nn.global @y output "y" : tensor<8xf32>
  nn.entry @sum.alone "sum" attributes {nnc.device = #nnc.device<bindings = 1>,
                                        plan.loop = #thread.loop<max_batch = 1, max_runs = 1, scratch = {}>} {
    %a = nn.read @a : tensor<8xf32>
    nn.write @y, %a : tensor<8xf32>
  }
  nn.entry @sum "sum" {
    %a = nn.read @a : tensor<8xf32>
    %b = nn.read @b : tensor<8xf32>
    %c = nn.read @c : tensor<8xf32>
    %ab = nn.map mul %a, %b : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
    %y = nn.map add %ab, %c : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
    nn.write @y, %y : tensor<8xf32>
  }
}
