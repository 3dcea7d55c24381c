include "mlir/Pass/PassBase.td"

def StabilizeLogsPass : Pass<"nn-stabilize-logs", "::mlir::ModuleOp"> {
  let summary = "Takes exponentials out of logarithms, where they could underflow";
}

def WidenIntegersPass : Pass<"nn-widen-integers", "::mlir::ModuleOp"> {
  let summary = "Gives integers their true values where they become floats or are ordered";
}

def ExpandGradientsPass : Pass<"nn-expand-gradients", "::mlir::ModuleOp"> {
  let summary = "Replaces each nn.grad by the ops that compute it";
}

def BuildEntriesPass : Pass<"nn-build-entries", "::mlir::ModuleOp"> {
  let summary = "Builds grad, update, train and fit from the objective, and backward from forward";
  let description = [{
    Also completes `init`, adds an empty `prepare`, and gives each entry its `nn.batch`.
    Needs: no `nn.grad`. Leaves: no `nn.objective` and no `nn.detach`.
  }];
}

def WeighRanksPass : Pass<"nn-weigh-ranks", "::mlir::ModuleOp"> {
  let summary = "Finds how the gradients of shares of a batch add up to that of the whole";
  let description = [{
    Gives the module `nnc.rank_weights`, or `nnc.coupled_line` if they do not. Where the objective
    depends on the size of the whole, it then reads that from a control scalar.
    Needs: no `nn.grad`.
  }];
}

def ConfineRanksPass : Pass<"nn-confine-ranks", "::mlir::ModuleOp"> {
  let summary = "Gives grad its share's positions, and undoes nn-weigh-ranks in other entries";
}

def CarryChunksPass : Pass<"nn-carry-chunks", "::mlir::ModuleOp"> {
  let summary = "Lets entries in inference mode take a long run of rows a chunk at a time";
  let description = [{
    Gives the module `nnc.chunk_passes`, and leaves entries alone whose rows are independent.
    Needs: built entries, with no dead op.
  }];
}

def SimplifyPass : Pass<"nn-simplify", "::mlir::ModuleOp"> {
  let summary = "Folds constants and views, computes before broadcasting, and drops repeats";
  let description = [{
    Needs: no `nn.grad`, whose result depends on which of two equal values it names.
  }];
}

def SinkPermutesPass : Pass<"nn-sink-permutes", "::mlir::ModuleOp"> {
  let summary = "Moves permutations of computed tensors past maps, reductions and joins";
  let description = [{
    Needs: no `nn.grad`. Runs before the loss is differentiated, so that the backward pass has the
    same order of axes.
  }];
}

def ShiftOperandsPass : Pass<"nn-shift-operands", "::mlir::ModuleOp"> {
  let summary = "Turns a sum of shifted matmuls into one matmul of a shifted operand";
}

def HoistFiniteChecksPass : Pass<"nn-hoist-finite-checks", "::mlir::ModuleOp"> {
  let summary = "Makes nn.all_finite judge the sums that gradients are made of";
}

def PrunePass : Pass<"nn-prune", "::mlir::ModuleOp"> {
  let summary = "Removes unwanted entries, and unused globals other than parameters";
  let options = [
    ListOption<"entries", "entries", "std::string", "The entries to keep beside init and prepare">,
    Option<"keepsInputs", "keeps-inputs", "bool", "false", "Keeps the inputs that nothing reads">
  ];
}

def StoreParametersPass : Pass<"nn-store-parameters", "::mlir::ModuleOp"> {
  let summary = "Keeps parameters that no entry trains in their stored types, and rounds the others";
  let description = [{ Needs: pruned entries. Leaves: no `nn.quantize`. }];
}

def FlattenSizesPass : Pass<"nn-flatten-sizes", "::mlir::ModuleOp"> {
  let summary = "Merges the dynamic axes of each tensor with a run-time size into one first axis";
  let description = [{
    What moves along those axes becomes an `nn.pick` of rows, and a sum over some of them an
    `nn.reduce_runs`. Each run-time size that remains gets an `nn.rows`.
    Needs: built entries. Leaves: no `nn.size_of`, `nn.positions` or `nn.ranks`.
  }];
}

def NarrowPass : Pass<"nn-narrow", "::mlir::ModuleOp"> {
  let summary = "Gives the operands of matmuls the device's precision";
  let options = [
    Option<"precision", "precision", "std::string", [{"f32"}], "f32, tf32, f16 or bf16">
  ];
}
