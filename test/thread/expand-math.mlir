// RUN: nnc-opt %s --nnc-use-device=variant=cuda:baseline --thread-expand-math --thread-expand-math | FileCheck %s --check-prefixes=CHECK,GPU
// RUN: sed 's/^module/module attributes {nnc.device = #nnc.device<special_functions = false>}/' %s | nnc-opt --thread-expand-math \
// RUN:   | FileCheck %s --check-prefixes=CHECK,CPU --implicit-check-not=math.exp --implicit-check-not=math.log

module {
  // CHECK-LABEL: @exp
  // GPU: %[[SCALED:.*]] = arith.mulf
  // GPU-NEXT: math.exp2 %[[SCALED]] fastmath<afn>
  // GPU-NEXT: thread.store
  // CPU: math.floor
  // CPU-COUNT-5: math.fma {{.*}} : vector<4xf32>
  thread.kernel @exp threads 1 writable [true] {
  ^bb0(%data: !thread.buffer):
    %id = thread.id
    %x = thread.load %data[%id + 0] : !thread.buffer, vector<4xf32>
    %y = math.exp %x : vector<4xf32>
    thread.store %y, %data[%id + 0] : !thread.buffer, vector<4xf32>
  }

  // Near 1, a GPU's logarithm has only a small absolute error, so a polynomial takes over.
  // CHECK-LABEL: @log
  // GPU: math.log2 {{.*}} fastmath<afn>
  // GPU-COUNT-1: arith.select
  // GPU-NEXT: thread.store
  thread.kernel @log threads 1 writable [true] {
  ^bb0(%data: !thread.buffer):
    %id = thread.id
    %x = thread.load %data[%id + 0] : !thread.buffer, f32
    %y = math.log %x : f32
    thread.store %y, %data[%id + 0] : !thread.buffer, f32
  }

  // CHECK-LABEL: @whole_power
  // CHECK: %[[X:.*]] = thread.load
  // CHECK: %[[SQUARE:.*]] = arith.mulf %[[X]], %[[X]]
  // CHECK-NEXT: %[[CUBE:.*]] = arith.mulf %[[SQUARE]], %[[X]]
  // CHECK-NEXT: thread.store %[[CUBE]]
  thread.kernel @whole_power threads 1 writable [true] {
  ^bb0(%data: !thread.buffer):
    %id = thread.id
    %x = thread.load %data[%id + 0] : !thread.buffer, f32
    %three = arith.constant 3.0 : f32
    %y = math.powf %x, %three : f32
    thread.store %y, %data[%id + 0] : !thread.buffer, f32
  }
}
