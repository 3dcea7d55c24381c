#include "passes/partition/FitFastest.h"

#include "passes/partition/Quiet.h"
#include "passes/partition/RematerializeSteps.h"
#include "passes/tiling/Threads.h"

namespace nnc::fusion {
namespace {

/// Each launch of a plan errs by itself, so plans differ by more error than tilings do.
constexpr double kGain = 0.92;

double nanosecondsOf(const Plan &plan) {
  auto timeOf = [](const Launch &launch) {
    return launch.estimate ? launch.estimate->nanoseconds : 0;
  };
  return llvm::sum_of(llvm::map_range(plan.launches(), timeOf), 0.0);
}

// Another fit takes as long as the first, which pays only where fused groups are most of the work.
bool hasAlternatives(const Plan &plan, const Setting &setting) {
  double fused = 0;
  for (const Launch &launch : plan.launches())
    if (launch.estimate && llvm::any_of(launch.groups, [&](const Group *group) {
          return isLongOn(tile::LayoutKind::Fragments, *group, setting) &&
                 group->matmuls.size() > 2;
        }))
      fused += launch.estimate->nanoseconds;
  return 2 * fused > nanosecondsOf(plan) && llvm::any_of(plan.groups(), [](const Group *group) {
           return llvm::any_of(group->roots, isWeightGradient);
         });
}

// With idle multiprocessors a loop's time is that of its instructions, and never of its stores.
bool hasLongLoops(const Plan &plan, const Setting &setting) {
  return llvm::any_of(plan.groups(), [&](const Group *group) {
    return group->loop && group->items(setting.batch) > setting.device.multiprocessors;
  });
}

} // namespace

LogicalResult fitFastest(Partition &partition, const Tiler &tiler, int64_t mostRounds) {
  nn::EntryOp entry = partition.entry;
  const Setting &setting = partition.setting;
  OwningOpRef<nn::EntryOp> original;
  if (setting.device.hasRates() && tiler.option.name.empty())
    original = entry.clone();
  FailureOr<Plan> plan = fit(partition, tiler, mostRounds);
  if (failed(plan))
    return failure();
  partition.cuts.attachTo(entry);
  if (!original)
    return success();

  Quiet quiet(entry.getContext());
  double least = kGain * nanosecondsOf(*plan);
  // A sample takes each rival in turn, so that the model is calibrated on all.
  int64_t sample = setting.tilingSample.value_or(0);
  auto tryRival = [&](const TuningOption &option, bool recomputes, bool isSampled) {
    OwningOpRef<nn::EntryOp> copy = cast<nn::EntryOp>(OpBuilder(entry).clone(**original));
    Partition other{*copy, setting, Cuts::of(*copy)};
    if (recomputes && !rematerializeSteps(other))
      return;
    FailureOr<Plan> rival = fit(other, {setting, option, tiler.footprints}, mostRounds);
    if (failed(rival) || (sample ? !isSampled : nanosecondsOf(*rival) >= least))
      return;
    least = nanosecondsOf(*rival);
    other.cuts.attachTo(*copy);
    entry.getBodyRegion().takeBody(copy->getBodyRegion());
  };
  bool mayRecompute =
      hasLongLoops(*plan, setting) || (sample && !entry.getOps<nn::LoopOp>().empty());
  if (hasAlternatives(*plan, setting))
    for (TuningOption::Way way : {TuningOption::Up, TuningOption::Down})
      tryRival({.subject = TuningOption::Accumulators, .way = way}, false, sample % 3 == way + 1);
  if (mayRecompute)
    tryRival({}, true, sample % 2 == 1);
  return success();
}

} // namespace nnc::fusion
