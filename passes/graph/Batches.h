// How `fit` walks through a data set that lives on the device.
#pragma once

#include "dialects/nn/Expr.h"
#include "dialects/nn/Globals.h"

namespace nnc {

struct Batch {
  /// Of shape [].
  nn::Expr size;
  /// The data set's rows, of shape [batch].
  nn::Expr rows;
};

/// Emits the choice of the next batch, and advances `cursor` and `epoch`.
Batch takeNextBatch(ImplicitLocOpBuilder &builder, nn::Globals &globals);

/// The batch that a module's kernels are tuned for.
int64_t tunedBatchOf(ModuleOp module);

} // namespace nnc
