#include "passes/fusion/Passes.h"

#include "dialects/nn/Ops.h"

#include "mlir/Transforms/Passes.h"

void nnc::addFusionPasses(OpPassManager &passes) {
  passes.addNestedPass<nn::EntryOp>(createNormalizeSumsPass());
  passes.addPass(createPackWeightsPass());
  // Fusion needs one read of each global, and no dead op.
  passes.addNestedPass<nn::EntryOp>(createCSEPass());
  passes.addNestedPass<nn::EntryOp>(createFormMultiplyAddsPass());
  passes.addPass(createFusePass());
  passes.addPass(createMergeKernelsPass());
}
