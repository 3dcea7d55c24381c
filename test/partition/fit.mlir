// RUN: nnc-opt %s --split-input-file --plan-place-globals --plan-fit --plan-explain --verify-diagnostics

// Four buffers do not fit three bindings, so a part of the expression is stored.
module attributes {nnc.device = #nnc.device<bindings = 3>} {
  nn.global @a input "a" : tensor<8xf32>
  nn.global @b input "b" : tensor<8xf32>
  nn.global @c input "c" : tensor<8xf32>
  nn.global @y output "y" : tensor<8xf32>
  nn.entry @bindings "e" {
    %a = nn.read @a : tensor<8xf32>
    %b = nn.read @b : tensor<8xf32>
    %c = nn.read @c : tensor<8xf32>
    // expected-remark @+1 {{is stored, because the fused kernel would bind more buffers than the device allows}}
    %ab = nn.map mul %a, %b : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
    %y = nn.map add %ab, %c : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
    nn.write @y, %y : tensor<8xf32>
  }
}

// -----

module attributes {nnc.device = #nnc.device<bindings = 2>} {
  nn.global @a input "a" : tensor<8xf32>
  nn.global @b input "b" : tensor<8xf32>
  nn.global @y output "y" : tensor<8xf32>
  nn.entry @too_few_bindings "e" {
    %a = nn.read @a : tensor<8xf32>
    %b = nn.read @b : tensor<8xf32>
    %y = nn.map mul %a, %b : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
    // expected-error @+1 {{this needs more than the 2 buffers that a kernel can bind}}
    nn.write @y, %y : tensor<8xf32>
  }
}

// -----

// 128 threads have 64 registers each for gradients: the first fits, and the second does not.
module attributes {nnc.batch = 65536, nnc.device = #nnc.device<shared_bytes = 49152>} {
  nn.global @batch control "batch" : tensor<i32>
  nn.global @x input "x" : tensor<?x80xf32>
  nn.global @d input "d" : tensor<?x64xf32>
  nn.global @g gradient "g" : tensor<80x64xf32>
  nn.global @h gradient "h" : tensor<64x64xf32>
  nn.entry @accumulators "e" {
    %batch = nn.read @batch : tensor<i32>
    nn.batch %batch : tensor<i32>
    %x = nn.read @x : tensor<?x80xf32>
    %d = nn.read @d : tensor<?x64xf32>
    %g = nn.contract %x [0], %d [0] : tensor<?x80xf32>, tensor<?x64xf32> -> tensor<80x64xf32>
    // expected-remark @+1 {{gets a group of its own, because no registers are left for a weight's gradient}}
    %h = nn.contract %d [0], %d [0] : tensor<?x64xf32>, tensor<?x64xf32> -> tensor<64x64xf32>
    nn.write @g, %g : tensor<80x64xf32>
    nn.write @h, %h : tensor<64x64xf32>
  }
}

// -----

// At this batch, 32 workgroups would each store a partial of the whole gradient.
module attributes {nnc.batch = 1024} {
  nn.global @batch control "batch" : tensor<i32>
  nn.global @x input "x" : tensor<?x88xf32>
  nn.global @g gradient "g" : tensor<88x80xf32>
  nn.entry @partials "e" attributes {nnc.device = #nnc.device<multiprocessors = 16>} {
    %batch = nn.read @batch : tensor<i32>
    nn.batch %batch : tensor<i32>
    %x = nn.read @x : tensor<?x88xf32>
    %d = nn.slice %x axis 1 start 0 step 1 : tensor<?x88xf32> -> tensor<?x80xf32>
    // expected-remark @+1 {{gets a group of its own, because a weight's gradient would store more in partial sums}}
    %g = nn.contract %x [0], %d [0] : tensor<?x88xf32>, tensor<?x80xf32> -> tensor<88x80xf32>
    nn.write @g, %g : tensor<88x80xf32>
  }
}

// -----

// The operand of the second layer does not fit in shared memory, even for two rows.
module attributes {nnc.batch = 4096, nnc.device = #nnc.device<shared_bytes = 1500>} {
  nn.global @batch control "batch" : tensor<i32>
  nn.global @x input "x" : tensor<?x16xf32>
  nn.global @v cache "v" : tensor<1x16x256xf32>
  nn.global @w cache "w" : tensor<1x256x16xf32>
  nn.global @y output "y" : tensor<?x16xf32>
  nn.entry @footprint "e" {
    %batch = nn.read @batch : tensor<i32>
    nn.batch %batch : tensor<i32>
    %x = nn.read @x : tensor<?x16xf32>
    %v = nn.read @v : tensor<1x16x256xf32>
    %w = nn.read @w : tensor<1x256x16xf32>
    %a = nn.matmul %x, %v {row_axes = 1} : tensor<?x16xf32>, tensor<1x16x256xf32> -> tensor<?x256xf32>
    // expected-remark @+1 {{waits for launch 1, because the fused kernel would not fit in registers and shared memory}}
    %y = nn.matmul %a, %w {row_axes = 1} : tensor<?x256xf32>, tensor<1x256x16xf32> -> tensor<?x16xf32>
    // expected-remark @+1 {{waits for launch 1}}
    nn.write @y, %y : tensor<?x16xf32>
  }
}

// -----

// A slice of a table and a layer do not share a launch.
module attributes {nnc.batch = 4096, nnc.device = #nnc.device<threads = 1024, shared_bytes = 49152>} {
  nn.global @batch control "batch" : tensor<i32>
  nn.global @x input "x" : tensor<?x16xf32>
  nn.global @i input "i" : tensor<?xi32>
  nn.global @w cache "w" : tensor<1x16x16xf32>
  nn.global @y output "y" : tensor<?x16xf32>
  nn.global @g gradient "g" : tensor<8x16xf32>
  nn.entry @threads "e" {
    %batch = nn.read @batch : tensor<i32>
    nn.batch %batch : tensor<i32>
    %x = nn.read @x : tensor<?x16xf32>
    %i = nn.read @i : tensor<?xi32>
    %w = nn.read @w : tensor<1x16x16xf32>
    %y = nn.matmul %x, %w {row_axes = 1} : tensor<?x16xf32>, tensor<1x16x16xf32> -> tensor<?x16xf32>
    nn.write @y, %y : tensor<?x16xf32>
    %zeros = nn.constant dense<0.0> : tensor<8x16xf32>
    // expected-remark @+1 {{waits for launch 1, because work on a table wants far more threads}}
    %g = nn.scatter %zeros plus(%x) at(%i)
      {slicing = #nn.slicing<first_rows = [0, 8], bands = [0], columns = 16, limbs = 2, splits = 4>}
      : tensor<8x16xf32>(tensor<?x16xf32>)(tensor<?xi32>)
    nn.write @g, %g : tensor<8x16xf32>
  }
}
