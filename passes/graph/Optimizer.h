// A training step's update, written as `nn`.
#pragma once

#include "passes/graph/LossScale.h"

namespace nnc {

struct Update {
  nn::ObjectiveOp objective;
  SmallVector<std::pair<nn::GlobalOp, nn::Expr>> gradients;
  /// Running statistics, and their new values.
  SmallVector<std::pair<nn::GlobalOp, nn::Expr>> statistics;
  nn::Expr rate;
  /// Whether the step has rows and a good rate, as an i1.
  nn::Expr isDue;
};

/// Writes the parameters, the optimizer's state and the statistics, unless a gradient or a
/// statistic is not finite, and advances the counters. A step that is not due
/// changes nothing.
Outcome emitUpdate(Update update, nn::Globals &globals);

} // namespace nnc
