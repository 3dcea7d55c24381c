// Reverse-mode differentiation of straight-line `nn`.
#pragma once

#include "passes/graph/Cotangent.h"

namespace nnc {

struct Seed {
  Value value;
  Cotangent cotangent;
};

/// Emits the gradient, with respect to each source, of the sum of all seeded values times their
/// cotangents. All of these stand before the builder's insertion point, in its block. A gradient is
/// null where no seeded value is computed from the source.
///
/// Where a gradient passes from a number to a tensor, as from a loss to its terms, the tensor
/// starts as `scale` (1 if null). The results are unscaled.
FailureOr<SmallVector<nn::Expr>> differentiate(ImplicitLocOpBuilder &builder, ArrayRef<Seed> seeds,
                                               ValueRange sources, nn::Expr scale = {});

/// `gradient`, or zeros of the given shape if it is null.
nn::Expr orZeros(ImplicitLocOpBuilder &builder, nn::Expr gradient, ArrayRef<int64_t> shape);

} // namespace nnc
