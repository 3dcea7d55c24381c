#ifndef NNC_THREAD_OPS_TD
#define NNC_THREAD_OPS_TD

include "dialects/thread/Types.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class Thread_Op<string mnemonic, list<Trait> traits = []> : Op<Thread_Dialect, mnemonic, traits>;
class Thread_CheckedOp<string mnemonic, list<Trait> traits = []> : Thread_Op<mnemonic, traits> {
  let hasVerifier = 1;
}

defvar Count = ConfinedAttr<I64Attr, [IntNonNegative]>;
defvar PositiveCount = ConfinedAttr<I64Attr, [IntPositive]>;
defvar UsesSymbols = DeclareOpInterfaceMethods<SymbolUserOpInterface>;

def Element : AnyTypeOf<[I1, I8, I16, I32, F16, BF16, F32]>;
def ElementOrVector : AnyTypeOf<[Element, FixedVectorOfRankAndType<[1], [Element]>]>;
def ElementAttr : TypeAttrOf<Element>;
def FragmentPair : FixedVectorOfLengthAndType<[2], [F16, BF16]>;
def Fragment : AnyTypeOf<[FragmentPair, F32]>;

//===--- Programs ---===//

def BufferOp : Thread_Op<"buffer", [Symbol]> {
  let summary = "A buffer that the host allocates";
  let description = [{ Its rows are those of the batch, or else of a run-time `size`. }];
  let arguments = (ins SymbolNameAttr:$sym_name, StrAttr:$label, Count:$bytes,
                       Count:$bytes_per_row, OptionalAttr<I64Attr>:$size,
                       OptionalAttr<OverlapAttr>:$overlap);
  let assemblyFormat = "$sym_name $label `bytes` $bytes `per_row` $bytes_per_row attr-dict";
}

