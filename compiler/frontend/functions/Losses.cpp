// Losses and metrics. A mean divides after its sum, so that the sum can fuse with what it adds.
#include "compiler/frontend/Bounds.h"
#include "compiler/frontend/functions/Formulas.h"
#include "compiler/frontend/functions/Functions.h"

namespace nnc::frontend {
namespace {

using Penalty = Expr (*)(Call &, Expr prediction, Expr target);

Expr meanPenalty(Call &call, Penalty penalty) {
  Expr prediction = call.floats("prediction"), target = call.floats("target");
  if (prediction.shape() != target.shape())
    throw ModelError(call.place(),
                     "'{}' needs equal shapes, but the prediction is {} and the target is {}; "
                     "reshape or expand one of them",
                     call.name(), describe(prediction.shape()), describe(target.shape()));
  return meanOfAll(call.trace(), penalty(call, prediction, target));
}

auto meanOf(Penalty penalty) {
  return [=](Call &call) { return meanPenalty(call, penalty); };
}

Expr squaredError(Call &, Expr p, Expr t) {
  Expr error = p - t;
  return error * error;
}

Expr absoluteError(Call &, Expr p, Expr t) { return map(MapKind::Abs, p - t); }

Expr huber(Call &call, Expr p, Expr t) {
  double delta = call.number("delta", 0);
  Expr error = p - t, size = map(MapKind::Abs, error);
  return select(size < delta, 0.5 * error * error, delta * (size - 0.5 * delta));
}

Expr relativeSquaredError(Call &call, Expr p, Expr t) {
  Expr fixed = detach(p);
  return squaredError(call, p, t) / (fixed * fixed + 0.01);
}

// As in PyTorch, logarithms stop at -100, and the gradient is (p - t) / max(p (1 - p), 1e-12).
// Where that bound holds, a term whose value is 0 supplies the gradient.
Expr binaryCrossEntropy(Call &, Expr p, Expr t) {
  constexpr double kLeastVariance = 1e-12;
  Expr fixed = detach(p), saturated = fixed * (1 - fixed) < kLeastVariance;
  Expr live = select(saturated, fixed, p), floor = p.scalar(-100);
  Expr logYes = clamp(map(MapKind::Log, live), floor, {});
  Expr logNo = clamp(map(MapKind::Log1p, -live), floor, {});
  Expr slope = select(saturated, (fixed - t) * (1 / kLeastVariance), p.scalar(0));
  return (t - 1) * logNo - t * logYes + (p - fixed) * slope;
}

Expr binaryCrossEntropyOfLogits(Call &, Expr logit, Expr t) {
  return (1 - t) * logit + map(MapKind::Softplus, -logit);
}

Expr readLabels(Call &call, Expr logits) {
  call.staticSize(logits, -1);
  Expr labels = call.indices("labels");
  if (labels.shape() != logits.shape().drop_back())
    throw ModelError(call.term("labels").place,
                     "logits of shape {} need labels of shape {}, but these have shape {}",
                     describe(logits.shape()), describe(logits.shape().drop_back()),
                     describe(labels.shape()));
  return labels;
}

/// False for padding.
Expr isCounted(Expr labels, int64_t classes) { return (labels >= 0) & (labels < double(classes)); }

Term buildCrossEntropy(Call &call) {
  Expr logits = call.floats("logits"), labels = readLabels(call, logits);
  int64_t last = logits.rank() - 1, classes = logits.shape().back();
  Expr shifted = shiftToPeak(logits, last), zero = logits.scalar(0);
  // A product with a one-hot code would turn a masked logit of -inf into NaN.
  Expr isLabel = positions(logits.builder(), logits.shape(), last) == repeatLast(labels, classes);
  markBound(isLabel, Bounded::Label, classes);
  Expr expected = reduce(ReduceKind::Sum, select(isLabel, shifted, zero), last);
  if (double smoothing = call.number("smoothing", 0, 1); smoothing > 0)
    expected = (1 - smoothing) * expected + smoothing * mean(call.trace(), shifted, last);
  Expr counted = isCounted(labels, classes);
  Expr total =
      reduceAll(ReduceKind::Sum, select(counted, logSumExp(shifted, last) - expected, zero));
  return total / reduceAll(ReduceKind::Sum, toFloat(counted));
}

Term buildAccuracy(Call &call) {
  Expr logits = call.floats("logits"), labels = readLabels(call, logits);
  int64_t classes = logits.shape().back();
  Expr isRight = markBound(argmax(logits, logits.rank() - 1) == labels, Bounded::Label, classes);
  return reduceAll(ReduceKind::Sum, toFloat(isRight)) /
         reduceAll(ReduceKind::Sum, toFloat(isCounted(labels, classes)));
}

Term buildPsnr(Call &call) {
  return -10 / llvm::numbers::ln10 * map(MapKind::Log, meanPenalty(call, squaredError));
}

constexpr StringLiteral kNotes = R"(
A loss is a mean over all elements, and has shape `[]`. `prediction` and `target` must have one shape.
`labels` are integers, in the shape of `logits` without its last axis. A negative label is padding,
which is left out of the mean. In data for training or scoring, one past the last class is
[an error](bundle.md#bounds).
)";

} // namespace

FunctionGroup lossFunctions() {
  return {
      "losses",
      {
          {"mse(prediction, target)", "The mean squared error", meanOf(squaredError)},
          {"l1(prediction, target)", "The mean absolute error", meanOf(absoluteError)},
          {"huber(prediction, target, delta=1)",
           "Half the squared error up to `delta`, and linear beyond", meanOf(huber)},
          {"relative_l2(prediction, target)",
           "The squared error over `detach(prediction) ** 2 + 0.01`", meanOf(relativeSquaredError)},
          {"bce(prediction, target)",
           "Binary cross entropy of probabilities; logarithms stop at -100",
           meanOf(binaryCrossEntropy)},
          {"bce_with_logits(prediction, target)", "Binary cross entropy of logits",
           meanOf(binaryCrossEntropyOfLogits)},
          {"cross_entropy(logits, labels, smoothing=0)",
           "Cross entropy with the classes on the last axis", buildCrossEntropy},
      },
      kNotes};
}

FunctionGroup metricFunctions() {
  return {"metrics",
          {
              {"accuracy(logits, labels)",
               "The fraction of labels whose logit is the largest; negative labels are left out",
               buildAccuracy},
              {"psnr(prediction, target)",
               "The peak signal-to-noise ratio in decibels, for a peak of 1", buildPsnr},
          }};
}

} // namespace nnc::frontend
