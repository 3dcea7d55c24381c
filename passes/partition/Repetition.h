// Keeps the length of an entry's code in proportion to its ops.
//
// A value with no place is computed anew by each root that reads it, and for each order in which
// views ask for it. Those numbers multiply from one op to the one before: `x + transpose(x)`
// doubles them, and each layer of a DenseNet adds one. So where they pass a bound, the value is
// stored.
#pragma once

#include "passes/plan/Plan.h"

namespace nnc::fusion {

/// Adds such values to `cuts.stored`. False if `plan` has none, and so still holds.
bool storeRepeatedWork(nn::EntryOp entry, const Plan &plan, Cuts &cuts);

} // namespace nnc::fusion
