// Evaluates an expression for many values of one number at once.
#pragma once

#include "dialects/nn/Expr.h"

namespace nnc {

/// The ops that `result` is computed by, in the order of their block.
SmallVector<Operation *> opsBehind(Value result);

/// Copies the ops behind `result`, which hold no batch, so that the global `variable` of shape []
/// takes each of `values` in turn. That gives `result` a first axis, as long as `values`.
nn::Expr vectorize(Value result, nn::GlobalOp variable, nn::Expr values);

} // namespace nnc
