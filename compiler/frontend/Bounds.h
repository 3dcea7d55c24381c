// The values of inputs that a model cannot take as labels or indices. Kernels read zeros there, so
// hosts check the data instead.
#pragma once

#include "compiler/frontend/Program.h"

#include "llvm/Support/JSON.h"

namespace nnc::frontend {

/// `OneHot` is a label, unless the model's outputs take it as a feature.
enum class Bounded { Label, Index, OneHot };

/// Says that the last operand of the op behind `result` should be less than `count`. Returns
/// `result`.
Expr markBound(Expr result, Bounded use, int64_t count);

/// Follows the marks in the loss and the metrics back to the inputs, and removes all marks. Returns
/// the manifest's `bounds`. Needs valid `nn`.
llvm::json::Array traceBounds(Program &program);

} // namespace nnc::frontend
