// Layers, whose parameters have PyTorch's names, layouts and initial distributions.
#include "compiler/frontend/functions/Functions.h"
#include "layers/BatchNorm.h"
#include "layers/Linear.h"
#include "layers/Norms.h"

namespace nnc::frontend {
namespace {

Term buildLinear(Call &call) {
  Expr x = call.floats("x");
  int64_t width = call.staticSize(x, -1), units = call.count("units");
  Initializer initializer = Initializer::byFanIn({units, width});
  Expr y = layers::linear(x, call.parameter("weight", {units, width}, initializer));
  if (!call.boolean("bias"))
    return y;
  return layers::addBias(y, call.parameter("bias", units, initializer), y.rank() - 1);
}

/// A parameter with one element for each position along `axis` of `x`.
Expr parameterAlong(Call &call, StringRef name, Expr x, int64_t axis, double initial) {
  return call.parameter(name, x.shape()[axis], Initializer::constant(initial));
}

Expr withWeight(Call &call, Expr x, int64_t axis) {
  return layers::scaleBy(x, parameterAlong(call, "weight", x, axis, 1), axis);
}

Expr withWeightAndBias(Call &call, Expr x, int64_t axis) {
  Expr scaled = withWeight(call, x, axis);
  return layers::addBias(scaled, parameterAlong(call, "bias", x, axis, 0), axis);
}

Term buildLayerNorm(Call &call) {
  Expr x = call.floats("x");
  call.staticSize(x, -1);
  Expr y = layers::layerNorm(call.trace(), x, call.number("eps", 0));
  return withWeightAndBias(call, y, x.rank() - 1);
}

Term buildRmsNorm(Call &call) {
  Expr x = call.floats("x");
  call.staticSize(x, -1);
  return withWeight(call, layers::rmsNorm(call.trace(), x, call.number("eps", 0)), x.rank() - 1);
}

Term buildGroupNorm(Call &call) {
  Expr x = call.floats("x");
  call.staticSize(x, 1);
  int64_t groups = call.count("groups");
  call.require(layers::checkGroupNorm(x, groups));
  for (int64_t axis = 2; axis < x.rank(); ++axis)
    call.staticSize(x, axis);
  Expr y = layers::groupNorm(call.trace(), x, groups, call.number("eps", 0));
  return withWeightAndBias(call, y, 1);
}

// A layer that `freeze` leaves nothing to learn, or whose statistics it names, acts as in
// inference.
bool isFrozen(Trace &trace, const layers::BatchNormParameters &parameters) {
  auto frozen = [&](Expr value) { return trace.program.frozen.contains(trace.globalOf(value)); };
  return (frozen(parameters.weight) && frozen(parameters.bias)) || frozen(parameters.runningMean) ||
         frozen(parameters.runningVariance);
}

Term buildBatchNorm(Call &call) {
  Trace &trace = call.trace();
  Expr x = call.floats("x");
  call.staticSize(x, 1);
  layers::BatchNormOptions options{.eps = call.number("eps", 0),
                                   .momentum = call.number("momentum", 0, 1)};
  layers::BatchNormParameters parameters{
      .weight = parameterAlong(call, "weight", x, 1, 1),
      .bias = parameterAlong(call, "bias", x, 1, 0),
      .runningMean = parameterAlong(call, "running_mean", x, 1, 0),
      .runningVariance = parameterAlong(call, "running_var", x, 1, 1)};
  for (Expr statistic : {parameters.runningMean, parameters.runningVariance})
    trace.globalOf(statistic).setDifferentiable(false);
  if (trace.mode == Mode::Inference || isFrozen(trace, parameters))
    return layers::batchNormInference(x, parameters, options);
  return layers::batchNormTraining(trace, x, parameters, options, trace.statistics);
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
