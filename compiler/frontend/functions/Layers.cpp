// Layers, whose parameters have PyTorch's names, layouts and initial distributions.
#include "compiler/frontend/functions/BatchNorm.h"
#include "compiler/frontend/functions/Formulas.h"
#include "compiler/frontend/functions/Functions.h"

namespace nnc::frontend {
namespace {

Term buildLinear(Call &call) {
  Expr x = call.floats("x");
  int64_t width = call.staticSize(x, -1), units = call.count("units");
  double bound = 1 / std::sqrt(double(width));
  Initializer initializer = Initializer::uniform(-bound, bound);
  Expr y = contract(x, x.rank() - 1, call.parameter("weight", {units, width}, initializer), 1);
  return call.boolean("bias") ? y + call.parameter("bias", units, initializer) : y;
}

Expr divideByRootMeanSquare(Call &call, Expr x) {
  int64_t last = x.rank() - 1;
  Expr meanSquare = mean(call.trace(), x * x, last);
  return x * spread(map(MapKind::Rsqrt, meanSquare + call.number("eps", 0)), x, last);
}

Expr standardize(Call &call, Expr x) {
  int64_t last = x.rank() - 1;
  return divideByRootMeanSquare(call, x - spread(mean(call.trace(), x, last), x, last));
}

// A parameter with one element for each position along `axis`, in the shape of `x`.
Expr parameterAlong(Call &call, StringRef name, Expr x, int64_t axis, double initial) {
  Expr parameter = call.parameter(name, x.shape()[axis], Initializer::constant(initial));
  return broadcast(parameter, x.shape(), axis);
}

Expr scaleAndShift(Call &call, Expr x, int64_t axis) {
  Expr scaled = x * parameterAlong(call, "weight", x, axis, 1);
  return scaled + parameterAlong(call, "bias", x, axis, 0);
}

Term buildLayerNorm(Call &call) {
  Expr x = call.floats("x");
  call.staticSize(x, -1);
  return scaleAndShift(call, standardize(call, x), x.rank() - 1);
}

Term buildRmsNorm(Call &call) {
  Expr x = call.floats("x");
  call.staticSize(x, -1);
  Expr normalized = divideByRootMeanSquare(call, x);
  return normalized * parameterAlong(call, "weight", x, x.rank() - 1, 1);
}

Term buildGroupNorm(Call &call) {
  Expr x = call.floats("x");
  int64_t channels = call.staticSize(x, 1), groups = call.count("groups"), elements = channels;
  if (channels % groups != 0)
    throw ModelError(call.term("groups").place,
                     "cannot split {} channels into {} groups; 'groups' must divide them", channels,
                     groups);
  for (int64_t axis = 2; axis < x.rank(); ++axis)
    elements *= call.staticSize(x, axis);
  Expr grouped = reshape(x, {x.shape()[0], groups, elements / groups});
  return scaleAndShift(call, reshape(standardize(call, grouped), x.shape()), 1);
}

constexpr StringLiteral kNotes = R"(
| layer | parameters | which start as |
|---|---|---|
| `linear` | `weight` of `[units, inputs]`, `bias` of `[units]` | uniform within `1 / sqrt(inputs)` of 0 |
| `layer_norm` | `weight` and `bias`, along the last axis | 1 and 0 |
| `rms_norm` | `weight`, along the last axis | 1 |
| `group_norm`, `batch_norm` | `weight` and `bias`, along axis 1, which holds the channels | 1 and 0 |

`batch_norm` also has [running statistics](language.md#running-statistics), `running_mean` and
`running_var`, which start as 0 and 1.
)";

} // namespace

FunctionGroup layerFunctions() {
  return {
      "layers",
      {
          {"linear(x, units, bias=true, *, init=None, share=None)",
           "`x @ transpose(weight) + bias`, over the last axis", buildLinear},
          {"layer_norm(x, eps=1e-5, *, init=None, share=None)",
           "Standardizes the last axis, then scales and shifts it", buildLayerNorm},
          {"rms_norm(x, eps=1e-5, *, init=None, share=None)",
           "Divides the last axis by its root mean square, then scales it", buildRmsNorm},
          {"group_norm(x, groups, eps=1e-5, *, init=None, share=None)",
           "Standardizes groups of channels, then scales and shifts each channel", buildGroupNorm},
          {"batch_norm(x, eps=1e-5, momentum=0.1, *, init=None, share=None)",
           "Standardizes each channel over the batch, then scales and shifts it", buildBatchNorm},
      },
      kNotes};
}

} // namespace nnc::frontend
