#include "passes/sample/Passes.h"

#include "mlir/Pass/PassManager.h"

void nnc::addSamplePasses(OpPassManager &passes, StringRef entry, sample::Vectors vectors) {
  passes.addPass(createLowerToSamplePass({.label = entry.str(), .vectors = vectors}));
  passes.addNestedPass<thread::KernelOp>(createReuseArraysPass());
}
