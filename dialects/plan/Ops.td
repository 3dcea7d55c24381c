#ifndef NNC_PLAN_OPS_TD
#define NNC_PLAN_OPS_TD

include "dialects/plan/Attrs.td"
include "dialects/thread/Types.td"

class Plan_Op<string mnemonic, list<Trait> traits = []> : Op<Plan_Dialect, mnemonic, traits> {
  let hasVerifier = 1;
}

def LaunchOp : Plan_Op<"launch", [NoTerminator, SingleBlock, HasParent<"::nnc::nn::EntryOp">]> {
  let summary = "Fusion groups that do not depend on each other, and share a kernel";
  let description = [{
    Launches run in the order in which they stand. `plan-choose-tiles` sets the attributes:

    - `grid` counts the workgroups;
    - `order` lists the groups as a workgroup goes through them, where that is not as they stand;
    - `one_item_each` says that, at the tuned batch, no workgroup gets a second work item;
    - `shared_budget` is the shared memory that the kernel may spend on shortening its latency;
    - `nanoseconds` is the cost model's estimate, and `terms` what that is made of.
  }];
  let arguments = (ins OptionalAttr<GridAttr>:$grid, OptionalAttr<DenseI32ArrayAttr>:$order,
                       UnitAttr:$one_item_each, OptionalAttr<I64Attr>:$shared_budget,
                       OptionalAttr<I64Attr>:$nanoseconds, OptionalAttr<DenseF32ArrayAttr>:$terms);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat = "(`grid` $grid^)? attr-dict-with-keyword $bodyRegion";
}

def GroupOp : Plan_Op<"group", [NoTerminator, SingleBlock, HasParent<"LaunchOp">]> {
  let summary = "Root ops that run in one loop over tiles of rows, and pass values in registers";
  let description = [{
    The body lists the roots in the order in which they run. Each computes, from their indices, the
    maps, views and gathers that it reads.

    The group runs over `rows` rows, or so many for each sample, or for each row of a run-time
    `size`. `cols` is the width of a `blocks`,
    `split_k` or `bands` group, the slices of a `slices` group, or the bands of a `bins` group. With batched matmuls,
    a tile stays within a run of `rows_per_matrix` rows. `reason` says why the group is not part of
    an earlier launch.

    The group of a `loop` takes one step of it at a time. It runs through them all, or it is
    `repeated`: its launch then runs once for each step, in turn with the loop's other launches.

    A group with sums stores how many partials it made at `partial_count`, and the largest
    magnitude of each work item's checked sums at `magnitudes`.

        plan.group 1 blocks rows 1 cols 4096 for row_sum tiling <threads = 256, rows = 1, cols = 128> {
          plan.write @weight
        }
  }];
  let arguments = (ins I64Attr:$number, GroupKind:$kind, ConfinedAttr<I64Attr, [IntPositive]>:$rows,
                       UnitAttr:$per_sample,
                       OptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>>:$cols,
                       OptionalAttr<Reason>:$reason, OptionalAttr<TilingAttr>:$tiling,
                       OptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>>:$rows_per_matrix,
                       UnitAttr:$may_spill, OptionalAttr<AddressAttr>:$partial_count,
                       OptionalAttr<AddressAttr>:$magnitudes, OptionalAttr<I64Attr>:$size,
                       Optional<RankedTensorOf<[I32]>>:$loop, UnitAttr:$repeated);
  let regions = (region SizedRegion<1>:$bodyRegion);
  let assemblyFormat = [{
    $number $kind `rows` $rows (`per_sample` $per_sample^)? (`cols` $cols^)? (`for` $reason^)?
    (`loop` $loop^ `:` type($loop))? (`tiling` $tiling^)? attr-dict-with-keyword $bodyRegion
  }];
}

def ScalarsOp : Plan_Op<"scalars", [ParentOneOf<["LaunchOp", "GroupOp"]>]> {
  let summary = "Computes values of shape [] once: for a whole launch, or for a group's work item";
  let arguments = (ins Variadic<0DTensorOf<[AnyType]>>:$values);
  let assemblyFormat = "$values attr-dict `:` type($values)";
  let hasVerifier = 0;
}

//===--- Roots ---===//

class Plan_RootOp<string mnemonic> : Plan_Op<mnemonic, [HasParent<"GroupOp">]>;

def ComputeOp : Plan_RootOp<"compute"> {
  let summary = "Computes a tile of a matmul or of a reduction within rows, which stays in registers";
  let arguments = (ins AnyRankedTensor:$value);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

def StoreOp : Plan_RootOp<"store"> {
  let summary = "Computes a tile of a value, and stores it in scratch memory for later launches";
  let description = [{ A scatter of integers has no address, as it adds to its table in place. }];
  let arguments = (ins AnyRankedTensor:$value, OptionalAttr<StripsAttr>:$strips,
                       OptionalAttr<AddressAttr>:$address);
  let assemblyFormat = "$value (`in` $strips^)? (`at` $address^)? attr-dict `:` type($value)";
}

def AccumulateOp : Plan_RootOp<"accumulate"> {
  let summary = "Adds a tile's terms to a sum over rows, which stays on chip from tile to tile";
  let description = [{ Each workgroup stores a partial sum, and readers add those in a fixed order. }];
  let arguments = (ins AnyRankedTensor:$value, UnitAttr:$checked, OptionalAttr<AddressAttr>:$address);
  let assemblyFormat = "$value (`checked` $checked^)? (`at` $address^)? attr-dict `:` type($value)";
}

def CarryOp : Plan_RootOp<"carry"> {
  let summary = "Runs the `nn.carry` of a value: in registers, or in a repeated group through memory";
  let arguments = (ins AnyRankedTensor:$previous, OptionalAttr<AddressAttr>:$address);
  let assemblyFormat = "$previous (`at` $address^)? attr-dict `:` type($previous)";
  let hasVerifier = 0;
}

def WriteOp : Plan_RootOp<"write"> {
  let summary = "Runs the entry's `nn.write` or `nn.repack` of a global";
  let arguments = (ins FlatSymbolRefAttr:$global);
  let assemblyFormat = "$global attr-dict";
  let hasVerifier = 0;
}

#endif
