include "mlir/Pass/PassBase.td"

def ChooseTilesPass : Pass<"plan-choose-tiles", "::mlir::ModuleOp"> {
  let summary = "Gives each group its tiling, and each launch its grid";
  let description = [{
    Needs: groups, and globals with addresses. A launch whose groups have tilings keeps them, and only
    gets the grid that goes with them. It is an error if a group fits in no tiling, which `plan-fit`
    rules out.
  }];
  let options = [
    Option<"tuningOption", "tuning-option", "std::string", "", "Departs from the rules in this way">
  ];
  let dependentDialects = ["::nnc::plan::PlanDialect", "::nnc::tile::TileDialect",
                           "::mlir::scf::SCFDialect"];
}
