// A plan starts every step as early as it can. Where the backward pass must wait for a sum over the
// batch (the largest cotangent, a count of labels), the forward pass would then run a launch before
// it and store all its activations. Started as late as it can be, it joins the backward pass.
#pragma once

#include "passes/fusion/Plan.h"

namespace nnc::fusion {

/// Adds to `cuts` the latest launch for each step over whole rows, if then less is stored and no
/// launch is added.
void postponeEarlyWork(nn::EntryOp entry, Cuts &cuts);

} // namespace nnc::fusion
