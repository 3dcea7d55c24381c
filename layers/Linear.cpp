#include "layers/Linear.h"

#include "layers/Views.h"

namespace nnc::layers {
namespace {

/// The axis of the right operand that a matmul sums over.
int64_t summedAxisOf(Expr b) { return std::max<int64_t>(b.rank() - 2, 0); }

std::optional<Shape> leadingShape(Expr a, Expr b) {
  return nn::broadcastShapes(a.shape().drop_back(2), b.shape().drop_back(2));
}

} // namespace

Check checkMatmul(Expr a, Expr b) {
  auto refuse = [&](StringRef reason) {
    return Problem("", "cannot multiply the shapes {} and {}: {}", describe(a.shape()),
                   describe(b.shape()), reason);
  };
  if (a.shape().back() != b.shape()[summedAxisOf(b)])
    return refuse("the columns of the first must match the rows of the second");
  if (a.rank() > 2 && b.rank() > 2 && !leadingShape(a, b))
    return refuse("their leading axes do not broadcast");
  return {};
}

Expr matmul(Expr a, Expr b) {
  int64_t aAxis = a.rank() - 1, bAxis = summedAxisOf(b);
  if (b.rank() <= 2 || a.rank() == 1)
    return contract(a, aAxis, b, bAxis);
  // (b^T a^T)^T keeps the leading axes of `b` in front without repeating `a`.
  if (a.rank() == 2)
    return transpose(contract(b, bAxis, a, aAxis), bAxis, bAxis + 1);

  Shape leading = *leadingShape(a, b);
  auto stretch = [&](Expr x) {
    Shape shape = leading;
    llvm::append_range(shape, x.shape().take_back(2));
    return expand(x, shape);
  };
  Expr lhs = stretch(a), rhs = stretch(b);
  int64_t batchedAxes = std::ssize(leading);
  return contract(lhs, batchedAxes + 1, rhs, batchedAxes, batchedAxes);
}

Expr linear(Expr x, Expr weight) { return contract(x, x.rank() - 1, weight, 1); }

Expr scaleBy(Expr x, Expr weight, int64_t axis) { return x * broadcast(weight, x.shape(), axis); }

Expr addBias(Expr x, Expr bias, int64_t axis) { return x + broadcast(bias, x.shape(), axis); }

} // namespace nnc::layers
