// Runs any of the compiler's passes by name, for lit and FileCheck.

#include "compiler/Passes.h"
#include "passes/Fusion.h"
#include "passes/graph/Passes.h"
#include "passes/loops/Passes.h"
#include "passes/sample/Passes.h"
#include "passes/schedule/Passes.h"
#include "passes/thread/Passes.h"
#include "targets/Target.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  nnc::registerAllDialects(registry);
  mlir::registerCanonicalizer();
  mlir::registerCSE();
  nnc::registerGraphPasses();
  nnc::registerFusionPasses();
  nnc::registerSchedulePasses();
  nnc::registerLoopsPasses();
  nnc::registerSamplePasses();
  nnc::registerThreadPasses();
  nnc::registerCompilerPasses();
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "nnc's passes\n", registry));
}
