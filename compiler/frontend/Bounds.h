// The values of inputs that a model cannot take as labels or indices. Kernels read zeros there, so
// hosts check the data instead.
#pragma once

#include "compiler/frontend/Program.h"

#include "llvm/Support/JSON.h"

namespace nnc::frontend {

/// Follows the marks (layers/BoundMarks.h) in the loss and the metrics back to the inputs, and
/// removes all marks. Returns the manifest's `bounds`. Needs valid `nn`.
llvm::json::Array traceBounds(Program &program);

} // namespace nnc::frontend
