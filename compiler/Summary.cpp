// The expenses are read from manifests, so they are those of the bundles that users get.

#include "compiler/Summary.h"

#include "compiler/Pipeline.h"
#include "compiler/frontend/Sources.h"
#include "passes/plan/PlanIR.h"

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
  int64_t turns = 1, leftInRepeat = 0;
  for (const json::Object *dispatch : objectsIn(run, "dispatches")) {
    if (const json::Object *repeat = dispatch->getObject("repeat")) {
      turns = *repeat->getInteger("times");
      leftInRepeat = *repeat->getInteger("dispatches");
    }
    int64_t times = leftInRepeat-- > 0 ? turns : 1;
    expense.launches += times;
    if (const json::Array *flops = dispatch->getArray("flops"))
      expense.flops +=
          times * (*flops->front().getAsInteger() + *flops->back().getAsInteger() * batch);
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

std::vector<Cause> readCauses(nn::EntryOp entry, StringRef file) {
  std::vector<Cause> causes;
  for (auto [number, launch] : llvm::enumerate(entry.getOps<plan::LaunchOp>())) {
    llvm::MapVector<plan::Reason, std::set<int64_t>> lines;
    for (plan::GroupOp group : launch.getOps<plan::GroupOp>()) {
      if (number == 0 || !group.getReason())
        continue;
      std::set<int64_t> &own = lines[*group.getReason()];
      if (auto place = group.getLoc()->findInstanceOf<FileLineColLoc>();
          place && place.getFilename() == file)
        own.insert(place.getLine());
    }
    for (auto &[reason, own] : lines)
      causes.push_back({int64_t(number) + 1, reason, std::move(own)});
  }
  return causes;
}

struct Meter {
  const Model &model;
  const Target &target;
  const Variant &variant;
  int64_t batch;
  /// The model's file, if causes are wanted.
  std::optional<StringRef> file;

  FailureOr<Expense> measure(const std::string &entry) const {
    Model copy{.module = model.module.get().clone(),
               .name = model.name,
               .precision = model.precision,
               .train = model.train};
    if (failed(lowerToGraph(copy, entry)))
      return failure();
    FailureOr<Bundle> bundle = compile(copy, "", target, &variant, /*withCandidates=*/false);
    if (failed(bundle))
      return failure();
    Expense expense = readExpense(**objectsIn(bundle->manifest, "variants").begin(), entry, batch);
    if (!file)
      return expense;

    FailureOr<OwningOpRef<ModuleOp>> planned = planModel(copy, variant);
    if (failed(planned))
      return failure();
    for (nn::EntryOp op : (*planned)->getOps<nn::EntryOp>())
      if (op.getLabel() == entry && !fusion::loopOf(op))
        expense.causes = readCauses(op, *file);
    return expense;
  }
};

} // namespace

FailureOr<Summary> summarize(const Model &model, const Target &target, const Variant &variant,
                             bool withCauses) {
  ModuleOp module = model.module.get();
  FailureOr<std::vector<OutlineRow>> rows = outlineModel(model);
  if (failed(rows))
    return failure();
  Summary summary{.name = model.name,
                  .target = target.name,
                  .variant = variant.name,
                  .precision = precisionOn(variant.device, model.precision).str(),
                  .batch = model.tunedBatch.value_or(1),
                  .rows = std::move(*rows)};
  for (nn::GlobalOp global : module.getOps<nn::GlobalOp>()) {
    if (global.getRole() != nn::Role::Parameter)
      continue;
    int64_t count = global.getTensorType().getNumElements();
    summary.parameters += count;
    summary.trainedParameters += global.getDifferentiable() ? count : 0;
  }

  Meter meter{model, target, variant, summary.batch};
  if (withCauses)
    meter.file = model.sources->path;
  FailureOr<Expense> inference = meter.measure("infer");
  if (failed(inference))
    return failure();
  summary.inference = *inference;
  if (module.getOps<nn::ObjectiveOp>().empty())
    return summary;
  FailureOr<Expense> training = meter.measure("fit");
  if (failed(training))
    return failure();
  summary.training = *training;
  return summary;
}

} // namespace nnc
