#ifndef NNC_PLAN_ENUMS_TD
#define NNC_PLAN_ENUMS_TD

include "mlir/IR/EnumAttr.td"

class Plan_Enum<string name, string summary, list<I32EnumAttrCase> cases>
    : I32EnumAttr<name, summary, cases> {
  let cppNamespace = "::nnc::plan";
}

def GroupKind : Plan_Enum<"GroupKind", "way to cut a fusion group into tiles", [
  // A tile holds whole rows, so matmuls, row reductions and maps of any width can follow each other.
  I32EnumAttrCase<"WholeRows", 0, "whole_rows">,
  // Values of one width, cut both ways: a matmul with its epilogue, or maps over a flat tensor.
  I32EnumAttrCase<"Blocks", 1, "blocks">,
  // One matmul that sums over rows, such as a weight's gradient, with the rows split among workgroups.
  I32EnumAttrCase<"SplitK", 2, "split_k">,
  // One scatter of floats. A workgroup adds a share of the updates, or a bin, to one slice of the table.
  I32EnumAttrCase<"Slices", 3, "slices">,
  // One stored map of gathers. A workgroup reads only one band of the table.
  I32EnumAttrCase<"Bands", 4, "bands">,
  // One count of a scatter's updates by bin, or their sorting. A tile has those of one band.
  I32EnumAttrCase<"Bins", 5, "bins">,
]>;

def Holding : Plan_Enum<"Holding", "form that a value has in its home", [
  // Computed once, into registers.
  I32EnumAttrCase<"Tile", 0, "tile">,
  // A view whose readers index its operands.
  I32EnumAttrCase<"Indexed", 1, "indexed">,
  // Too long to hold, so each reader makes it a chunk at a time.
  I32EnumAttrCase<"Streamed", 2, "streamed">,
]>;

def CutKind : Plan_Enum<"CutKind", "way to stop fusion at an op", [
  // A matmul gets a `blocks` or `split_k` group, where it would have joined its operand's.
  I32EnumAttrCase<"Apart", 0, "apart">,
  // A value is computed once and stored, where each reader would have computed it.
  I32EnumAttrCase<"Store", 1, "store">,
  // An op runs no earlier than a given launch.
  I32EnumAttrCase<"Delay", 2, "delay">,
  // The group that an op starts cannot be cut further, and may spill registers.
  I32EnumAttrCase<"Spill", 3, "spill">,
]>;

// `explain` in Reasons.cpp says what each means.
def Reason : Plan_Enum<"Reason", "reason to stop fusion", [
  // What the graph demands.
  I32EnumAttrCase<"RowSum", 0, "row_sum">,
  I32EnumAttrCase<"OtherRows", 1, "other_rows">,
  I32EnumAttrCase<"WideRows", 2, "wide_rows">,
  I32EnumAttrCase<"SeveralGroups", 3, "several_groups">,
  I32EnumAttrCase<"Scatter", 4, "scatter">,
  I32EnumAttrCase<"ComputedMatrix", 5, "computed_matrix">,
  I32EnumAttrCase<"Overwrite", 6, "overwrite">,
  // What is estimated to be faster.
  I32EnumAttrCase<"CostlyValue", 7, "costly_value">,
  I32EnumAttrCase<"RepeatedWork", 8, "repeated_work">,
  I32EnumAttrCase<"LargeMatrix", 9, "large_matrix">,
  I32EnumAttrCase<"LowTile", 10, "low_tile">,
  I32EnumAttrCase<"Total", 11, "total">,
  I32EnumAttrCase<"BandedGathers", 12, "banded_gathers">,
  I32EnumAttrCase<"Postponed", 13, "postponed">,
  I32EnumAttrCase<"CostlyPartials", 14, "costly_partials">,
  I32EnumAttrCase<"Rematerialized", 15, "rematerialized">,
  I32EnumAttrCase<"SharedStream", 16, "shared_stream">,
  I32EnumAttrCase<"GatheredGradients", 17, "gathered_gradients">,
  I32EnumAttrCase<"GatheredWrites", 18, "gathered_writes">,
  I32EnumAttrCase<"TableThreads", 19, "table_threads">,
  I32EnumAttrCase<"TuningOption", 20, "tuning_option">,
  // What the device or a right result demands.
  I32EnumAttrCase<"Accumulators", 21, "accumulators">,
  I32EnumAttrCase<"Footprint", 22, "footprint">,
  I32EnumAttrCase<"Bindings", 23, "bindings">,
  I32EnumAttrCase<"KernelLength", 24, "kernel_length">,
  I32EnumAttrCase<"SumOrder", 25, "sum_order">,
  I32EnumAttrCase<"Loop", 26, "loop">,
  I32EnumAttrCase<"RowCount", 27, "row_count">,
]>;

#endif
