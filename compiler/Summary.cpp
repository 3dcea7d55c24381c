// The expenses are read from manifests, so they are those of the bundles that users get.

#include "compiler/Summary.h"

#include "compiler/Pipeline.h"

namespace nnc {
namespace {

namespace json = llvm::json;

/// The runtime rounds the size of each buffer up to this.
constexpr int64_t kBufferUnit = 16;

auto objectsIn(const json::Object &object, StringRef key) {
  return llvm::map_range(*object.getArray(key),
                         [](const json::Value &item) { return item.getAsObject(); });
}

Expense readExpense(const json::Object &variant, StringRef entry, int64_t batch) {
  Expense expense;
  const json::Object &run = *variant.getObject("entries")->getObject(entry);
  for (const json::Object *dispatch : objectsIn(run, "dispatches")) {
    ++expense.launches;
    if (const json::Array *flops = dispatch->getArray("flops"))
      expense.flops += *flops->front().getAsInteger() + *flops->back().getAsInteger() * batch;
  }

  DenseSet<int64_t> holdData;
  for (const json::Object *tensor : objectsIn(variant, "tensors"))
    if (tensor->getString("role") == "dataset")
      holdData.insert(*tensor->getInteger("buffer"));
  for (auto [position, buffer] : llvm::enumerate(objectsIn(variant, "buffers"))) {
    int64_t bytes = *buffer->getInteger("bytes"), perRow = *buffer->getInteger("bytes_per_row");
    if (holdData.contains(int64_t(position)))
      expense.dataBytesPerRow += perRow;
    else
      expense.deviceBytes += roundUp(bytes + perRow * batch, kBufferUnit);
  }
  return expense;
}

FailureOr<Expense> measure(const Model &model, const Target &target, const Variant &variant,
                           const std::string &entry, int64_t batch) {
  Model copy{.module = model.module.get().clone(),
             .name = model.name,
             .precision = model.precision,
             .train = model.train};
  if (failed(lowerToGraph(copy, entry)))
    return failure();
  FailureOr<Bundle> bundle = compile(copy, "", target, &variant, /*withCandidates=*/false);
  if (failed(bundle))
    return failure();
  return readExpense(**objectsIn(bundle->manifest, "variants").begin(), entry, batch);
}

} // namespace

FailureOr<Summary> summarize(const Model &model, const llvm::SourceMgr &sources,
                             const Target &target, const Variant &variant) {
  ModuleOp module = model.module.get();
  FailureOr<std::vector<OutlineRow>> rows = outlineModel(*module.getContext(), sources);
  if (failed(rows))
    return failure();
  Summary summary{.name = model.name,
                  .target = target.name,
                  .variant = variant.name,
                  .precision = precisionOn(variant.device, model.precision).str(),
                  .batch = model.train.getInteger("batch").value_or(1),
                  .rows = std::move(*rows)};
  for (nn::GlobalOp global : module.getOps<nn::GlobalOp>()) {
    if (global.getRole() != nn::Role::Parameter)
      continue;
    int64_t count = global.getTensorType().getNumElements();
    summary.parameters += count;
    summary.trainedParameters += global.getDifferentiable() ? count : 0;
  }

  FailureOr<Expense> inference = measure(model, target, variant, "infer", summary.batch);
  if (failed(inference))
    return failure();
  summary.inference = *inference;
  if (module.getOps<nn::ObjectiveOp>().empty())
    return summary;
  FailureOr<Expense> training = measure(model, target, variant, "fit", summary.batch);
  if (failed(training))
    return failure();
  summary.training = *training;
  return summary;
}

} // namespace nnc
