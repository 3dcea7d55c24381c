#include "passes/loops/Passes.h"

#include "mlir/Transforms/Passes.h"

void nnc::addLoopsPasses(OpPassManager &passes) {
  OpPassManager &kernels = passes.nest<thread::KernelOp>();
  kernels.addPass(createLowerToLoops());
  kernels.addPass(createCSEPass());
}
