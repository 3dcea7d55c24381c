// A plan starts every root as early as it can. Where the backward pass must wait for a sum over the
// batch (the largest cotangent, a count of labels), the forward pass would then run a launch before
// it and store all its activations. Started as late as it can be, it joins the backward pass.
#pragma once

#include "passes/emit/KernelEmitter.h"

namespace nnc::fusion {

/// Adds to `cuts` the latest launch for each root over whole rows, if then less is stored and no
/// launch is added.
void postponeEarlyWork(nn::EntryOp entry, Cuts &cuts);

/// Grouped matmuls that run through the same recomputed values in the same direction share that
/// work if they share a launch, as the gradients of keys and values can. Moves each to the last of
/// them, if no launch is added. Says whether it moved any.
bool alignStreams(nn::EntryOp entry, const Plan &plan, Cuts &cuts);

/// Only the optimizer waits for a weight's gradient. So where those lie in many launches, beside
/// groups that leave room for few workgroups, moves them to one launch after all other matmuls.
/// Their operands then live longer, up to a limit. Says whether it moved any.
bool gatherContractions(const Plan &plan, const Setting &setting, Cuts &cuts);

} // namespace nnc::fusion
