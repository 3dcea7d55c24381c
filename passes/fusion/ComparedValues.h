// The gradient of a maximum, and argmax, look for the elements that equal it. So those must have
// the same bits each time, which is not so for all that is computed twice: drivers fuse a
// multiplication with an addition in one place and not in another.
#pragma once

#include "passes/fusion/Rows.h"

namespace nnc::fusion {

/// Marks the maps that must be computed once and stored, and moves their batch to the front.
void pinComparedValues(nn::EntryOp entry);
bool isPinned(Operation *op);

bool isEquality(Operation *op);

} // namespace nnc::fusion
