#include "layers/Indexing.h"

#include "layers/BoundMarks.h"
#include "layers/Generators.h"
#include "layers/Views.h"

namespace nnc::layers {

SliceRange SliceRange::within(int64_t size, int64_t start, int64_t stop, int64_t step) {
  auto position = [&](int64_t index) {
    return std::clamp<int64_t>(index < 0 ? index + size : index, 0, size);
  };
  int64_t length = std::max<int64_t>(position(stop) - position(start), 0);
  return {position(start), ceilDiv(length, step), step};
}

Expr takeRange(Expr x, SliceRange range, int64_t axis) {
  return slice(x, axis, range.start, range.count, range.count == 1 ? 1 : range.step);
}

Expr take(Expr x, Expr indices, int64_t axis) {
  Shape shape(x.shape().take_front(axis));
  llvm::append_range(shape, indices.shape());
  return gather(x, expand(indices, shape), axis);
}

Expr takeKnown(Expr x, ArrayRef<int32_t> positions, int64_t axis) {
  // A few slices are views, whose gradient needs no scatter.
  constexpr size_t kMostSlices = 16;
  if (positions.size() > kMostSlices)
    return take(x, constant(x.builder(), std::ssize(positions), positions), axis);
  SmallVector<Expr> parts;
  for (int32_t position : positions)
    parts.push_back(slice(x, axis, position, 1));
  return concat(parts, axis);
}

Check checkGatherElements(Expr x, Expr i, int64_t axis) {
  auto fits = [&](int64_t other) {
    int64_t wanted = i.shape()[other], size = x.shape()[other];
    return wanted == size || (!hasBatch({wanted, size}) && wanted < size);
  };
  if (i.rank() != x.rank() || !llvm::all_of(nn::otherAxes(x.rank(), axis), fits))
    return Problem("",
                   "'i' has shape {} and 'x' has shape {}; 'i' needs as many axes, and but for "
                   "axis {} none may be longer",
                   describe(i.shape()), describe(x.shape()), axis);
  return {};
}

Expr gatherElements(Expr x, Expr i, int64_t axis) {
  Shape order = nn::otherAxes(x.rank(), axis);
  for (int64_t other : order)
    x = slice(x, other, 0, i.shape()[other]);
  order.push_back(axis);
  Expr table = permute(x, order), indices = permute(i, order);
  return permute(gather(table, indices, x.rank() - 1), nn::inverted(order));
}

Expr embedding(Expr table, Expr indices) {
  return markBound(gather(table, indices), Bounded::Index, table.shape().front());
}

Expr oneHot(Expr indices, int64_t classes) {
  Expr wanted = repeatLast(indices, classes);
  Expr isWanted = positions(indices.builder(), wanted.shape(), indices.rank()) == wanted;
  return toFloat(markBound(isWanted, Bounded::OneHot, classes));
}

} // namespace nnc::layers
