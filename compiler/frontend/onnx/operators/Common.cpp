#include "compiler/frontend/onnx/operators/Common.h"

#include "compiler/frontend/onnx/Importer.h"
#include "compiler/frontend/onnx/Progression.h"
#include "layers/Indexing.h"
#include "layers/Reductions.h"
#include "layers/Views.h"

namespace nnc::frontend::onnx {
namespace {

using namespace nn;

/// A shape as the sizes before its batch axis, that axis, and the sizes after it.
struct AroundBatch {
  explicit AroundBatch(ArrayRef<int64_t> shape) {
    size_t axis = shape.take_until(isBatchAxis).size();
    before = Size::productOf(shape.take_front(axis)).dim();
    batch = shape[axis];
    after = Size::productOf(shape.drop_front(axis + 1)).dim();
  }

  int64_t before, batch, after;
};

/// Takes rows that are in the order [a, b, inner] to the order [b, a, inner].
Expr swapRows(Expr x, int64_t a, int64_t b, int64_t inner) {
  ImplicitLocOpBuilder &builder = x.builder();
  Expr row = iota(builder, x.shape().front()), run = sizeOf(builder, inner);
  Expr outer = map(MapKind::FloorDiv, {row, run}), within = row - outer * run;
  auto sourceIn = [&](int64_t first, int64_t second) {
    Expr rows = sizeOf(builder, first), high = map(MapKind::FloorDiv, {outer, rows});
    return ((outer - high * rows) * sizeOf(builder, second) + high) * run + within;
  };
  return pick(x, 0, sourceIn(a, b), sourceIn(b, a));
}

// In `nn`, a merged axis has the batch outermost. So the rows are put in order by hand.
Expr reshapeAcrossBatch(Expr x, ArrayRef<int64_t> shape) {
  ArrayRef<int64_t> from = x.shape(), to = shape;
  while (from.back() == to.back() && !isBatchAxis(to.back())) {
    from = from.drop_back();
    to = to.drop_back();
  }
  int64_t rows = Size::productOf(from).dim(),
          width = Size::productOf(shape.drop_front(to.size())).dim();
  AroundBatch source(from), target(to);
  x = reshape(
      layers::transpose(reshape(x, {source.before, source.batch, source.after, width}), 0, 1),
      {rows, width});
  if (source.before != 1)
    x = swapRows(x, source.batch, source.before, source.after);
  if (target.before != 1)
    x = swapRows(x, target.before, target.batch, target.after);
  x = reshape(x, {target.batch, target.before, target.after, width});
  return reshape(layers::transpose(x, 0, 1), shape);
}

} // namespace

Expr compacted(Expr x) {
  constexpr int kMostViews = 8;
  // For each long axis of `source`, the axis of `x` that it is.
  Value source = x.value();
  Shape places = longAxes(x.shape());
  size_t count = places.size();
  for (int view = 0; view < kMostViews && isa<BroadcastOp, ReshapeOp>(source.getDefiningOp());
       ++view) {
    Value input = source.getDefiningOp()->getOperand(0);
    ArrayRef<int64_t> before = typeOf(input).getShape(), after = typeOf(source).getShape();
    if (auto repeats = source.getDefiningOp<BroadcastOp>()) {
      Shape kept;
      for (auto [axis, place] : llvm::zip_equal(longAxes(after), places))
        if (llvm::is_contained(repeats.getAxes(), axis))
          kept.push_back(place);
      places = kept;
    } else if (picked(before, longAxes(before)) != picked(after, longAxes(after))) {
      break;
    }
    source = input;
  }
  if (places.size() == count)
    return x;
  Shape shape(x.rank(), 1);
  for (int64_t axis : places)
    shape[axis] = x.shape()[axis];
  return reshape({x.builder(), source}, shape);
}

Tensor elementwise(Call &call, const Formula &formula) {
  Shape shape;
  SmallVector<Expr> operands;
  for (size_t input : llvm::seq(std::max<size_t>(call.inputs(), 1))) {
    const Tensor &x = call.tensor(input);
    std::optional<Shape> both = broadcastShapes(shape, x.shape);
    if (!both)
      call.refuse("the shapes {} and {} do not broadcast", describe(shape), describe(x.shape));
    shape = *both;
    operands.push_back(x.expr ? compacted(x.expr) : scalar(call.builder(), x.element, 0));
  }
  call.require(layers::checkShape(shape));
  Expr y = formula(operands);
  return llvm::is_contained(shape, 0) ? Tensor::empty(shape, y.element()) : expand(y, shape);
}

Tensor reshaped(Call &call, const Tensor &x, ArrayRef<int64_t> shape) {
  call.require(layers::checkShape(shape));
  if (Size::productOf(shape) != Size::productOf(x.shape))
    call.refuse("cannot reshape {} to {}: the numbers of elements differ", describe(x.shape),
                describe(shape));
  if (!x.expr)
    return Tensor::empty(shape, x.element);
  if (ArrayRef(x.shape) == shape)
    return x;
  Expr source = x.unshaped ? x.unshaped : x.expr;
  bool movesBatch =
      hasBatch(shape) && AroundBatch(shape).before != AroundBatch(source.shape()).before;
  Tensor y = movesBatch ? reshapeAcrossBatch(source, shape) : reshape(source, shape);
  y.unshaped = source;
  return y;
}

Expr expanded(Call &call, Expr x, ArrayRef<int64_t> shape) {
  call.require(layers::checkExpand(x, shape));
  return expand(x, shape);
}

Expr alongAxis(Expr line, int64_t axis, int64_t rank) {
  Shape shape(rank, 1);
  shape[axis] = line.shape().front();
  return reshape(line, shape);
}

Expr reflected(Expr indices, Expr size, bool repeatsEdge) {
  Expr period = repeatsEdge ? 2 * size : 2 * size - 2, phase = map(MapKind::Mod, {indices, period});
  return map(MapKind::Min, {phase, period - double(repeatsEdge) - phase});
}

Expr takeAlong(Expr x, Expr indices, int64_t axis) {
  if (isBatchAxis(x.shape()[axis]))
    return pick(x, axis, indices, {});
  return layers::take(x, indices, axis);
}

Expr logSoftmax(Expr x, int64_t axis) {
  Expr shifted = layers::subtractMax(x, axis);
  return shifted - layers::broadcastBack(layers::preciseLogSumExpOfShifted(shifted, axis), x, axis);
}

Expr repeatHeads(Expr x, int64_t axis, int64_t heads) {
  Shape runs(x.shape()), all(x.shape());
  runs.insert(runs.begin() + axis + 1, heads / all[axis]);
  all[axis] = heads;
  return runs[axis + 1] == 1 ? x
                             : reshape(broadcast(x, runs, otherAxes(x.rank() + 1, axis + 1)), all);
}

int64_t fixedSize(const Call &call, Expr x, int64_t axis) {
  call.require(layers::checkStaticAxis(call.op(), x, axis));
  return x.shape()[call.axis(axis, x.rank())];
}

} // namespace nnc::frontend::onnx
