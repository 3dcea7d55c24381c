// Groups are formed with every root as early as it can be. These rules start some later.
#pragma once

#include "passes/partition/Partition.h"

namespace nnc::fusion {

/// Where the backward pass must wait for a sum over the batch, such as a count of labels, the
/// forward pass would run a launch before it and store all its activations. Started as late as it
/// can be, it joins the backward pass. Delays each root over whole rows so, if less is then stored
/// and no launch is added.
void postponeEarlyWork(Partition &partition);

/// Batched matmuls that stream the same recomputed values in the same direction share that work if
/// they share a launch, as the gradients of attention's keys and values can. Moves each to the last
/// of them, if no launch is added. Says whether it moved any.
bool alignStreams(Partition &partition, const Plan &plan);

} // namespace nnc::fusion
