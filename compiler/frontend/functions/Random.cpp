#include "layers/Random.h"
#include "compiler/frontend/functions/Functions.h"

namespace nnc::frontend {
namespace {

Term buildDropout(Call &call) {
  Expr x = call.floats("x");
  double p = call.number("p", 0, 1);
  // Taken in inference too, so that later calls have the same keys in both modes.
  Expr key = call.trace().nextKey();
  return call.trace().mode == Mode::Training ? layers::dropout(x, key, p) : x;
}

Term buildUniformLike(Call &call) {
  Expr x = call.tensor("x");
  return layers::drawUniform(call.trace().nextKey(), x.shape());
}

Term buildNormalLike(Call &call) {
  Expr x = call.tensor("x");
  Expr radiusKey = call.trace().nextKey(), angleKey = call.trace().nextKey();
  return layers::drawNormal(radiusKey, angleKey, x.shape());
}

} // namespace

FunctionGroup randomFunctions() {
  return {"random",
          {
              {"dropout(x, p)",
               "In training mode, zeroes elements with probability `p`, and divides the rest by `1 "
               "- p`",
               buildDropout},
              {"uniform_like(x)", "Uniform draws from 0 to below 1, in the shape of `x`",
               buildUniformLike},
              {"normal_like(x)", "Standard normal draws, in the shape of `x`", buildNormalLike},
          },
          "[Random functions](language.md#random-functions) says what a draw depends on."};
}

} // namespace nnc::frontend
