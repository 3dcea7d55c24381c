// A backward pass that is cut in two needs the forward pass's activations on both sides. Where a
// matrix unit computes one again in less time than memory takes to store and load it, the later
// side gets a copy of the layers that made it.
#pragma once

#include "passes/partition/Partition.h"

namespace nnc::fusion {

/// `last` is the last root before a cut, and `first` the first behind it.
void rematerialize(Partition &partition, Operation *last, Operation *first);

} // namespace nnc::fusion
