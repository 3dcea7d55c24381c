// Stores tiles in globals, and in their packed copies.
#pragma once

#include "passes/emit/Evaluator.h"

namespace nnc::fusion {

/// Does `write` for the elements at a row-major `position` of its whole tensor.
void storeInGlobal(KernelContext &kernel, Operation *write, Value tile, const Index &position,
                   Value mask);

} // namespace nnc::fusion
