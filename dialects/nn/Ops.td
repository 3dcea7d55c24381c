#ifndef NNC_NN_OPS_TD
#define NNC_NN_OPS_TD

include "dialects/nn/Enums.td"
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Nn_Dialect : Dialect {
  let name = "nn";
  let cppNamespace = "::nnc::nn";
  let summary = "Whole tensors, and the few primitives that models are composed of";
  let description = [{
    A size is static, or the batch, written `?`, of which a tensor has at most one; or it stands for
    a formula of sizes that are known only at run time (Sizes.h). Elements are
    f32, f16, bf16, i32, ui8 or i1. Nothing broadcasts or converts by itself. Layers, losses and
    optimizers are left out on purpose: they are compositions, so they need no gradient rule and no
    lowering of their own.
  }];
  let dependentDialects = ["::nnc::NncDialect"];
  let hasConstantMaterializer = 1;
  let useDefaultAttributePrinterParser = 1;
}

def SlicingAttr : AttrDef<Nn_Dialect, "Slicing"> {
  let mnemonic = "slicing";
  let summary = "how a scatter's table is cut into slices, each of which one workgroup sums";
  let description = [{
    A slice is `columns` columns of a run of rows. `first_rows` holds where each run starts, and then
    the number of rows. Run i reads only position `bands[i]` on the last axis of the indices. An
    element is summed in `limbs` words of fixed point, and `splits` workgroups share a slice's updates.
  }];
  let parameters = (ins ArrayRefParameter<"int64_t">:$first_rows, ArrayRefParameter<"int64_t">:$bands,
                        "int64_t":$columns, "int64_t":$limbs, "int64_t":$splits);
  let assemblyFormat = [{
    `<` `first_rows` `=` `[` $first_rows `]` `,` `bands` `=` `[` $bands `]` `,`
    struct($columns, $limbs, $splits) `>`
  }];
  let genVerifyDecl = 1;
}

class Nn_Op<string mnemonic, list<Trait> traits = []> : Op<Nn_Dialect, mnemonic, traits> {
  let hasVerifier = 1;
}

class Nn_ValueOp<string mnemonic, list<Trait> traits = []> : Nn_Op<mnemonic, traits # [Pure]> {
  let results = (outs AnyRankedTensor:$result);
}

// Each element of a view's result is an element of an operand, or a constant.
def View : NativeOpTrait<"View"> { let cppNamespace = "::nnc::nn"; }

defvar UsesGlobal = DeclareOpInterfaceMethods<SymbolUserOpInterface>;

//===--- Programs ---===//

