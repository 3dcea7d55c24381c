#ifndef NNC_TILE_OPS_TD
#define NNC_TILE_OPS_TD

include "dialects/nn/Enums.td"
include "dialects/thread/Types.td"
include "dialects/tile/Types.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class Tile_Op<string mnemonic, list<Trait> traits = []> : Op<Tile_Dialect, mnemonic, traits> {
  let hasVerifier = 1;
}

defvar Count = ConfinedAttr<I64Attr, [IntNonNegative]>;
defvar PositiveCount = ConfinedAttr<I64Attr, [IntPositive]>;

def TileOrScalar : AnyTypeOf<[TileType, AnySignlessInteger, AnyFloat]>;
def TileOrMatrix : AnyTypeOf<[TileType, MatrixType]>;

//===--- Values ---===//

def IotaOp : Tile_Op<"iota", [Pure]> {
  let summary = "0, 1, 2, ... as i32, along the one axis on which its result varies";
  let results = (outs TileType:$result);
  let assemblyFormat = "attr-dict `:` qualified(type($result))";
}

def MapOp : Tile_Op<"map", [Pure]> {
  let summary = "A scalar function of corresponding elements; it varies where an operand does";
  let description = [{
    On a `select`, `constancy` promises that the condition is the same within each aligned run of
    that many columns, so that a whole run can be copied or zeroed at once.
  }];
  let arguments = (ins MapKind:$kind, Variadic<TileOrScalar>:$inputs,
                       OptionalAttr<PositiveCount>:$constancy);
  let builders = [
    OpBuilder<(ins "::mlir::Type":$result, "::nnc::nn::MapKind":$kind,
                   "::mlir::ValueRange":$inputs), [{
      build($_builder, $_state, result, kind, inputs, nullptr);
    }]>
  ];
  let results = (outs TileOrScalar:$result);
  let assemblyFormat = "$kind $inputs attr-dict `:` functional-type($inputs, $result)";
}

def BroadcastOp : Tile_Op<"broadcast", [Pure]> {
  let summary = "Gives a value a size on axes along which it does not vary";
  let arguments = (ins TileOrScalar:$input);
  let results = (outs TileType:$result);
  let assemblyFormat = "$input attr-dict `:` type($input) `->` qualified(type($result))";
}

def GatherOp : Tile_Op<"gather", [Pure]> {
  let summary = "result(r, c) = source(r, columns(r, c)), with `columns` in range";
  let arguments = (ins TileOrMatrix:$source, TileOrScalar:$columns);
  let results = (outs TileOrScalar:$result);
  let assemblyFormat = "$source `[` $columns `]` attr-dict `:` functional-type(operands, $result)";
}

def TransposeOp : Tile_Op<"transpose", [Pure]> {
  let summary = "result(r, c) = input(c, r); for CPUs, with whole vectors along both axes";
  let arguments = (ins TileType:$input);
  let results = (outs TileType:$result);
  let assemblyFormat = "$input attr-dict `:` functional-type($input, $result)";
}

def DotOp : Tile_Op<"dot", [Pure]> {
  let summary = "A matmul: a * b + sum, in f32, where a flag makes an operand stand for its transpose";
  let description = [{
    There are two forms: a tile times a matrix or tile, and the transpose of a tile times a tile.
    Only a matrix unit reads a transposed `b`. In the second form, `late_copy_rows` asks that the
    operands stay in registers until now, and pass through shared memory so many rows at a time.
    With `half_sums`, each run of 16 products of f16 is summed in f16, and only those sums in f32.
    `tf32` and `split` are as for `nn.contract`. `mirrored` says that this is the transpose of the
    model's product, so that the parts of split operands are added in the same order in both.
  }];
  let arguments = (ins TileOrMatrix:$a, TileOrMatrix:$b, Optional<TileType>:$sum,
                       UnitAttr:$transpose_a, UnitAttr:$transpose_b, UnitAttr:$tf32,
                       DefaultValuedAttr<Count, "0">:$late_copy_rows, UnitAttr:$half_sums,
                       UnitAttr:$split, UnitAttr:$mirrored);
  let results = (outs TileType:$result);
  let builders = [
    OpBuilder<(ins "::mlir::Type":$type, "::mlir::Value":$a, "::mlir::Value":$b,
                   "::mlir::Value":$sum, "const DotOptions &":$options), [{
      build($_builder, $_state, type, a, b, sum, options.transposeA, options.transposeB,
            options.tf32, options.lateCopyRows, options.halfSums, options.split, options.mirrored);
    }]>
  ];
  let assemblyFormat = [{
    $a `,` $b (`plus` $sum^)? attr-dict `:` functional-type(operands, $result)
  }];
}

