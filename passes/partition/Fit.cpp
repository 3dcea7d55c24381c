#include "passes/partition/Fit.h"

#include "passes/emit/KernelEmitter.h"
#include "passes/memory/Allocate.h"
#include "passes/memory/Limits.h"
#include "passes/partition/DisputedSums.h"
#include "passes/partition/LargeMatrices.h"
#include "passes/partition/LoopGroups.h"
#include "passes/partition/Postpone.h"
#include "passes/partition/Repetition.h"
#include "passes/partition/Resources.h"
#include "passes/partition/WeightGradients.h"

namespace nnc::fusion {
namespace {

enum class Verdict : uint8_t { Fits, Again, Impossible };

Verdict afterCut(LogicalResult cut) {
  return succeeded(cut) ? Verdict::Again : Verdict::Impossible;
}

const Launch &launchOf(const Plan &plan, const Group &group) {
  return *llvm::find_if(
      plan.launches(), [&](const Launch &each) { return llvm::is_contained(each.groups, &group); });
}

class Fitter {
public:
  Fitter(Partition &partition, const Tiler &tiler)
      : partition(partition), setting(partition.setting), tiler(tiler),
        limit(
            arenaLimit(partition.entry->getParentOfType<ModuleOp>(), setting.device.bufferBytes)) {}

  Verdict runRound(Plan &plan);

private:
  bool cutGroups(const Plan &plan);
  Verdict cutNextCrowdedLaunch(Plan &plan, int firstLaunch);
  Verdict checkKernels(const Plan &plan);
  Verdict cutCrowded(const Plan &plan, const Launch &launch) {
    crowdedLaunch = launch.number();
    return afterCut(cutForBindings(partition, plan, launch));
  }
  bool bindsTooMany(const EmittedKernel &kernel) const {
    return std::ssize(kernel.buffers) > setting.device.bindings;
  }

  Partition &partition;
  const Setting &setting;
  const Tiler &tiler;
  int64_t limit;
  /// The launch that was last cut for its bindings, until none after it binds too many.
  std::optional<int> crowdedLaunch;
  bool triedGathering = false, triedTotals = false;
};

Verdict Fitter::runRound(Plan &plan) {
  if (failed(countableBatch(plan)) || failed(checkLoops(plan)))
    return Verdict::Impossible;
  if (cutGroups(plan))
    return Verdict::Again;
  if (std::optional<int> first = std::exchange(crowdedLaunch, std::nullopt))
    return cutNextCrowdedLaunch(plan, *first);

  for (Launch &launch : plan.launches())
    if (const Group *tooLarge = tiler.tile(plan, launch))
      return afterCut(cutForFootprint(partition, launch, *tooLarge));
  if (separateStarvedMatmuls(partition, plan) ||
      (!std::exchange(triedGathering, true) && gatherWeightGradients(partition, plan)) ||
      (!std::exchange(triedTotals, true) && addUpPartialsEarly(partition, plan)))
    return Verdict::Again;
  // The search takes longest, so it waits until the rules' tilings ask for no cut.
  if (setting.device.hasRates()) {
    for (Launch &launch : plan.launches())
      launch.isTiled = false;
    if (const Group *tooLarge = tiler.tileAll(plan))
      return afterCut(cutForFootprint(partition, launchOf(plan, *tooLarge), *tooLarge));
  }
  return checkKernels(plan);
}

bool Fitter::cutGroups(const Plan &plan) {
  auto cutsALaunch = [&](auto rule) {
    return llvm::any_of(plan.launches(), [&](const Launch &each) { return rule(partition, each); });
  };
  return storeRepeatedWork(partition, plan) ||
         evictWeightGradients(partition, plan, tiler.option) || alignStreams(partition, plan) ||
         cutsALaunch(cutForThreads) || cutsALaunch(cutForLength);
}

// Tiling all launches again after each of many cuts for bindings would take quadratic time. So
// these cuts work their way to the end first, tiling only the launches that they look at.
Verdict Fitter::cutNextCrowdedLaunch(Plan &plan, int firstLaunch) {
  Scratch scratch = allocateForTrial(plan, setting, limit);
  for (Launch &launch : plan.launches())
    if (launch.number() >= firstLaunch && !tiler.tile(plan, launch) &&
        bindsTooMany(emitKernel(launch, setting, plan, scratch)))
      return cutCrowded(plan, launch);
  return Verdict::Again;
}

// Only the emitted code shows which buffers a kernel reads, and in which order it adds.
Verdict Fitter::checkKernels(const Plan &plan) {
  Scratch scratch = allocateForTrial(plan, setting, limit);
  SumOrders sums;
  for (const Launch &launch : plan.launches()) {
    EmittedKernel kernel = emitKernel(launch, setting, plan, scratch);
    if (bindsTooMany(kernel))
      return cutCrowded(plan, launch);
    sums.include(kernel.sums);
  }
  return storeDisputedSums(partition, plan, sums) ? Verdict::Again : Verdict::Fits;
}

} // namespace

FailureOr<Plan> fit(Partition &partition, const Tiler &tiler, int64_t mostRounds) {
  // A round cuts at one op or more, and few ops are cut at more than once.
  constexpr int64_t kRoundsPerOp = 4, kLeastRounds = 64;
  if (mostRounds == 0)
    mostRounds =
        kLeastRounds + kRoundsPerOp * std::ssize(partition.entry.getBody()->getOperations());
  Fitter fitter(partition, tiler);
  for (int64_t round = 0; round < mostRounds; ++round) {
    Plan plan = partition.formGroups();
    Verdict verdict = fitter.runRound(plan);
    if (verdict == Verdict::Fits)
      return std::move(plan);
    if (verdict == Verdict::Impossible)
      return failure();
  }
  return emitError(partition.entry.getLoc())
         << "no plan for '" << partition.entry.getLabel() << "' fits the device after "
         << mostRounds << " rounds of cuts; split the model into smaller steps";
}

} // namespace nnc::fusion
