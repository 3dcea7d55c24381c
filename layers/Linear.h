// Matmuls, and the scale and bias that may follow one or a normalization.
#pragma once

#include "layers/Shapes.h"

namespace nnc::layers {

/// Both operands have at least one axis.
[[nodiscard]] Check checkMatmul(Expr a, Expr b);
/// NumPy's `matmul`: an operand may be a vector, and leading axes broadcast.
Expr matmul(Expr a, Expr b);

/// [..., inputs] times the transpose of a `weight` of [units, inputs].
Expr linear(Expr x, Expr weight);

/// `weight` and `bias` have one element for each position along `axis`.
Expr scaleBy(Expr x, Expr weight, int64_t axis);
Expr addBias(Expr x, Expr bias, int64_t axis);

} // namespace nnc::layers
