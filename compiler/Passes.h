// The steps of the pipeline that need a target, as passes for nnc-opt. Passes.td describes each.
#pragma once

#include "dialects/Support.h"

#include "mlir/Pass/Pass.h"

namespace nnc {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "compiler/Passes.h.inc"

} // namespace nnc