def KernelOp : Thread_CheckedOp<"kernel", [Symbol, IsolatedFromAbove, NoTerminator, SingleBlock]> {
  let summary = "What a workgroup of `threads` does; its arguments are its bindings";
  let description = [{
    The body is first written with `tile` ops, and ends as thread code.

    A kernel has a `shared_budget` if its launch leaves multiprocessors idle. Its shared memory may
    then grow to that many bytes, wherever that shortens a wait. `residents` lists what
    `thread-keep-in-shared` is yet to move to shared memory.
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, PositiveCount:$threads,
                       DenseBoolArrayAttr:$writable, OptionalAttr<Count>:$shared_budget,
                       OptionalAttr<TypedArrayAttrBase<ResidentAttr, "residents">>:$residents);
  let builders = [
    OpBuilder<(ins "::llvm::StringRef":$name, "uint64_t":$threads,
                   "::llvm::ArrayRef<bool>":$writable), [{
      build($_builder, $_state, name, threads, writable, nullptr, nullptr);
    }]>
  ];
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat = [{
    $sym_name `threads` $threads `writable` $writable attr-dict-with-keyword $bodyRegion
  }];
  let extraClassDeclaration = [{
    /// Whether both differ at most in their names and locations.
    bool hasCodeOf(KernelOp other);
    /// How many constants a launch must give it.
    int64_t countLaunchConstants();
  }];
}

def ProgramOp : Thread_CheckedOp<"program", [NoTerminator, SingleBlock, UsesSymbols]> {
  let summary = "The launches of an entry, in order, and the globals that it reads and writes";
  let description = [{
    `max_batch` is the largest batch whose indices fit in i32, and `row_limits` pairs each run-time
    size with the same limit for it. A program with a `loop` does the work
    of the one with the same label, but is planned for a single workgroup to repeat.
  }];
  let arguments = (ins StrAttr:$label, FlatSymbolRefArrayAttr:$reads,
                       FlatSymbolRefArrayAttr:$writes, OptionalAttr<Count>:$max_batch,
                       OptionalAttr<LoopAttr>:$loop, OptionalAttr<DenseI64ArrayAttr>:$row_limits);
  let builders = [
    OpBuilder<(ins "::llvm::StringRef":$label, "::mlir::ArrayAttr":$reads,
                   "::mlir::ArrayAttr":$writes), [{
      build($_builder, $_state, label, reads, writes, nullptr, nullptr, nullptr);
    }]>
  ];
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat = "$label `reads` $reads `writes` $writes attr-dict-with-keyword $bodyRegion";
}

def LaunchOp : Thread_Op<"launch", [HasParent<"ProgramOp">, UsesSymbols]> {
  let summary = "Runs a kernel with these buffers bound, and these launch constants to read";
  let description = [{
    `nanoseconds` estimates its time at the tuned batch. Its grid and cost are for the tuned value of
    a run-time `size`, if it has one. Neighbours with one `loop` run in turn, `steps` times, and get
    the number of the turn as their first launch constant.
  }];
  let arguments = (ins FlatSymbolRefAttr:$kernel, FlatSymbolRefArrayAttr:$buffers, GridAttr:$grid,
                       DefaultValuedAttr<DenseI32ArrayAttr, "{}">:$constants,
                       OptionalAttr<CostAttr>:$cost, OptionalAttr<I64Attr>:$nanoseconds,
                       OptionalAttr<I64Attr>:$size, OptionalAttr<I64Attr>:$loop,
                       OptionalAttr<I64Attr>:$steps);
  let builders = [
    OpBuilder<(ins "::llvm::StringRef":$kernel, "::mlir::ArrayAttr":$buffers, "GridAttr":$grid,
                   "::llvm::ArrayRef<int32_t>":$constants), [{
      build($_builder, $_state, kernel, buffers, grid, constants, nullptr, nullptr, nullptr, nullptr,
            nullptr);
    }]>
  ];
  let assemblyFormat = "$kernel $buffers `grid` $grid attr-dict";
}

//===--- Threads ---===//

class Thread_IndexOp<string mnemonic, string text> : Thread_Op<mnemonic, [Pure]> {
  let summary = text;
  let results = (outs I32:$result);
  let assemblyFormat = "attr-dict";
}

def IdOp : Thread_IndexOp<"id", "This thread's number in its workgroup">;
def SubgroupOp : Thread_IndexOp<"subgroup", "The number of this thread's subgroup, or warp">;
def WorkgroupOp : Thread_IndexOp<"workgroup", "This workgroup's number">;
def WorkgroupsOp : Thread_IndexOp<"workgroups", "The number of workgroups in the launch">;

def LaunchConstantOp : Thread_Op<"launch_constant", [Pure]> {
  let summary = "A number that the launch gives, such as an offset, so that one kernel serves many";
  let arguments = (ins Count:$position);
  let results = (outs I32:$result);
  let assemblyFormat = "$position attr-dict";
}

def BarrierOp : Thread_Op<"barrier"> {
  let summary = "Waits for the workgroup, and orders its accesses to shared memory";
  let assemblyFormat = "attr-dict";
}

def ShuffleOp : Thread_CheckedOp<"shuffle", [AllTypesMatch<["value", "result"]>]> {
  let summary = "The value of the lane whose number is this lane's, exclusive-or `mask`";
  let arguments = (ins AnyTypeOf<[F32, I32]>:$value, PositiveCount:$mask);
  let results = (outs AnyTypeOf<[F32, I32]>:$result);
  let assemblyFormat = "$value `xor` $mask attr-dict `:` type($value)";
}

//===--- Memory ---===//
// An access starts at element `index + offset`, counted in the scalar type that it moves; neither
// is negative. On a GPU a vector has 2, 4 or 8 elements, at most 16 bytes, and is aligned to its
// size.

class Thread_AccessOp<string mnemonic, list<Trait> traits = []>
    : Thread_CheckedOp<mnemonic, traits> {
  string address = " $memory `[` $index `+` $offset `]` ";
}

def SharedOp : Thread_Op<"shared", [MemoryEffects<[MemAlloc]>]> {
  let summary = "A shared array, aligned to so many bytes and accessed only as `element`";
  let description = [{
    Where a workgroup is one thread, it is that thread's own, and may be accessed as any type.
  }];
  let arguments = (ins PositiveCount:$count, ElementAttr:$element,
                       DefaultValuedAttr<PositiveCount, "16">:$alignment);
  let results = (outs SharedType:$result);
  let assemblyFormat = "$count `of` $element attr-dict";
}

def LoadOp : Thread_AccessOp<"load", [MemoryEffects<[MemRead]>]> {
  let summary = "Reads a scalar or vector; where `condition` is false, gives zero with no access";
  let arguments = (ins Memory:$memory, I32:$index, Count:$offset, Optional<I1>:$condition);
  let results = (outs ElementOrVector:$result);
  let assemblyFormat = address # "(`if` $condition^)? attr-dict `:` type($memory) `,` type($result)";
}

def StoreOp : Thread_AccessOp<"store", [MemoryEffects<[MemWrite]>]> {
  let summary = "Writes a scalar or vector, unless `condition` is false";
  let arguments = (ins ElementOrVector:$value, Memory:$memory, I32:$index, Count:$offset,
                       Optional<I1>:$condition);
  let assemblyFormat = "$value `,` " # address #
                       "(`if` $condition^)? attr-dict `:` type($memory) `,` type($value)";
}

def AtomicOp : Thread_AccessOp<"atomic", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Combines a value with a word, in no order, unless `condition` is false";
  let description = [{ An addition with no condition can give the word as it was. }];
  let arguments = (ins AtomicKind:$kind, I32:$value, Memory:$memory, I32:$index, Count:$offset,
                       Optional<I1>:$condition);
  let results = (outs Optional<I32>:$old);
  let assemblyFormat = "$kind $value `,` " # address #
                       "(`if` $condition^)? attr-dict `:` type($memory) (`->` type($old)^)?";
}

