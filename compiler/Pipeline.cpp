// The whole compilation, from top to bottom.

#include "compiler/Pipeline.h"

#include "compiler/DistinctEntries.h"
#include "dialects/nn/Ops.h"
#include "dialects/nnc/Dialect.h"
#include "passes/Fusion.h"
#include "passes/loops/Passes.h"
#include "passes/prepare/Passes.h"
#include "passes/schedule/Passes.h"
#include "passes/thread/Passes.h"
#include "passes/tiling/TuningOptions.h"

#include "mlir/IR/Verifier.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/ThreadPool.h"

#include <future>
#include <thread>

namespace nnc {
namespace {

using fusion::TuningOption;

/// Adds the passes from Phase::Graph to `last`, or as far as Phase::Tile.
void addFusionPasses(OpPassManager &passes, StringRef precision, const TuningOption &option,
                     Phase last) {
  passes.addNestedPass<nn::EntryOp>(createUpdateTouchedRowsPass());
  passes.addNestedPass<nn::EntryOp>(createExpandScattersPass());
  passes.addNestedPass<nn::EntryOp>(createSplitJoinsPass());
  passes.addPass(createNarrowPass({.precision = precision.str()}));
  addPlanningPasses(passes, option.name);
  if (last > Phase::Plan)
    addEmissionPasses(passes);
}

/// Adds the passes from Phase::Tile to `last`, but for those of `finishThreadCode`.
void addDevicePasses(OpPassManager &passes, const Device &device, Phase last) {
  if (last == Phase::Layout) {
    // One thread holds all of a tile, so it needs no layout.
    if (!device.isSingleThreaded())
      addPlacementPasses(passes);
    return;
  }

  if (device.isSingleThreaded())
    addLoopsPasses(passes);
  else
    addSchedulePasses(passes);
}

/// Verifies only the result. After each of so many small passes, that would take longer than they
/// do.
LogicalResult runAndVerify(PassManager &passes, ModuleOp module) {
  passes.enableVerifier(false);
  return failure(failed(passes.run(module)) || failed(verify(module)));
}

LogicalResult finishThreadCode(ModuleOp module) {
  auto passes = PassManager::on<ModuleOp>(module.getContext());
  // Verifying unrolled code again would take longer than these passes do.
  passes.enableVerifier(false);
  OpPassManager &kernelPasses = passes.nest<thread::KernelOp>();
  kernelPasses.addPass(createExpandMathPass());
  // Each formula brings constants of its own.
  kernelPasses.addPass(createCSEPass());
  return passes.run(module);
}

LogicalResult lowerTiles(const Program &program, Phase last) {
  ModuleOp module = program.module;
  if (last <= Phase::Tile)
    return success();
  auto passes = PassManager::on<ModuleOp>(module.getContext());
  addDevicePasses(passes, program.variant->device, last);
  // Candidates rely on the probe of their variant.
  if (last >= Phase::Thread && program.candidate.empty())
    passes.addPass(createAddProbePass());
  return failure(failed(runAndVerify(passes, module)) ||
                 (last >= Phase::Thread && failed(finishThreadCode(module))));
}

/// A copy of the model that is lowered for one variant.
struct Lowered {
  OwningOpRef<ModuleOp> module;
  Program program;
};

FailureOr<Lowered> lower(const Model &model, const Variant &variant, Phase last,
                         const TuningOption &option = {}) {
  ModuleOp module = model.module.get().clone();
  StringRef precision = precisionOn(variant.device, model.precision);
  Lowered lowered{module, {&variant, precision.str(), module, option.name}};
  variant.device.attachTo(module);
  auto passes = PassManager::on<ModuleOp>(module.getContext());
  addFusionPasses(passes, precision, option, last);
  if (failed(runAndVerify(passes, module)) || failed(lowerTiles(lowered.program, last)))
    return failure();
  return lowered;
}

struct Attempt {
  FailureOr<Lowered> lowered;
  std::vector<Diagnostic> diagnostics;
};

/// Keeps the diagnostics of the calling thread, to which MLIR's pool hands those of its tasks.
Attempt tryToLower(const Model &model, const Variant &variant) {
  Attempt attempt;
  auto keep = [&, caller = std::this_thread::get_id()](Diagnostic &diagnostic) {
    if (std::this_thread::get_id() != caller)
      return failure();
    attempt.diagnostics.push_back(std::move(diagnostic));
    return success();
  };
  ScopedDiagnosticHandler handler(model.module.get().getContext(), keep);
  attempt.lowered = lower(model, variant, Phase::Thread);
  return attempt;
}

/// A program for each tuning option that fits and makes a difference, with only the entries where
/// it does.
std::vector<Lowered> lowerCandidates(const Model &model, const Variant &variant) {
  std::vector<TuningOption> options{TuningOption()};
  llvm::append_range(options, TuningOption::all());
  std::vector<FailureOr<Lowered>> tries(options.size());
  ScopedDiagnosticHandler handler(model.module.get().getContext(), [&](Diagnostic &diagnostic) {
    if (diagnostic.getSeverity() != DiagnosticSeverity::Error)
      return failure();
    emitWarning(diagnostic.getLocation())
        << "variant '" << variant.name << "' has one candidate fewer: " << diagnostic.str();
    return success();
  });

  llvm::DefaultThreadPool pool;
  for (size_t i = 0; i < options.size(); ++i)
    pool.async([&, i] { tries[i] = lower(model, variant, Phase::Tile, options[i]); });
  pool.wait();

  DistinctEntries seen;
  for (FailureOr<Lowered> &each : tries) {
    if (failed(each) || !seen.keepNew(*each->module) || each->program.candidate.empty()) {
      each = failure();
      continue;
    }
    pool.async([&] {
      if (failed(lowerTiles(each->program, Phase::Thread)))
        each = failure();
    });
  }
  pool.wait();

  std::vector<Lowered> candidates;
  for (FailureOr<Lowered> &each : tries)
    if (succeeded(each))
      candidates.push_back(std::move(*each));
  return candidates;
}

} // namespace

StringRef precisionOn(const Device &device, StringRef precision) {
  NumberFormat format = llvm::StringSwitch<NumberFormat>(precision)
                            .Case("f16", NumberFormat::F16)
                            .Case("bf16", NumberFormat::BF16)
                            .Case("tf32", NumberFormat::TF32)
                            .Default(NumberFormat::F32);
  // A unit for f32 needs no split products.
  bool splits = !llvm::is_contained(
      llvm::map_range(device.matrixUnits, std::mem_fn(&MatrixUnit::operand)), NumberFormat::F32);
  auto takesIt = [&](const MatrixUnit &unit) {
    return splits ? unit.takes(format) : unit.operand == format;
  };
  bool isNative = llvm::any_of(device.matrixUnits, takesIt) ||
                  (device.halfStorage && format == NumberFormat::F16);
  if (isNative)
    return precision;
  // tf32 has the range of bf16, and more bits.
  return format == NumberFormat::BF16 ? precisionOn(device, "tf32") : "f32";
}

SmallVector<const Variant *> variantsFor(const Target &target, StringRef precision,
                                         StringRef architecture) {
  StringRef usual = target.variants.front().architecture();
  if (usual.empty() || architecture.empty())
    architecture = usual;
  SmallVector<const Variant *> variants;
  for (const Variant &variant : target.variants)
    if (variant.suits(precision) && variant.architecture() == architecture)
      variants.push_back(&variant);
  return variants;
}

LogicalResult lowerToGraph(Model &model, ArrayRef<std::string> entries, Batches batches) {
  auto usesData = [](StringRef entry) {
    return llvm::is_contained({"train", "fit", "grad", "eval"}, entry);
  };
  if (!entries.empty() && llvm::none_of(entries, usesData))
    model.data.clear();
  if (model.tunedBatch)
    attr::Batch::set(*model.module, Builder(*model.module).getI64IntegerAttr(*model.tunedBatch));
  auto passes = PassManager::on<ModuleOp>(model.module->getContext());
  SmallVector<std::string> kept(entries);
  if (model.standardizes && llvm::any_of(entries, usesData) && !llvm::is_contained(kept, "measure"))
    kept.push_back("measure");
  addGraphPasses(passes, kept, batches, model.keepsInputs);
  return passes.run(*model.module);
}

FailureOr<Bundle> compile(const Model &model, StringRef source, const Target &target,
                          ArrayRef<const Variant *> variants, bool withCandidates) {
  // Fusion has work for one thread, so each variant gets its own.
  auto attempts = llvm::map_to_vector(variants, [&](const Variant *variant) {
    return std::async(std::launch::async, tryToLower, std::cref(model), std::cref(*variant));
  });

  SmallVector<OwningOpRef<ModuleOp>> modules;
  SmallVector<Program> programs;
  for (auto [variant, attempt] : llvm::zip_equal(variants, attempts)) {
    auto [lowered, diagnostics] = attempt.get();
    // A model that is too large for a small device still serves the larger ones.
    for (Diagnostic &diagnostic : diagnostics) {
      if (programs.empty())
        model.module.get().getContext()->getDiagEngine().emit(std::move(diagnostic));
      else
        emitWarning(diagnostic.getLocation())
            << "the bundle has no variant '" << variant->name << "': " << diagnostic.str();
    }
    if (failed(lowered) && programs.empty())
      return failure();
    if (failed(lowered))
      continue;
    modules.push_back(std::move(lowered->module));
    programs.push_back(lowered->program);
  }

  SmallVector<Program> all;
  for (const Program &program : programs) {
    all.push_back(program);
    if (!withCandidates)
      continue;
    for (Lowered &candidate : lowerCandidates(model, *program.variant)) {
      modules.push_back(std::move(candidate.module));
      all.push_back(candidate.program);
    }
  }
  return makeBundle(model, target, all, source);
}

FailureOr<OwningOpRef<ModuleOp>> planModel(const Model &model, const Variant &variant) {
  FailureOr<Lowered> lowered = lower(model, variant, Phase::Plan);
  if (failed(lowered))
    return failure();
  return std::move(lowered->module);
}

LogicalResult printPhase(const Model &model, const Target &target, const Variant &variant,
                         Phase phase, raw_ostream &out) {
  FailureOr<Lowered> lowered = lower(model, variant, phase);
  if (failed(lowered))
    return failure();
  if (phase == Phase::Code)
    return target.printCode(*lowered->module, variant, out);
  lowered->module->print(out);
  return success();
}

} // namespace nnc
