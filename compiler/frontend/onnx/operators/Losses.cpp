#include "compiler/frontend/onnx/operators/Common.h"
#include "layers/Indexing.h"

namespace nnc::frontend::onnx {
namespace {

Expr negativeLikelihood(Call &call, Expr logarithms) {
  Expr labels = call.integers(1);
  int64_t classes = fixedSize(call, logarithms, 1);
  Shape chosen(logarithms.shape());
  chosen[1] = 1;
  if (labels.shape() != ArrayRef(nn::picked(chosen, nn::otherAxes(logarithms.rank(), 1))))
    call.refuse("labels of shape {} do not fit {}", describe(labels.shape()),
                describe(logarithms.shape()));
  Expr weights = call.has(2) ? layers::take(call.shaped(2, classes), labels, 0)
                             : expand(logarithms.scalar(1), labels.shape());
  Expr losses =
      -reshape(layers::gatherElements(logarithms, reshape(labels, chosen), 1), labels.shape()) *
      weights;
  if (call.attribute("ignore_index")) {
    Expr counts = labels != double(call.integer("ignore_index"));
    weights = select(counts, weights, weights.scalar(0));
    losses = select(counts, losses, weights.scalar(0));
  }
  StringRef reduction = call.choice("reduction", {"mean", "sum", "none"});
  if (reduction == "none")
    return losses;
  Expr total = reduceAll(ReduceKind::Sum, losses);
  return reduction == "sum" ? total : total / reduceAll(ReduceKind::Sum, weights);
}

} // namespace

Operators lossOperators() {
  return {
      {"NegativeLogLikelihoodLoss",
       [](Call &call) { return negativeLikelihood(call, call.floats(0, 2)); }},
      {"SoftmaxCrossEntropyLoss",
       [](Call &call) {
         Expr logarithms = logSoftmax(call.floats(0, 2), 1);
         return Tensors{negativeLikelihood(call, logarithms), logarithms};
       }},
  };
}

} // namespace nnc::frontend::onnx
