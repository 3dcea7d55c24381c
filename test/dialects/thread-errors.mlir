// RUN: nnc-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{has 1 arguments, but says of 2 whether they are writable}}
thread.kernel @k threads 32 writable [true, true] {
^bb0(%out: !thread.buffer):
}

// -----

// expected-error @below {{has no binding 1 to keep resident}}
thread.kernel @k threads 32 writable [true] attributes {residents = [
    #thread.resident<binding = 1, element = f32, begin = 0, end = 4, persistent = true>]} {
^bb0(%out: !thread.buffer):
}

// -----

// expected-error @below {{names @weights, which is not a global}}
thread.program "run" reads [@weights] writes [] {
^bb0:
}

// -----

thread.buffer @data "data" bytes 4 per_row 0
thread.kernel @k threads 32 writable [true] {
^bb0(%out: !thread.buffer):
  %third = thread.launch_constant 2
}
thread.program "run" reads [] writes [] {
  // expected-error @below {{names @data, which is not a kernel}}
  thread.launch @data [] grid <fixed = 1, per_block = 0, block_rows = 1, occupancy = 1>
}

// -----

thread.buffer @data "data" bytes 4 per_row 0
thread.kernel @k threads 32 writable [true] {
^bb0(%out: !thread.buffer):
  %third = thread.launch_constant 2
}
thread.program "run" reads [] writes [] {
  // expected-error @below {{names @missing, which is not a buffer}}
  thread.launch @k [@missing] grid <fixed = 1, per_block = 0, block_rows = 1, occupancy = 1>
}

// -----

thread.buffer @data "data" bytes 4 per_row 0
thread.kernel @k threads 32 writable [true] {
^bb0(%out: !thread.buffer):
  %third = thread.launch_constant 2
}
thread.program "run" reads [] writes [] {
  // expected-error @below {{binds 2 buffers, but its kernel takes 1}}
  thread.launch @k [@data, @data] grid <fixed = 1, per_block = 0, block_rows = 1, occupancy = 1>
}

// -----

thread.buffer @data "data" bytes 4 per_row 0
thread.kernel @k threads 32 writable [true] {
^bb0(%out: !thread.buffer):
  %third = thread.launch_constant 2
}
thread.program "run" reads [] writes [] {
  // expected-error @below {{gives 2 launch constants, but its kernel reads 3}}
  thread.launch @k [@data] grid <fixed = 1, per_block = 0, block_rows = 1, occupancy = 1> {constants = array<i32: 1, 2>}
}

// -----

thread.kernel @k threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %id = thread.id
  // expected-error @below {{has a mask that reaches past its kernel's 32 threads}}
  %x = thread.shuffle %id xor 32 : i32
}

// -----

thread.kernel @k threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %id = thread.id
  // expected-error @below {{but a vector has 2, 4 or 8 elements, and at most 16 bytes}}
  %x = thread.load %in[%id + 0] : !thread.buffer, vector<8xf32>
}

// -----

thread.kernel @k threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %zero = arith.constant 0 : i32
  // expected-error @below {{moves 4 elements at once, so it cannot start at element 6}}
  %x = thread.load %in[%zero + 6] : !thread.buffer, vector<4xf32>
}

// -----

thread.kernel @k threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %id = thread.id
  %array = thread.shared 1024 of f16
  // expected-error @below {{accesses a shared array of 'f16' as 'i32'}}
  thread.store %id, %array[%id + 0] : !thread.shared, i32
}

// -----

thread.kernel @k threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %id = thread.id
  // expected-error @below {{writes to binding 0, which its kernel may only read}}
  thread.atomic add %id, %in[%id + 0] : !thread.buffer
}

// -----

thread.kernel @k threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %zero = arith.constant 0 : i32
  %array = thread.shared 1024 of f16
  // expected-error @below {{moves 8 elements at once, so it cannot start at element 4}}
  thread.copy %in[%zero + 0] to %array[%zero + 4] of f16
}

// -----

thread.kernel @k threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %id = thread.id
  %mask = arith.constant dense<true> : vector<4xi1>
  // expected-error @below {{needs a mask, and a scalar index or a vector of them, for each lane}}
  %x = thread.load_lanes %in[%id] if %mask : (!thread.buffer, i32, vector<4xi1>) -> vector<8xf32>
}

// -----

thread.kernel @k threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %id = thread.id
  %array = thread.shared 1024 of f16
  // expected-error @below {{must move four registers of one type}}
  %a:2 = thread.load_fragments %array[%id + 0] : vector<2xf16>, vector<2xf16>
}

// -----

thread.kernel @k threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %id = thread.id
  %array = thread.shared 1024 of f16
  %a:4 = thread.load_fragments %array[%id + 0] : vector<2xf16>, vector<2xf16>, vector<2xf16>, vector<2xf16>
  %one = arith.constant 1.0 : f32
  // expected-error @below {{needs four and two registers of one type, and four accumulators}}
  %d:4 = thread.mma (%a#0, %a#1, %a#2, %a#3) (%one, %one) (%one, %one, %one, %one)
      : (vector<2xf16>, vector<2xf16>, vector<2xf16>, vector<2xf16>) (f32, f32) -> f32, f32, f32, f32
}

// -----

thread.kernel @k threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %id = thread.id
  %array = thread.shared 1024 of f16
  // expected-error @below {{has a result that is used before it is awaited}}
  %d:4 = thread.warpgroup_mma f16 depth 16 () %array[%id [0, 512], %id [0, 128]] () : f32, f32, f32, f32
  thread.store %d#0, %out[%id + 0] : !thread.buffer, f32
}

// -----

thread.kernel @k threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %id = thread.id
  %a = thread.load_matrix %in[%id + 0] stride 16 : !thread.buffer, !thread.cooperative<8, 16, f16, a>
  %b = thread.load_matrix %in[%id + 0] stride 16 : !thread.buffer, !thread.cooperative<8, 8, f16, b>
  %c = thread.load_matrix %in[%id + 0] stride 16 : !thread.buffer, !thread.cooperative<8, 8, f32, accumulator>
  // expected-error @below {{has sizes that do not make a matmul}}
  %d = thread.multiply_matrix %a, %b, %c : !thread.cooperative<8, 16, f16, a>, !thread.cooperative<8, 8, f16, b>, !thread.cooperative<8, 8, f32, accumulator>
}

// -----

thread.kernel @k threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %id = thread.id
  %b = thread.load_matrix %in[%id + 0] stride 16 : !thread.buffer, !thread.cooperative<8, 8, f16, b>
  // expected-error @below {{can change only the element type of an accumulator}}
  %c = thread.convert_matrix %b : !thread.cooperative<8, 8, f16, b> -> !thread.cooperative<8, 8, f32, accumulator>
}

// -----

thread.kernel @k threads 32 writable [false, true] {
^bb0(%in: !thread.buffer, %out: !thread.buffer):
  %one = arith.constant 1.0 : f32
  // expected-error @below {{cannot give each thread 3 elements}}
  %c = thread.join_matrix %one, %one, %one : !thread.cooperative<8, 8, f32, accumulator>
}

// -----

thread.kernel @k threads 32 writable [] {
  %one = arith.constant 1.0 : f32
  // expected-error @below {{needs a 16x16 matrix, and four pairs of its elements or eight f32}}
  %a = thread.from_fragments %one, %one, %one, %one : f32, f32, f32, f32 -> !thread.cooperative<16, 16, f16, a>
}
