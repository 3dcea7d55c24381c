#ifndef NNC_TILE_TALLY_TD
#define NNC_TILE_TALLY_TD

include "dialects/tile/Types.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def TallyOp : Op<Tile_Dialect, "tally", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Adds each i32 to a column of a staged row, unless `mask` is false there";
  let description = [{
    This is the one op that changes a matrix. Any number of elements may name the same column.
  }];
  let arguments = (ins TileType:$value, MatrixType:$row, AnyType:$columns, Optional<AnyType>:$mask);
  let assemblyFormat = "$value `,` $row `[` $columns `]` (`if` $mask^)? attr-dict `:` type(operands)";
}

#endif
