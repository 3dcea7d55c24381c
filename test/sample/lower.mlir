// RUN: nnc-opt %s --split-input-file --nn-lower-to-sample --canonicalize --cse | FileCheck %s
// test/functions checks the values that these functions compute.

// A layer is a loop over its outputs round a loop over its inputs. The batch gets no loop.
// CHECK-LABEL: thread.kernel @layer threads 1 writable [false, false, true]
// CHECK-NEXT: ^bb0(%[[X:.+]]: !thread.buffer, %[[W:.+]]: !thread.buffer, %[[Y:.+]]: !thread.buffer)
// CHECK-NOT: = thread.shared
// CHECK: scf.for %[[N:.+]] = %c0_i32 to %c3_i32
// CHECK-NEXT: %[[SUM:.+]] = scf.for %[[K:.+]] = %c0_i32 to %c5_i32
// CHECK-NEXT: thread.load %[[X]][%[[K]] + 0]
// CHECK: thread.load %[[W]]
// CHECK: thread.store %[[SUM]], %[[Y]][%[[N]] + 0]
// CHECK: sample.function @layer [@x, @w, @y] scalars []
// CHECK-NOT: nn.entry
nn.global @x input "x" : tensor<?x5xf32>
nn.global @unread input "unread" : tensor<?xf32>
nn.global @w parameter "w" : tensor<3x5xf32>
nn.global @y output "y" : tensor<?x3xf32>
nn.entry @layer "infer" {
  %w = nn.read @w : tensor<3x5xf32>
  %x = nn.read @x : tensor<?x5xf32>
  %y = nn.contract %x [1], %w [1] : tensor<?x5xf32>, tensor<3x5xf32> -> tensor<?x3xf32>
  nn.write @y, %y : tensor<?x3xf32>
}

// -----

// The sum's loop keeps the squares, and the output's loop reads them back.
// CHECK-LABEL: @what_is_used_twice_gets_an_array
// CHECK: %[[ARRAY:.+]] = thread.shared 5 of f32
// CHECK: scf.for %[[I:.+]] = %c0_i32 to %c5_i32
// CHECK: %[[SQUARE:.+]] = arith.mulf
// CHECK-NEXT: thread.store %[[SQUARE]], %[[ARRAY]][%[[I]] + 0]
// CHECK: scf.for %[[J:.+]] = %c0_i32 to %c5_i32
// CHECK-NEXT: thread.load %[[ARRAY]][%[[J]] + 0]
// CHECK-NOT: arith.mulf
!row = tensor<?x5xf32>
nn.global @x input "x" : !row
nn.global @y output "y" : !row
nn.entry @what_is_used_twice_gets_an_array "infer" {
  %x = nn.read @x : !row
  %squares = nn.map mul %x, %x : (!row, !row) -> !row
  %sum = nn.reduce sum %squares axes [1] : !row -> tensor<?xf32>
  %sums = nn.broadcast %sum axes [0] : tensor<?xf32> -> !row
  %y = nn.map sub %squares, %sums : (!row, !row) -> !row
  nn.write @y, %y : !row
}

// -----

// CHECK-LABEL: @views_that_cancel_cost_nothing
// CHECK: scf.for %[[I:.+]] = %c0_i32 to %c6_i32
// CHECK-NEXT: %[[X:.+]] = thread.load %arg0[%[[I]] + 0]
// CHECK-NEXT: %[[Y:.+]] = arith.negf %[[X]]
// CHECK-NEXT: thread.store %[[Y]], %arg1[%[[I]] + 0]
!row = tensor<?x6xf32>
nn.global @x input "x" : !row
nn.global @y output "y" : !row
nn.entry @views_that_cancel_cost_nothing "infer" {
  %x = nn.read @x : !row
  %matrix = nn.reshape %x : !row -> tensor<?x2x3xf32>
  %there = nn.permute %matrix axes [0, 2, 1] : tensor<?x2x3xf32> -> tensor<?x3x2xf32>
  %back = nn.permute %there axes [0, 2, 1] : tensor<?x3x2xf32> -> tensor<?x2x3xf32>
  %flat = nn.reshape %back : tensor<?x2x3xf32> -> !row
  %y = nn.map neg %flat : (!row) -> !row
  nn.write @y, %y : !row
}

// -----

// CHECK-LABEL: @a_slice_of_a_concat_reads_one_operand
// CHECK-NOT: arith.select
// CHECK: scf.for %[[I:.+]] = %c0_i32 to %c3_i32
// CHECK-NEXT: thread.load %arg1[%[[I]] + 0]
// CHECK-NEXT: thread.store
nn.global @a input "a" : tensor<?x2xf32>
nn.global @b input "b" : tensor<?x3xf32>
nn.global @y output "y" : tensor<?x3xf32>
nn.entry @a_slice_of_a_concat_reads_one_operand "infer" {
  %a = nn.read @a : tensor<?x2xf32>
  %b = nn.read @b : tensor<?x3xf32>
  %both = nn.concat %a, %b axis 1 : (tensor<?x2xf32>, tensor<?x3xf32>) -> tensor<?x5xf32>
  %y = nn.slice %both axis 1 start 2 step 1 : tensor<?x5xf32> -> tensor<?x3xf32>
  nn.write @y, %y : tensor<?x3xf32>
}

// -----

!windows = tensor<?x8x3xf32>
nn.global @x input "x" : tensor<?x8xf32>
nn.global @padded output "padded" : !windows
nn.global @inner output "inner" : tensor<?x6x3xf32>

