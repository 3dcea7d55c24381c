include "mlir/Pass/PassBase.td"

def PlanToTilePass : Pass<"plan-to-tile", "::mlir::ModuleOp"> {
  let summary = "Replaces each entry by a program, with a kernel of tile code for each launch";
  let description = [{
    Needs: a plan with tilings and addresses, which it follows. Gives each program its largest batch,
    and the module the least of those.
  }];
  let dependentDialects = ["::nnc::plan::PlanDialect", "::nnc::tile::TileDialect",
                           "::mlir::scf::SCFDialect"];
}

def MergeKernelsPass : Pass<"thread-merge-kernels", "::mlir::ModuleOp"> {
  let summary = "Keeps one of each set of kernels that differ only in a few launch constants";
  let description = [{
    Needs: one launch for each kernel. A launch constant that all launches of a kernel agree on is
    folded into its code.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}