def PrefetchOp : Thread_AccessOp<"prefetch"> {
  let summary = "Asks for the cache line of an element, which will soon be read";
  let arguments = (ins BufferType:$memory, I32:$index, Count:$offset, ElementAttr:$element);
  let assemblyFormat = address # "`of` $element attr-dict";
  let hasVerifier = 0;
}

def CopyOp : Thread_CheckedOp<"copy", [AttrSizedOperandSegments,
                                       MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "cp.async: starts to copy 16 bytes, unless `condition` is false";
  let description = [{
    Where `valid` is false, it reads nothing and writes zeros. `scattered` says that a cache line
    lands in pieces, or across two lines of shared memory.
  }];
  let arguments = (ins BufferType:$from, I32:$from_index, Count:$from_offset, SharedType:$to,
                       I32:$to_index, Count:$to_offset, ElementAttr:$element, Optional<I1>:$valid,
                       Optional<I1>:$condition, UnitAttr:$scattered);
  let assemblyFormat = [{
    $from `[` $from_index `+` $from_offset `]` (`where` $valid^)? `to`
    $to `[` $to_index `+` $to_offset `]` (`if` $condition^)? `of` $element attr-dict
  }];
}

def AwaitCopiesOp : Thread_Op<"await_copies"> {
  let summary = "Ends a group of this thread's copies, and waits for all but the last `pending` groups";
  let arguments = (ins Count:$pending);
  let assemblyFormat = "`but` $pending attr-dict";
}

//===--- Lanes of a vector, on CPUs ---===//
// `index` names the element of each lane or, as a scalar, the first of consecutive elements. Lanes
// where `mask` is false are not accessed, and read as zero.

def LaneIndex : AnyTypeOf<[I32, FixedVectorOfNonZeroRankOf<[I32]>]>;
def LaneMask : FixedVectorOfNonZeroRankOf<[I1]>;

def LoadLanesOp : Thread_CheckedOp<"load_lanes", [MemoryEffects<[MemRead]>]> {
  let summary = "A masked load, or a gather";
  let arguments = (ins Memory:$memory, LaneIndex:$index, LaneMask:$mask);
  let results = (outs AnyFixedVectorOfNonZeroRank:$result);
  let assemblyFormat = [{
    $memory `[` $index `]` `if` $mask attr-dict `:` functional-type(operands, $result)
  }];
}

def StoreLanesOp : Thread_CheckedOp<"store_lanes", [MemoryEffects<[MemWrite]>]> {
  let summary = "A masked store, or a scatter";
  let arguments = (ins AnyFixedVectorOfNonZeroRank:$value, Memory:$memory, LaneIndex:$index,
                       LaneMask:$mask);
  let assemblyFormat = "$value `,` $memory `[` $index `]` `if` $mask attr-dict `:` type(operands)";
}

