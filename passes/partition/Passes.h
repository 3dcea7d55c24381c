// Cuts entries into fusion groups and launches. Passes.td describes each pass.
#pragma once

#include "dialects/Support.h"

#include "mlir/Pass/PassManager.h"

namespace nnc {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "passes/partition/Passes.h.inc"

} // namespace nnc
