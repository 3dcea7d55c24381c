#include "layers/Activations.h"

#include "layers/Reductions.h"

namespace nnc::layers {

Expr silu(Expr x) { return x * map(MapKind::Sigmoid, x); }

Expr leakyRelu(Expr x, double slope) {
  Expr positive = x > 0;
  return select(positive, x, x * slope);
}

Expr elu(Expr x, double alpha) {
  Expr positive = x > 0;
  // The side that is not taken must not overflow, or its gradient would be 0 * inf.
  Expr negative = map(MapKind::Expm1, select(positive, x.scalar(0), x));
  return select(positive, x, negative * alpha);
}

Expr gelu(Expr x) { return x * map(MapKind::NormalCdf, x); }

// (1 + tanh(z)) / 2 is sigmoid(2 z), which takes half the instructions.
Expr geluTanh(Expr x) {
  constexpr double kSlope = 2 * llvm::numbers::sqrt2 * llvm::numbers::inv_sqrtpi;
  return x * map(MapKind::Sigmoid, x * (kSlope + kSlope * 0.044715 * (x * x)));
}

Expr softmax(Expr x, int64_t axis) {
  Expr weights = map(MapKind::Exp, subtractMax(x, axis));
  return weights / broadcastBack(reduce(ReduceKind::Sum, weights, axis), x, axis);
}

Expr logSoftmax(Expr x, int64_t axis) {
  Expr shifted = subtractMax(x, axis);
  return shifted - broadcastBack(logSumExpOfShifted(shifted, axis), x, axis);
}

} // namespace nnc::layers
