// From `nn` entries to `tile` kernels and their launches. Passes.td describes each pass.
#pragma once

#include "dialects/Support.h"

#include "mlir/Pass/PassManager.h"

namespace nnc {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "passes/fusion/Passes.h.inc"

/// Turns a module's entries into kernels of tile code, their launches and their buffers.
void addFusionPasses(OpPassManager &passes);

} // namespace nnc
