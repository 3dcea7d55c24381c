// From thread code to thread code. Passes.td describes each pass.
#pragma once

#include "dialects/Support.h"

#include "mlir/Pass/Pass.h"

namespace nnc {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "passes/thread/Passes.h.inc"

} // namespace nnc
