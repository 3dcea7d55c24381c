// RUN: nnc-opt %s --split-input-file --plan-entries --plan-to-tile --verify-diagnostics | FileCheck %s

// Views that move nothing leave one contiguous load.
// CHECK-LABEL: thread.kernel @views_0
// CHECK-NOT: unsigned_rem {{.*}}tile
// CHECK: tile.load {{.*}} stride 1 {alignment = 4 : i64} -> !tile.tile<{{[0-9]+}}, 24, f32>
// CHECK-NEXT: tile.map neg
// CHECK: tile.store {{.*}} stride 1 if
nn.global @batch control "batch" : tensor<i32>
nn.global @x input "x" : tensor<?x2x3x4xf32>
nn.global @y output "y" : tensor<?x6x4xf32>
nn.entry @views "views" {
  %batch = nn.read @batch : tensor<i32>
  nn.batch %batch : tensor<i32>
  %x = nn.read @x : tensor<?x2x3x4xf32>
  %a = nn.reshape %x : tensor<?x2x3x4xf32> -> tensor<?x2x12xf32>
  %b = nn.map neg %a : (tensor<?x2x12xf32>) -> tensor<?x2x12xf32>
  %y = nn.reshape %b : tensor<?x2x12xf32> -> tensor<?x6x4xf32>
  nn.write @y, %y : tensor<?x6x4xf32>
}

// -----

// A counter that a launch advances is read from a copy that the launch before made.
// CHECK-LABEL: thread.kernel @count_0
// CHECK: %[[OLD:.*]] = tile.load
// CHECK: tile.broadcast %[[OLD]]
// CHECK-LABEL: thread.kernel @count_1
// CHECK-SAME: writable [false, true]
// CHECK: tile.load %arg0
// CHECK: tile.store {{.*}} %arg1
nn.global @step control "step" : tensor<i32>
nn.entry @count "count" {
  %step = nn.read @step : tensor<i32>
  %next = nn.map add %step, %step : (tensor<i32>, tensor<i32>) -> tensor<i32>
  nn.write @step, %next : tensor<i32>
}

// -----

// Arenas split at the device's limit, and an element that one thread reads and writes needs no copy.
// CHECK-DAG: thread.buffer {{.*}} "parameters" bytes 4000
// CHECK-DAG: thread.buffer {{.*}} "parameters.1" bytes 4000
// CHECK-NOT: "scratch"
// CHECK-LABEL: thread.program "flip"
module attributes {nnc.device = #nnc.device<buffer_bytes = 6000>} {
  nn.global @a parameter "a" : tensor<1000xf32>
  nn.global @b parameter "b" : tensor<1000xf32>
  nn.entry @flip "flip" {
    %a = nn.read @a : tensor<1000xf32>
    %new = nn.map neg %a : (tensor<1000xf32>) -> tensor<1000xf32>
    nn.write @a, %new : tensor<1000xf32>
  }
}

// -----

// An expression of more buffers than a kernel binds is made in parts.
// CHECK-LABEL: thread.program "many"
// CHECK-NEXT: thread.launch @many_0 [{{[^,]*, [^,]*, [^,]*}}] grid
// CHECK-NEXT: thread.launch @many_1 [{{[^,]*, [^,]*, [^,]*}}] grid
module attributes {nnc.device = #nnc.device<bindings = 3>} {
  nn.global @a input "a" : tensor<8xf32>
  nn.global @b input "b" : tensor<8xf32>
  nn.global @c input "c" : tensor<8xf32>
  nn.global @y output "y" : tensor<8xf32>
  nn.entry @many "many" {
    %a = nn.read @a : tensor<8xf32>
    %b = nn.read @b : tensor<8xf32>
    %c = nn.read @c : tensor<8xf32>
    %ab = nn.map mul %a, %b : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
    %y = nn.map add %ab, %c : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
    nn.write @y, %y : tensor<8xf32>
  }
}

// -----

// The rows of a view limit the batch, although no buffer holds them.
// CHECK: thread.program "spread" {{.*}}max_batch = 1024 :
module {
  nn.global @batch control "batch" : tensor<i32>
  nn.global @x input "x" : tensor<?xf32>
  nn.global @y output "y" : tensor<2xf32>
  nn.entry @spread "spread" {
    %batch = nn.read @batch : tensor<i32>
    nn.batch %batch : tensor<i32>
    %x = nn.read @x : tensor<?xf32>
    %all = nn.broadcast %x axes [0] : tensor<?xf32> -> tensor<?x1048576x2xf32>
    %y = nn.reduce sum %all axes [0, 1] : tensor<?x1048576x2xf32> -> tensor<2xf32>
    nn.write @y, %y : tensor<2xf32>
  }
}

// -----

module {
  nn.global @x input "x" : tensor<2xf32>
  nn.global @y output "y" : tensor<2xf32>
  nn.entry @endless "endless" {
    %x = nn.read @x : tensor<2xf32>
    %all = nn.broadcast %x axes [2] : tensor<2xf32> -> tensor<65536x65536x2xf32>
    // expected-error @+1 {{runs through 4294967296 terms in one loop, and the limit is 1073741824}}
    %y = nn.reduce sum %all axes [0, 1] : tensor<65536x65536x2xf32> -> tensor<2xf32>
    nn.write @y, %y : tensor<2xf32>
  }
}

// -----

// Where the threads' shares of the partial sums do not fit in shared memory, the patch narrows.
// CHECK-LABEL: thread.kernel @narrow_1
// CHECK: tile.reduce sum {{.*}} -> !tile.tile<*, 32, f32>
module attributes {nnc.device = #nnc.device<threads = 256, shared_bytes = 3000>, nnc.batch = 16} {
  nn.global @batch control "batch" : tensor<i32>
  nn.global @x input "x" : tensor<?x2048xf32>
  nn.global @y output "y" : tensor<2048xf32>
  nn.entry @narrow "narrow" {
    %batch = nn.read @batch : tensor<i32>
    nn.batch %batch : tensor<i32>
    %x = nn.read @x : tensor<?x2048xf32>
    %y = nn.reduce sum %x axes [0] : tensor<?x2048xf32> -> tensor<2048xf32>
    nn.write @y, %y : tensor<2048xf32>
  }
}
