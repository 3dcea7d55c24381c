// A training step's update, written as `nn`.
#pragma once

#include "dialects/nn/Expr.h"
#include "dialects/nn/Globals.h"

namespace nnc {

struct Update {
  nn::ObjectiveOp objective;
  SmallVector<std::pair<nn::GlobalOp, nn::Expr>> gradients;
  /// Running statistics, and their new values.
  SmallVector<std::pair<nn::GlobalOp, nn::Expr>> statistics;
  nn::Expr rate;
  /// Whether the step has any rows, as an i1.
  nn::Expr hasRows;
  /// Null unless the precision is f16.
  nn::GlobalOp lossScale;
};

/// Writes the parameters, the optimizer's state and the statistics, unless a gradient or a
/// statistic is not finite, and advances the counters and the loss scale. A step without rows
/// changes nothing.
void emitUpdate(Update update, nn::Globals &globals);

} // namespace nnc
