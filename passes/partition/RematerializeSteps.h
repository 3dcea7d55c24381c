// Lets the backward pass of a loop compute each step's activations again, from what the step was
// given, so that the forward pass need not store them.
#pragma once

#include "passes/partition/Partition.h"

namespace nnc::fusion {

/// For loops that are one launch each. It keeps only the cuts that are attached to the entry. False
/// if it finds nothing to compute again.
bool rematerializeSteps(Partition &partition);

} // namespace nnc::fusion
