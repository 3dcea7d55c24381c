// RUN: nnc-opt %s --split-input-file --verify-diagnostics | FileCheck %s

// Only what differs from the defaults is printed, and a matrix unit need not be square.
// CHECK: #nnc.device<threads = 256, subgroup_size = 16, matrix_units = [<m = 8, n = 16, k = 16, operand = bf16, subgroup_size = 16>]>
module attributes {nnc.device = #nnc.device<
    subgroup_size = 16, threads = 256, scratchpad = true,
    matrix_units = [<m = 8, n = 16, k = 16, operand = bf16, subgroup_size = 16, layout = opaque>]>} {
  // CHECK: nn.entry @alone "fit" attributes {nnc.device = #nnc.device<multiprocessors = 1>}
  nn.entry @alone "fit" attributes {nnc.device = #nnc.device<multiprocessors = 1>} {
  ^bb0:
  }
}

// -----

// expected-error @below {{a device has no 'shared_byte'; its keys are threads, shared_bytes,}}
module attributes {nnc.device = #nnc.device<shared_byte = 3000>} {}

// -----

// expected-error @below {{a matrix unit has no 'size'}}
module attributes {nnc.device = #nnc.device<matrix_units = [<size = 16>]>} {}

// -----

// expected-error @below {{'threads' is given twice}}
module attributes {nnc.device = #nnc.device<threads = 1, threads = 2>} {}

// -----

// expected-error @below {{expected one of f16, bf16, tf32, f32}}
module attributes {nnc.device = #nnc.device<matrix_units = [<operand = i8>]>} {}

// -----

// expected-error @below {{a number of lanes must be a power of two, and 12 is not}}
module attributes {nnc.device = #nnc.device<vector_lanes = 12>} {}

// -----

// expected-error @below {{a matrix unit has subgroups of 32, but its device has subgroups of 64}}
module attributes {nnc.device = #nnc.device<subgroup_size = 64, matrix_units = [<m = 16, n = 16, k = 16>]>} {}

// -----

// expected-error @below {{'nnc.device' must be a #nnc.device on a module or an nn.entry}}
module attributes {nnc.device = {threads = 256}} {}

// -----

// expected-error @below {{there is no attribute 'nnc.bach'}}
module attributes {nnc.bach = 16} {}

// -----

// expected-error @below {{'nnc.precision' must be "f32", "tf32", "f16" or "bf16" on a module}}
module attributes {nnc.precision = "half"} {}

// -----

// expected-error @below {{'nnc.pipeline_stages' must be an i64 of at least 2 on an scf.for}}
thread.kernel @k threads 32 writable [] attributes {nnc.pipeline_stages = 3} {
^bb0:
}
