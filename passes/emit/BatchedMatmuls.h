// Writes the tile code for elements of a contraction with groups.
#pragma once

#include "passes/emit/Streams.h"

namespace nnc::fusion {

/// The elements of `op` at `indices`. Where those lie in one group, with one operand's part down
/// the tile and the other's across it, this is a matrix matmul, a chunk of terms at a time.
/// Anywhere else each element runs through its own terms.
Value multiplyBatched(KernelContext &kernel, Evaluator &evaluator, nn::ContractOp op,
                     const Indices &indices, const Tiling &tiling);

/// The stream that `multiplyBatched` would run, if it would.
std::optional<Stream> streamOfBatched(KernelContext &kernel, Evaluator &evaluator, nn::ContractOp op,
                                   const Indices &indices, const Tiling &tiling);

} // namespace nnc::fusion
