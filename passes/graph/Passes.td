include "mlir/Pass/PassBase.td"

def NarrowPass : Pass<"nn-narrow", "::mlir::ModuleOp"> {
  let summary = "Gives the operands of products the device's precision";
  let options = [
    Option<"precision", "precision", "std::string", [{"f32"}], "f32, tf32, f16 or bf16">
  ];
}
