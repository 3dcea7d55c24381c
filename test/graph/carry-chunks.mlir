// RUN: nnc-opt %s --nn-carry-chunks --nn-simplify | FileCheck %s

// CHECK: nnc.chunk_passes = {centred = 2 : i64, largest = 1 : i64, rows = 1 : i64}
!x = tensor<?xf32>
!n = tensor<f32>
!i = tensor<i32>
nn.global @x input "x" : !x
nn.global @y output "y" : !x
nn.global @n output "n" : !n
nn.global @batch control "batch" : !i

// CHECK-LABEL: nn.entry @rows
// CHECK-NOT: chunk
// CHECK: }
nn.entry @rows "rows" {
  %batch = nn.read @batch : !i
  nn.batch %batch : !i
  %x = nn.read @x : !x
  %y = nn.map exp %x : (!x) -> !x
  nn.write @y, %y : !x
}

// CHECK-LABEL: nn.entry @largest
// CHECK-NOT: chunk_pass
// CHECK: nn.read @largest_total_0
// CHECK: %[[GROWN:.+]] = nn.map max
// CHECK: %[[TOTAL:.+]] = nn.map select {{.+}}, %[[GROWN]]
// CHECK: nn.write @largest_total_0, %[[TOTAL]]
// CHECK: nn.write @n, %[[TOTAL]]
// CHECK: nn.write @chunk_first
nn.entry @largest "largest" {
  %batch = nn.read @batch : !i
  nn.batch %batch : !i
  %x = nn.read @x : !x
  %n = nn.reduce max %x axes [0] : !x -> !n
  nn.write @n, %n : !n
}

// CHECK-LABEL: nn.entry @centred
// CHECK: nn.read @chunk_pass
// CHECK: nn.write @centred_total_0_lost
// CHECK: nn.write @centred_total_0, %[[TOTAL:.+]] :
// CHECK: nn.broadcast %[[TOTAL]]
nn.entry @centred "centred" {
  %batch = nn.read @batch : !i
  nn.batch %batch : !i
  %x = nn.read @x : !x
  %n = nn.reduce sum %x axes [0] : !x -> !n
  %all = nn.broadcast %n axes [] : !n -> !x
  %y = nn.map sub %x, %all : (!x, !x) -> !x
  nn.write @y, %y : !x
}

// CHECK-LABEL: nn.entry @forward
// CHECK-NOT: chunk
// CHECK: }
nn.entry @forward "forward" {
  %batch = nn.read @batch : !i
  nn.batch %batch : !i
  %x = nn.read @x : !x
  %n = nn.reduce sum %x axes [0] : !x -> !n
  nn.write @n, %n : !n
}

// CHECK-LABEL: nn.entry @init
// CHECK-DAG: nn.write @chunk_first
// CHECK-DAG: nn.write @chunk_pass
nn.entry @init "init" {
}
