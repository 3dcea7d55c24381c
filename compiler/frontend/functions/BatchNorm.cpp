// Each sum over the batch that something waits for ends a launch. The formulas here wait twice on
// the way forward, and their gradients once on the way back.
#include "compiler/frontend/functions/BatchNorm.h"

#include "compiler/frontend/functions/Formulas.h"

namespace nnc::frontend {
namespace {

constexpr int64_t kChannelAxis = 1;

Expr alongChannels(Expr perChannel, Expr x) {
  return broadcast(perChannel, x.shape(), kChannelAxis);
}

nn::GlobalOp globalOf(Trace &trace, Value value) {
  auto read = value.getDefiningOp<nn::ReadOp>();
  return read ? trace.program.globals.lookup(read.getGlobal()) : nullptr;
}

class BatchNorm {
public:
  explicit BatchNorm(Call &call)
      : call(call), trace(call.trace()), x(call.floats("x")),
        channels(call.staticSize(x, kChannelAxis)), eps(call.number("eps", 0)),
        momentum(call.number("momentum", 0, 1)), weight(parameter("weight", 1)),
        bias(parameter("bias", 0)), runningMean(statistic("running_mean", 0)),
        runningVariance(statistic("running_var", 1)) {}

  Expr build() {
    if (trace.mode == Mode::Training && !isFrozen())
      return byBatch();
    return affine(x - alongChannels(runningMean, x), scaleFor(runningVariance), bias);
  }

private:
  Expr parameter(StringRef name, double initial) {
    return call.parameter(name, channels, Initializer::constant(initial));
  }

  Expr statistic(StringRef name, double initial) {
    Expr value = parameter(name, initial);
    globalOf(trace, value.value()).setDifferentiable(false);
    return value;
  }

  bool isFrozen() const {
    auto frozen = [&](Expr value) {
      return trace.program.frozen.contains(globalOf(trace, value.value()));
    };
    return (frozen(weight) && frozen(bias)) || frozen(runningMean) || frozen(runningVariance);
  }

  Expr scaleFor(Expr variance) const { return weight * map(MapKind::Rsqrt, variance + eps); }

  static Expr affine(Expr centred, Expr scale, Expr offset) {
    return centred * alongChannels(scale, centred) + alongChannels(offset, centred);
  }

  Expr byBatch() {
    Shape axes = nn::otherAxes(x.rank(), kChannelAxis);
    // Moments about any origin but the mean would cancel. What rounding leaves of the mean is the
    // drift, through which its gradient goes.
    Expr origin = detach(mean(trace, x, axes));
    Expr distance = x - alongChannels(origin, x), drift = mean(trace, distance, axes);
    Expr variance = mean(trace, distance * distance, axes) - drift * drift;
    variance = clamp(variance, variance.scalar(0), {});

    // The drift's gradient goes through the offset, where it shares the sum that the bias needs.
    Expr scale = scaleFor(variance), fixed = detach(drift);
    Expr y = affine(distance - alongChannels(fixed, x), scale, bias - (drift - fixed) * scale);

    // One element says nothing about the variance.
    Expr count = trace.count(nn::picked(x.shape(), axes)), varies = count > 1;
    Expr correction = count / map(MapKind::Max, {count - 1, count.scalar(1)});
    observe(y, runningMean, origin + drift, count.scalar(momentum));
    observe(y, runningVariance, variance * correction, toFloat(varies) * momentum);
    return y;
  }

  void observe(Expr y, Expr running, Expr value, Expr share) {
    trace.observations.push_back({y.value(), globalOf(trace, running.value()), value, share});
  }

  Call &call;
  Trace &trace;
  Expr x;
  int64_t channels;
  double eps, momentum;
  Expr weight, bias, runningMean, runningVariance;
};

} // namespace

Term buildBatchNorm(Call &call) { return BatchNorm(call).build(); }

void writeStatistics(Trace &trace, ValueRange results) {
  DenseSet<Value> used;
  for (Value result : trace.observations.empty() ? ValueRange() : results)
    used.insert_range(sourcesOf(result));
  // Calls that share statistics update them in turn.
  llvm::MapVector<nn::GlobalOp, Expr> latest;
  for (auto [result, statistic, value, momentum] : trace.observations) {
    if (!used.contains(result))
      continue;
    trace.builder.setLoc(result.getLoc());
    Expr &running = latest.try_emplace(statistic, trace.read(statistic)).first->second;
    running = (1 - momentum) * running + momentum * value;
  }
  for (auto [statistic, value] : latest)
    nn::write(statistic, value);
}

} // namespace nnc::frontend