def ReduceOp : Tile_Op<"reduce", [Pure]> {
  let summary = "Combines elements along each axis on which the input varies and the result does not";
  let arguments = (ins ReduceKind:$kind, TileType:$input);
  let results = (outs TileOrScalar:$result);
  let assemblyFormat = "$kind $input attr-dict `:` functional-type($input, $result)";
}

def FoldOp : Tile_Op<"fold", [Pure]> {
  let summary = "The part of a reduction that needs no shared memory";
  let description = [{
    The elements are combined in groups of the lowering's choice, one for each thread or vector
    lane, into a `* x lanes` tile. With `axis`, only along that axis, down to one element for each
    holder there; by shuffles, each holder ends with the total of its aligned `group` of them.
  }];
  let arguments = (ins ReduceKind:$kind, TileType:$input, OptionalAttr<Count>:$axis,
                       DefaultValuedAttr<PositiveCount, "1">:$group);
  let results = (outs TileType:$result);
  let assemblyFormat = "$kind $input attr-dict `:` functional-type($input, $result)";
}

//===--- Device memory ---===//
// Element (r, c) of an access is element `offset(r, c) + c * stride` of the buffer, counted in the
// type that it moves. All offsets, and the limit, are multiples of `alignment`. Elements where
// `mask` is false, and columns from `limit` on, are not accessed and read as zero. Where `stride`
// is not 0, `offset` does not vary along a row. Where it is 0, a row consists of runs of `run`
// columns, within which the offset rises by one from column to column; `alignment` is then that of
// each run's first offset. `mask` is the same for all columns that are accessed as one vector, which those of an atomic
// access never are.

defvar kAccess = (ins BufferType:$buffer, TileOrScalar:$offset, Optional<TileOrScalar>:$mask,
                      Optional<I32>:$limit, Count:$stride,
                      DefaultValuedAttr<PositiveCount, "1">:$alignment,
                      DefaultValuedAttr<PositiveCount, "1">:$run);
defvar kAccessFormat = [{
  $buffer `[` $offset `:` type($offset) `]` `stride` $stride (`if` $mask^ `:` type($mask))?
  (`limit` $limit^)? attr-dict
}];

def LoadOp : Tile_Op<"load", [AttrSizedOperandSegments, MemoryEffects<[MemRead]>]> {
  let summary = "Reads a tile or a scalar";
  let arguments = kAccess;
  let results = (outs TileOrScalar:$result);
  let assemblyFormat = kAccessFormat # " `->` type($result)";
}

def StoreOp : Tile_Op<"store", [AttrSizedOperandSegments, MemoryEffects<[MemWrite]>]> {
  let summary = "Writes a tile or a scalar; `offset` and `mask` vary only where `value` does";
  let arguments = !con((ins TileOrScalar:$value), kAccess);
  let assemblyFormat = !strconcat("$value `:` type($value) `,` ", kAccessFormat);
}

def AtomicOp : Tile_Op<"atomic", [AttrSizedOperandSegments, MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Like a store of i32, but combines it with what is there, whoever else does so meanwhile";
  let description = [{ On a GPU, it can give each word as it was, or 0 where it does nothing. }];
  let arguments = !con((ins AtomicKind:$kind, TileOrScalar:$value), kAccess);
  let results = (outs Optional<TileType>:$old);
  let assemblyFormat = !strconcat("$kind $value `:` type($value) `,` ", kAccessFormat,
                                  " (`->` qualified(type($old))^)?");
}

def AccumulateOp : Tile_Op<"accumulate", [AttrSizedOperandSegments,
                                          MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "On a CPU, adds f32 elements in order to memory that no other workgroup touches";
  let arguments = !con((ins TileOrScalar:$value), kAccess);
  let assemblyFormat = !strconcat("$value `:` type($value) `,` ", kAccessFormat);
}

def PrefetchOp : Tile_Op<"prefetch"> {
  let summary = "Asks for `count` elements from each offset on, which will soon be read";
  let arguments = (ins BufferType:$buffer, TileType:$offset, PositiveCount:$count, TypeAttr:$element);
  let assemblyFormat = [{
    $buffer `[` $offset `:` qualified(type($offset)) `]` $count `of` $element attr-dict
  }];
}

