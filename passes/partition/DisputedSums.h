// A value must be the same each time that it is computed, or `x - max(x)` is not 0 at the peak. But
// readers with other tiles may add the terms of a sum in other orders.
#pragma once

#include "passes/emit/SumOrders.h"
#include "passes/partition/Partition.h"

namespace nnc::fusion {

/// Has a sum computed once and stored if anything depends on two copies with different orders.
/// Says whether there was one.
bool storeDisputedSums(Partition &partition, const Plan &plan, const SumOrders &sums);

} // namespace nnc::fusion
