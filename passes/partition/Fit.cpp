#include "passes/partition/Fit.h"

#include "passes/partition/Bands.h"
#include "passes/tiling/Candidates.h"
#include "passes/tiling/TuningOptions.h"
#include "passes/partition/Postpone.h"
#include "passes/memory/Limits.h"
#include "passes/partition/Rematerialize.h"
#include "passes/partition/Repetition.h"
#include "passes/partition/Totals.h"
#include "passes/schedule/MatrixUnit.h"

namespace nnc::fusion {
namespace {

/// A matrix of more bytes takes a workgroup longer to read than a launch takes. Without fragments,
/// a quarter of that takes as long to multiply.
constexpr int64_t kLargeMatrixBytes = 256 << 10;

/// Compilers and drivers take more than linear time for a kernel, so its length is bounded. By
/// then a launch more costs little.
constexpr size_t kMostMatmuls = 48, kMostGroups = 64;

bool trains(nn::EntryOp entry, const nn::Globals &globals) {
  return llvm::any_of(entry.getOps<nn::WriteOp>(), [&](nn::WriteOp write) {
    nn::Role role = globals.lookup(write.getGlobal()).getRole();
    return role == nn::Role::Parameter || role == nn::Role::Gradient;
  });
}

class Tuner {
public:
  Tuner(nn::EntryOp entry, const Setting &setting, Buffers &buffers, Footprints &footprints)
      : entry(entry), setting(setting), device(setting.device), buffers(buffers),
        footprints(footprints) {
    cuts.maxWidth = device.scratchpad ? 256 : 1024;
    cuts.maxHeldWidth = longestHeldRow(device);
    cuts.squareSide = device.vectorLanes;
  }

  FailureOr<std::vector<Launch>> run();

private:
  void checkGradients();
  void spreadLargeProducts();
  bool spreadStarvedProducts(const Plan &plan);
  bool deferContractions(const Group &group);
  void cutBackwardPass(const Group &group, Operation *gradient, bool isLastCut);
  bool deferSlices(ArrayRef<Group *> groups);
  SmallVector<Operation *> movableRoots(const Group &group) const;
  void postponeHalf(ArrayRef<Operation *> roots, int stage);
  bool cutForLength(ArrayRef<Group *> groups);
  LogicalResult cutForRoom(const Group &group, bool alone);
  LogicalResult cutForBindings(const Plan &plan, ArrayRef<Group *> groups);
  ArrayRef<Group *> nextCrowdedLaunch(const Plan &plan, int firstLaunch);
  Group *sizeLaunch(const Plan &plan, ArrayRef<Group *> groups) {
    return Tiler(plan, setting, option, cuts, buffers, footprints).sizeLaunch(groups);
  }
  Scratch scratchFor(const Plan &plan) {
    return {plan, buffers, setting.batch, trains(entry, setting.globals)};
  }
  bool bindsTooMany(const EmittedKernel &kernel) const {
    return std::ssize(kernel.buffers) > device.bindings;
  }

