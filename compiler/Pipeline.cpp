// The whole compilation, from top to bottom.

#include "compiler/Pipeline.h"

#include "dialects/nn/Ops.h"
#include "passes/fusion/Passes.h"
#include "passes/graph/Passes.h"
#include "passes/loops/Passes.h"
#include "passes/schedule/Passes.h"
#include "passes/thread/Passes.h"

#include "mlir/Transforms/Passes.h"

namespace nnc {
namespace {

/// Adds the passes from Stage::Graph to `last`.
void addDevicePasses(OpPassManager &passes, const Device &device, StringRef precision, Stage last) {
  passes.addNestedPass<nn::EntryOp>(createExpandScattersPass());
  passes.addPass(createNarrowPass({.precision = precision.str()}));
  addFusionPasses(passes);
  if (last == Stage::Tile)
    return;
  if (last == Stage::Layout) {
    // A CPU's tiles have no layouts.
    if (!device.isCpu())
      addPlacementPasses(passes);
    return;
  }

  if (device.isCpu())
    addLoopsPasses(passes);
  else
    addSchedulePasses(passes);
  OpPassManager &kernelPasses = passes.nest<thread::KernelOp>();
  kernelPasses.addPass(createExpandMathPass());
  // Each formula brings constants of its own.
  kernelPasses.addPass(createCSEPass());
}

/// A copy of the model that is lowered for one variant.
struct Lowered {
  OwningOpRef<ModuleOp> module;
  Program program;
};

FailureOr<Lowered> lower(const Model &model, const Variant &variant, Stage last) {
  ModuleOp module = model.module.get().clone();
  StringRef precision = precisionOn(variant.device, model.precision);
  Lowered lowered{module, {&variant, precision.str(), module}};
  variant.device.attachTo(module);
  if (std::optional<int64_t> batch = model.train.getInteger("batch"))
    module->setAttr("nnc.batch", Builder(module).getI64IntegerAttr(*batch));
  auto passes = PassManager::on<ModuleOp>(module.getContext());
  addDevicePasses(passes, variant.device, precision, last);
  if (failed(passes.run(module)))
    return failure();
  return lowered;
}

/// A model that is too large for a small device still serves the larger ones.
FailureOr<Lowered> lowerOrWarn(const Model &model, const Variant &variant) {
  SmallVector<std::pair<Location, std::string>> reasons;
  std::optional<ScopedDiagnosticHandler> handler;
  handler.emplace(model.module.get().getContext(), [&](Diagnostic &diagnostic) {
    reasons.emplace_back(diagnostic.getLocation(), diagnostic.str());
  });
  FailureOr<Lowered> lowered = lower(model, variant, Stage::Thread);
  handler.reset();
  for (const auto &[loc, reason] : reasons)
    emitWarning(loc) << "the bundle has no variant '" << variant.name << "': " << reason;
  return lowered;
}

} // namespace

StringRef precisionOn(const Device &device, StringRef precision) {
  bool isNative =
      device.fragments || ((device.cooperativeSize || device.halfStorage) && precision == "f16");
  return isNative ? precision : "f32";
}

SmallVector<const Variant *> variantsFor(const Target &target, StringRef precision) {
  SmallVector<const Variant *> variants;
  for (const Variant &variant : target.variants)
    if (variant.suits(precision))
      variants.push_back(&variant);
  return variants;
}

LogicalResult lowerToGraph(Model &model, ArrayRef<std::string> entries) {
  auto passes = PassManager::on<ModuleOp>(model.module->getContext());
  addGraphPasses(passes, entries);
  return passes.run(*model.module);
}

FailureOr<Bundle> compile(const Model &model, const Target &target) {
  SmallVector<OwningOpRef<ModuleOp>> modules;
  SmallVector<Program> programs;
  for (const Variant *variant : variantsFor(target, model.precision)) {
    FailureOr<Lowered> lowered =
        programs.empty() ? lower(model, *variant, Stage::Thread) : lowerOrWarn(model, *variant);
    if (failed(lowered) && programs.empty())
      return failure();
    if (failed(lowered))
      continue;
    modules.push_back(std::move(lowered->module));
    programs.push_back(lowered->program);
  }
  return makeBundle(model, target, programs);
}

LogicalResult printStage(const Model &model, const Target &target, const Variant &variant,
                         Stage stage, raw_ostream &out) {
  FailureOr<Lowered> lowered = lower(model, variant, stage);
  if (failed(lowered))
    return failure();
  if (stage == Stage::Code)
    return target.printCode(*lowered->module, variant, out);
  lowered->module->print(out);
  return success();
}

} // namespace nnc
