include "mlir/Pass/PassBase.td"

// Each of these replaces any plan that an entry has, and keeps its cuts.
class PartitionPass<string name> : Pass<name, "::mlir::ModuleOp"> {
  let dependentDialects = ["::nnc::plan::PlanDialect"];
}

def AddLoopPass : PartitionPass<"plan-add-loop"> {
  let summary = "Adds a copy of a small `fit`, which one workgroup repeats within one launch";
}

def SeparateLargeMatmulsPass : PartitionPass<"plan-separate-large-matmuls"> {
  let summary = "Cuts at matmuls with few rows and a large matrix, so that workgroups share it";
}

def StoreTotalsPass : PartitionPass<"plan-store-totals"> {
  let summary = "Cuts at the total of a sum over many rows that goes back into every row";
}

def BandGathersPass : PartitionPass<"plan-band-gathers"> {
  let summary = "Cuts after gathers from a large table that can be read a band at a time";
}

def PostponePass : PartitionPass<"plan-postpone"> {
  let summary = "Delays work until it is needed, where less is then stored";
}

def FitPass : PartitionPass<"plan-fit"> {
  let summary = "Adds cuts until every launch fits the device";
  let description = [{
    Needs: globals with addresses. Each round forms groups, and tiles and emits them on trial; only
    the cuts remain. An entry with `plan.loop` that does not fit is removed.
  }];
  let options = [
    Option<"tuningOption", "tuning-option", "std::string", "", "Departs from the rules in this way">,
    Option<"mostRounds", "most-rounds", "int64_t", "0", "By default 64, and 4 for each op">
  ];
  let dependentDialects = ["::nnc::plan::PlanDialect", "::nnc::tile::TileDialect",
                           "::mlir::scf::SCFDialect"];
}

def FormGroupsPass : PartitionPass<"plan-form-groups"> {
  let summary = "Puts each entry's ops into fusion groups and launches, fusing all that cuts allow";
}

def ExplainPass : Pass<"plan-explain", "::mlir::ModuleOp"> {
  let summary = "Emits a remark for each cut, and for each group that needs a later launch";
  let dependentDialects = ["::nnc::plan::PlanDialect"];
}
