include "mlir/Pass/PassBase.td"

def PlaceGlobalsPass : Pass<"plan-place-globals", "::mlir::ModuleOp"> {
  let summary = "Gives each global a buffer and an offset";
  let description = [{
    Inputs, outputs and data sets get a buffer each. Parameters, gradients and state share arenas, of
    which a new one starts where the last would outgrow the device's buffers.
  }];
  let dependentDialects = ["::nnc::thread::ThreadDialect"];
}

def AllocatePass : Pass<"plan-allocate", "::mlir::ModuleOp"> {
  let summary = "Gives stored values and partial sums their addresses in scratch memory";
  let description = [{
    Needs: tilings, which say how many partial sums there are. Refuses a buffer that a 32-bit index
    cannot address.
  }];
  let dependentDialects = ["::nnc::plan::PlanDialect"];
}
