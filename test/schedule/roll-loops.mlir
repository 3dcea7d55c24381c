// RUN: nnc-opt %s --tile-roll-loops | FileCheck %s
// RUN: sed 's/writable \[true\]/& attributes {shared_budget = 1024 : i64}/' %s | nnc-opt --tile-roll-loops \
// RUN:   | FileCheck %s --check-prefix=IDLE

!row = !tile.tile<*, 32, f32>
!index = !tile.tile<*, 32, i32>

// The second loop's 5 items come first, from its own start. The offset, and the tile made of it, follow the item.
// CHECK:      %[[SECOND:.+]] = tile.map unsigned_rem
// CHECK:      %[[MIDDLE:.+]] = tile.map add %c0_i32{{[_0-9]*}}, %c5_i32
// CHECK-NEXT: %[[END:.+]] = tile.map add %[[MIDDLE]], %c3_i32
// CHECK-NEXT: scf.for %[[ANY:.+]] = %[[SECOND]] to %[[END]]
// CHECK-NEXT:   %[[LATER:.+]] = tile.map ge %[[ANY]], %[[MIDDLE]]
// CHECK-NEXT:   %[[START:.+]] = tile.map select %[[LATER]], %[[MIDDLE]], %c0_i32
// CHECK-NEXT:   %[[ITEM:.+]] = tile.map sub %[[ANY]], %[[START]]
// CHECK-NEXT:   %[[OFFSET:.+]] = tile.map select %[[LATER]], %c100_i32, %c200_i32
// CHECK-NEXT:   %[[PLACES:.+]] = tile.map add %{{.+}}, %[[OFFSET]]
// CHECK-NEXT:   %[[X:.+]] = tile.load %arg0[%[[PLACES]]
// CHECK-NEXT:   tile.store %[[X]] {{.*}}[%[[ITEM]] : i32] stride 1
// CHECK-NEXT: }
// A loop with another op stays.
// CHECK-NEXT: scf.for
// CHECK-NEXT:   tile.load
// CHECK-NEXT:   tile.map neg
// IDLE-COUNT-3: scf.for
thread.kernel @layers threads 32 writable [true] {
^bb0(%buffer: !thread.buffer):
  %first = thread.workgroup
  %step = thread.workgroups
  %three = arith.constant 3 : i32
  %five = arith.constant 5 : i32
  %here = arith.constant 100 : i32
  %there = arith.constant 200 : i32
  %columns = tile.iota : !index
  %these = tile.map add %columns, %here : (!index, i32) -> !index
  scf.for %item = %first to %three step %step : i32 {
    %x = tile.load %buffer[%these : !index] stride 0 -> !row
    tile.store %x : !row, %buffer[%item : i32] stride 1
  }
  %shifted = tile.map add %first, %five : (i32, i32) -> i32
  %second = tile.map unsigned_rem %shifted, %step : (i32, i32) -> i32
  %those = tile.map add %columns, %there : (!index, i32) -> !index
  scf.for %item = %second to %five step %step : i32 {
    %x = tile.load %buffer[%those : !index] stride 0 -> !row
    tile.store %x : !row, %buffer[%item : i32] stride 1
  }
  scf.for %item = %first to %five step %step : i32 {
    %x = tile.load %buffer[%those : !index] stride 0 -> !row
    %y = tile.map neg %x : (!row) -> !row
    tile.store %y : !row, %buffer[%item : i32] stride 1
  }
}
