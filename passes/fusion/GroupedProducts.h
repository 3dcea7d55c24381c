// Writes the tile code for elements of a contraction with groups.
#pragma once

#include "passes/fusion/Sweeps.h"

namespace nnc::fusion {

/// The elements of `op` at `indices`. Where those lie in one group, with one operand's part down
/// the tile and the other's across it, this is a matrix product, a chunk of terms at a time.
/// Anywhere else each element runs through its own terms.
Value multiplyGroups(KernelContext &kernel, Evaluator &evaluator, nn::ContractOp op,
                     const Indices &indices, const Sizes &sizes);

/// The sweep that `multiplyGroups` would run, if it would.
std::optional<Sweep> sweepOfGroups(KernelContext &kernel, Evaluator &evaluator, nn::ContractOp op,
                                   const Indices &indices, const Sizes &sizes);

} // namespace nnc::fusion
