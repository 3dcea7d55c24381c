// Where the gradient of a weight is computed: in the group of its layer, which holds the sum in
// registers from tile to tile, or by a split-K matmul that reads stored operands.
#pragma once

#include "passes/partition/Partition.h"
#include "passes/tiling/TuningOptions.h"

namespace nnc::fusion {

// All say whether they made a cut.

/// A gradient stays in its group while there are registers for it, and while its partial sums move
/// fewer bytes than storing its operands would. With many rows, the gradients that find no
/// registers take the rest of the backward pass to the next launch.
bool evictWeightGradients(Partition &partition, const Plan &plan, const TuningOption &option);

/// Only the optimizer waits for a weight's gradient. So where split-K matmuls lie in many launches,
/// whose other groups lower their occupancy, moves them to as few as the memory allows: their
/// operands then live longer, but may raise its peak by only a twentieth.
bool gatherWeightGradients(Partition &partition, const Plan &plan);

/// Has the next launch add up partial sums that would otherwise hold much memory until the
/// optimizer runs.
bool addUpPartialsEarly(Partition &partition, const Plan &plan);

} // namespace nnc::fusion
