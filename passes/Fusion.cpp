#include "passes/Fusion.h"

#include "dialects/nn/Ops.h"
#include "passes/emit/Passes.h"
#include "passes/memory/Passes.h"
#include "passes/partition/Passes.h"
#include "passes/prepare/Passes.h"
#include "passes/tiling/Passes.h"

#include "mlir/Transforms/Passes.h"

namespace nnc {
namespace {

void addPreparingPasses(OpPassManager &passes) {
  passes.addNestedPass<nn::EntryOp>(createNormalizeSumsPass());
  passes.addNestedPass<nn::EntryOp>(createShareTapsPass());
  passes.addNestedPass<nn::EntryOp>(createPadChannelsPass());
  passes.addPass(createPackWeightsPass());
  // A plan needs one read of each global, and no dead op.
  passes.addNestedPass<nn::EntryOp>(createCSEPass());
  passes.addNestedPass<nn::EntryOp>(createChooseHalfSumsPass());
  passes.addNestedPass<nn::EntryOp>(createSplitDepthPass());
  passes.addNestedPass<nn::EntryOp>(createFormMultiplyAddsPass());
  passes.addPass(createCacheLongListsPass());
  passes.addNestedPass<nn::EntryOp>(createUnshareTablesPass());
  passes.addNestedPass<nn::EntryOp>(createGatherLoopsPass());
}

void addPlanPasses(OpPassManager &passes, StringRef tuningOption) {
  passes.addPass(createCheckGradientsPass());
  passes.addPass(createPlaceGlobalsPass());
  // A tuning option's launches are timed against the loop of the default plan.
  if (tuningOption.empty())
    passes.addPass(createAddLoopPass());

  passes.addPass(createSeparateLargeMatmulsPass());
  passes.addPass(createStoreTotalsPass());
  passes.addPass(createBandGathersPass());
  passes.addPass(createPostponePass());
  passes.addPass(createFitPass({.tuningOption = tuningOption.str()}));

  passes.addPass(createFormGroupsPass());
  passes.addPass(createChooseTilesPass({.tuningOption = tuningOption.str()}));
  passes.addPass(createAllocatePass());
}

} // namespace

void addPlanningPasses(OpPassManager &passes, StringRef tuningOption) {
  addPreparingPasses(passes);
  addPlanPasses(passes, tuningOption);
}

void addEmissionPasses(OpPassManager &passes) {
  passes.addPass(createPlanToTilePass());
  passes.addPass(createMergeKernelsPass());
}

void registerFusionPasses() {
  registerPreparePasses();
  registerPartitionPasses();
  registerTilingPasses();
  registerMemoryPasses();
  registerEmitPasses();
  PassPipelineRegistration<>("plan-entries", "Partitions, tiles and allocates prepared entries",
                             [](OpPassManager &passes) { addPlanPasses(passes, {}); });
}

} // namespace nnc
