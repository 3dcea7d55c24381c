// RUN: nnc-opt %s | nnc-opt | FileCheck %s

// With both operands in shared memory, a warpgroup MMA has no register whose type it could list.
// CHECK: thread.warpgroup_mma f16 depth 16{{ ?}}() {{.+}} : f32, f32, f32, f32
thread.kernel @k threads 128 writable [] {
  %id = thread.id
  %array = thread.shared 2048 of f16
  %d:4 = thread.warpgroup_mma f16 depth 16 () %array[%id [0, 512], %id [1024, 128]] () : f32, f32, f32, f32
}

// CHECK: loop = #thread.loop<max_batch = 4, max_runs = 256, scratch = {scratch = 64 : i64}>
// CHECK: cost = #thread.cost<bytes = 8, bytes_per_row = 4, flops = 0, flops_per_row = 2>
thread.program "fit" reads [] writes [] attributes {
    loop = #thread.loop<max_batch = 4, max_runs = 256, scratch = {scratch = 64}>} {
  thread.launch @k [] grid <fixed = 1, per_block = 0, block_rows = 1, occupancy = 1>
      {cost = #thread.cost<bytes = 8, bytes_per_row = 4, flops = 0, flops_per_row = 2>}
}
