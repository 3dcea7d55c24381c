// Gives every tensor in device memory a buffer and an offset. Passes.td describes each pass.
#pragma once

#include "dialects/Support.h"

#include "mlir/Pass/PassManager.h"

namespace nnc {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "passes/memory/Passes.h.inc"

} // namespace nnc
