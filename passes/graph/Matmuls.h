// Which contractions mixed precision applies to.
#pragma once

#include "dialects/nn/Ops.h"

namespace nnc {

/// Whether `op` is a contraction in which each operand keeps an axis of its own. One with a vector
/// is not, and gains nothing from narrow operands.
inline bool isMatmul(Operation *op) {
  auto contraction = dyn_cast<nn::ContractOp>(op);
  return contraction && llvm::all_of(op->getOperands(), [&](Value operand) {
           return nn::typeOf(operand).getRank() >
                  std::ssize(contraction.getLhsAxes()) + int64_t(contraction.getGroups());
         });
}

} // namespace nnc
