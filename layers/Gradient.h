// Derivatives as values of a model, as in a loss on a field's slope.
#pragma once

#include "layers/Types.h"

namespace nnc::layers {

/// The gradient of the sum of `y` with respect to `x`, which is among `sourcesOf(y)`. It is one op
/// until a pass expands it.
inline Expr gradient(Expr y, Expr x) {
  Value seed = expand(y.scalar(1), y.shape()).value();
  auto op = nn::GradOp::create(y.builder(), TypeRange(x.type()), ValueRange(y.value()),
                               ValueRange(seed), ValueRange(x.value()));
  return {y.builder(), op.getResult(0)};
}

} // namespace nnc::layers
