// Keeps the length of an entry's code in proportion to its ops.
//
// A value with no home is computed anew by each root that reads it, and for each order in which
// views ask for it. Those numbers multiply from one op to the one before: `x + transpose(x)`
// doubles them, and each layer of a DenseNet adds one. So where they pass a bound, the value is
// stored.
#pragma once

#include "passes/partition/Partition.h"

namespace nnc::fusion {

/// Says whether `plan` has such a value.
bool storeRepeatedWork(Partition &partition, const Plan &plan);

} // namespace nnc::fusion
