#include "compiler/frontend/functions/Formulas.h"

namespace nnc::frontend {

Shape readAxes(const Term &term, int64_t rank) {
  Shape axes;
  for (const Term &item : term.ifList() ? ArrayRef(*term.ifList()) : ArrayRef(term)) {
    int64_t axis = item.axis(rank);
    if (llvm::is_contained(axes, axis))
      throw ModelError(item.place, "axis {} is listed twice", axis);
    axes.push_back(axis);
  }
  if (axes.empty())
    throw ModelError(term.place, "this list names no axis");
  llvm::sort(axes);
  return axes;
}

Expr spread(Expr reduced, Expr x, ArrayRef<int64_t> axes) {
  return broadcast(reduced, x.shape(), nn::otherAxes(x.rank(), axes));
}

Expr positions(ImplicitLocOpBuilder &builder, ArrayRef<int64_t> shape, int64_t axis) {
  return broadcast(nn::iota(builder, shape[axis]), shape, axis);
}

Expr repeatLast(Expr x, int64_t size) {
  Shape shape(x.shape());
  shape.push_back(size);
  return broadcast(x, shape, axesOf(x));
}

Expr stack(ArrayRef<Expr> parts, int64_t axis) {
  Shape shape(parts.front().shape());
  shape.insert(shape.begin() + axis, 1);
  return nn::concat(llvm::map_to_vector(parts, [&](Expr x) { return reshape(x, shape); }), axis);
}

Expr mean(Trace &trace, Expr x, ArrayRef<int64_t> axes) {
  Expr total = reduce(ReduceKind::Sum, x, axes);
  return total / trace.count(nn::picked(x.shape(), axes));
}

Expr meanOfAll(Trace &trace, Expr x) { return mean(trace, x, axesOf(x)); }

Expr shiftToPeak(Expr x, ArrayRef<int64_t> axes) {
  return x - spread(reduce(ReduceKind::Max, detach(x), axes), x, axes);
}

Expr logSumExp(Expr x, ArrayRef<int64_t> axes) {
  return map(MapKind::Log, reduce(ReduceKind::Sum, map(MapKind::Exp, x), axes));
}

Expr argmax(Expr x, int64_t axis) {
  Expr isPeak = x == spread(reduce(ReduceKind::Max, x, axis), x, axis);
  // NaN is the largest, but equals nothing.
  if (isFloat(x))
    isPeak = isPeak | (x != x);
  Expr position = positions(x.builder(), x.shape(), axis);
  return reduce(ReduceKind::Min, select(isPeak, position, position.scalar(INT32_MAX)), axis);
}

Expr clamp(Expr x, Expr low, Expr high) {
  if (low)
    x = select(x < low, low, x);
  return high ? select(x > high, high, x) : x;
}

} // namespace nnc::frontend
