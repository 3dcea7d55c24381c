#include "layers/Views.h"

namespace nnc::layers {
namespace {

// A row of the batch must stay in one piece, so the axes before the batch must hold as many
// elements as they did.
Check checkRowsStayWhole(Expr x, ArrayRef<int64_t> shape) {
  if (hasBatch(shape) && Size::productOf(shape.take_until(isBatchAxis)) !=
                             Size::productOf(x.shape().take_until(isBatchAxis)))
    return Problem("",
                   "cannot reshape {} to {}: the batch axis can be merged only with the axes "
                   "after it, and transpose or permute moves it",
                   describe(x.shape()), describe(shape));
  return {};
}

Shape flattenedShape(Expr x, int64_t start) {
  ArrayRef<int64_t> merged = x.shape().drop_front(start);
  Shape shape(x.shape().take_front(start));
  shape.push_back(Size::productOf(merged).dim());
  return shape;
}

} // namespace

Check checkReshape(Expr x, ArrayRef<int64_t> shape) {
  Shape complete = completeShape(x, shape);
  bool sameCount = Size::productOf(complete) == Size::productOf(x.shape());
  if (!sameCount && hasBatch(complete) && !hasBatch(shape))
    return Problem("shape", "cannot reshape {} to {}: -1 must come to a whole multiple of 'batch'",
                   describe(x.shape()), describe(shape));
  if (Check problem = checkShape(complete)) {
    problem->argument = "shape";
    return problem;
  }
  if (!sameCount || hasBatch(complete) != hasBatch(x.shape()))
    return Problem("shape", "cannot reshape {} to {}: the numbers of elements differ",
                   describe(x.shape()), describe(shape));
  return checkRowsStayWhole(x, complete);
}

// Cancels equal sizes first, since a division takes only one term.
std::optional<Size> sizeLeftBy(ArrayRef<int64_t> shape, ArrayRef<int64_t> whole) {
  Shape above(whole), below;
  for (int64_t size : shape)
    if (int64_t *same = llvm::find(above, size); same != above.end())
      above.erase(same);
    else if (size != -1)
      below.push_back(size);
  return Size::productOf(above).exactlyOver(Size::productOf(below));
}

Shape completeShape(Expr x, ArrayRef<int64_t> shape) {
  Shape complete(shape);
  if (int64_t *open = llvm::find(complete, -1); open != complete.end()) {
    *open = 1;
    int64_t rest = std::max<int64_t>(staticElements(x.shape()) / staticElements(complete), 1);
    *open = hasBatch(x.shape()) && !hasBatch(shape) ? batchTimes(rest) : rest;
    if (std::optional<Size> left = sizeLeftBy(shape, x.shape()))
      *open = left->dim();
  }
  return complete;
}

Check checkFlatten(Expr x, int64_t start) {
  return checkRowsStayWhole(x, flattenedShape(x, start));
}

Expr flatten(Expr x, int64_t start) { return reshape(x, flattenedShape(x, start)); }

Check checkPermute(Expr x, ArrayRef<int64_t> axes) {
  if (!std::ranges::is_permutation(axes, axesOf(x)))
    return Problem("axes", "'axes' must list each axis of {} once", describe(x.shape()));
  return {};
}

Expr transpose(Expr x, int64_t a, int64_t b) {
  Shape axes = axesOf(x);
  std::swap(axes[a], axes[b]);
  return permute(x, axes);
}

Expr flip(Expr x, int64_t axis) {
  int64_t size = x.shape()[axis];
  return size != 1 ? slice(x, axis, Size(size) - 1, size, -1) : x;
}

Check checkExpand(Expr x, ArrayRef<int64_t> shape) {
  if (nn::broadcastShapes(x.shape(), shape) != Shape(shape))
    return Problem("shape", "cannot expand {} to {}: only a size of 1 can grow",
                   describe(x.shape()), describe(shape));
  return {};
}

Expr repeatLast(Expr x, int64_t size) {
  Shape shape(x.shape());
  shape.push_back(size);
  return broadcast(x, shape, axesOf(x));
}

Check checkConcat(Expr first, Expr part, int64_t axis) {
  Shape shape(part.shape());
  if (part.rank() == first.rank())
    shape[axis] = first.shape()[axis];
  if (ArrayRef(shape) != first.shape())
    return Problem("", "cannot concat the shapes {} and {}: they must be equal but for axis {}",
                   describe(first.shape()), describe(part.shape()), axis);
  return {};
}

Check checkStack(Expr first, Expr part) {
  if (part.shape() != first.shape())
    return Problem("", "cannot stack the shapes {} and {}: they must be equal",
                   describe(first.shape()), describe(part.shape()));
  return {};
}

Expr stack(ArrayRef<Expr> parts, int64_t axis) {
  Shape shape(parts.front().shape());
  shape.insert(shape.begin() + axis, 1);
  return nn::concat(llvm::map_to_vector(parts, [&](Expr x) { return reshape(x, shape); }), axis);
}

Check checkPixelShuffle(StringRef layer, Expr x, int64_t scale) {
  if (x.rank() != 4 || hasBatch(x.shape().drop_front()) || nn::isRunTime(x.shape()[1]) ||
      x.shape()[1] % (scale * scale) != 0)
    return Problem("",
                   "'{}' needs [batch, channels, height, width] with channels a multiple of {}, "
                   "but is given {}",
                   layer, scale * scale, describe(x.shape()));
  return {};
}

Expr pixelShuffle(Expr x, int64_t scale) {
  int64_t images = x.shape()[0], channels = x.shape()[1] / (scale * scale);
  int64_t height = x.shape()[2], width = x.shape()[3];
  Expr cells = reshape(x, {images, channels, scale, scale, height, width});
  return reshape(permute(cells, {0, 1, 4, 2, 5, 3}),
                 {images, channels, (Size(height) * scale).dim(), (Size(width) * scale).dim()});
}

} // namespace nnc::layers
