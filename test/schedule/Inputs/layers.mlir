// Four layers, and a use of the first one's result after the last.
!rows = !tile.tile<64, *, i32>
!wide = !tile.tile<64, 32, f32>
!half = !tile.tile<64, 32, f16>
!weights = !tile.matrix<32, 32, f16, panel = 8, row_stride = 8, panel_stride = 256>

thread.kernel @layers threads 128 writable [true] {
^bb0(%buffer: !thread.buffer):
  %zero = arith.constant 0 : i32
  %width = arith.constant 32 : i32
  %row = tile.iota : !rows
  %offset = tile.map mul %row, %width : (!rows, i32) -> !rows
  %w = tile.window %buffer[%zero] : !weights
  %x = tile.load %buffer[%offset : !rows] stride 1 {alignment = 4} -> !half
  %z1 = tile.dot %x, %w : (!half, !weights) -> !wide
  %h1 = tile.map narrow %z1 : (!wide) -> !half
  %z2 = tile.dot %h1, %w : (!half, !weights) -> !wide
  %h2 = tile.map narrow %z2 : (!wide) -> !half
  %z3 = tile.dot %h2, %w : (!half, !weights) -> !wide
  %h3 = tile.map narrow %z3 : (!wide) -> !half
  %z4 = tile.dot %h3, %w : (!half, !weights) -> !wide
  %y = tile.map add %z4, %z1 : (!wide, !wide) -> !wide
  tile.store %y : !wide, %buffer[%offset : !rows] stride 1 {alignment = 4}
}
