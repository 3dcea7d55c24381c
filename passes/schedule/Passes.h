// From tile code to the thread code of a GPU. Passes.td describes each pass.
#pragma once

#include "dialects/Support.h"

#include "mlir/Pass/Pass.h"

namespace nnc {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "passes/schedule/Passes.h.inc"

} // namespace nnc
