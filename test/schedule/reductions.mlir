// RUN: nnc-opt %s --nnc-use-device=variant=cuda:sm_90 --tile-assign-layouts | FileCheck %s --check-prefixes=CHECK,WARP
// RUN: nnc-opt %s --nnc-use-device=variant=vulkan:baseline --tile-assign-layouts \
// RUN:   | FileCheck %s --check-prefixes=CHECK,NONE --implicit-check-not=tile.reduce --implicit-check-not="group ="
// RUN: nnc-opt %s --nnc-use-device=variant=cuda:sm_90 \
// RUN:   --tile-assign-layouts --tile-allocate-shared --tile-insert-barriers --tile-distribute \
// RUN:   | FileCheck %s --check-prefixes=CHECK,CODE --implicit-check-not=thread.shuffle --implicit-check-not=thread.barrier

!rows = !tile.tile<16, *, i32>
!sums = !tile.tile<16, *, f32>
!wide = !tile.tile<16, 32, f32>

// A row of 32 lies in 8 threads. After three shuffles all have its sum, where the next map needs it.
// CHECK-LABEL: @a_row_needs_no_shared_memory
// WARP-NOT: tile.to_shared
// WARP: tile.reduce sum {{.*}} -> !tile.tile<16, *, f32, <threads, 4, 16 x 8>>
// WARP-NOT: tile.to_shared
// CODE: thread.shuffle {{.*}} xor 1 :
// CODE: thread.shuffle {{.*}} xor 2 :
// CODE: thread.shuffle {{.*}} xor 4 :
// NONE: %[[PARTS:.*]] = tile.fold sum {{.*}} -> !tile.tile<16, 8, f32
// NONE: %[[SHARED:.*]] = tile.to_shared %[[PARTS]]
// NONE-COUNT-8: tile.from_shared %[[SHARED]]
thread.kernel @a_row_needs_no_shared_memory threads 128 writable [true] {
^bb0(%buffer: !thread.buffer):
  %row = tile.iota : !rows
  %x = tile.load %buffer[%row : !rows] stride 1 -> !wide
  %sum = tile.reduce sum %x : (!wide) -> !sums
  %shares = tile.map div %x, %sum : (!wide, !sums) -> !wide
  tile.store %shares : !wide, %buffer[%row : !rows] stride 1
}

!few = !tile.tile<4, *, i32>
!most = !tile.tile<4, *, f32>
!long = !tile.tile<4, 256, f32>

// Each thread has 8 elements, whether a row lies in one warp or in two.
// CHECK-LABEL: @a_long_row_moves_into_one_warp
// WARP-NOT: tile.to_shared
// WARP: tile.reduce max {{.*}} -> !tile.tile<4, *, f32, <threads, 4, 4 x 32>>
// WARP-NOT: tile.to_shared
// CODE-COUNT-5: thread.shuffle
// NONE: tile.load {{.*}} -> !tile.tile<4, 256, f32, <threads, 4, 2 x 64>>
thread.kernel @a_long_row_moves_into_one_warp threads 128 writable [true] {
^bb0(%buffer: !thread.buffer):
  %row = tile.iota : !few
  %x = tile.load %buffer[%row : !few] stride 1 -> !long
  %most = tile.reduce max %x : (!long) -> !most
  %below = tile.map sub %x, %most : (!long, !most) -> !long
  tile.store %below : !long, %buffer[%row : !few] stride 1
}

!lanes = !tile.tile<*, 128, f32>

// One round of shared memory, with a term for each warp. Without shuffles there are two.
// CHECK-LABEL: @a_workgroup_meets_once
// WARP: %[[PARTS:.*]] = tile.fold sum {{.*}}group = 32
// WARP: %[[SHARED:.*]] = tile.to_shared %[[PARTS]]
// WARP-COUNT-3: tile.from_shared %[[SHARED]]
// WARP: tile.from_shared %[[SHARED]] {at = 96
// WARP-NOT: tile.from_shared
// CODE-COUNT-5: thread.shuffle
// CODE: thread.barrier
// NONE-COUNT-2: tile.to_shared
thread.kernel @a_workgroup_meets_once threads 128 writable [true] {
^bb0(%buffer: !thread.buffer):
  %zero = arith.constant 0 : i32
  %x = tile.load %buffer[%zero : i32] stride 1 -> !lanes
  %sum = tile.reduce sum %x : (!lanes) -> f32
  tile.store %sum : f32, %buffer[%zero : i32] stride 0
}

!many = !tile.tile<32, *, i32>
!tall = !tile.tile<32, 16, f32>
!columns = !tile.tile<*, 16, f32>

// A column lies in 32 threads that are 4 apart, so in 8 of each warp. A thread has 4 columns.
// CHECK-LABEL: @a_column_is_shuffled_within_each_warp
// WARP: tile.fold sum {{.*}}axis = 0 {{.*}}group = 8 {{.*}} <threads, 4, 32 x 4>
// WARP-COUNT-4: tile.from_shared
// WARP-NOT: tile.from_shared
// CODE: thread.shuffle {{.*}} xor 4 :
// CODE: thread.shuffle {{.*}} xor 8 :
// CODE: thread.shuffle {{.*}} xor 16 :
// CODE-COUNT-9: thread.shuffle
// CODE: thread.barrier
thread.kernel @a_column_is_shuffled_within_each_warp threads 128 writable [true] {
^bb0(%buffer: !thread.buffer):
  %zero = arith.constant 0 : i32
  %row = tile.iota : !many
  %x = tile.load %buffer[%row : !many] stride 1 -> !tall
  %sum = tile.reduce sum %x : (!tall) -> !columns
  tile.store %sum : !columns, %buffer[%zero : i32] stride 1
}

// CHECK-LABEL: @a_short_column_is_not
// WARP-NOT: group =
// WARP-COUNT-16: tile.from_shared
// CODE: thread.barrier
thread.kernel @a_short_column_is_not threads 128 writable [true] {
^bb0(%buffer: !thread.buffer):
  %zero = arith.constant 0 : i32
  %row = tile.iota : !rows
  %x = tile.load %buffer[%row : !rows] stride 1 -> !wide
  %sum = tile.reduce sum %x : (!wide) -> !tile.tile<*, 32, f32>
  tile.store %sum : !tile.tile<*, 32, f32>, %buffer[%zero : i32] stride 1
}
