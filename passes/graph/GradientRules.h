// The gradient of each op of `nn`, in terms of `nn`.
#pragma once

#include "dialects/nn/Expr.h"

namespace nnc {

/// The gradient with respect to the float `operand`, given `dy` for its op's result. Null stands
/// for zero. Fails if the op has no rule.
FailureOr<nn::Expr> operandGradient(OpOperand &operand, nn::Expr dy);

} // namespace nnc
