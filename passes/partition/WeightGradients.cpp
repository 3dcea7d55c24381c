#include "passes/partition/WeightGradients.h"

#include "passes/partition/LiveBytes.h"
#include "passes/partition/Rematerialize.h"
#include "passes/partition/Totals.h"
#include "passes/tiling/Candidates.h"
#include "passes/tiling/Threads.h"

namespace nnc::fusion {
namespace {

// The roots from `gradient` on get a launch of their own. Only the last such launches rematerialize
// activations, so that the work stays linear in the layers.
void cutBackwardPass(Partition &partition, const Group &group, Operation *gradient,
                     bool rematerializes) {
  SmallVector<Operation *> roots = partition.movableRoots(group);
  auto *first = llvm::find(roots, gradient);
  for (Operation *op : llvm::make_range(first, roots.end()))
    partition.cuts.delay(op, group.launch + 1, Reason::Accumulators);
  if (rematerializes)
    rematerialize(partition, *std::prev(first), gradient);
}

/// The accumulators that a workgroup has for all its gradients: half of its registers, or of the
/// cache that it works in.
int64_t capacityOf(const Group &group, const Setting &setting, bool mayCut) {
  // Where the alternative is another launch, spilling a few lets the gradients of biases and of a
  // small last layer stay.
  constexpr int64_t kForSmallGradients = 16;
  const Device &device = setting.device;
  if (!device.scratchpad)
    return device.sharedBytes / 2 / 4;
  return threadsFor(group, setting) * (device.registers / 2 + (mayCut ? kForSmallGradients : 0));
}

/// The registers, of all threads together, in which the earlier operand of `gradient` waits.
int64_t waitingRegistersOf(Operation *gradient, const Group &group, const Setting &setting) {
  const Device &device = setting.device;
  int64_t rows = device.matrixBlock() * threadsFor(group, setting) / device.subgroupSize;
  return rows * waitingBytesOf(gradient, group.rows) / 4;
}

/// Whether the partial sums of `gradient` outweigh its operands and a launch, counted in bytes.
bool hasCostlyPartials(Operation *gradient, const Group &group, const Setting &setting) {
  int64_t multiprocessors = setting.device.multiprocessors, rows = group.rows.at(setting.batch);
  int64_t partials = std::min(ceilDiv(rows, 2 * kLeastMatmulRows), 2 * multiprocessors);
  int64_t left = group.rows.widthOf(gradient->getOperand(0));
  int64_t right = group.rows.widthOf(gradient->getOperand(1));
  int64_t operandBytes = bytesOf(nn::typeOf(gradient->getOperand(0)).getElementType());
  int64_t launchBytes = multiprocessors * (8 << 10);
  return partials * left * right * 4 > rows * (left + right) * operandBytes + launchBytes;
}

bool evictFrom(Partition &partition, const Group &group, const TuningOption &option) {
  // With an opaque layout, each launch passes its layers through shared memory, and a cut doubles
  // the time.
  bool mayCut = isLongOn(tile::LayoutKind::Fragments, group, partition.setting);
  int64_t capacity = option.accumulators(capacityOf(group, partition.setting, mayCut)),
          free = capacity, leftOver = 0;
  Operation *firstLeftOver = nullptr;
  bool evicted = false, operandsWait = prefersLateCopies(group, partition.setting);
  for (Operation *op : llvm::make_filter_range(group.roots, isWeightGradient)) {
    int64_t needed = accumulatorsOf(op, group.rows) +
                     (operandsWait ? waitingRegistersOf(op, group, partition.setting) : 0);
    bool isTooLarge = needed > (mayCut ? capacity : free);
    bool isCostly = hasCostlyPartials(op, group, partition.setting);
    if (option.splitsK(isTooLarge || isCostly)) {
      evicted |= partition.cuts.setApart(op, isTooLarge ? Reason::Accumulators
                                             : isCostly ? Reason::CostlyPartials
                                                        : Reason::TuningOption);
    } else if (needed <= free && !firstLeftOver) {
      free -= needed;
    } else {
      firstLeftOver = firstLeftOver ? firstLeftOver : op;
      leftOver += needed;
    }
  }
  if (evicted || !firstLeftOver || free == capacity)
    return evicted;
  // Waiting operands take about half of the capacity, so the same layers fill two launches.
  cutBackwardPass(partition, group, firstLeftOver, leftOver <= capacity * (operandsWait ? 2 : 1));
  return true;
}

} // namespace

bool evictWeightGradients(Partition &partition, const Plan &plan, const TuningOption &option) {
  bool cut = false;
  for (const Group *group : plan.groups())
    if (group->kind == Group::WholeRows)
      cut |= evictFrom(partition, *group, option);
  return cut;
}

bool gatherWeightGradients(Partition &partition, const Plan &plan) {
  constexpr size_t kManyLaunches = 3;
  const Setting &setting = partition.setting;
  DenseMap<const Group *, int> firstReads;
  int last = 0;
  for (const Group *group : plan.groups()) {
    for (const Group *source : group->sources)
      firstReads.try_emplace(source, group->launch);
    if (group->multiplies())
      last = group->launch;
  }
  auto canWait = llvm::filter_to_vector(plan.groups(), [&](const Group *group) {
    return group->kind == Group::SplitK && firstReads.lookup(group) > last;
  });
  DenseSet<int> launches(llvm::from_range, llvm::map_range(canWait, std::mem_fn(&Group::launch)));
  // Without a scratchpad, the groups of a launch do not lower each other's occupancy.
  if (!setting.device.scratchpad || launches.size() < kManyLaunches)
    return false;

  LiveBytes live(plan, setting.batch);
  int64_t limit = live.peak() + std::max(live.peak() / 20, kNegligibleBytes);
  int launch =
      last + llvm::any_of(plan.groups(), [&](const Group *group) {
        return group->launch == last && group->kind != Group::SplitK && group->multiplies();
      });
  for (const Group *group : llvm::reverse(canWait)) {
    Operation *op = group->roots.front();
    // One that cannot wait so long is where the earlier ones gather.
    if (!live.delay(*group, launch, limit))
      launch = group->launch;
    partition.cuts.delay(op, launch, Reason::GatheredGradients);
    // Each gradient now has few workgroups with long loops. One that computed an operand could not
    // pipeline its loop, and would finish long after the others.
    for (Value operand : op->getOperands())
      if (isNarrowing(operand.getDefiningOp()) && plan.computes(operand))
        partition.cuts.store(operand.getDefiningOp(), Reason::GatheredGradients);
  }
  return true;
}

bool addUpPartialsEarly(Partition &partition, const Plan &plan) {
  constexpr int64_t kShareOfRows = 32, kLongWait = 3, kManyParts = 8;
  int64_t least =
      std::max(LiveBytes(plan, partition.setting.batch).peak() / kShareOfRows, kNegligibleBytes);
  SmallVector<Operation *> sums;
  for (const Launch &launch : plan.launches()) {
    SmallVector<Operation *> waiting;
    int64_t bytes = 0;
    for (const Group *group : launch.groups)
      for (Operation *op : llvm::make_filter_range(group->roots, isWeightGradient))
        if (group->tiling.splits >= kManyParts &&
            plan.lastUse(op->getResult(0)) >= group->launch + kLongWait) {
          waiting.push_back(op);
          bytes += group->tiling.splits * scratchBytesOf(op->getResult(0));
        }
    if (bytes >= least)
      sums.append(waiting);
  }
  for (Operation *sum : sums)
    partition.cuts.store(totalForAllReaders(sum), Reason::Total);
  return !sums.empty();
}

} // namespace nnc::fusion