  nn::EntryOp entry;
  const Setting &setting;
  const Device &device;
  Buffers &buffers;
  Footprints &footprints;
  Cuts cuts;
  TuningOption option = TuningOption::of(entry);
  /// The launch that was last cut for its bindings, until none after it binds too many.
  std::optional<int> crowdedLaunch;
};

void Tuner::checkGradients() {
  SmallVector<Value> gradients;
  for (nn::WriteOp write : entry.getOps<nn::WriteOp>())
    if (setting.globals.lookup(write.getGlobal()).getRole() == nn::Role::Gradient)
      gradients.push_back(write.getValue());
  walkOperands(gradients, [&](Value value) {
    Operation *op = value.getDefiningOp();
    if (isAccumulation(op) && !shapeOf(value).empty() && nn::typeOf(value).getElementType().isF32())
      cuts.checked.insert(op);
    return isa<nn::MapOp>(op) || isView(op);
  });
}

// With few rows, a few workgroups would each read all of a matrix while the others stood idle.
void Tuner::spreadLargeProducts() {
  for (nn::MatmulOp op : entry.getOps<nn::MatmulOp>()) {
    RankedTensorType packed = nn::typeOf(op.getPacked());
    int64_t rows = Rows::of(shapeOf(op).take_front(op.getRowAxes())).at(setting.batch);
    bool isSlow = device.vectorLanes == 0 && matrixUnitFor(device, packed.getElementType(), op.getTf32()) !=
                                         tile::LayoutKind::Fragments;
    if (packed.getNumElements() * bytesOf(packed.getElementType()) >
            kLargeMatrixBytes / (isSlow ? 4 : 1) &&
        ceilDiv(rows, kLeastMatmulRows) < device.multiprocessors)
      cuts.apart.insert(op);
  }
}

// Where whole rows leave room for only a low tile, each tile reads all matrices for those few rows.
// That costs more than storing what passes between the layers.
bool Tuner::spreadStarvedProducts(const Plan &plan) {
  constexpr int64_t kLowTile = 2 * kLeastMatmulRows, kLeastBytes = kLargeMatrixBytes / 2;
  auto narrowBytes = [](Operation *op) {
    RankedTensorType matrix = nn::typeOf(op->getOperand(1));
    return isa<nn::MatmulOp>(op) && bytesOf(matrix.getElementType()) == 2
               ? 2 * matrix.getNumElements()
               : 0;
  };
  bool spread = false;
  for (const Group *group : plan.groups()) {
    if (!device.chainsInRegisters() || !device.asyncCopies || group->kind != Group::WholeRows ||
        group->tiling.tileRows > kLowTile ||
        group->rows.at(setting.batch) < kLowTile * device.multiprocessors)
      continue;
    auto large = llvm::filter_to_vector(
        group->matmuls, [&](Operation *op) { return narrowBytes(op) >= kLeastBytes; });
    if (llvm::sum_of(llvm::map_range(large, narrowBytes)) >= kLeastBytes)
      for (Operation *op : large)
        spread |= cuts.apart.insert(op).second;
  }
  return spread;
}

// The roots from `gradient` on get a launch of their own. Only the last such launch recomputes
// activations, so that the work stays linear in the layers.
void Tuner::cutBackwardPass(const Group &group, Operation *gradient, bool isLastCut) {
  SmallVector<Operation *> roots = movableRoots(group);
  auto *first = llvm::find(roots, gradient);
  for (Operation *op : llvm::make_range(first, roots.end()))
    cuts.firstLaunch[op] = group.launch + 1;
  if (isLastCut)
    rematerialize(entry, cuts, *std::prev(first), gradient);
}

// A weight's gradient stays in its group while there is room for it, and while its partial sums
// move fewer bytes than storing its operands would, counting a launch as bytes too.
// With many rows, those that find no room take the rest of the backward pass to the next launch.
bool Tuner::deferContractions(const Group &group) {
  constexpr int64_t kForSmallGradients = 9;
  bool mayCut = isLong(group, setting);
  int64_t perThread = device.registers / 2 + (mayCut ? kForSmallGradients : 0);
  int64_t capacity =
      device.scratchpad ? threadsFor(group, setting) * perThread : device.sharedBytes / 8;
  int64_t room = capacity, leftOver = 0;
  Operation *firstLeftOver = nullptr;
  int64_t rows = group.rows.at(setting.batch);
  int64_t parts = std::min(ceilDiv(rows, 2 * kLeastMatmulRows), 2 * device.multiprocessors);
  int64_t launchBytes = device.multiprocessors * (8 << 10);
  bool deferred = false;
  for (Operation *op : llvm::make_filter_range(group.roots, isWeightGradient)) {
    int64_t left = group.rows.widthOf(op->getOperand(0));
    int64_t right = group.rows.widthOf(op->getOperand(1));
    int64_t held = heldBy(op, group.rows);
    int64_t operandBytes = bytesOf(nn::typeOf(op->getOperand(0)).getElementType());
    if (option.defers(held > (mayCut ? capacity : room) ||
                    parts * left * right * 4 >
                        rows * (left + right) * operandBytes + launchBytes)) {
      deferred |= cuts.apart.insert(op).second;
    } else if (held <= room && !firstLeftOver) {
      room -= held;
    } else {
      firstLeftOver = firstLeftOver ? firstLeftOver : op;
      leftOver += held;
    }
  }
  if (deferred || !firstLeftOver || room == capacity)
    return deferred;
  cutBackwardPass(group, firstLeftOver, leftOver <= capacity);
  return true;
}

// Slices and bands want far more threads than matmuls can use.
bool Tuner::deferSlices(ArrayRef<Group *> groups) {
  if (llvm::none_of(groups, [](Group *r) { return r->multiplies() && !r->fillsUnits(); }))
    return false;
  auto fillsUnits = std::mem_fn(&Group::fillsUnits);
  for (const Group *group : llvm::make_filter_range(groups, fillsUnits))
    cuts.firstLaunch[group->roots.front()] = group->launch + 1;
  return llvm::any_of(groups, fillsUnits);
}

SmallVector<Operation *> Tuner::movableRoots(const Group &group) const {
  return llvm::filter_to_vector(group.roots, [&](Operation *op) {
    return isa<nn::MatmulOp, nn::ContractOp, nn::ReduceOp, nn::ScatterOp>(op) || isWrite(op) ||
           cuts.stored.contains(op);
  });
}

void Tuner::postponeHalf(ArrayRef<Operation *> roots, int stage) {
  for (Operation *op : roots.drop_front(roots.size() / 2))
    cuts.firstLaunch[op] = stage + 1;
}

bool Tuner::cutForLength(ArrayRef<Group *> groups) {
  bool cut = false;
  for (auto [number, group] : llvm::enumerate(groups)) {
    size_t matmuls = 0;
    for (Operation *op : movableRoots(*group)) {
      if (size_t later = std::max(number / kMostGroups, matmuls / kMostMatmuls)) {
        cuts.firstLaunch[op] = group->launch + int(later);
        cut = true;
      }
      matmuls += group->matmuls.contains(op);
    }
  }
  return cut;
}

// Gives up the least first: weights' gradients, then the second half of the group, then registers.
LogicalResult Tuner::cutForRoom(const Group &group, bool alone) {
  SmallVector<Operation *> roots = movableRoots(group);
  auto sums = llvm::filter_to_vector(roots, isWeightGradient);
  bool whole = group.kind == Group::WholeRows;
  if (whole && !sums.empty())
    cuts.apart.insert_range(ArrayRef(sums).drop_front(sums.size() / 2));
  else if (whole && roots.size() == 1 && isa<nn::MatmulOp, nn::ContractOp>(roots.front()))
    cuts.apart.insert(roots.front());
  else if (roots.size() > (alone ? 1 : 0))
    postponeHalf(roots, group.launch);
  else if (!cuts.spilling.insert(group.roots.front()).second)
    return emitError(group.roots.front()->getLoc())
           << "this does not fit the " << device.sharedBytes
           << " bytes of shared memory that a workgroup has; split it into smaller roots";
  return success();
}

// Splits the launch down to one root, and then that root's expression.
LogicalResult Tuner::cutForBindings(const Plan &plan, ArrayRef<Group *> groups) {
  crowdedLaunch = groups.front()->launch;
  SmallVector<Operation *> roots;
  for (const Group *group : groups)
    llvm::append_range(roots, movableRoots(*group));
  if (roots.size() > (groups.size() == 1 ? 1 : 0)) {
    postponeHalf(roots, groups.front()->launch);
    return success();
  }

  auto isComputed = [&](Value value) {
    Operation *op = value.getDefiningOp();
    return !plan.groupOf(op) &&
           (isa<nn::MapOp, nn::GatherOp>(op) || isView(op) || isBatchedMatmul(op));
  };
  // Control words are bound anyway, and the size of the batch must not wait for a launch.
  auto needsBinding = [&](Operation *op) {
    return isa<nn::ReadOp>(op) ? setting.globals.lookup(globalOf(op)).getRole() != nn::Role::Control
                               : !isa<nn::ConstantOp, nn::IotaOp>(op);
  };
  auto sourcesOf = [&](ValueRange values) {
    int64_t count = 0;
    walkOperands(values, [&](Value value) {
      count += !isComputed(value) && needsBinding(value.getDefiningOp());
      return isComputed(value);
    });
    return count;
  };
  // Of the root that reads most, the part that reads nearest to half of that.
  Operation *best = nullptr,
            *root = *llvm::max_element(groups.front()->roots, [&](Operation *a, Operation *b) {
              return sourcesOf(a->getOperands()) < sourcesOf(b->getOperands());
            });
  int64_t all = sourcesOf(root->getOperands()), bestMiss = all;
  walkOperands(root->getOperands(), [&](Value value) {
    ArrayRef<int64_t> shape = shapeOf(value);
    if (!isComputed(value) || (hasBatch(shape) && shape.front() != nn::kBatch))
      return isComputed(value);
    int64_t sources = sourcesOf(value), miss = std::abs(2 * sources - all);
    if (sources > 1 && miss < bestMiss && !isBatchedMatmul(value.getDefiningOp()))
      std::tie(best, bestMiss) = std::pair(value.getDefiningOp(), miss);
    return true;
  });
  if (!best)
    return emitError(root->getLoc())
           << "this needs more than the " << device.bindings
           << " buffers that a kernel can bind; split it into smaller roots";
  cuts.stored.insert(best);
  return success();
}

// Sizing all launches again after each of many cuts would take quadratic time.
ArrayRef<Group *> Tuner::nextCrowdedLaunch(const Plan &plan, int firstLaunch) {
  Scratch scratch = scratchFor(plan);
  for (ArrayRef<Group *> groups : plan.launches())
    if (groups.front()->launch >= firstLaunch && !sizeLaunch(plan, groups) &&
        bindsTooMany(emitKernel(groups, setting, plan, scratch)))
      return groups;
  return {};
}

FailureOr<std::vector<Launch>> Tuner::run() {
  checkGradients();
  spreadLargeProducts();
  storeBroadcastTotals(entry, setting, cuts);
  cutAfterBandedGathers(entry, setting, cuts);
  postponeEarlyWork(entry, cuts);
  for (bool gathered = false;;) {
    Plan plan(entry, cuts);
    if (failed(countableBatch(plan.groups())))
      return failure();
    if (storeRepeatedWork(entry, plan, cuts))
      continue;
    bool deferred = false;
    for (const Group *group : plan.groups())
      if (group->kind == Group::WholeRows)
        deferred |= deferContractions(*group);
    if (deferred || alignStreams(entry, plan, cuts))
      continue;

    SmallVector<ArrayRef<Group *>> launches = plan.launches();
    if (llvm::any_of(launches, [&](ArrayRef<Group *> groups) { return deferSlices(groups); }))
      continue;
    if (llvm::any_of(launches, [&](ArrayRef<Group *> groups) { return cutForLength(groups); }))
      continue;
    if (std::optional<int> first = std::exchange(crowdedLaunch, std::nullopt)) {
      ArrayRef<Group *> crowded = nextCrowdedLaunch(plan, *first);
      if (!crowded.empty() && failed(cutForBindings(plan, crowded)))
        return failure();
      continue;
    }
    Group *tooLarge = nullptr;
    auto *stage = llvm::find_if(launches, [&](ArrayRef<Group *> groups) {
      tooLarge = sizeLaunch(plan, groups);
      return tooLarge != nullptr;
    });
    if (tooLarge) {
      if (failed(cutForRoom(*tooLarge, stage->size() == 1)))
        return failure();
      continue;
    }

    if (spreadStarvedProducts(plan) ||
        (!std::exchange(gathered, true) && gatherContractions(plan, setting, cuts)))
      continue;

    Scratch scratch = scratchFor(plan);
    std::vector<Launch> emitted;
    stage = llvm::find_if(launches, [&](ArrayRef<Group *> groups) {
      emitted.push_back({emitKernel(groups, setting, plan, scratch), gridFor(groups, setting),
                          costOf(groups, plan, setting.batch), *countableBatch(groups)});
      return bindsTooMany(emitted.back().kernel);
    });
    if (stage == launches.end()) {
      SumOrders sums;
      for (const Launch &launch : emitted)
        sums.include(launch.kernel.sums);
      if (sums.storeDisputed(plan, cuts))
        continue;
      scratch.reserve();
      return emitted;
    }
    if (failed(cutForBindings(plan, *stage)))
      return failure();
  }
}

} // namespace

FailureOr<std::vector<Launch>> fuseEntry(nn::EntryOp entry, const Setting &setting,
                                         Buffers &buffers, Footprints &footprints) {
  return Tuner(entry, setting, buffers, footprints).run();
}

} // namespace nnc::fusion
