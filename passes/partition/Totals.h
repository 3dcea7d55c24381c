// Whoever reads a sum over the batch adds up its parts. Where the sum goes back into every row, as
// in a batch norm, each tile would do so again.
#pragma once

#include "passes/emit/KernelEmitter.h"

namespace nnc::fusion {

/// Stores what is made of sums over many rows, at the place where it is broadcast to a batch.
void storeBroadcastTotals(nn::EntryOp entry, const Setting &setting, Cuts &cuts);

} // namespace nnc::fusion
