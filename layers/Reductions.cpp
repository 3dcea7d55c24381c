#include "layers/Reductions.h"

#include "layers/Generators.h"
#include "layers/Shapes.h"

namespace nnc::layers {
namespace {

// A cumulative sum whose cost is the square of the axis's size. It selects its terms, because a
// matmul with a triangle of ones would multiply a later infinity by 0, and make earlier sums NaN.
Expr sumPredecessors(Expr x, int64_t axis, bool exclusive) {
  Shape shape(x.shape());
  shape.insert(shape.begin() + axis, x.shape()[axis]);
  Expr to = positions(x.builder(), shape, axis), from = positions(x.builder(), shape, axis + 1);
  Expr terms = broadcast(x, shape, nn::otherAxes(x.rank() + 1, axis));
  return reduce(ReduceKind::Sum, select(exclusive ? from < to : from <= to, terms, x.scalar(0)),
                axis + 1);
}

} // namespace

Expr keepAxes(Expr reduced, Expr x, ArrayRef<int64_t> axes) {
  Shape kept(x.shape());
  for (int64_t axis : axes)
    kept[axis] = 1;
  return reshape(reduced, kept);
}

Expr broadcastBack(Expr reduced, Expr x, ArrayRef<int64_t> axes) {
  return broadcast(reduced, x.shape(), nn::otherAxes(x.rank(), axes));
}

// Dividing after the sum lets the sum fuse with the ops that make its terms.
Expr mean(Graph &graph, Expr x, ArrayRef<int64_t> axes) {
  Expr total = reduce(ReduceKind::Sum, x, axes);
  return total / graph.count(nn::picked(x.shape(), axes));
}

Expr meanOfAll(Graph &graph, Expr x) { return mean(graph, x, axesOf(x)); }

Expr variance(Graph &graph, Expr x, ArrayRef<int64_t> axes, double correction) {
  Expr centred = x - broadcastBack(mean(graph, x, axes), x, axes);
  Expr freedom = graph.count(nn::picked(x.shape(), axes)) - correction;
  return reduce(ReduceKind::Sum, centred * centred, axes) / map(MapKind::Relu, freedom);
}

Expr subtractMax(Expr x, ArrayRef<int64_t> axes) {
  return x - broadcastBack(reduce(ReduceKind::Max, detach(x), axes), x, axes);
}

Expr logSumExpOfShifted(Expr x, ArrayRef<int64_t> axes) {
  return map(MapKind::Log, reduce(ReduceKind::Sum, map(MapKind::Exp, x), axes));
}

Expr logSumExp(Expr x, ArrayRef<int64_t> axes) {
  Expr peak = reduce(ReduceKind::Max, detach(x), axes);
  // An infinite peak is the answer, and subtracting it would give NaN.
  peak = select(map(MapKind::Abs, peak) == INFINITY, peak.scalar(0), peak);
  return logSumExpOfShifted(x - broadcastBack(peak, x, axes), axes) + peak;
}

Expr argmax(Expr x, int64_t axis) {
  Expr isPeak = x == broadcastBack(reduce(ReduceKind::Max, x, axis), x, axis);
  // NaN is the largest, but equals nothing.
  if (isFloat(x))
    isPeak = isPeak | (x != x);
  Expr position = positions(x.builder(), x.shape(), axis);
  return reduce(ReduceKind::Min, select(isPeak, position, position.scalar(INT32_MAX)), axis);
}

// Sums within blocks, and adds to each the total of the blocks before it.
Expr cumulativeSum(Expr x, int64_t axis, bool exclusive) {
  constexpr int64_t kBlock = 16;
  int64_t size = x.shape()[axis];
  if (size <= 2 * kBlock)
    return sumPredecessors(x, axis, exclusive);
  Expr padded = pad(x, axis, 0, roundUp(size, kBlock) - size);
  Shape shape(x.shape());
  shape[axis] = kBlock;
  shape.insert(shape.begin() + axis, ceilDiv(size, kBlock));
  Expr blocks = reshape(padded, shape);
  Expr before = cumulativeSum(reduce(ReduceKind::Sum, blocks, axis + 1), axis, true);
  Expr within = sumPredecessors(blocks, axis + 1, exclusive);
  Expr sums = within + broadcastBack(before, blocks, axis + 1);
  return slice(reshape(sums, padded.shape()), axis, 0, size);
}

} // namespace nnc::layers
