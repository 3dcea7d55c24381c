// Enlarges images by whole factors.
#pragma once

#include "layers/Image.h"

namespace nnc::layers {

/// `Linear` is PyTorch's with `align_corners=False`, along each dimension in turn.
enum class Interpolation { Nearest, Linear };

/// `scales` has a positive factor for each spatial dimension.
Expr upsample(const Image &image, ArrayRef<int64_t> scales, Interpolation interpolation);

} // namespace nnc::layers
