// Fusion, from `nn` entries to kernels of tile code. Its passes are in prepare/, partition/,
// tiling/, memory/ and emit/, and they hand each other a plan, in the dialect of that name.
#pragma once

#include "dialects/Support.h"

#include "mlir/Pass/PassManager.h"

namespace nnc {

/// Gives each entry a whole plan, which a tuning option may vary.
void addPlanningPasses(OpPassManager &passes, StringRef tuningOption = {});
/// Turns the plans into kernels and their launches.
void addEmissionPasses(OpPassManager &passes);

/// Each pass, and the pipeline `plan-entries`: all that follows the passes on `nn` alone.
void registerFusionPasses();

} // namespace nnc
