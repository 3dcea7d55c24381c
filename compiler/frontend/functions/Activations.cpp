#include "compiler/frontend/functions/Formulas.h"
#include "compiler/frontend/functions/Functions.h"

namespace nnc::frontend {
namespace {

auto primitive(MapKind kind) {
  return [=](Call &call) { return map(kind, call.floats("x")); };
}

Term buildRelu(Call &call) { return map(MapKind::Relu, widen(call.tensor("x"))); }

Term buildSilu(Call &call) {
  Expr x = call.floats("x");
  return x * map(MapKind::Sigmoid, x);
}

Term buildLeakyRelu(Call &call) {
  Expr x = call.floats("x");
  return select(x > 0, x, x * call.number("slope"));
}

Term buildElu(Call &call) {
  Expr x = call.floats("x"), positive = x > 0;
  // The side that is not taken must not overflow, or its gradient would be 0 * inf.
  Expr negative = map(MapKind::Expm1, select(positive, x.scalar(0), x));
  return select(positive, x, negative * call.number("alpha"));
}

Term buildGelu(Call &call) {
  using namespace llvm::numbers;
  Expr x = call.floats("x");
  if (!call.boolean("approximate"))
    return 0.5 * x * (1 + map(MapKind::Erf, x * inv_sqrt2));
  // (1 + tanh(z)) / 2 is sigmoid(2 z), which takes half the instructions.
  constexpr double kSlope = 2 * sqrt2 * inv_sqrtpi;
  return x * map(MapKind::Sigmoid, x * (kSlope + kSlope * 0.044715 * (x * x)));
}

Term buildSoftmax(Call &call) {
  Expr x = call.floats("x");
  int64_t axis = call.term("axis").axis(x.rank());
  Expr weights = map(MapKind::Exp, shiftToPeak(x, axis));
  return weights / spread(reduce(ReduceKind::Sum, weights, axis), x, axis);
}

Term buildLogSoftmax(Call &call) {
  Expr x = call.floats("x");
  int64_t axis = call.term("axis").axis(x.rank());
  Expr shifted = shiftToPeak(x, axis);
  return shifted - spread(logSumExp(shifted, axis), x, axis);
}

} // namespace

FunctionGroup activationFunctions() {
  return {
      "activations",
      {
          {"relu(x)", "`maximum(x, 0)`, with no gradient at 0", buildRelu},
          {"sigmoid(x)", "`1 / (1 + exp(-x))`", primitive(MapKind::Sigmoid)},
          {"silu(x)", "`x * sigmoid(x)`", buildSilu},
          {"softplus(x)", "`log(1 + exp(x))`, without overflow", primitive(MapKind::Softplus)},
          {"leaky_relu(x, slope=0.01)", "`x` above 0, and `slope * x` elsewhere", buildLeakyRelu},
          {"elu(x, alpha=1)", "`x` above 0, and `alpha * expm1(x)` elsewhere", buildElu},
          {"gelu(x, approximate=false)",
           "`x` times the normal distribution function of `x`; `approximate` uses the form with "
           "`tanh`",
           buildGelu},
          {"softmax(x, axis=-1)", "`exp(x)`, scaled to sum to 1 along an axis", buildSoftmax},
          {"log_softmax(x, axis=-1)", "The logarithm of `softmax`", buildLogSoftmax},
      }};
}

} // namespace nnc::frontend
