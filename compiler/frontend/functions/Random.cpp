// The random functions. They read the control word `draws`, which nn-build-entries makes each run
// advance.
#include "dialects/nn/Random.h"
#include "compiler/frontend/Draws.h"
#include "compiler/frontend/functions/Functions.h"

namespace nnc::frontend {
namespace {

// Keeps these keys apart from those of the initial weights and of the shuffle.
constexpr double kDrawStream = 0x64726177;

Expr nextKey(Trace &trace) {
  Expr seed = trace.controlWord("seed");
  Expr run = nn::hashBits(seed ^ kDrawStream, trace.controlWord("draws"));
  return nn::hashBits(run, seed.scalar(trace.randomKeys++));
}

Term buildDropout(Call &call) {
  Expr x = call.floats("x");
  double p = call.number("p", 0, 1);
  // Taken in any case, so that later calls have the same keys in both modes.
  Expr key = nextKey(call.trace());
  if (p == 0 || call.trace().mode != Mode::Training)
    return x;
  // The same as uniform_like(x) >= p, without the conversion.
  Expr kept = (drawBits(key, x.shape()) >> 8) >= std::ceil(p * 0x1p24);
  return select(kept, p == 1 ? x : x * (1 / (1 - p)), x.scalar(0));
}

Term buildUniformLike(Call &call) {
  Expr x = call.tensor("x");
  return drawUniform(nextKey(call.trace()), x.shape());
}

Term buildNormalLike(Call &call) {
  Expr x = call.tensor("x");
  Expr radiusKey = nextKey(call.trace()), angleKey = nextKey(call.trace());
  return drawNormal(radiusKey, angleKey, x.shape());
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
