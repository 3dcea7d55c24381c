#include "passes/sample/Passes.h"

#include "mlir/Pass/PassManager.h"

void nnc::addSamplePasses(OpPassManager &passes, StringRef entry) {
  passes.addPass(createLowerToSamplePass({.label = entry.str()}));
  passes.addNestedPass<thread::KernelOp>(createReuseArraysPass());
}
