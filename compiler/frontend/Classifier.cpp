#include "compiler/frontend/Classifier.h"

namespace nnc::frontend {
namespace {

/// What `value` is but for its type, and for axes of size 1.
Value originOf(Value value) {
  for (Operation *op = value.getDefiningOp(); op && op->getNumOperands() == 1;
       op = value.getDefiningOp()) {
    auto map = dyn_cast<nn::MapOp>(op);
    bool keepsValues =
        map ? map.getKind() == MapKind::Cast : isa<nn::ReshapeOp, nn::BroadcastOp, nn::SliceOp>(op);
    if (!keepsValues || staticElements(nn::typeOf(op->getOperand(0)).getShape()) !=
                            staticElements(nn::typeOf(value).getShape()))
      break;
    value = op->getOperand(0);
  }
  return value;
}

/// What `output` holds, if it tells the classes that `loss` judges; otherwise nothing.
StringRef meaningOf(Value output, const Trace::Application &loss, const Trace &trace) {
  if (originOf(output) == originOf(loss.first))
    return loss.function == "bce" ? "probabilities" : "logits";
  for (const Trace::Application &each : trace.applications) {
    if (!each.first || each.result != originOf(output) ||
        originOf(each.first) != originOf(loss.first))
      continue;
    if (each.function == (loss.function == "cross_entropy" ? "softmax" : "sigmoid"))
      return "probabilities";
    if (each.function == "log_softmax")
      return "logits";
  }
  return "";
}

} // namespace

std::optional<llvm::json::Object> findClassifier(EntryBuilder &builder) {
  Trace &trace = builder.trace;
  for (const Trace::Application &loss : trace.applications) {
    if (!llvm::is_contained({"cross_entropy", "bce", "bce_with_logits"}, loss.function) ||
        !loss.first || !loss.second)
      continue;
    nn::GlobalOp labels = trace.globalOf({trace.builder, originOf(loss.second)});
    ArrayRef<int64_t> shape = nn::typeOf(loss.second).getShape();
    if (!labels || labels.getRole() != nn::Role::Input || shape.empty() ||
        shape.front() != kBatch ||
        llvm::any_of(shape.drop_front(), [](int64_t size) { return size != 1; }))
      continue;
    llvm::json::Object classifier{{"labels", labels.getLabel().str()}};
    for (const Name &name : builder.network.outputs) {
      Term output = builder.scope.resolve(name);
      StringRef meaning =
          output.ifTensor() ? meaningOf(output.ifTensor()->value(), loss, trace) : "";
      if (!meaning.empty() && classifier.size() == 1)
        classifier[meaning] = name.text;
    }
    return classifier;
  }
  return std::nullopt;
}

} // namespace nnc::frontend
