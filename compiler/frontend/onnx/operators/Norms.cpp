#include "layers/Norms.h"
#include "compiler/frontend/onnx/Importer.h"
#include "compiler/frontend/onnx/operators/Common.h"
#include "layers/Elementwise.h"
#include "layers/Linear.h"
#include "layers/Reductions.h"
#include "layers/Vectors.h"
#include "layers/Views.h"

namespace nnc::frontend::onnx {
namespace {

using layers::broadcastBack;

double epsilonOf(Call &call) { return call.real("epsilon", 1e-5); }

/// The first input, as [samples, channels, ...].
Expr samplesOf(Call &call) {
  Expr x = call.floats(0, 2);
  fixedSize(call, x, 1);
  return x;
}

Results buildBatchNorm(Call &call) {
  Trace &trace = call.trace();
  const ImportOptions &options = call.importer.options;
  Expr x = samplesOf(call);
  auto perChannel = [&](size_t input) { return call.shaped(input, x.shape()[1]); };
  layers::BatchNormParameters given{perChannel(1), perChannel(2), perChannel(3), perChannel(4)};
  layers::BatchNormOptions settings{epsilonOf(call), 1 - call.real("momentum", 0.9)};
  if (!call.flag("spatial", true))
    call.refuse("nnc has only one statistic for each channel");
  bool trains = call.flag("training_mode") || (call.opset() < 14 && call.wants(1));

  if (trains && options.standsAlone) {
    Shape axes = nn::otherAxes(x.rank(), 1);
    Expr mean = layers::mean(trace, x, axes), variance = layers::variance(trace, x, axes, 0);
    auto moved = [&](Expr running, Expr seen) {
      return running + (seen - running) * settings.momentum;
    };
    return Tensors{
        layers::batchNormInference(x, {given.weight, given.bias, mean, variance}, settings),
        moved(given.runningMean, mean), moved(given.runningVariance, variance), mean, variance};
  }
  auto isStatistic = [&](Expr value) {
    nn::GlobalOp global = trace.globalOf(value);
    return global && global.getRole() == nn::Role::Parameter && !global.getDifferentiable();
  };
  bool tracks = (trains || options.tracksStatistics) && isStatistic(given.runningMean) &&
                isStatistic(given.runningVariance);
  Expr y =
      tracks ? trace.batchNorm(x, given, settings) : layers::batchNormInference(x, given, settings);
  return Tensors{y, given.runningMean, given.runningVariance, given.runningMean,
                 given.runningVariance};
}

Expr withChannelAffine(Expr x, Expr weight, Expr bias) {
  return layers::addBias(layers::scaleBy(x, weight, 1), bias, 1);
}

Results buildInstanceNorm(Call &call) {
  Expr x = samplesOf(call), whole = call.tensor(0).unshaped;
  int64_t groups = x.shape()[1];
  Expr weight = call.shaped(1, groups), bias = call.shaped(2, groups);
  // PyTorch's GroupNorm.
  if (whole && whole.rank() > 1 && whole.shape()[0] == x.shape()[0] &&
      !nn::isDynamic(whole.shape()[1]) && whole.shape()[1] % groups == 0 &&
      call.numberIn(weight) == 1 && call.numberIn(bias) == 0)
    return reshaped(call, layers::groupNorm(call.trace(), whole, groups, epsilonOf(call)),
                    x.shape());
  return withChannelAffine(layers::instanceNorm(call.trace(), x, epsilonOf(call)), weight, bias);
}

Results buildGroupNorm(Call &call) {
  call.ignore({"stash_type"});
  Expr x = samplesOf(call);
  int64_t groups = call.integer("num_groups", {}, 1), channels = x.shape()[1];
  call.require(layers::checkGroupNorm(x, groups));
  auto perChannel = [&](size_t input) {
    if (call.opset() >= 21)
      return call.shaped(input, channels);
    return reshape(layers::repeatLast(call.shaped(input, groups), channels / groups), channels);
  };
  return withChannelAffine(layers::groupNorm(call.trace(), x, groups, epsilonOf(call)),
                           perChannel(1), perChannel(2));
}

// LayerNormalization and RMSNormalization.
Results buildLayerNorm(Call &call) {
  call.ignore({"stash_type"});
  Trace &trace = call.trace();
  Expr x = call.floats(0);
  int64_t first = call.axis(call.integer("axis", -1), x.rank());
  Shape axes = nn::axisRange(first, x.rank() - first);
  Expr mean = layers::mean(trace, x, axes);
  Expr centred = call.op() == "RMSNormalization" ? x : x - broadcastBack(mean, x, axes);
  Expr scale = map(MapKind::Rsqrt, layers::mean(trace, centred * centred, axes) + epsilonOf(call));
  Expr y = centred * broadcastBack(scale, x, axes);
  y = y * expanded(call, call.floats(1), x.shape());
  if (call.has(2))
    y = y + expanded(call, call.floats(2), x.shape());
  return Tensors{y, layers::keepAxes(mean, x, axes), layers::keepAxes(scale, x, axes)};
}

Results buildLpNorm(Call &call) {
  Expr x = call.floats(0);
  int64_t axis = call.axis(call.integer("axis", -1), x.rank());
  Expr norm = layers::vectorNorm(x, axis, double(call.integer("p", 2, 1, 2)));
  return x / broadcastBack(select(norm == 0, x.scalar(1), norm), x, axis);
}

Results buildMeanVarianceNorm(Call &call) {
  Expr x = call.floats(0);
  const Attribute *given = call.attribute("axes");
  Shape axes = call.axes(given ? given->integers : Shape{0, 2, 3}, x.rank());
  llvm::sort(axes);
  Expr deviation = map(MapKind::Sqrt, layers::variance(call.trace(), x, axes, 0));
  return (x - broadcastBack(layers::mean(call.trace(), x, axes), x, axes)) /
         broadcastBack(deviation + call.real("epsilon", 1e-9), x, axes);
}

Results buildLrn(Call &call) {
  Expr x = samplesOf(call);
  int64_t size = call.integer("size", {}, 1, 1 << 15);
  Expr windows =
      shift(layers::repeatLast(x * x, size),
            {.axis = 1, .tap = x.rank(), .size = x.shape()[1], .offset = -((size - 1) / 2)});
  Expr energy =
      reduce(ReduceKind::Sum, windows, x.rank()) * (call.real("alpha", 1e-4) / double(size));
  return x * layers::power(energy + call.real("bias", 1), -call.real("beta", 0.75));
}

} // namespace

Operators normOperators() {
  return {
      {"BatchNormalization", buildBatchNorm},
      {"InstanceNormalization", buildInstanceNorm},
      {"GroupNormalization", buildGroupNorm},
      {"LayerNormalization", buildLayerNorm},
      {"RMSNormalization", buildLayerNorm},
      {"LpNormalization", buildLpNorm},
      {"MeanVarianceNormalization", buildMeanVarianceNorm},
      {"LRN", buildLrn},
  };
}

} // namespace nnc::frontend::onnx
