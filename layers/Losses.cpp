#include "layers/Losses.h"

#include "layers/BoundMarks.h"
#include "layers/Elementwise.h"
#include "layers/Generators.h"
#include "layers/Reductions.h"
#include "layers/Views.h"

namespace nnc::layers {
namespace {

Expr isClass(Expr labels, int64_t classes) { return (labels >= 0) & (labels < double(classes)); }

Expr countTrue(Expr condition) { return reduceAll(ReduceKind::Sum, toFloat(condition)); }

} // namespace

Check checkTarget(StringRef layer, Expr prediction, Expr target) {
  if (prediction.shape() != target.shape())
    return Problem("",
                   "'{}' needs equal shapes, but the prediction is {} and the target is {}; "
                   "reshape or expand one of them",
                   layer, describe(prediction.shape()), describe(target.shape()));
  return {};
}

Expr squaredError(Expr prediction, Expr target) {
  Expr error = prediction - target;
  return error * error;
}

Expr absoluteError(Expr prediction, Expr target) { return map(MapKind::Abs, prediction - target); }

Expr huberError(Expr prediction, Expr target, double delta) {
  Expr error = prediction - target, size = map(MapKind::Abs, error);
  return select(size < delta, 0.5 * error * error, delta * (size - 0.5 * delta));
}

Expr relativeSquaredError(Expr prediction, Expr target) {
  Expr fixed = detach(prediction);
  return squaredError(prediction, target) / (fixed * fixed + 0.01);
}

// As in PyTorch, logarithms stop at -100, and the gradient is (p - t) / max(p (1 - p), 1e-12).
// Where 1e-12 is the larger, the logarithms pass no gradient, and a term whose value is 0 does.
Expr binaryCrossEntropy(Expr probability, Expr target) {
  constexpr double kLeastVariance = 1e-12;
  Expr fixed = detach(probability), saturated = fixed * (1 - fixed) < kLeastVariance;
  Expr live = select(saturated, fixed, probability), floor = fixed.scalar(-100);
  Expr logYes = clamp(map(MapKind::Log, live), floor, {});
  Expr logNo = clamp(map(MapKind::Log1p, -live), floor, {});
  Expr slope = select(saturated, (fixed - target) * (1 / kLeastVariance), fixed.scalar(0));
  return (target - 1) * logNo - target * logYes + (probability - fixed) * slope;
}

Expr binaryCrossEntropyOfLogits(Expr logit, Expr target) {
  return (1 - target) * logit + map(MapKind::Softplus, -logit);
}

Expr psnr(Graph &graph, Expr prediction, Expr target) {
  Expr error = meanOfAll(graph, squaredError(prediction, target));
  return -10 / llvm::numbers::ln10 * map(MapKind::Log, error);
}

Check checkLabels(Expr logits, Expr labels) {
  if (labels.shape() != logits.shape().drop_back())
    return Problem("labels", "logits of shape {} need labels of shape {}, but these have shape {}",
                   describe(logits.shape()), describe(logits.shape().drop_back()),
                   describe(labels.shape()));
  return {};
}

Expr crossEntropy(Graph &graph, Expr logits, Expr labels, double smoothing) {
  int64_t last = logits.rank() - 1, classes = logits.shape().back();
  Expr shifted = subtractMax(logits, last), zero = logits.scalar(0);
  // Selects the label's logit, since multiplying a masked one of -inf by 0 would give NaN.
  Expr isLabel = positions(logits.builder(), logits.shape(), last) == repeatLast(labels, classes);
  markBound(isLabel, Bounded::Label, classes);
  Expr expected = reduce(ReduceKind::Sum, select(isLabel, shifted, zero), last);
  if (smoothing > 0)
    expected = (1 - smoothing) * expected + smoothing * mean(graph, shifted, last);
  Expr counted = isClass(labels, classes);
  Expr losses = select(counted, logSumExpOfShifted(shifted, last) - expected, zero);
  Expr total = reduceAll(ReduceKind::Sum, losses);
  return total / countTrue(counted);
}

Expr accuracy(Expr logits, Expr labels) {
  int64_t classes = logits.shape().back();
  Expr isRight = markBound(argmax(logits, logits.rank() - 1) == labels, Bounded::Label, classes);
  Expr right = countTrue(isRight);
  return right / countTrue(isClass(labels, classes));
}

} // namespace nnc::layers