def WindowOp : Tile_Op<"window", [Pure]> {
  let summary = "A packed matrix, or a part of one, that starts at an element of a buffer";
  let arguments = (ins BufferType:$buffer, I32:$offset);
  let results = (outs MatrixType:$result);
  let assemblyFormat = "$buffer `[` $offset `]` attr-dict `:` qualified(type($result))";
  let hasVerifier = 0;
}

//===--- Shared memory, on GPUs ---===//

def ToSharedOp : Tile_Op<"to_shared", [Pure]> {
  let summary = "A copy in shared memory of a tile or a window";
  let description = [{
    With `padded`, a matmul reads it, so its padding is written too. `offset` is where it starts in
    the kernel's shared array of its element type. With `direct`, the source is a load that nothing
    else uses, and whose tile is never in registers. With `late`, the source has waited in registers,
    and the copy has only its rows from `first_row` on.
  }];
  let arguments = (ins TileOrMatrix:$source, UnitAttr:$padded, OptionalAttr<Count>:$offset,
                       UnitAttr:$direct, UnitAttr:$late,
                       DefaultValuedAttr<Count, "0">:$first_row);
  let results = (outs MatrixType:$result);
  let assemblyFormat = "$source attr-dict `:` type($source) `->` qualified(type($result))";
}

def FromSharedOp : Tile_Op<"from_shared", [Pure]> {
  let summary = "A matrix of shared memory in registers, in any layout";
  let description = [{
    Where the result does not vary along an axis, it is the row or column `at` of the source.
  }];
  let arguments = (ins MatrixType:$source, DefaultValuedAttr<Count, "0">:$at);
  let results = (outs TileOrScalar:$result);
  let assemblyFormat = "$source attr-dict `:` qualified(type($source)) `->` type($result)";
}

// Only these two ops change a matrix.
defvar kSharedUpdate = (ins TileType:$value, MatrixType:$row, TileOrScalar:$columns,
                            Optional<TileOrScalar>:$mask);
defvar kSharedUpdateFormat =
    "$value `,` $row `[` $columns `]` (`if` $mask^)? attr-dict `:` type(operands)";

def SharedAtomicAddOp : Tile_Op<"shared_atomic_add", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Adds each i32 to a column of a row in shared memory, unless `mask` is false there";
  let description = [{
    Any number of elements may name the same column. `old` is as for `atomic`.
  }];
  let arguments = kSharedUpdate;
  let results = (outs Optional<TileType>:$old);
  let assemblyFormat = kSharedUpdateFormat # " (`->` qualified(type($old))^)?";
}

def SharedStoreOp : Tile_Op<"shared_store", [MemoryEffects<[MemWrite]>]> {
  let summary = "Like `shared_atomic_add`, but overwrites columns that are all different";
  let description = [{ So must be those of all such stores between two reads of the row. }];
  let arguments = kSharedUpdate;
  let assemblyFormat = kSharedUpdateFormat;
}

//===--- Software pipelines ---===//

def PipelineBufferOp : Tile_Op<"pipeline_buffer", [MemoryEffects<[MemAlloc]>]> {
  let summary = "Shared memory for `stages` padded matrices, from `offset` on as for `to_shared`";
  let arguments = (ins PositiveCount:$stages, OptionalAttr<Count>:$offset);
  let results = (outs MatrixType:$result);
  let assemblyFormat = "$stages attr-dict `:` qualified(type($result))";
  let hasVerifier = 0;
}

def PipelineStageOp : Tile_Op<"pipeline_stage", [Pure, AllTypesMatch<["buffer", "result"]>]> {
  let summary = "One of the matrices of a pipeline buffer";
  let arguments = (ins MatrixType:$buffer, I32:$number);
  let results = (outs MatrixType:$result);
  let assemblyFormat = "$buffer `[` $number `]` attr-dict `:` qualified(type($result))";
}

def AsyncCopyOp : Tile_Op<"async_copy"> {
  let summary = "If `condition` holds, starts to copy a window or a load to a pipeline stage";
  let description = [{
    The stage is ready after a `thread.await_copies` for this copy, and a barrier. The pass that
    makes a pipeline also writes those.
  }];
  let arguments = (ins TileOrMatrix:$source, MatrixType:$stage, I1:$condition);
  let assemblyFormat = [{
    $source `,` $stage `if` $condition attr-dict `:` type($source) `,` qualified(type($stage))
  }];
}

#endif
