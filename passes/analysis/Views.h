// The views that only change the indices of an element.
#pragma once

#include "passes/analysis/Index.h"

namespace nnc::fusion {

/// The indices in the operand of `op` of the element at `indices` in its result. None unless `op`
/// is a reshape, a broadcast, a permutation or a slice.
std::optional<Indices> throughView(Operation *op, Indices indices);

} // namespace nnc::fusion
