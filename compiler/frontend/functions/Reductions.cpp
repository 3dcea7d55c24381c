#include "compiler/frontend/functions/Formulas.h"
#include "compiler/frontend/functions/Functions.h"

namespace nnc::frontend {
namespace {

using Formula = std::function<Expr(Call &, Expr, ArrayRef<int64_t>)>;

// Gives `formula` the arguments `axis` and `keepdims`.
auto reduction(const Formula &formula) {
  return [=](Call &call) {
    Expr x = widen(call.tensor("x"));
    Shape axes = call.has("axis") ? readAxes(call.term("axis"), x.rank()) : axesOf(x);
    Expr result = formula(call, x, axes);
    Shape kept(x.shape());
    for (int64_t axis : axes)
      kept[axis] = 1;
    return call.boolean("keepdims") ? reshape(result, kept) : result;
  };
}

auto primitive(ReduceKind kind) {
  return reduction([=](Call &, Expr x, ArrayRef<int64_t> axes) { return reduce(kind, x, axes); });
}

Expr average(Call &call, Expr x, ArrayRef<int64_t> axes) {
  return mean(call.trace(), toFloat(x), axes);
}

Expr variance(Call &call, Expr x, ArrayRef<int64_t> axes) {
  x = toFloat(x);
  Expr centred = x - spread(mean(call.trace(), x, axes), x, axes);
  Expr freedom = call.trace().count(nn::picked(x.shape(), axes)) - call.number("correction");
  return reduce(ReduceKind::Sum, centred * centred, axes) / map(MapKind::Relu, freedom);
}

Expr stableLogSumExp(Call &, Expr x, ArrayRef<int64_t> axes) {
  x = toFloat(x);
  Expr peak = reduce(ReduceKind::Max, detach(x), axes);
  // An infinite peak is the answer, and subtracting it would give NaN.
  peak = select(map(MapKind::Abs, peak) == INFINITY, peak.scalar(0), peak);
  return logSumExp(x - spread(peak, x, axes), axes) + peak;
}

Term buildArgmax(Call &call) {
  Expr x = widen(call.tensor("x"));
  return argmax(x, call.term("axis").axis(x.rank()));
}

// Sums each position's predecessors, at a cost that is the square of the axis's size. A product
// with a triangle of ones would let an infinity reach the sums before it.
Expr sumPredecessors(Expr x, int64_t axis, bool exclusive) {
  Shape shape(x.shape());
  shape.insert(shape.begin() + axis, x.shape()[axis]);
  Expr to = positions(x.builder(), shape, axis), from = positions(x.builder(), shape, axis + 1);
  Expr terms = broadcast(x, shape, nn::otherAxes(x.rank() + 1, axis));
  return reduce(ReduceKind::Sum, select(exclusive ? from < to : from <= to, terms, x.scalar(0)),
                axis + 1);
}

// Sums within blocks, and adds to each the total of the blocks before it.
Expr runningSums(Expr x, int64_t axis, bool exclusive) {
  constexpr int64_t kBlock = 16;
  int64_t size = x.shape()[axis];
  if (size <= 2 * kBlock)
    return sumPredecessors(x, axis, exclusive);
  Expr padded = pad(x, axis, 0, roundUp(size, kBlock) - size);
  Shape shape(x.shape());
  shape[axis] = kBlock;
  shape.insert(shape.begin() + axis, ceilDiv(size, kBlock));
  Expr blocks = reshape(padded, shape);
  Expr before = runningSums(reduce(ReduceKind::Sum, blocks, axis + 1), axis, true);
  Expr sums = sumPredecessors(blocks, axis + 1, exclusive) + spread(before, blocks, axis + 1);
  return slice(reshape(sums, padded.shape()), axis, 0, size);
}

Term buildCumsum(Call &call) {
  Expr x = widen(call.tensor("x"));
  int64_t axis = call.term("axis").axis(x.rank());
  call.staticSize(x, axis);
  return runningSums(x, axis, call.boolean("exclusive"));
}

constexpr StringLiteral kNotes = R"(
Where `axis` has a default, it is a number, a list, or `None` for all axes. `keepdims` leaves the
reduced axes in place, with size 1. `sum`, `max`, `min` and `cumsum` of integers give i32.
)";

} // namespace

FunctionGroup reductionFunctions() {
  return {"reductions",
          {
              {"sum(x, axis=None, keepdims=false)", "The sum", primitive(ReduceKind::Sum)},
              {"mean(x, axis=None, keepdims=false)", "The mean", reduction(average)},
              {"max(x, *, axis=None, keepdims=false)", "The largest; ties share the gradient",
               primitive(ReduceKind::Max)},
              {"min(x, *, axis=None, keepdims=false)", "The smallest; ties share the gradient",
               primitive(ReduceKind::Min)},
              {"var(x, axis=None, keepdims=false, correction=1)",
               "The variance, whose divisor is the count less `correction`", reduction(variance)},
              {"logsumexp(x, axis=None, keepdims=false)", "`log(sum(exp(x)))`, without overflow",
               reduction(stableLogSumExp)},
              {"argmax(x, axis)", "The position of the first largest element, as i32", buildArgmax},
              {"cumsum(x, axis, exclusive=false)",
               "Running sums along one axis, which is not the batch; with `exclusive`, each leaves "
               "out its own element",
               buildCumsum},
          },
          kNotes};
}

} // namespace nnc::frontend
