#ifndef NNC_PLAN_ATTRS_TD
#define NNC_PLAN_ATTRS_TD

include "dialects/plan/Enums.td"
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"

def Plan_Dialect : Dialect {
  let name = "plan";
  let cppNamespace = "::nnc::plan";
  let summary = "Where and when the ops of an entry run";
  let description = [{
    A plan is a schedule in Halide's sense. The `nn` ops of an entry stay as they are and say what is
    computed; launches follow them and say where. Ops are not moved into their groups, as into IREE's
    dispatch regions, because most have no single place: a map, view or gather is computed by
    whoever reads it, and would need a clone in each of those groups.

    The dialect's attributes on other ops:

    | attribute | on | says |
    |---|---|---|
    | `plan.cuts` | an `nn` op | where fusion must stop, and why; groups are formed from these |
    | `plan.checked` | a sum over rows | that its workgroups also store their largest magnitude |
    | `plan.home` | an `nn` op | the group that has its result in registers |
    | `plan.recomputed` | an `nn` op | that it is never stored, and each reader makes its own tiles |
    | `plan.loop` | an entry | that one workgroup runs it, many times in one launch |
  }];
  let discardableAttrs = (ins "::mlir::ArrayAttr":$cuts, "::mlir::UnitAttr":$checked,
                              "::nnc::plan::HomeAttr":$home, "::mlir::UnitAttr":$recomputed,
                              "::nnc::thread::LoopAttr":$loop);
  let dependentDialects = ["::nnc::thread::ThreadDialect"];
  let useDefaultAttributePrinterParser = 1;
  let hasOperationAttrVerify = 1;
}

class Plan_Attr<string name, string keyword> : AttrDef<Plan_Dialect, name> {
  let mnemonic = keyword;
}

class CountParameter<string fallback> : DefaultValuedParameter<"int64_t", fallback>;
def FlagParameter : DefaultValuedParameter<"bool", "false">;

def StripsAttr : Plan_Attr<"Strips", "strips"> {
  let summary = "a layout of rows that different workgroups access a few columns at a time";
  let description = [{ In each run of 16 rows of `width`, each `columns` of them lie together. }];
  let parameters = (ins "int64_t":$width, "int64_t":$columns);
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
}

def CutAttr : Plan_Attr<"Cut", "cut"> {
  let summary = "a decision to stop fusion at an op";
  let description = [{
    A `delay` has a `launch`. A `store` with `bands` is computed by a `bands` group, in that layout.

        #plan.cut<delay for footprint, launch = 2>
  }];
  let parameters = (ins EnumParameter<CutKind>:$kind, EnumParameter<Reason>:$reason,
                        CountParameter<"0">:$launch, OptionalParameter<"StripsAttr">:$bands);
  let assemblyFormat = "`<` $kind `for` $reason (`,` struct($launch, $bands)^)? `>`";
  let genVerifyDecl = 1;
}

def HomeAttr : Plan_Attr<"Home", "home"> {
  let summary = "the number of the group that holds a value, and in which form";
  let parameters = (ins "int64_t":$group, EnumParameter<Holding>:$holding);
  let assemblyFormat = "`<` $group `,` $holding `>`";
}

def TilingAttr : Plan_Attr<"Tiling", "tiling"> {
  let summary = "the tile sizes of a group";
  let description = [{
    | parameter | is |
    |---|---|
    | `threads` | the size of a workgroup, which is the same throughout a launch |
    | `rows`, `cols` | the size of a tile; `whole_rows` groups have no `cols` |
    | `lhs_cols` | in a `split_k` group, the columns of the left operand in a tile |
    | `chunk` | the columns that are read at a time from a row that is too long to hold |
    | `splits` | the most workgroups that share a column of tiles; each makes a partial of every sum |
    | `occupancy` | the workgroups that a multiprocessor runs at once |
    | `stages` | the pipeline stages of a matmul's operands in shared memory; 0 for no pipeline |
    | `resident` | whether weights are copied to shared memory once, for all of a workgroup's tiles |
    | `prefetch` | whether a tile asks for the inputs of the next one |
    | `adjacent` | whether a workgroup takes neighbouring items, and not every n-th |
    | `skip_above` | the length above which a streamed reduction skips masked chunks |
    | `skip_chunk` | the most columns in a chunk of such a reduction |
    | `late_copy_rows` | if not 0, a weight gradient's operands wait in registers, and pass through shared memory so many rows at a time |
  }];
  let parameters = (ins "int64_t":$threads, "int64_t":$rows, CountParameter<"1">:$cols,
                        CountParameter<"1">:$lhs_cols, CountParameter<"64">:$chunk,
                        CountParameter<"1">:$splits, CountParameter<"1">:$occupancy,
                        CountParameter<"0">:$stages, FlagParameter:$resident,
                        FlagParameter:$prefetch, FlagParameter:$adjacent,
                        CountParameter<"32">:$skip_above, CountParameter<"32">:$skip_chunk,
                        CountParameter<"0">:$late_copy_rows);
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
}

def AddressAttr : Plan_Attr<"Address", "address"> {
  let summary = "a place in a buffer";
  let description = [{
    For a value with a batch, the offset is `bytes` times the batch, rounded up as
    `roundsCapacity` says.
  }];
  let parameters = (ins "::mlir::FlatSymbolRefAttr":$buffer, "int64_t":$bytes);
  let assemblyFormat = "`<` $buffer `+` $bytes `>`";
}

#endif
