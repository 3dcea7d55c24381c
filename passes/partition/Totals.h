// Whoever reads a sum over rows adds up its partials. Where the sum goes back into every row, as in
// a batch norm, each tile would do so again.
#pragma once

#include "passes/partition/Partition.h"

namespace nnc::fusion {

/// Stores what is made of sums over many rows, at the place where it is broadcast to a batch.
void storeBroadcastTotals(Partition &partition);

/// A view of the accumulation `sum`, which can be stored as its total. The sum's own place in
/// scratch memory holds its partials, which only checks go on reading.
Operation *totalForAllReaders(Operation *sum);

} // namespace nnc::fusion
