#include "passes/fusion/Tuning.h"

#include "passes/fusion/Bands.h"
#include "passes/fusion/Candidates.h"
#include "passes/fusion/Knobs.h"
#include "passes/fusion/Postpone.h"
#include "passes/fusion/Reach.h"
#include "passes/fusion/Rematerialize.h"
#include "passes/fusion/Repetition.h"
#include "passes/fusion/Totals.h"
#include "passes/schedule/MatrixUnit.h"

namespace nnc::fusion {
namespace {

/// A matrix of more bytes takes a workgroup longer to read than a launch takes. Without fragments,
/// a quarter of that takes as long to multiply.
constexpr int64_t kLargeMatrixBytes = 256 << 10;

/// Compilers and drivers take more than linear time for a kernel, so its length is bounded. By
/// then a launch more costs little.
constexpr size_t kMostProducts = 48, kMostRegions = 64;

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
    cuts.maxWidth = device.isCpu() ? 1024 : 256;
    cuts.maxHeldWidth = longestHeldRow(device);
    cuts.squareSide = device.vectorLanes;
  }

  FailureOr<std::vector<Launch>> run();

private:
  void checkGradients();
  void spreadLargeProducts();
  bool spreadStarvedProducts(const Plan &plan);
  bool deferContractions(const Region &region);
  void cutBackwardPass(const Region &region, Operation *gradient, bool isLastCut);
  bool deferSlices(ArrayRef<Region *> regions);
  SmallVector<Operation *> movableSteps(const Region &region) const;
  void postponeHalf(ArrayRef<Operation *> steps, int stage);
  bool cutForLength(ArrayRef<Region *> regions);
  LogicalResult cutForRoom(const Region &region, bool alone);
  LogicalResult cutForBindings(const Plan &plan, ArrayRef<Region *> regions);
  ArrayRef<Region *> nextCrowdedLaunch(const Plan &plan, int firstStage);
  Region *sizeLaunch(const Plan &plan, ArrayRef<Region *> regions) {
    return Sizer(plan, setting, knob, cuts, buffers, footprints).sizeLaunch(regions);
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
  Knob knob = Knob::of(entry);
  /// The launch that was last cut for its bindings, until none after it binds too many.
  std::optional<int> crowdedStage;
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
  for (nn::ProductOp op : entry.getOps<nn::ProductOp>()) {
    RankedTensorType packed = nn::typeOf(op.getPacked());
    int64_t rows = Rows::of(shapeOf(op).take_front(op.getRowAxes())).at(setting.batch);
    bool isSlow = !device.isCpu() && matrixUnitFor(device, packed.getElementType(), op.getTf32()) !=
                                         tile::LayoutKind::Fragments;
    if (packed.getNumElements() * bytesOf(packed.getElementType()) >
            kLargeMatrixBytes / (isSlow ? 4 : 1) &&
        ceilDiv(rows, kLeastProductRows) < device.units)
      cuts.apart.insert(op);
  }
}

// Where whole rows leave room for only a low tile, each tile reads all matrices for those few rows.
// That costs more than storing what passes between the layers.
bool Tuner::spreadStarvedProducts(const Plan &plan) {
  constexpr int64_t kLowTile = 2 * kLeastProductRows, kLeastBytes = kLargeMatrixBytes / 2;
  auto narrowBytes = [](Operation *op) {
    RankedTensorType matrix = nn::typeOf(op->getOperand(1));
    return isa<nn::ProductOp>(op) && bytesOf(matrix.getElementType()) == 2
               ? 2 * matrix.getNumElements()
               : 0;
  };
  bool spread = false;
  for (const Region *region : plan.regions()) {
    if (!device.fragments || !device.asyncCopies || region->kind != Region::WholeRows ||
        region->sizes.tileRows > kLowTile ||
        region->rows.at(setting.batch) < kLowTile * device.units)
      continue;
    auto large = llvm::filter_to_vector(
        region->products, [&](Operation *op) { return narrowBytes(op) >= kLeastBytes; });
    if (llvm::sum_of(llvm::map_range(large, narrowBytes)) >= kLeastBytes)
      for (Operation *op : large)
        spread |= cuts.apart.insert(op).second;
  }
  return spread;
}

// The steps from `gradient` on get a launch of their own. Only the last such launch recomputes
// activations, so that the work stays linear in the layers.
void Tuner::cutBackwardPass(const Region &region, Operation *gradient, bool isLastCut) {
  SmallVector<Operation *> steps = movableSteps(region);
  auto *first = llvm::find(steps, gradient);
  for (Operation *op : llvm::make_range(first, steps.end()))
    cuts.firstStage[op] = region.stage + 1;
  if (isLastCut)
    rematerialize(entry, cuts, *std::prev(first), gradient);
}

// A weight's gradient stays in its region while there is room for it, and while its partial sums
// move fewer bytes than storing its operands would, counting a launch as bytes too.
// With many rows, those that find no room take the rest of the backward pass to the next launch.
bool Tuner::deferContractions(const Region &region) {
  constexpr int64_t kForSmallGradients = 9;
  bool mayCut = isLong(region, setting);
  int64_t perThread = device.registers / 2 + (mayCut ? kForSmallGradients : 0);
  int64_t capacity =
      device.isCpu() ? device.sharedBytes / 8 : threadsFor(region, setting) * perThread;
  int64_t room = capacity, leftOver = 0;
  Operation *firstLeftOver = nullptr;
  int64_t rows = region.rows.at(setting.batch);
  int64_t parts = std::min(ceilDiv(rows, 2 * kLeastProductRows), 2 * device.units);
  int64_t launchBytes = device.units * (8 << 10);
  bool deferred = false;
  for (Operation *op : llvm::make_filter_range(region.steps, isWeightGradient)) {
    int64_t left = region.rows.widthOf(op->getOperand(0));
    int64_t right = region.rows.widthOf(op->getOperand(1));
    int64_t held = heldBy(op, region.rows);
    int64_t operandBytes = bytesOf(nn::typeOf(op->getOperand(0)).getElementType());
    if (knob.defers(held > (mayCut ? capacity : room) ||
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
  cutBackwardPass(region, firstLeftOver, leftOver <= capacity);
  return true;
}

// Slices and bands want far more threads than products can use.
bool Tuner::deferSlices(ArrayRef<Region *> regions) {
  if (llvm::none_of(regions, [](Region *r) { return r->multiplies() && !r->fillsUnits(); }))
    return false;
  auto fillsUnits = std::mem_fn(&Region::fillsUnits);
  for (const Region *region : llvm::make_filter_range(regions, fillsUnits))
    cuts.firstStage[region->steps.front()] = region->stage + 1;
  return llvm::any_of(regions, fillsUnits);
}

SmallVector<Operation *> Tuner::movableSteps(const Region &region) const {
  return llvm::filter_to_vector(region.steps, [&](Operation *op) {
    return isa<nn::ProductOp, nn::ContractOp, nn::ReduceOp, nn::ScatterOp>(op) || isWrite(op) ||
           cuts.stored.contains(op);
  });
}

void Tuner::postponeHalf(ArrayRef<Operation *> steps, int stage) {
  for (Operation *op : steps.drop_front(steps.size() / 2))
    cuts.firstStage[op] = stage + 1;
}

bool Tuner::cutForLength(ArrayRef<Region *> regions) {
  bool cut = false;
  for (auto [number, region] : llvm::enumerate(regions)) {
    size_t products = 0;
    for (Operation *op : movableSteps(*region)) {
      if (size_t later = std::max(number / kMostRegions, products / kMostProducts)) {
        cuts.firstStage[op] = region->stage + int(later);
        cut = true;
      }
      products += region->products.contains(op);
    }
  }
  return cut;
}

// Gives up the least first: weights' gradients, then the second half of the region, then registers.
LogicalResult Tuner::cutForRoom(const Region &region, bool alone) {
  SmallVector<Operation *> steps = movableSteps(region);
  auto sums = llvm::filter_to_vector(steps, isWeightGradient);
  bool whole = region.kind == Region::WholeRows;
  if (whole && !sums.empty())
    cuts.apart.insert_range(ArrayRef(sums).drop_front(sums.size() / 2));
  else if (whole && steps.size() == 1 && isa<nn::ProductOp, nn::ContractOp>(steps.front()))
    cuts.apart.insert(steps.front());
  else if (steps.size() > (alone ? 1 : 0))
    postponeHalf(steps, region.stage);
  else if (!cuts.spilling.insert(region.steps.front()).second)
    return emitError(region.steps.front()->getLoc())
           << "this does not fit the " << device.sharedBytes
           << " bytes of shared memory that a workgroup has; split it into smaller steps";
  return success();
}

// Splits the launch down to one step, and then that step's expression.
LogicalResult Tuner::cutForBindings(const Plan &plan, ArrayRef<Region *> regions) {
  crowdedStage = regions.front()->stage;
  SmallVector<Operation *> steps;
  for (const Region *region : regions)
    llvm::append_range(steps, movableSteps(*region));
  if (steps.size() > (regions.size() == 1 ? 1 : 0)) {
    postponeHalf(steps, regions.front()->stage);
    return success();
  }

  auto isComputed = [&](Value value) {
    Operation *op = value.getDefiningOp();
    return !plan.regionOf(op) &&
           (isa<nn::MapOp, nn::GatherOp>(op) || isView(op) || isGroupedProduct(op));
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
  // Of the step that reads most, the part that reads nearest to half of that.
  Operation *best = nullptr,
            *step = *llvm::max_element(regions.front()->steps, [&](Operation *a, Operation *b) {
              return sourcesOf(a->getOperands()) < sourcesOf(b->getOperands());
            });
  int64_t all = sourcesOf(step->getOperands()), bestMiss = all;
  walkOperands(step->getOperands(), [&](Value value) {
    ArrayRef<int64_t> shape = shapeOf(value);
    if (!isComputed(value) || (hasBatch(shape) && shape.front() != nn::kBatch))
      return isComputed(value);
    int64_t sources = sourcesOf(value), miss = std::abs(2 * sources - all);
    if (sources > 1 && miss < bestMiss && !isGroupedProduct(value.getDefiningOp()))
      std::tie(best, bestMiss) = std::pair(value.getDefiningOp(), miss);
    return true;
  });
  if (!best)
    return emitError(step->getLoc())
           << "this needs more than the " << device.bindings
           << " buffers that a kernel can bind; split it into smaller steps";
  cuts.stored.insert(best);
  return success();
}

// Sizing all launches again after each of many cuts would take quadratic time.
ArrayRef<Region *> Tuner::nextCrowdedLaunch(const Plan &plan, int firstStage) {
  Scratch scratch = scratchFor(plan);
  for (ArrayRef<Region *> regions : plan.stages())
    if (regions.front()->stage >= firstStage && !sizeLaunch(plan, regions) &&
        bindsTooMany(emitKernel(regions, setting, plan, scratch)))
      return regions;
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
    if (failed(countableBatch(plan.regions())))
      return failure();
    if (storeRepeatedWork(entry, plan, cuts))
      continue;
    bool deferred = false;
    for (const Region *region : plan.regions())
      if (region->kind == Region::WholeRows)
        deferred |= deferContractions(*region);
    if (deferred || alignSweeps(entry, plan, cuts))
      continue;

    SmallVector<ArrayRef<Region *>> stages = plan.stages();
    if (llvm::any_of(stages, [&](ArrayRef<Region *> regions) { return deferSlices(regions); }))
      continue;
    if (llvm::any_of(stages, [&](ArrayRef<Region *> regions) { return cutForLength(regions); }))
      continue;
    if (std::optional<int> first = std::exchange(crowdedStage, std::nullopt)) {
      ArrayRef<Region *> crowded = nextCrowdedLaunch(plan, *first);
      if (!crowded.empty() && failed(cutForBindings(plan, crowded)))
        return failure();
      continue;
    }
    Region *tooLarge = nullptr;
    auto *stage = llvm::find_if(stages, [&](ArrayRef<Region *> regions) {
      tooLarge = sizeLaunch(plan, regions);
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
    std::vector<Launch> launches;
    stage = llvm::find_if(stages, [&](ArrayRef<Region *> regions) {
      launches.push_back({emitKernel(regions, setting, plan, scratch), gridFor(regions, setting),
                          costOf(regions, plan, setting.batch), *countableBatch(regions)});
      return bindsTooMany(launches.back().kernel);
    });
    if (stage == stages.end()) {
      SumOrders sums;
      for (const Launch &launch : launches)
        sums.include(launch.kernel.sums);
      if (sums.storeDisputed(plan, cuts))
        continue;
      scratch.reserve();
      return launches;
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
