#include "passes/graph/Passes.h"

#include "mlir/Pass/PassManager.h"

void nnc::addGraphPasses(OpPassManager &passes, ArrayRef<std::string> entries, Batches batches,
                         bool keepsInputs) {
  passes.addPass(createStabilizeLogsPass());
  passes.addPass(createExpandGradientsPass());
  // A sum of integers no longer looks like one once it is widened.
  if (batches == Batches::Divisible)
    passes.addPass(createWeighRanksPass());
  passes.addPass(createWidenIntegersPass());
  // Gradients are simpler, and share more, when they are taken of simplified code.
  passes.addPass(createSimplifyPass());
  passes.addPass(createSinkPermutesPass());
  passes.addPass(createSimplifyPass());
  passes.addPass(createBuildEntriesPass());
  if (batches == Batches::Divisible) {
    passes.addPass(createConfineRanksPass());
    passes.addPass(createCarryChunksPass());
  }
  passes.addPass(createShiftOperandsPass());
  passes.addPass(createHoistFiniteChecksPass());
  passes.addPass(createSimplifyPass());
  passes.addPass(createPrunePass({llvm::to_vector(entries), keepsInputs}));
  passes.addPass(createStoreParametersPass());
  if (batches != Batches::OneSample)
    passes.addPass(createFlattenSizesPass());
}
