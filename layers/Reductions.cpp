#include "layers/Reductions.h"

#include "layers/Generators.h"
#include "layers/Views.h"

namespace nnc::layers {
namespace {

/// Multiplies one half of a static axis by the other, until one element is left, and drops the
/// axis.
Expr multiplyHalves(Expr x, int64_t axis) {
  for (int64_t size = x.shape()[axis]; size > 1; size = x.shape()[axis]) {
    int64_t half = ceilDiv(size, 2);
    Expr first = slice(x, axis, 0, half);
    x = first * pad(slice(x, axis, half, size - half), axis, 0, 2 * half - size, 1);
  }
  return reshape(x, nn::picked(x.shape(), nn::otherAxes(x.rank(), axis)));
}

/// `x`, as the result of a reduction. Whoever reads a map computes it again, so the code for a tree
/// of maps alone would grow with its leaves.
Expr computedOnce(Expr x) {
  Expr twice = repeatLast(x, 2), isFirst = nn::iota(x.builder(), 2) == 0;
  return reduce(ReduceKind::Sum, select(isFirst, twice, x.scalar(-0.0)), x.rank());
}

Expr productAlong(Expr x, int64_t axis) {
  constexpr int64_t kBlock = 32;
  int64_t longest = nn::isDynamic(x.shape()[axis]) ? kMaxElements : x.shape()[axis];
  for (; longest > kBlock; longest = ceilDiv(longest, kBlock)) {
    nn::Size size = x.shape()[axis], padding = (size + (kBlock - 1)) / kBlock * kBlock - size;
    x = computedOnce(multiplyHalves(inBlocks(pad(x, axis, 0, padding, 1), axis, kBlock), axis + 1));
  }
  return multiplyHalves(pad(x, axis, 0, nn::Size(longest) - x.shape()[axis], 1), axis);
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

Expr preciseLogSumExpOfShifted(Expr x, ArrayRef<int64_t> axes) {
  Expr ones = toFloat(x == 0), rest = reduce(ReduceKind::Sum, map(MapKind::Exp, x) - ones, axes);
  return map(MapKind::Log1p, rest + (reduce(ReduceKind::Sum, ones, axes) - 1));
}

Expr logSumExp(Expr x, ArrayRef<int64_t> axes) {
  Expr peak = reduce(ReduceKind::Max, detach(x), axes);
  // An infinite peak is the answer, and subtracting it would give NaN.
  peak = select(map(MapKind::Abs, peak) == INFINITY, peak.scalar(0), peak);
  return logSumExpOfShifted(x - broadcastBack(peak, x, axes), axes) + peak;
}

Expr positionOfExtreme(ReduceKind kind, Expr x, int64_t axis) {
  Expr isPeak = x == broadcastBack(reduce(kind, x, axis), x, axis);
  // NaN wins, but equals nothing.
  if (isFloat(x))
    isPeak = isPeak | (x != x);
  Expr position = positions(x.builder(), x.shape(), axis);
  return reduce(ReduceKind::Min, select(isPeak, position, position.scalar(INT32_MAX)), axis);
}

Expr product(Expr x, ArrayRef<int64_t> axes) {
  for (int64_t axis : llvm::reverse(axes))
    x = axis == axes.back() ? productAlong(x, axis) : productAlong(computedOnce(x), axis);
  return x;
}

} // namespace nnc::layers
