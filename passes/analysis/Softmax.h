// Recognizes the parts of a softmax, such as the sums that can be taken before its maximum is
// known.
#pragma once

#include "dialects/nn/Ops.h"

namespace nnc {

/// If the terms that `sum` adds are proportional to exp(-peak), that peak: `maximum` itself, or 0
/// in place of its -inf. Else null. `sum` is a reduction or a batched matmul along the same rows.
Value peakScaling(Operation *sum, nn::ReduceOp maximum);

/// Whether `value`, perhaps scaled and masked, has its own maximum taken from it, as in a softmax.
bool losesItsMaximum(Value value);

/// If `op` divides a batched matmul of a softmax's exponentials by their total, as attention does,
/// that total. It is finite and at least 1, unless the matmul is NaN.
Value totalDividing(Operation *op);

} // namespace nnc
