// RUN: nnc-opt %s --nnc-use-device=variant=cuda:sm_90 | FileCheck %s
// RUN: not nnc-opt %s --nnc-use-device=variant=cuda:sm_1 2>&1 | FileCheck %s --check-prefix=UNKNOWN

// CHECK: nnc.device = #nnc.device<{{.*}}shared_bytes = 232448{{.*}}max_n = 256{{.*}}fragment_stores = true
// UNKNOWN: error: there is no variant 'cuda:sm_1'
module {}
