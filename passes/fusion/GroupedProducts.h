// Writes the tile code for elements of a contraction with groups.
#pragma once

#include "passes/fusion/Evaluator.h"

namespace nnc::fusion {

/// The elements of `op` at `indices`. Where those lie in one group, with one operand's part down
/// the tile and the other's across it, this is a matrix product, `chunk` terms at a time. Anywhere
/// else each element runs through its own terms.
Value multiplyGroups(KernelContext &kernel, Evaluator &evaluator, nn::ContractOp op,
                     const Indices &indices, int64_t chunk);

} // namespace nnc::fusion
