#include "passes/tiling/LaunchTiler.h"

#include "passes/emit/KernelEmitter.h"
#include "passes/tiling/Schedule.h"
#include "passes/tiling/Threads.h"

#include "llvm/Support/SaveAndRestore.h"

namespace nnc::fusion {

LaunchTiler::LaunchTiler(const Tiler &tiler, const Plan &plan, ArrayRef<Group *> groups,
                         bool mayCopyLate, int64_t threads)
    : Tiler(tiler), device(setting.device), plan(plan), groups(groups), mayCopyLate(mayCopyLate),
      threads(threads ? threads : chooseThreads()) {
  for (const Group *group : groups)
    splitKWork += group->kind == Group::SplitK ? workOf(*group) : 0;
}

int64_t LaunchTiler::chooseThreads() const {
  bool multiplies = llvm::any_of(groups, std::mem_fn(&Group::multiplies));
  int64_t wanted = multiplies ? kMatmulThreads : kMapThreads;
  for (const Group *group : groups)
    wanted = std::max(wanted, threadsFor(*group, setting, mayCopyLate));
  wanted = option.threads(wanted, multiplies);
  // Two bins share a multiprocessor, so that one is read while the other is written.
  for (const Group *group : llvm::make_filter_range(groups, std::mem_fn(&Group::holdsTable)))
    wanted = std::max(wanted, kTableThreads / (isa<nn::SumBinsOp>(group->roots.front()) ? 2 : 1));
  return std::min(wanted, device.threads);
}

// A loop whose operand is computed cannot be pipelined.
double LaunchTiler::slownessOf(const Group &splitK) const {
  constexpr double kUnpipelined = 4;
  auto isComputed = [&](Value operand) { return plan.computes(operand); };
  return llvm::any_of(splitK.roots.front()->getOperands(), isComputed) ? kUnpipelined : 1;
}

// Before it has a tiling. A narrow tile takes about as long as the largest.
double LaunchTiler::workOf(const Group &splitK) const {
  constexpr int64_t kSide = 128;
  int64_t left = splitK.rows.widthOf(splitK.roots.front()->getOperand(0));
  return slownessOf(splitK) * double(splitK.rows.at(setting.batch)) *
         double(ceilDiv(left, kSide) * ceilDiv(splitK.width, kSide));
}

TilingProblem LaunchTiler::problemFor(const Group &group) const {
  TilingProblem problem{group, setting, threads};
  problem.copiesLate = mayCopyLate && prefersLateCopies(group, setting);
  if (group.kind == Group::SplitK)
    problem.share = workOf(group) / splitKWork;
  if (group.kind == Group::Bands)
    problem.bandColumns = plan.stripsOf(group.roots.front()->getResult(0)).columns;
  return problem;
}

// A tuning option starts from the best tiling, which stays if its own does not fit.
bool LaunchTiler::tile(Group &group, Footprint &kernel) {
  Footprint before = kernel;
  TilingProblem problem = problemFor(group);
  if (!device.scratchpad)
    group.tiling = cpuTiling(problem);
  else if (!takeBest(gpuTilings(problem), group, kernel))
    return false;

  if (std::optional<Tiling> varied = option.tiling(group, device)) {
    Tiling best = std::exchange(group.tiling, *varied);
    if (!device.scratchpad || takeBest(*varied, group, before))
      kernel = before;
    else
      group.tiling = best;
  }
  group.tiling.occupancy = option.occupancy(group);
  return true;
}

const Footprint &LaunchTiler::measure(Group &group) {
  Trials &own = trials[&group];
  if (const Footprint *known =
          own.first ? footprints.underAnother(*own.first, group.tiling) : nullptr)
    return *known;
  // Splits follow from the footprint, so the code is measured as for any number of them.
  llvm::SaveAndRestore unsplit(group.tiling.splits, group.holdsTable()
                                                        ? group.tiling.splits
                                                        : problemFor(group).base().splits);
  Launch alone{{&group}};
  scheduleLaunch(alone, setting);
  const Footprint &found =
      footprints.of(emitKernel(alone, setting, plan, own.addresses).op, device);
  own.first = own.first ? own.first : &found;
  return *(footprints.underAnother(*own.first, group.tiling) = &found);
}

// A unit that reads resident weights by itself keeps no fragments of them in registers.
int64_t LaunchTiler::spareRegisters(const Tiling &tiling) const {
  bool isLean = device.multipliesFromShared() && tiling.resident && threads > kMatmulThreads;
  return isLean ? kSpareRegisters / 3 : kSpareRegisters;
}

// Those of a table's many threads may spill, as it has one tiling alone.
int64_t LaunchTiler::mostRegisters() const {
  bool holdsTable = llvm::any_of(groups, std::mem_fn(&Group::holdsTable));
  return holdsTable ? device.registers
                    : std::min(device.registers, device.registersPerMultiprocessor / threads);
}

// Takes the first candidate that fits, or a later one that raises the occupancy from 1: a second
// workgroup computes while the first waits, which is worth more than tiles twice as large.
// `kernel` is the footprint of the launch's groups so far.
bool LaunchTiler::takeBest(ArrayRef<Tiling> candidates, Group &group, Footprint &kernel) {
  std::optional<std::pair<Tiling, Footprint>> best;
  bool maySpill = group.roots.size() == 1 || group.maySpill;
  for (const Tiling &candidate : candidates) {
    if (best && (candidate.tileRows * 2 < best->first.tileRows ||
                 (device.chainsInRegisters() && candidate.resident < best->first.resident) ||
                 best->first.lateCopyRows != 0))
      break;
    int64_t spare = spareRegisters(candidate);
    bool isLastResort = &candidate == &candidates.back() && maySpill;
    auto fits = [&](const Footprint &own) {
      return kernel.with(own).sharedBytes() <= device.sharedBytes &&
             (own.mostRegisters() + spare <= mostRegisters() || isLastResort);
    };
    group.tiling = candidate;
    const Footprint &own = measure(group);
    if (!fits(own))
      continue;

    Footprint footprint = kernel.with(own);
    group.tiling.occupancy = footprint.occupancy(device, threads, spare);
    bool wantsMore = group.tiling.occupancy == 1 &&
                     group.items(setting.batch) > device.multiprocessors &&
                     !isBulkMatmul(group, setting);
    if (!best || !wantsMore)
      best = {group.tiling, footprint};
    if (!wantsMore)
      break;
  }
  if (best)
    std::tie(group.tiling, kernel) = *best;
  return best.has_value();
}

// The launch ends with its longest item. So the matmuls that have one get one more split, for as
// long as all items run at once.
void LaunchTiler::splitSums(double waves) {
  struct Sum {
    Group *group;
    int64_t most;
    double work;
    double longest() const { return work / double(group->tiling.splits); }
  };
  SmallVector<Sum> sums;
  auto slots = int64_t(waves * double(device.multiprocessors * occupancy));
  int64_t items = 0;
  for (Group *group : groups) {
    if (group->kind != Group::SplitK)
      continue;
    Tiling &tiling = group->tiling;
    tiling.occupancy = occupancy;
    int64_t most = TilingProblem{*group, setting, threads}.splits();
    tiling.splits = device.scratchpad ? 1 : most;
    // A trip waits about as long as it takes to copy this many elements, and far longer where its
    // loads run only one trip ahead. Copying one takes as long as so many multiply-adds do, unless
    // those run meanwhile.
    constexpr int64_t kMultiplyAdds = 48;
    int64_t wait = device.asyncCopies ? 1 << 14 : 1 << 16;
    int64_t products =
        device.multipliesFromShared() ? 0 : tiling.tileCols * tiling.tileLhsCols / kMultiplyAdds;
    int64_t trip = wait + tiling.tileRows * (tiling.tileCols + tiling.tileLhsCols + products);
    sums.push_back(
        {group, most, slownessOf(*group) * double(trip * group->rowTiles(setting.batch))});
    items += group->columnTiles();
  }
  while (device.scratchpad && !sums.empty()) {
    double longest = std::ranges::max(sums, {}, &Sum::longest).longest();
    auto last = llvm::filter_to_vector(sums, [&](Sum &sum) { return sum.longest() == longest; });
    for (Sum &sum : last)
      items += sum.group->columnTiles();
    if (items > slots ||
        llvm::any_of(last, [](Sum &sum) { return sum.group->tiling.splits == sum.most; }))
      break;
    for (Sum &sum : last)
      ++sum.group->tiling.splits;
  }
}

const Group *LaunchTiler::followRules() {
  Scratch trialAddresses = Scratch::forTrials(plan.entry().getContext());
  int64_t tableItems = 0;
  occupancy = INT64_MAX;
  Footprint kernel;
  auto largestFirst = llvm::to_vector(groups);
  llvm::stable_sort(largestFirst,
                    [](Group *a, Group *b) { return a->roots.size() > b->roots.size(); });
  for (Group *group : largestFirst) {
    trials[group] = {trialAddresses};
    if (!tile(*group, kernel))
      return group;
    occupancy = std::min(occupancy, group->tiling.occupancy);
    if (group->holdsTable())
      tableItems += group->columnTiles() * group->tiling.splits;
    else if (group->accumulates() && group->kind != Group::SplitK)
      group->tiling.splits = problemFor(*group).splits();
    // A scalar such as the norm of all gradients grows with the model, and so does the number of
    // groups that use it. Only the first trial emits it, as the launch will.
    for (Value scalar : group->scalars)
      if (!scalar.getDefiningOp<nn::ConstantOp>())
        trialAddresses.assume(scalar);
  }

  // Split-K matmuls get as many splits as run at once, which all groups decide together.
  splitSums(1);
  // A table's items may be meant to run in several waves, and each needs a workgroup of its own.
  for (Group *group : groups)
    group->tiling.occupancy =
        std::max(group->tiling.occupancy, ceilDiv(tableItems, device.multiprocessors));
  return nullptr;
}

bool LaunchTiler::settle() {
  Footprint kernel;
  int64_t spare = 0;
  for (auto [group, own] : llvm::zip(groups, measureAll())) {
    kernel = kernel.with(*own);
    if (own->registers == kernel.registers)
      spare = spareRegisters(group->tiling);
  }
  if (kernel.sharedBytes() > device.sharedBytes || kernel.mostRegisters() + spare > mostRegisters())
    return false;
  occupancy = kernel.occupancy(device, threads, spare);
  for (Group *group : groups) {
    group->tiling.occupancy = occupancy;
    if (group->accumulates() && group->kind != Group::SplitK)
      group->tiling.splits = problemFor(*group).splits();
  }
  splitSums(1);
  return true;
}

SmallVector<const Footprint *> LaunchTiler::measureAll() {
  return llvm::map_to_vector(groups, [&](Group *group) { return &measure(*group); });
}

} // namespace nnc::fusion
