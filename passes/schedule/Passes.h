// From tile code to the thread code of a GPU. Passes.td describes each pass.
#pragma once

#include "dialects/Support.h"

#include "mlir/Pass/PassManager.h"

namespace nnc {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "passes/schedule/Passes.h.inc"

/// Gives each value of a module's kernels a place and a layout.
void addPlacementPasses(OpPassManager &passes);
/// Runs the placement passes, and then turns tile code into thread code.
void addSchedulePasses(OpPassManager &passes);

} // namespace nnc
