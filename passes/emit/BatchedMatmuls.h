// Writes the tile code for elements of a batched matmul, such as attention's.
#pragma once

#include "passes/emit/Streams.h"

namespace nnc::fusion {

/// The elements of `op` at `indices`. Where those lie in one matrix, and the tile's rows come from
/// one operand and its columns from the other, this is a `tile.dot` for each chunk of K. Anywhere
/// else each element loops over its own terms.
Value multiplyBatched(KernelContext &kernel, Evaluator &evaluator, nn::ContractOp op,
                      const Indices &indices, const Tiling &tiling);

/// The loop over chunks of K that `multiplyBatched` would emit; none if it needs no such loop.
std::optional<Stream> streamOfBatched(KernelContext &kernel, Evaluator &evaluator,
                                      nn::ContractOp op, const Indices &indices,
                                      const Tiling &tiling);

} // namespace nnc::fusion
