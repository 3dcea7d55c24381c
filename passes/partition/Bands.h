// A fused tile reads all over a table, so nearly every read misses the first cache, and the second
// serves few of them a cycle. But where each position on the last axis of the indices reaches only
// a band of the table, a multiprocessor can keep to one band, which fits. That is worth a launch of
// its own, whose result is stored.
#pragma once

#include "passes/emit/KernelEmitter.h"

namespace nnc::fusion {

/// Gives the values that are computed from such gathers, where one stands for many, to
/// `cuts.banded`.
void cutAfterBandedGathers(nn::EntryOp entry, const Setting &setting, Cuts &cuts);

} // namespace nnc::fusion