//===--- Warp fragments, as in PTX ---===//

def MmaOp : Thread_CheckedOp<"mma", [AttrSizedOperandSegments, MemoryEffects<[]>]> {
  let summary = "mma.sync.row.col with f32 accumulators";
  let description = [{
    `a` is four registers, `b` two, and `c` four. Registers of vector<2xf16> or vector<2xbf16> make
    it m16n8k16; registers of f32 make it m16n8k8 on tf32, whose low 13 bits are ignored.
  }];
  let arguments = (ins Variadic<Fragment>:$a, Variadic<Fragment>:$b, Variadic<F32>:$c);
  let results = (outs Variadic<F32>:$d);
  let assemblyFormat = [{
    `(` $a `)` `(` $b `)` `(` $c `)` attr-dict `:` `(` type($a) `)` `(` type($b) `)` `->` type($d)
  }];
}

def LoadFragmentsOp : Thread_AccessOp<"load_fragments", [MemoryEffects<[MemRead]>]> {
  let summary = "ldmatrix.x4: four 8x8 blocks of 16-bit elements, two elements of each a lane";
  let description = [{ Lane l names row l % 8 of block l / 8. }];
  let arguments = (ins SharedType:$memory, I32:$index, Count:$offset, UnitAttr:$transposed);
  let results = (outs Variadic<FragmentPair>:$fragments);
  let assemblyFormat = address # "attr-dict `:` type($fragments)";
}

def StoreFragmentsOp : Thread_AccessOp<"store_fragments", [MemoryEffects<[MemWrite]>]> {
  let summary = "stmatrix.x4, the inverse of `load_fragments`";
  let arguments = (ins Variadic<FragmentPair>:$fragments, SharedType:$memory, I32:$index,
                       Count:$offset);
  let assemblyFormat = "`(` $fragments `)` `,` " # address # "attr-dict `:` type($fragments)";
}

def WarpgroupMmaOp : Thread_CheckedOp<"warpgroup_mma", [AttrSizedOperandSegments,
                                                        MemoryEffects<[MemRead]>]> {
  let summary = "Starts wgmma: four warps multiply 64 x `depth` by `depth` x N, and add `c` if given";
  let description = [{
    Each warp has 16 rows of the result, as the accumulators of N / 8 `mma`s in a row. `a` is four
    registers for each 16 of depth, as for `mma`, or empty where that operand is in shared memory
    too. An operand there has its element (r, c) at

        i = index + offset + c / panel * panel_stride + r * panel + c % panel

    and `a_layout` and `b_layout` are [offset, panel_stride]. A panel of 16, 32 or 64 is swizzled:
    the element is at `i ^ (i / 64 % (panel / 8) * 8)`, and the matrix starts at a multiple of
    `8 * panel`. The memory must stay as it is until a `thread.await_mma`, and only that may use
    the results, or else the next trip of a loop, as the `c` of the same op.
  }];
  let arguments = (ins Variadic<FragmentPair>:$a, SharedType:$memory, I32:$a_index, I32:$b_index,
                       Variadic<F32>:$c, ElementAttr:$element, PositiveCount:$depth,
                       ConfinedAttr<DenseI64ArrayAttr, [DenseArrayCount<2>]>:$a_layout,
                       ConfinedAttr<DenseI64ArrayAttr, [DenseArrayCount<2>]>:$b_layout,
                       UnitAttr:$transpose_a, UnitAttr:$transpose_b,
                       DefaultValuedAttr<PositiveCount, "8">:$a_panel,
                       DefaultValuedAttr<PositiveCount, "8">:$b_panel);
  let results = (outs Variadic<F32>:$d);
  let assemblyFormat = [{
    $element `depth` $depth `(` $a `)` $memory `[` $a_index $a_layout `,` $b_index $b_layout `]`
    `(` $c `)` attr-dict `:` (`(` type($a)^ `)` `->`)? type($d)
  }];
}

