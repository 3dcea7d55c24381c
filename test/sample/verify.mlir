// RUN: nnc-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{holds 'f16', not f32 or i32}}
sample.table @table "" dense<1.0> : tensor<2xf16>

// -----

thread.kernel @wide threads 32 writable [] {
^bb0:
}
// expected-error @+1 {{needs a kernel of one thread, which @wide is not}}
sample.function @wide [] scalars []

// -----

thread.kernel @kernel threads 1 writable [false] {
^bb0(%x: !thread.buffer):
}
// expected-error @+1 {{gives 0 memories to a kernel that takes 1}}
sample.function @kernel [] scalars []

// -----

thread.kernel @kernel threads 1 writable [false] {
^bb0(%x: !thread.buffer):
}
// expected-error @+1 {{names @absent, which is neither a global nor a table}}
sample.function @kernel [@absent] scalars []

// -----

thread.kernel @kernel threads 1 writable [] {
  %second = thread.launch_constant 1
}
// expected-error @+1 {{gives 1 scalars to a kernel that reads 2}}
sample.function @kernel [] scalars ["row"]

// -----

// expected-error @+1 {{has 'sample.label', which must be a string on an nn.constant}}
nn.global @x input "x" {sample.label = "x"} : tensor<f32>

// -----

// expected-error @+1 {{has the unknown attribute "sample.lable"}}
%one = nn.constant {sample.lable = "one"} dense<1.0> : tensor<f32>
