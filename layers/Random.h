// Tensors of random numbers. A key is an i32 of shape [], such as `Graph::nextKey` gives. An
// element depends on the key and on its own position, but not on the size of the batch.
#pragma once

#include "layers/Types.h"

namespace nnc::layers {

/// From 0 up to, but not including, 1.
Expr drawUniform(Expr key, ArrayRef<int64_t> shape);
/// Standard normal draws, from two different keys.
Expr drawNormal(Expr radiusKey, Expr angleKey, ArrayRef<int64_t> shape);

/// Zeroes elements with probability `p`, from 0 to 1, and divides the rest by 1 - p. It belongs
/// only in entries that train.
Expr dropout(Expr x, Expr key, double p);

} // namespace nnc::layers
