// Layers, whose parameters have PyTorch's names, layouts and initial distributions.
#include "compiler/frontend/functions/Functions.h"
#include "layers/BatchNorm.h"
#include "layers/Linear.h"
#include "layers/Norms.h"

namespace nnc::frontend {
namespace {

Term buildLinear(Call &call) {
  Expr computed = call.computedWeight({"units", "inputs"}), x = call.floats("x");
  int64_t width = call.staticSize(x, -1);
  int64_t units = computed && !call.has("units") ? computed.shape()[0] : call.count("units");
  Initializer initializer = Initializer::byFanIn({units, width});
  Expr y = layers::linear(x, call.weight({units, width}, initializer));
  Expr bias = call.optionalParameter("bias", units, initializer);
  return bias ? layers::addBias(y, bias, y.rank() - 1) : y;
}

/// A norm's `weight` or `bias`, with one element for each position along `axis` of `x`; or null.
Expr parameterAlong(Call &call, StringRef name, Expr x, int64_t axis, double initial) {
  return call.optionalParameter(name, x.shape()[axis], Initializer::constant(initial));
}

Expr withWeight(Call &call, Expr x, int64_t axis) {
  Expr weight = parameterAlong(call, "weight", x, axis, 1);
  return weight ? layers::scaleBy(x, weight, axis) : x;
}

Expr withWeightAndBias(Call &call, Expr x, int64_t axis) {
  Expr scaled = withWeight(call, x, axis), bias = parameterAlong(call, "bias", x, axis, 0);
  return bias ? layers::addBias(scaled, bias, axis) : scaled;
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

/// The argument `x`, as [samples, channels, ...].
Expr readSamples(Call &call) {
  Expr x = call.floats("x");
  call.staticSize(x, 1);
  for (int64_t axis = 2; axis < x.rank(); ++axis)
    call.sampleSize(x, axis);
  return x;
}

Term buildGroupNorm(Call &call) {
  Expr x = readSamples(call);
  int64_t groups = call.count("groups");
  call.require(layers::checkGroupNorm(x, groups));
  Expr y = layers::groupNorm(call.trace(), x, groups, call.number("eps", 0));
  return withWeightAndBias(call, y, 1);
}

Term buildInstanceNorm(Call &call) {
  Expr x = readSamples(call);
  call.require(layers::checkInstanceNorm(x));
  return withWeightAndBias(call, layers::instanceNorm(call.trace(), x, call.number("eps", 0)), 1);
}

Term buildBatchNorm(Call &call) {
  Trace &trace = call.trace();
  Expr x = call.floats("x");
  int64_t channels = call.staticSize(x, 1);
  layers::BatchNormOptions options{.eps = call.number("eps", 0),
                                   .momentum = call.number("momentum", 0, 1)};
  auto orNeutral = [&](StringRef name, double neutral) {
    Expr given = parameterAlong(call, name, x, 1, neutral);
    return given ? given : expand(x.scalar(neutral), channels);
  };
  layers::BatchNormParameters parameters{
      .weight = orNeutral("weight", 1),
      .bias = orNeutral("bias", 0),
      .runningMean = call.parameter("running_mean", channels, Initializer::constant(0)),
      .runningVariance = call.parameter("running_var", channels, Initializer::constant(1))};
  for (Expr statistic : {parameters.runningMean, parameters.runningVariance})
    trace.globalOf(statistic).setDifferentiable(false);
  return trace.batchNorm(x, parameters, options);
}

Term buildStandardize(Call &call) {
  Trace &trace = call.trace();
  Expr x = call.floats("x");
  if (x.rank() < 2 || !hasBatch(x.shape()))
    throw ModelError(call.term("x").place,
                     "'standardize' needs a batch and an axis of features, as "
                     "in [batch, 1], but this has the shape {}",
                     describe(x.shape()));
  int64_t axis = call.term("axis").axis(x.rank()), features = call.staticSize(x, axis);
  if (trace.loopSteps || call.owner().shared)
    throw ModelError(call.place(), "'standardize' cannot stand in a loop or in a shared block");
  llvm::SetVector<Value> sources = layers::sourcesOf(x.value());
  for (const layers::Standardization &earlier : trace.standardizations)
    if (sources.contains(trace.read(earlier.mean).value()))
      throw ModelError(call.place(), "this depends on an earlier 'standardize', but all are "
                                     "measured at once; use a norm");
  trace.standardizations.push_back({.x = x,
                                    .axis = axis,
                                    .mean = call.state("mean", features, 0),
                                    .variance = call.state("variance", features, 1),
                                    .count = call.state("count", {}, 0)});
  return trace.standardizations.back().apply(trace);
}

constexpr StringLiteral kNotes = R"(
| layer | parameters | which start as |
|---|---|---|
| `linear` | `weight` of `[units, inputs]`, `bias` of `[units]` | uniform within `1 / sqrt(inputs)` of 0 |
| `layer_norm` | `weight` and `bias`, along the last axis | 1 and 0 |
| `rms_norm` | `weight`, along the last axis | 1 |
| `group_norm`, `instance_norm`, `batch_norm` | `weight` and `bias`, along axis 1, which holds the channels | 1 and 0 |

`batch_norm` also has [running statistics](language.md#running-statistics), `running_mean` and
`running_var`, which start as 0 and 1. The axes after a norm's channels may have run-time sizes.

A tensor given as `weight` or `bias` takes the place of that parameter, and has its shape. This holds
for convolutions, `embedding` and `hash_grid` too. The sizes that a `weight` shows, such as `units`,
`channels` and `kernel`, can then be left out. The layer still makes its own `bias`, unless that is
`false` or a tensor. A norm also takes `weight=false`.

| to | write |
|---|---|
| tie a layer to an embedding | `linear(h, weight=tokens.weight, bias=false)` |
| normalize a weight | `conv2d(x, weight=g * v / sqrt(sum(v * v)), padding=1)` |
| give each sample its own scale | `layer_norm(x, weight=false, bias=false) * scale + shift` |
| give each sample its own matrix | `x @ transpose(w)` |
)";

} // namespace

FunctionGroup layerFunctions() {
  return {
      "layers",
      {
          {"linear(x, units, bias=true, *, weight=None, init=None, share=None)",
           "`x @ transpose(weight) + bias`, over the last axis", buildLinear},
          {"layer_norm(x, eps=1e-5, *, weight=true, bias=true, init=None, share=None)",
           "Standardizes the last axis, then scales and shifts it", buildLayerNorm},
          {"rms_norm(x, eps=1e-5, *, weight=true, init=None, share=None)",
           "Divides the last axis by its root mean square, then scales it", buildRmsNorm},
          {"group_norm(x, groups, eps=1e-5, *, weight=true, bias=true, init=None, share=None)",
           "Standardizes groups of channels, then scales and shifts each channel", buildGroupNorm},
          {"instance_norm(x, eps=1e-5, *, weight=false, bias=false, init=None, share=None)",
           "Standardizes each channel of each sample; `weight=true, bias=true` is PyTorch's "
           "`affine`",
           buildInstanceNorm},
          {"standardize(x, axis=-1)",
           "Gives each feature along `axis` a mean of 0 and a variance of 1, by the [statistics of "
           "the "
           "training rows](training.md#standardisation)",
           buildStandardize},
          {"batch_norm(x, eps=1e-5, momentum=0.1, *, weight=true, bias=true, init=None, "
           "share=None)",
           "Standardizes each channel over the batch, then scales and shifts it", buildBatchNorm},
      },
      kNotes};
}

} // namespace nnc::frontend
