// Replaces a sum that a check for overflow may read.
#pragma once

#include "dialects/nn/Expr.h"

namespace nnc {

/// Erases `old`, whose readers get `result`. A check reads a sum as it is made, so it gets `sum`,
/// from which `result` comes.
inline void replaceSum(nn::ContractOp old, nn::Expr sum, nn::Expr result) {
  old.getResult().replaceUsesWithIf(
      sum.value(), [](OpOperand &use) { return isa<nn::AllFiniteOp>(use.getOwner()); });
  old.replaceAllUsesWith(result.value());
  old.erase();
}

} // namespace nnc
