#include "compiler/frontend/Draws.h"

#include "dialects/nn/Random.h"

namespace nnc::frontend {
namespace {

/// Row-major, as if the batch were the first axis.
Expr positionsIn(Expr zero, ArrayRef<int64_t> shape) {
  Shape axes = llvm::to_vector(llvm::seq<int64_t>(std::ssize(shape)));
  if (hasBatch(shape)) {
    int64_t *batch = &axes[shape.take_until(isBatchAxis).size()];
    std::rotate(axes.begin(), batch, batch + 1);
  }
  Expr position = zero;
  for (int64_t axis : axes) {
    Expr along = broadcast(nn::iota(zero.builder(), shape[axis]), shape, axis);
    position = axis == axes.front() ? along : position * double(shape[axis]) + along;
  }
  return position;
}

} // namespace

Expr drawBits(Expr key, ArrayRef<int64_t> shape) {
  return nn::hashBits(key, positionsIn(key.scalar(0), shape));
}

Expr drawUniform(Expr key, ArrayRef<int64_t> shape) {
  return nn::uniformFromBits(drawBits(key, shape));
}

// Box and Muller's transform.
Expr drawNormal(Expr radiusKey, Expr angleKey, ArrayRef<int64_t> shape) {
  Expr radius = map(MapKind::Sqrt, -2 * map(MapKind::Log, 1 - drawUniform(radiusKey, shape)));
  return radius * map(MapKind::CosPi, 2 * drawUniform(angleKey, shape));
}

} // namespace nnc::frontend