def GlobalOp : Nn_Op<"global", [Symbol]> {
  let summary = "A tensor that outlives an entry";
  let description = [{
    `label` is the name that users and hosts know, and may be any text. `differentiable` marks a
    trained parameter, or an input whose gradient is wanted, and `sparse` a table whose rows are
    updated only where they have a gradient. Hosts see `host_shape`, where that is not the type's, and
    convert weights to `storage`. `buffer` and `offset`, in bytes, are set when memory is planned.
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, Role:$role, StrAttr:$label,
                       TypeAttrOf<AnyRankedTensor>:$type, UnitAttr:$differentiable,
                       OptionalAttr<DenseI64ArrayAttr>:$host_shape, OptionalAttr<StrAttr>:$storage,
                       OptionalAttr<FlatSymbolRefAttr>:$buffer,
                       DefaultValuedAttr<I64Attr, "0">:$offset, UnitAttr:$sparse);
  let assemblyFormat = "$sym_name $role $label attr-dict `:` $type";
  let extraClassDeclaration = [{
    ::mlir::RankedTensorType getTensorType() {
      return ::llvm::cast<::mlir::RankedTensorType>(getType());
    }
  }];
}

def EntryOp : Nn_Op<"entry", [Symbol, IsolatedFromAbove, NoTerminator, SingleBlock]> {
  let summary = "Something that a host can run";
  let description = [{
    Every read sees the globals as they were before the entry, wherever it stands, and a global is
    written at most once. `label` is the name that hosts know.
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, StrAttr:$label);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat = "$sym_name $label attr-dict-with-keyword $bodyRegion";
}

def ObjectiveOp : Nn_Op<"objective", [IsolatedFromAbove, SingleBlock]> {
  let summary = "The model in training mode, as far as its loss";
  let description = [{
    `optimizer` holds `kind` (sgd, adam, adamw or rmsprop) and every setting of that kind but the
    rate, as f64 or bool: momentum, nesterov, weight_decay, beta1, beta2, eps, alpha. `steps`
    and `epochs` are the length of the run, where the model gives it. The optimizer updates in
    one step of `every`; if it `accumulates`, by the mean gradient of those steps. Several objectives
    take turns, each with a name and the parameters that it trains.
  }];
  let arguments = (ins DictionaryAttr:$optimizer, OptionalAttr<F64Attr>:$clip_norm,
                       OptionalAttr<I64Attr>:$steps, OptionalAttr<I64Attr>:$epochs,
                       OptionalAttr<I64Attr>:$every, UnitAttr:$accumulates,
                       OptionalAttr<StrAttr>:$turn, OptionalAttr<FlatSymbolRefArrayAttr>:$trained);
  let builders = [
    OpBuilder<(ins "::mlir::DictionaryAttr":$optimizer, "::mlir::FloatAttr":$clipNorm), [{
      build($_builder, $_state, optimizer, clipNorm, nullptr, nullptr, nullptr, nullptr, nullptr,
            nullptr);
    }]>
  ];
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat = "$optimizer attr-dict-with-keyword $bodyRegion";
}

def MinimizeOp : Nn_Op<"minimize", [Terminator, HasParent<"ObjectiveOp">]> {
  let summary = "Names an objective's loss and learning rate";
  let arguments = (ins 0DTensorOf<[F32]>:$loss, 0DTensorOf<[F32]>:$rate);
  let assemblyFormat = "$loss `rate` $rate attr-dict `:` type($loss) `,` type($rate)";
  let hasVerifier = 0;
}

def SettingOp : Nn_Op<"setting", [HasParent<"ObjectiveOp">, MemoryEffects<[MemWrite]>]> {
  let summary = "A number with which the optimizer treats one parameter";
  let description = [{
    `rate` and `decay` multiply the optimizer's own. `least` and `most` bound the updated parameter.
  }];
  let arguments = (ins SettingKind:$kind, FlatSymbolRefAttr:$global, 0DTensorOf<[F32]>:$value);
  let assemblyFormat = "$kind $global `,` $value attr-dict `:` type($value)";
  let hasVerifier = 0;
}

def ReadOp : Nn_ValueOp<"read", [UsesGlobal]> {
  let summary = "The value of a global";
  let arguments = (ins FlatSymbolRefAttr:$global);
  let assemblyFormat = "$global attr-dict `:` type($result)";
  let hasVerifier = 0;
}

def ReadRowsOp : Nn_ValueOp<"read_rows", [UsesGlobal]> {
  let summary = "Rows of a data set: result[i, ...] = global[rows[i], ...], with `rows` in range";
  let arguments = (ins FlatSymbolRefAttr:$global, 1DTensorOf<[I32]>:$rows);
  let assemblyFormat = "$global `[` $rows `]` attr-dict `:` type($rows) `->` type($result)";
}

def WriteOp : Nn_Op<"write", [UsesGlobal, MemoryEffects<[MemWrite]>]> {
  let summary = "Gives a global the value that it has after the entry";
  let description = [{
    With `rows`, only those change, and the global is a table of rows as wide as the last axis of
    `value`. A negative row stands for none, and no other comes twice.
  }];
  let arguments = (ins FlatSymbolRefAttr:$global, AnyRankedTensor:$value,
                       Optional<RankedTensorOf<[I32]>>:$rows);
  let assemblyFormat = "$global `,` $value (`at` $rows^)? attr-dict `:` type($value) (`,` type($rows)^)?";
  let hasVerifier = 0;
}

def BatchOp : Nn_Op<"batch", [MemoryEffects<[MemWrite]>]> {
  let summary = "Says how long `?` is in this entry";
  let description = [{
    An entry that holds a `?` has exactly one, computed from control scalars by maps alone.
  }];
  let arguments = (ins 0DTensorOf<[I32]>:$size);
  let assemblyFormat = "$size attr-dict `:` type($size)";
  let hasVerifier = 0;
}

//===--- Run-time sizes ---===//

def SizeOfOp : Nn_ValueOp<"size_of"> {
  let summary = "The value of a size in this run, as an i32 of shape []";
  let arguments = (ins I64Attr:$size);
  let assemblyFormat = "$size attr-dict `:` type($result)";
  let hasVerifier = 0;
}

def RowsOp : Nn_Op<"rows", [MemoryEffects<[MemWrite]>]> {
  let summary = "Says how long the axes of a run-time size are, once they are flattened";
  let description = [{
    `capacity`, the most that `count` can be, is computed from control scalars by maps alone.
  }];
  let arguments = (ins I64Attr:$size, 0DTensorOf<[I32]>:$count, 0DTensorOf<[I32]>:$capacity);
  let assemblyFormat = "$size `,` $count `of` $capacity attr-dict `:` type($count) `,` type($capacity)";
  let hasVerifier = 0;
}

class Nn_MaskOp<string mnemonic, list<Trait> traits> : Nn_Op<mnemonic, traits> {
  let arguments = (ins RankedTensorOf<[I1]>:$mask);
  let results = (outs RankedTensorOf<[I32]>:$result);
  let assemblyFormat = "$mask attr-dict `:` type($mask) `->` type($result)";
  let hasVerifier = 0;
}

def PositionsOp : Nn_MaskOp<"positions", [MemoryEffects<[MemWrite]>]> {
  let summary = "The row-major positions at which a mask holds";
  let description = [{ It also defines its result's ragged size, and lives as long as that is used. }];
}

def RanksOp : Nn_MaskOp<"ranks", [Pure]> {
  let summary = "Where a mask holds, at how many earlier positions it does; and elsewhere -1";
}

def PickOp : Nn_ValueOp<"pick"> {
  let summary = "result[a..., i..., r...] = input[a..., rows[i...], r...], along axes of any size";
  let description = [{
    `rows` count row-major through the `span` axes from `axis` on, and give `fill` where they are
    out of range. If no row is picked twice, `inverse` may say for each where it went, which makes
    the gradient a pick too. Once sizes are flattened, `axis` is 0 and no row is too large.
  }];
  let arguments = (ins AnyRankedTensor:$input, RankedTensorOf<[I32]>:$rows,
                       Optional<RankedTensorOf<[I32]>>:$inverse, I64Attr:$axis, I64Attr:$span,
                       DefaultValuedAttr<F64Attr, "0">:$fill);
  let assemblyFormat = [{
    $input `[` $rows `]` (`inverse` $inverse^)? `axis` $axis `span` $span attr-dict `:`
    functional-type(operands, $result)
  }];
}

def ReduceRunsOp : Nn_ValueOp<"reduce_runs"> {
  let summary = "Combines each `length` consecutive rows, where that is known only at run time";
  let description = [{
    With several `parts`, the result has them as axis 1, and the rows of a run go to them in turn.
    `tuned_length` is what to plan for.
  }];
  let arguments = (ins ReduceKind:$kind, AnyRankedTensor:$input, 0DTensorOf<[I32]>:$length,
                       I64Attr:$parts, I64Attr:$tuned_length);
  let assemblyFormat = "$kind $input `,` $length attr-dict `:` functional-type(operands, $result)";
  let hasVerifier = 0;
}

//===--- Loops ---===//

// Two loops that look alike differ in what they carry, so CSE must not merge these ops.
class Nn_DistinctOp<string mnemonic> : Nn_Op<mnemonic> {
  let results = (outs Res<AnyRankedTensor, "", [MemAlloc]>:$result);
  let hasVerifier = 0;
}

def LoopOp : Nn_DistinctOp<"loop"> {
  let summary = "Starts a recurrence, and gives each row's step as i32";
  let description = [{
    A loop has no region. Its values hold all steps at once: their leading axes are this op's, and
    each `steps` consecutive rows of those are one sequence. So the ops of its body are ordinary
    ones, which keep rows apart, and only `nn.previous` looks from one step to another. A `reverse`
    loop runs from the last step to the first. Loops.h finds the ops that must run step by step.
  }];
  let arguments = (ins I64Attr:$steps, UnitAttr:$reverse);
  let assemblyFormat = "$steps attr-dict `:` type($result)";
}

def PreviousOp : Nn_DistinctOp<"previous"> {
  let summary = "What its `nn.carry` gives in the step before; zeros in the first step";
  let arguments = (ins RankedTensorOf<[I32]>:$loop);
  let assemblyFormat = "$loop attr-dict `:` type($loop) `->` type($result)";
}

def CarryOp : Nn_Op<"carry", [MemoryEffects<[MemWrite]>, AllTypesMatch<["previous", "next"]>]> {
  let summary = "Passes `next` on to the following step, where it is `previous`";
  let arguments = (ins AnyRankedTensor:$previous, AnyRankedTensor:$next);
  let assemblyFormat = "$previous `,` $next attr-dict `:` type($next)";
}

//===--- Arithmetic ---===//

def ConstantOp : Nn_ValueOp<"constant", [ConstantLike, AllTypesMatch<["value", "result"]>]> {
  let summary = "A tensor of static shape, written out";
  let arguments = (ins ElementsAttr:$value);
  let assemblyFormat = "attr-dict $value";
  let hasFolder = 1;
  let hasVerifier = 0;
}

def IotaOp : Nn_ValueOp<"iota"> {
  let summary = "0, 1, 2, ... as i32 along its one axis";
  let assemblyFormat = "attr-dict `:` type($result)";
}

def MapOp : Nn_ValueOp<"map"> {
  let summary = "A scalar function of corresponding elements of tensors of one shape";
  let description = [{
    Arithmetic is on f32 and i32 only: other types are cast first.
  }];
  let arguments = (ins MapKind:$kind, Variadic<AnyRankedTensor>:$inputs);
  let assemblyFormat = "$kind $inputs attr-dict `:` functional-type($inputs, $result)";
  let hasFolder = 1;
}

def ReduceOp : Nn_ValueOp<"reduce"> {
  let summary = "Combines f32 or i32 elements along `axes`, which ascend, and drops those";
  let description = [{
    Equal extremes share the gradient; with `first_wins`, the first in row-major order takes it all.
    A `pivot` is a sum for a mean that only keeps later sums from cancelling: in exact arithmetic,
    any other value would give the same results.
  }];
  let arguments = (ins ReduceKind:$kind, AnyRankedTensor:$input, DenseI64ArrayAttr:$axes,
                       UnitAttr:$first_wins, UnitAttr:$pivot);
  let assemblyFormat = "$kind $input `axes` $axes attr-dict `:` type($input) `->` type($result)";
}

def ContractOp : Nn_ValueOp<"contract"> {
  let summary = "Sums products over pairs of axes, in f32";
  let description = [{
    The first `groups` axes of both operands correspond and are kept. `lhs_axes[i]` is summed with
    `rhs_axes[i]`. The result has the group axes, the rest of `lhs`, then the rest of `rhs`. Both
    operands have one type; `tf32` lets f32 operands be cut to 10 bits of mantissa. With `split` too,
    a matrix unit also multiplies what that cut leaves, so the result is as accurate as in f32.
    With `shows_overflow`, a row of the result that has no finite element starts with a NaN.
  }];
  let arguments = (ins AnyRankedTensor:$lhs, AnyRankedTensor:$rhs, DenseI64ArrayAttr:$lhs_axes,
                       DenseI64ArrayAttr:$rhs_axes, DefaultValuedAttr<I64Attr, "0">:$groups,
                       UnitAttr:$tf32, UnitAttr:$split, UnitAttr:$shows_overflow);
  let assemblyFormat = [{
    $lhs $lhs_axes `,` $rhs $rhs_axes attr-dict `:` type($lhs) `,` type($rhs) `->` type($result)
  }];
}

def GatherOp : Nn_ValueOp<"gather"> {
  let summary = "result[g..., i..., r...] = table[g..., indices[g..., i...], r...]";
  let description = [{
    `groups` counts the axes g. An index outside its axis reads 0.
  }];
  let arguments = (ins AnyRankedTensor:$table, RankedTensorOf<[I32]>:$indices,
                       DefaultValuedAttr<I64Attr, "0">:$groups);
  let assemblyFormat = "$table `[` $indices `]` attr-dict `:` functional-type(operands, $result)";
}

def ScatterOp : Nn_ValueOp<"scatter", [SameVariadicOperandSize,
                                       AllTypesMatch<["table", "result"]>]> {
  let summary = "A table, to which each update is added where a gather would have read it";
  let description = [{
    `updates[k]` goes with `indices[k]`. Elements are f32 or i32. Once an entry is being prepared for
    its device, indices may count row-major through the first `span` axes, and with `takes_largest`
    an i32 element becomes the largest of itself and its updates, of which none is negative.
  }];
  let arguments = (ins AnyRankedTensor:$table, Variadic<AnyRankedTensor>:$updates,
                       Variadic<RankedTensorOf<[I32]>>:$indices, OptionalAttr<SlicingAttr>:$slicing,
                       DefaultValuedAttr<I64Attr, "0">:$groups, DefaultValuedAttr<I64Attr, "1">:$span,
                       UnitAttr:$takes_largest);
  let assemblyFormat = [{
    $table `plus` `(` $updates `)` `at` `(` $indices `)` (`slicing` $slicing^)? attr-dict `:`
    type($table) `(` type($updates) `)` `(` type($indices) `)`
  }];
}

def ZerosAtOp : Nn_ValueOp<"zeros_at"> {
  let summary = "A list of i32 that is 0 at `indices`, and may hold anything elsewhere";
  let description = [{ It takes no time for its other elements. An index outside it is ignored. }];
  let arguments = (ins RankedTensorOf<[I32]>:$indices);
  let assemblyFormat = "$indices attr-dict `:` type($indices) `->` type($result)";
}

def BinOp : Nn_ValueOp<"bin", [SameVariadicOperandSize]> {
  let summary = "Sorts the updates of a scatter into bins, each as a record of words";
  let description = [{
    `starts` is [bands, bins]: where each bin starts among the records of its band. With several
    bands, they are the last axis of `bins`, which is negative for an update that is left out.
    `places` count rows within a bin. The op counts in `zeros`, which nothing else may read.

    A record is the bits of an update's columns, and then its place. If `packed`, the low bytes of the
    first two columns hold the place. The result has room for all records, band after band, and
    their order within a bin differs from run to run.
  }];
  let arguments = (ins 2DTensorOf<[I32]>:$zeros, 2DTensorOf<[I32]>:$starts,
                       Variadic<RankedTensorOf<[F32]>>:$updates, Variadic<RankedTensorOf<[I32]>>:$bins,
                       Variadic<RankedTensorOf<[I32]>>:$places, UnitAttr:$packed);
  let assemblyFormat = [{
    `(` $updates `)` `to` `(` $bins `)` `at` `(` $places `)` `from` $starts `,` $zeros attr-dict `:`
    functional-type(operands, $result)
  }];
}

def SumBinsOp : Nn_ValueOp<"sum_bins"> {
  let summary = "The table in which the records of an `nn.bin` add up, whatever their order";
  let description = [{
    `first_rows` holds where each band starts, and then the number of rows. passes/prepare/Binning.h
    has the rows of a bin. `starts`, `counts`, `likely` and `most` are [bands, bins]; the last two are
    a guess at the sum of a bin's magnitudes, and a bound. A typical update keeps at least `bits`.
  }];
  let arguments = (ins RankedTensorOf<[I32]>:$records, 2DTensorOf<[I32]>:$starts,
                       2DTensorOf<[I32]>:$counts, 2DTensorOf<[F32]>:$likely, 2DTensorOf<[F32]>:$most,
                       DenseI64ArrayAttr:$first_rows, I64Attr:$bits, UnitAttr:$packed);
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, $result)";
}

def AllFiniteOp : Nn_ValueOp<"all_finite"> {
  let summary = "Whether every element of every f32 operand is finite, as an i1 of shape []";
  let description = [{
    It may also be false where an operand, or a term of a sum in it, is beyond 2^100. That lets the
    kernel that makes a gradient judge it before its partial sums are added.
  }];
  let arguments = (ins Variadic<AnyRankedTensor>:$inputs);
  let assemblyFormat = "$inputs attr-dict `:` functional-type($inputs, $result)";
}

//===--- Views ---===//

class Nn_ViewOp<string mnemonic, string settings = ""> : Nn_ValueOp<mnemonic, [View]> {
  let assemblyFormat = "$input " # settings # " attr-dict `:` type($input) `->` type($result)";
  let hasFolder = 1;
}

def BroadcastOp : Nn_ViewOp<"broadcast", "`axes` $axes"> {
  let summary = "Repeats along new axes; axis i of the input is axis `axes[i]` of the result";
  let description = [{ `axes` ascend, and keep their sizes. }];
  let arguments = (ins AnyRankedTensor:$input, DenseI64ArrayAttr:$axes);
}

def ReshapeOp : Nn_ViewOp<"reshape"> {
  let summary = "The same elements in row-major order; the batch stays an axis of its own";
  let arguments = (ins AnyRankedTensor:$input);
}

def PermuteOp : Nn_ViewOp<"permute", "`axes` $axes"> {
  let summary = "Axis i of the result is axis `axes[i]` of the input";
  let arguments = (ins AnyRankedTensor:$input, DenseI64ArrayAttr:$axes);
}

def SliceOp : Nn_ViewOp<"slice", "`axis` $axis `start` $start `step` $step"> {
  let summary = "Elements start, start + step, ... of one static axis; step may be negative";
  let arguments = (ins AnyRankedTensor:$input, I64Attr:$axis, I64Attr:$start, SI64Attr:$step);
}

def ShiftOp : Nn_ValueOp<"shift", [View]> {
  let summary = "Moves along one static axis by an amount that depends on the position on another";
  let description = [{
    Element i of `axis`, at position k of the axis `tap`, is element

        (i * stride + k * dilation + offset) / spacing

    of the input, or `fill` where that is not whole or not in range. Applied to a tensor that is
    repeated along `tap`, this gives the windows of a convolution. Its transpose is a shift too.
  }];
  let arguments = (ins AnyRankedTensor:$input, I64Attr:$axis, I64Attr:$tap, SI64Attr:$stride,
                       SI64Attr:$dilation, SI64Attr:$offset, SI64Attr:$spacing,
                       DefaultValuedAttr<F64Attr, "0">:$fill);
  let assemblyFormat = [{
    $input `axis` $axis `tap` $tap `stride` $stride `dilation` $dilation `offset` $offset `spacing`
    $spacing attr-dict `:` type($input) `->` type($result)
  }];
}

def ConcatOp : Nn_ValueOp<"concat", [View]> {
  let summary = "Joins tensors along a static axis; padding is a join with constants";
  let arguments = (ins Variadic<AnyRankedTensor>:$inputs, I64Attr:$axis);
  let assemblyFormat = "$inputs `axis` $axis attr-dict `:` functional-type($inputs, $result)";
  let hasFolder = 1;
}

//===--- Derivatives ---===//

def DetachOp : Nn_ValueOp<"detach", [AllTypesMatch<["input", "result"]>]> {
  let summary = "Its input, with no gradient";
  let arguments = (ins AnyRankedTensor:$input);
  let assemblyFormat = "$input attr-dict `:` type($result)";
  let hasVerifier = 0;
}

def GradOp : Nn_Op<"grad", [Pure, AttrSizedOperandSegments]> {
  let summary = "The gradients of the sum of all `values[i] * seeds[i]` with respect to `sources`";
  let arguments = (ins Variadic<AnyRankedTensor>:$values, Variadic<AnyRankedTensor>:$seeds,
                       Variadic<AnyRankedTensor>:$sources);
  let results = (outs Variadic<AnyRankedTensor>:$gradients);
  let assemblyFormat = [{
    `(` $values `)` `seeds` `(` $seeds `)` `for` `(` $sources `)` attr-dict `:`
    functional-type(operands, results)
  }];
}

//===--- Packed weights ---===//

def QuantizeOp : Nn_ValueOp<"quantize", [AllTypesMatch<["input", "result"]>]> {
  let summary = "A parameter's values once it is stored as f16, bf16, i8 or i4";
  let description = [{ Its gradient is that of the identity. }];
  let arguments = (ins RankedTensorOf<[F32]>:$input, StrAttr:$storage);
  let assemblyFormat = "$input `as` $storage attr-dict `:` type($result)";
  let hasVerifier = 0;
}

def MatmulOp : Nn_ValueOp<"matmul"> {
  let summary = "Rows times a matrix that is packed for the device";
  let description = [{
    `packed` is [panels, rows, panel width]: a matrix padded with zeros and cut into panels of
    columns. It is K x N, or N x K if `transposed`. The first `row_axes` axes of `lhs` are kept, and
    the others hold K elements; the result's further axes hold N. With `lane_order`, the elements of
    each 16 x 16 block are permuted as in a `!tile.matrix`. `half_sums` is as for `tile.dot`,
    and the other flags as for `nn.contract`.

    With several `parts`, K is cut into so many equal runs, and the result has the sum of each. Its
    further axes are then the parts and N, which may take in the padding.
  }];
  let arguments = (ins AnyRankedTensor:$lhs, 3DTensorOf<[AnyFloat]>:$packed, I64Attr:$row_axes,
                       UnitAttr:$transposed, UnitAttr:$tf32, UnitAttr:$lane_order,
                       UnitAttr:$half_sums, UnitAttr:$split, UnitAttr:$shows_overflow,
                       DefaultValuedAttr<I64Attr, "1">:$parts);
  let assemblyFormat = [{
    $lhs `,` $packed attr-dict `:` type($lhs) `,` type($packed) `->` type($result)
  }];
}

def RepackOp : Nn_Op<"repack", [UsesGlobal, MemoryEffects<[MemWrite]>]> {
  let summary = "Writes a tensor as a matrix into a packed global, whose padding stays";
  let description = [{
    Of the tensor's axes, taken in `order`, the first `row_axes` make the matrix's rows. `value` is the
    tensor, or as for `nn.write` some `rows` of one that has the given `shape`.
  }];
  let arguments = (ins FlatSymbolRefAttr:$global, RankedTensorOf<[AnyFloat]>:$value,
                       Optional<RankedTensorOf<[I32]>>:$rows, OptionalAttr<DenseI64ArrayAttr>:$shape,
                       DenseI64ArrayAttr:$order, I64Attr:$row_axes, UnitAttr:$lane_order);
  let assemblyFormat = [{
    $global `,` $value (`at` $rows^ `of` $shape)? `order` $order `rows` $row_axes attr-dict `:`
    type($value) (`,` type($rows)^)?
  }];
  let extraClassDeclaration = [{
    ::llvm::ArrayRef<int64_t> tensorShape() { return getShape().value_or(getValue().getType().getShape()); }
  }];
  let hasVerifier = 0;
}

#endif
