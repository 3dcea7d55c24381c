#include "layers/Reductions.h"
#include "compiler/frontend/functions/Functions.h"

namespace nnc::frontend {
namespace {

using Formula = std::function<Expr(Call &, Expr, ArrayRef<int64_t>)>;

// Handles the arguments `axis` and `keepdims` for `formula`.
auto reduction(const Formula &formula) {
  return [=](Call &call) {
    Expr x = widen(call.tensor("x"));
    Shape axes = call.has("axis") ? call.term("axis").axes(x.rank()) : layers::axesOf(x);
    Expr result = formula(call, x, axes);
    return call.boolean("keepdims") ? layers::keepAxes(result, x, axes) : result;
  };
}

auto primitive(ReduceKind kind) {
  return reduction([=](Call &, Expr x, ArrayRef<int64_t> axes) { return reduce(kind, x, axes); });
}

Expr meanAlong(Call &call, Expr x, ArrayRef<int64_t> axes) {
  return layers::mean(call.trace(), toFloat(x), axes);
}

Expr varianceAlong(Call &call, Expr x, ArrayRef<int64_t> axes) {
  double correction = call.number("correction");
  return layers::variance(call.trace(), toFloat(x), axes, correction);
}

Expr logSumExpAlong(Call &, Expr x, ArrayRef<int64_t> axes) {
  return layers::logSumExp(toFloat(x), axes);
}

Term buildArgmax(Call &call) {
  Expr x = widen(call.tensor("x"));
  return layers::argmax(x, call.term("axis").axis(x.rank()));
}

Term buildCumsum(Call &call) {
  Expr x = widen(call.tensor("x"));
  int64_t axis = call.term("axis").axis(x.rank());
  call.staticSize(x, axis);
  return layers::cumulativeSum(x, axis, call.boolean("exclusive"));
}

constexpr StringLiteral kNotes = R"(
Where `axis` has a default, it is a number, a list, or `None` for all axes. `keepdims` leaves the
reduced axes in place, with size 1. `sum`, `max`, `min` and `cumsum` of integers give i32.
)";

} // namespace

FunctionGroup reductionFunctions() {
  return {
      "reductions",
      {
          {"sum(x, axis=None, keepdims=false)", "The sum", primitive(ReduceKind::Sum)},
          {"mean(x, axis=None, keepdims=false)", "The mean", reduction(meanAlong)},
          {"max(x, *, axis=None, keepdims=false)", "The largest; ties share the gradient",
           primitive(ReduceKind::Max)},
          {"min(x, *, axis=None, keepdims=false)", "The smallest; ties share the gradient",
           primitive(ReduceKind::Min)},
          {"var(x, axis=None, keepdims=false, correction=1)",
           "The variance, whose divisor is the count less `correction`", reduction(varianceAlong)},
          {"logsumexp(x, axis=None, keepdims=false)", "`log(sum(exp(x)))`, without overflow",
           reduction(logSumExpAlong)},
          {"argmax(x, axis)", "The position of the first largest element, as i32", buildArgmax},
          {"cumsum(x, axis, exclusive=false)",
           "Running sums along one axis, which is not the batch; with `exclusive`, each leaves "
           "out its own element",
           buildCumsum},
      },
      kNotes};
}

} // namespace nnc::frontend
