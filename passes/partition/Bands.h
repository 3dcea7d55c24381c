// A fused tile reads all over a table, so nearly every read misses the L1 cache, and the L2 serves
// few of them a cycle. But where each position on the last axis of the indices reaches only a
// *band* of the table's rows, as a level of a hash grid does, a multiprocessor can keep to one
// band, which fits. That is worth a launch of its own, whose result is stored.
#pragma once

#include "passes/partition/Partition.h"

namespace nnc::fusion {

/// Stores, from a `Bands` group, the one value that is computed from such gathers.
void cutAfterBandedGathers(Partition &partition);

} // namespace nnc::fusion
