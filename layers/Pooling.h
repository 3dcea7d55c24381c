// Pools. Their window passes `checkPoolPadding` and `checkWindow`.
#pragma once

#include "layers/Graph.h"
#include "layers/Image.h"

namespace nnc::layers {

/// That the padding is at most half of the kernel, so that no window holds only padding.
[[nodiscard]] Check checkPoolPadding(ArrayRef<int64_t> kernel, ArrayRef<int64_t> padding);

/// The first of equal elements gets the gradient.
Expr maxPool(const Image &image, const Window &window);
/// Padding counts as zeros.
Expr averagePool(Graph &graph, const Image &image, const Window &window);

} // namespace nnc::layers
