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
  Expr freedom = call.trace().count(sizesOf(x, axes)) - call.number("correction");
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
               "The variance, over the count less the correction", reduction(variance)},
              {"logsumexp(x, axis=None, keepdims=false)", "log(sum(exp(x))), without overflow",
               reduction(stableLogSumExp)},
              {"argmax(x, axis)", "The position of the first largest element", buildArgmax},
              {"cumsum(x, axis, exclusive=false)", "Running sums"},
          }};
}

} // namespace nnc::frontend
