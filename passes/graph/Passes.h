// From `nn` to `nn`: training, gradients, precision and simplification. Passes.td describes each pass.
#pragma once

#include "dialects/Support.h"

#include "mlir/Pass/Pass.h"

namespace nnc {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "passes/graph/Passes.h.inc"

} // namespace nnc
