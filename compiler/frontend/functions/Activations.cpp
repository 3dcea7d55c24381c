#include "layers/Activations.h"
#include "compiler/frontend/functions/Functions.h"

namespace nnc::frontend {
namespace {

auto primitive(MapKind kind) {
  return [=](Call &call) { return map(kind, call.floats("x")); };
}

auto alongAxis(Expr (*activation)(Expr, int64_t)) {
  return [=](Call &call) {
    Expr x = call.floats("x");
    return activation(x, call.term("axis").axis(x.rank()));
  };
}

Term buildRelu(Call &call) { return map(MapKind::Relu, widen(call.tensor("x"))); }

Term buildSilu(Call &call) { return layers::silu(call.floats("x")); }

Term buildLeakyRelu(Call &call) {
  Expr x = call.floats("x");
  return layers::leakyRelu(x, call.number("slope"));
}

Term buildElu(Call &call) {
  Expr x = call.floats("x");
  return layers::elu(x, call.number("alpha"));
}

Term buildGelu(Call &call) {
  Expr x = call.floats("x");
  return call.boolean("approximate") ? layers::geluTanh(x) : layers::gelu(x);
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
          {"softmax(x, axis=-1)", "`exp(x)`, scaled to sum to 1 along an axis",
           alongAxis(layers::softmax)},
          {"log_softmax(x, axis=-1)", "The logarithm of `softmax`", alongAxis(layers::logSoftmax)},
      }};
}

} // namespace nnc::frontend
