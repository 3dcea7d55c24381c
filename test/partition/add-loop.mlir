// RUN: sed s/BATCH/4/ %s | nnc-opt --plan-add-loop | FileCheck %s --check-prefix=SMALL
// RUN: sed s/BATCH/4096/ %s | nnc-opt --plan-add-loop | FileCheck %s --check-prefix=ONCE
// RUN: sed s/BATCH/4/ %s | nnc-opt --nnc-use-device=variant=cpu:avx2 --plan-add-loop | FileCheck %s --check-prefix=ONCE

// SMALL: nn.entry @fit.alone "fit" attributes {nnc.device = #nnc.device<multiprocessors = 1,
// SMALL-SAME: plan.loop = #thread.loop<max_batch = 4, max_runs = 256,
// SMALL: nn.reduce
// SMALL: nn.entry @fit "fit" {

// Neither much work nor cheap launches leave anything to gain.
// ONCE-NOT: plan.loop
// ONCE: nn.entry @fit "fit" {
module attributes {nnc.batch = BATCH} {
  nn.global @x dataset "x" : tensor<?x16xf32>
  nn.global @w parameter "w" : tensor<16xf32>
  nn.entry @fit "fit" {
    %x = nn.read @x : tensor<?x16xf32>
    %sum = nn.reduce sum %x axes [0] : tensor<?x16xf32> -> tensor<16xf32>
    nn.write @w, %sum : tensor<16xf32>
  }
}