def AwaitMmaOp : Thread_CheckedOp<"await_mma"> {
  let summary = "Waits for all but the last `pending` warpgroup MMAs, and gives their results";
  let arguments = (ins Variadic<F32>:$started, Count:$pending);
  let results = (outs Variadic<F32>:$finished);
  let assemblyFormat = "$started `but` $pending attr-dict `:` type($finished)";
}

//===--- Cooperative matrices, as in SPV_KHR_cooperative_matrix ---===//

def LoadMatrixOp : Thread_AccessOp<"load_matrix", [MemoryEffects<[MemRead]>]> {
  let summary = "Reads rows, or columns if `transposed`, that are `stride` elements apart";
  let arguments = (ins Memory:$memory, I32:$index, Count:$offset, Count:$stride,
                       UnitAttr:$transposed);
  let results = (outs CooperativeType:$result);
  let assemblyFormat = address #
                       "`stride` $stride attr-dict `:` type($memory) `,` qualified(type($result))";
}

def StoreMatrixOp : Thread_AccessOp<"store_matrix", [MemoryEffects<[MemWrite]>]> {
  let summary = "Writes rows that are `stride` elements apart";
  let arguments = (ins CooperativeType:$value, Memory:$memory, I32:$index, Count:$offset,
                       Count:$stride);
  let assemblyFormat = "$value `,` " # address #
                       "`stride` $stride attr-dict `:` type($memory) `,` qualified(type($value))";
}

def MultiplyMatrixOp : Thread_CheckedOp<"multiply_matrix", [MemoryEffects<[]>,
                                                            AllTypesMatch<["c", "result"]>]> {
  let summary = "a * b + c";
  let arguments = (ins CooperativeType:$a, CooperativeType:$b, CooperativeType:$c);
  let results = (outs CooperativeType:$result);
  let assemblyFormat = [{
    $a `,` $b `,` $c attr-dict `:` qualified(type($a)) `,` qualified(type($b)) `,`
    qualified(type($c))
  }];
}

def ConvertMatrixOp : Thread_CheckedOp<"convert_matrix", [MemoryEffects<[]>]> {
  let summary = "An accumulator with another float type";
  let arguments = (ins CooperativeType:$input);
  let results = (outs CooperativeType:$result);
  let assemblyFormat = "$input attr-dict `:` qualified(type($input)) `->` qualified(type($result))";
}

def JoinMatrixOp : Thread_CheckedOp<"join_matrix", [MemoryEffects<[]>]> {
  let summary = "An f32 accumulator, from each thread's equal share of its elements";
  let arguments = (ins Variadic<F32>:$elements);
  let results = (outs CooperativeType:$result);
  let assemblyFormat = "$elements attr-dict `:` qualified(type($result))";
}

def SplitMatrixOp : Thread_CheckedOp<"split_matrix", [MemoryEffects<[]>]> {
  let summary = "This thread's share of an f32 accumulator; the inverse of `join_matrix`";
  let arguments = (ins CooperativeType:$input);
  let results = (outs Variadic<F32>:$elements);
  let assemblyFormat = "$input attr-dict `:` qualified(type($input)) `->` type($elements)";
}

//===--- Cooperative matrices with a probed layout ---===//
// The four 8x8 quarters of a 16x16 matrix are in the order in which two `mma`s take them: down,
// and then across. A quarter is a pair, or two f32.

def FromFragmentsOp : Thread_CheckedOp<"from_fragments", [MemoryEffects<[]>]> {
  let summary = "A cooperative matrix, from each lane's fragments";
  let arguments = (ins Variadic<Fragment>:$fragments);
  let results = (outs CooperativeType:$result);
  let assemblyFormat = "$fragments attr-dict `:` type($fragments) `->` qualified(type($result))";
}

def ToFragmentsOp : Thread_CheckedOp<"to_fragments", [MemoryEffects<[]>]> {
  let summary = "The inverse of `from_fragments`";
  let arguments = (ins CooperativeType:$input);
  let results = (outs Variadic<Fragment>:$fragments);
  let assemblyFormat = "$input attr-dict `:` qualified(type($input)) `->` type($fragments)";
  let builders = [OpBuilder<(ins "::mlir::Value":$input)>];
}

#endif
