// From tile code to the vector loops of a CPU. Passes.td describes each pass.
#pragma once

#include "dialects/thread/Ops.h"

#include "mlir/Pass/Pass.h"

namespace nnc {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "passes/loops/Passes.h.inc"

/// Lowers the tile code of every kernel to thread code for a CPU. `passes` runs on the module.
void addLoopsPasses(OpPassManager &passes);

} // namespace nnc
