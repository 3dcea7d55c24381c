// A backward pass that is cut in two needs the forward pass's activations on both sides. Where a
// matrix unit makes one again in less time than memory takes to store and load it, the later side
// gets a copy of the layers that made it.
#pragma once

#include "passes/plan/Plan.h"

namespace nnc::fusion {

/// `first` is the first root behind a cut in `cuts`, and `last` the last before it. Adds the copies
/// to `entry`, and their places to `cuts`.
void rematerialize(nn::EntryOp entry, Cuts &cuts, Operation *last, Operation *first);

} // namespace nnc::fusion
