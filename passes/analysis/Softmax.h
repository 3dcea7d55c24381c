// Recognizes the sums of a softmax, which can be taken before its maximum is known.
#pragma once

#include "dialects/nn/Ops.h"

namespace nnc {

/// If the terms that `sum` adds are proportional to exp(-peak), that peak: `maximum` itself, or 0
/// in place of its -inf. Else null. `sum` is a reduction or a batched matmul along the same rows.
Value peakScaling(Operation *sum, nn::ReduceOp maximum);

} // namespace nnc
