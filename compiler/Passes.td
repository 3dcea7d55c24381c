include "mlir/Pass/PassBase.td"

class VariantPass<string name, list<Option> more = []> : Pass<name, "::mlir::ModuleOp"> {
  let options = [Option<"variant", "variant", "std::string", "", "TARGET:VARIANT, as in cuda:sm_90">]
                # more;
}

def UseDevicePass : VariantPass<"nnc-use-device"> {
  let summary = "Describes a variant's device to the passes that follow";
}

def PrintCodePass : VariantPass<"nnc-print-code"> {
  let summary = "Prints a variant's assembly for each kernel of thread code, and empties the module";
}

def WriteBundlePass : VariantPass<"nnc-write-bundle", [
  Option<"folder", "folder", "std::string", "", "where the bundle goes">
]> {
  let summary = "Writes a program of thread code as a bundle of one variant";
}
