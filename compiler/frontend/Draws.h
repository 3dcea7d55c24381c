// Tensors of random numbers. An element depends on the key and on its own position, but not on the
// size of the batch.
#pragma once

#include "compiler/frontend/Term.h"

namespace nnc::frontend {

/// 32 random bits in each element. `key` is an i32 of shape [].
Expr drawBits(Expr key, ArrayRef<int64_t> shape);
/// From 0 up to, but not including, 1.
Expr drawUniform(Expr key, ArrayRef<int64_t> shape);
Expr drawNormal(Expr radiusKey, Expr angleKey, ArrayRef<int64_t> shape);

} // namespace nnc::frontend