// CHECK-LABEL: @a_shift_is_padded_where_it_may_be_out_of_bounds
// CHECK-DAG: %[[FILL:.+]] = arith.constant 7.0
// CHECK: %[[INSIDE:.+]] = arith.cmpi ult, %[[POSITION:.+]], %c8_i32
// CHECK-NEXT: %[[SAFE:.+]] = arith.select %[[INSIDE]], %[[POSITION]], %c0_i32
// CHECK-NEXT: %[[X:.+]] = thread.load %arg0[%[[SAFE]] + 0]
// CHECK-NEXT: arith.select %[[INSIDE]], %[[X]], %[[FILL]]
nn.entry @a_shift_is_padded_where_it_may_be_out_of_bounds "padded" {
  %x = nn.read @x : tensor<?x8xf32>
  %taps = nn.broadcast %x axes [0, 1] : tensor<?x8xf32> -> !windows
  %y = nn.shift %taps axis 1 tap 2 stride 1 dilation 1 offset -1 spacing 1 {fill = 7.0}
      : !windows -> !windows
  nn.write @padded, %y : !windows
}

// CHECK-LABEL: @a_shift_in_bounds_has_no_test
// CHECK-NOT: arith.cmpi
// CHECK: sample.function
nn.entry @a_shift_in_bounds_has_no_test "inner" {
  %x = nn.read @x : tensor<?x8xf32>
  %taps = nn.broadcast %x axes [0, 1] : tensor<?x8xf32> -> !windows
  %y = nn.shift %taps axis 1 tap 2 stride 1 dilation 1 offset 0 spacing 1
      : !windows -> tensor<?x6x3xf32>
  nn.write @inner, %y : tensor<?x6x3xf32>
}

// -----

nn.global @byte input "byte" : tensor<?xui8>
nn.global @short parameter "short" : tensor<255xf32>
nn.global @long parameter "long" : tensor<256xf32>
nn.global @y output "y" : tensor<?xf32>

// CHECK-LABEL: @a_gather_tests_a_row_that_may_be_out_of_bounds
// CHECK: %[[INSIDE:.+]] = arith.cmpi ult, %[[ROW:.+]], %c255_i32
// CHECK-NEXT: %[[SAFE:.+]] = arith.select %[[INSIDE]], %[[ROW]], %c0_i32
// CHECK-NEXT: %[[X:.+]] = thread.load %arg1[%[[SAFE]] + 0]
// CHECK-NEXT: arith.select %[[INSIDE]], %[[X]]
nn.entry @a_gather_tests_a_row_that_may_be_out_of_bounds "short" {
  %byte = nn.read @byte : tensor<?xui8>
  %row = nn.map cast %byte : (tensor<?xui8>) -> tensor<?xi32>
  %table = nn.read @short : tensor<255xf32>
  %y = nn.gather %table[%row] : (tensor<255xf32>, tensor<?xi32>) -> tensor<?xf32>
  nn.write @y, %y : tensor<?xf32>
}

// CHECK-LABEL: @range_analysis_removes_that_test
// CHECK-NOT: arith.cmpi
// CHECK: sample.function
nn.entry @range_analysis_removes_that_test "long" {
  %byte = nn.read @byte : tensor<?xui8>
  %row = nn.map cast %byte : (tensor<?xui8>) -> tensor<?xi32>
  %table = nn.read @long : tensor<256xf32>
  %y = nn.gather %table[%row] : (tensor<256xf32>, tensor<?xi32>) -> tensor<?xf32>
  nn.write @y, %y : tensor<?xf32>
}

// -----

// An infinity has no literal, so its table holds bits.
// CHECK: sample.table @[[BITS:.+]] "" dense<[1065353216, 2139095040]> : tensor<2xi32>
// CHECK: sample.table @[[SCALE:.+]] "scale" dense<[2.0{{.*}}, 3.0{{.*}}]> : tensor<2xf32>
// CHECK: thread.kernel @constants_become_tables
// CHECK: arith.bitcast
// CHECK: sample.function @constants_become_tables [@y, @[[BITS]], @[[SCALE]]]
!pair = tensor<2xf32>
nn.global @y output "y" : !pair
nn.entry @constants_become_tables "infer" {
  %scale = nn.constant {sample.label = "scale"} dense<[2.0, 3.0]> : !pair
  %limits = nn.constant dense<[1.0, 0x7F800000]> : !pair
  %y = nn.map mul %scale, %limits : (!pair, !pair) -> !pair
  nn.write @y, %y : !pair
}

// -----

// The write of `draws`, and the read that only it needs, are left out.
// CHECK-LABEL: @scalars_have_a_fixed_order threads 1 writable [true]
// CHECK: sample.function @scalars_have_a_fixed_order [@y] scalars ["row", "step", "seed"]
!i = tensor<i32>
nn.global @seed control "seed" : !i
nn.global @step control "step" : !i
nn.global @draws control "draws" : !i
nn.global @y output "y" : tensor<?xi32>
nn.entry @scalars_have_a_fixed_order "infer" {
  %seed = nn.read @seed : !i
  %step = nn.read @step : !i
  %key = nn.map xor %seed, %step : (!i, !i) -> !i
  %keys = nn.broadcast %key axes [] : !i -> tensor<?xi32>
  %rows = nn.iota : tensor<?xi32>
  %y = nn.map add %keys, %rows : (tensor<?xi32>, tensor<?xi32>) -> tensor<?xi32>
  nn.write @y, %y : tensor<?xi32>
  %draws = nn.read @draws : !i
  %next = nn.map add %draws, %step : (!i, !i) -> !i
  nn.write @draws, %next : !i
}
