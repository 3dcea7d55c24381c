// From an `nn` entry to a function for one sample. Passes.td describes each pass.
#pragma once

#include "dialects/sample/Ops.h"
#include "passes/sample/Vectors.h"

#include "mlir/Pass/Pass.h"

namespace nnc {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "passes/sample/Passes.h.inc"

/// Replaces the entry with the label `entry` by a `sample.function`. `passes` runs on the module.
void addSamplePasses(OpPassManager &passes, StringRef entry, sample::Vectors vectors);

} // namespace nnc
