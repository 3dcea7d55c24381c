#include "passes/fusion/Tuning.h"

#include "passes/fusion/Bands.h"
#include "passes/fusion/Candidates.h"
#include "passes/fusion/Knobs.h"
#include "passes/fusion/Postpone.h"
#include "passes/fusion/Rematerialize.h"
#include "passes/schedule/MatrixUnit.h"

namespace nnc::fusion {
namespace {

/// A matrix of more bytes takes a workgroup longer to read than a launch takes.
constexpr int64_t kLargeMatrixBytes = 256 << 10;
/// Registers for addresses, fragments in flight and the like, which a footprint leaves out.
constexpr int64_t kSpareRegisters = 24;
constexpr int64_t kRegistersPerUnit = 64 << 10;
constexpr int64_t kThreadsPerUnit = 1024;

bool isWeightGradient(Operation *op) { return isa<nn::ContractOp>(op) && isAccumulation(op); }

/// The accumulators that a weight's gradient takes.
int64_t heldBy(Operation *gradient, Rows rows) {
  return roundUp(rows.widthOf(gradient->getOperand(0)), 16) *
         roundUp(rows.widthOf(gradient->getOperand(1)), 8);
}

bool fillsUnits(const Region *region) { return region->fillsUnits(); }

class Tuner {
public:
  Tuner(nn::EntryOp entry, const Setting &setting, Buffers &buffers, Footprints &footprints)
      : entry(entry), setting(setting), device(setting.device), buffers(buffers),
        footprints(footprints), unplaced(buffers) {
    cuts.maxWidth = device.isCpu() ? 1024 : 256;
  }

  FailureOr<std::vector<Launch>> run();

private:
  void checkGradients();
  void spreadLargeProducts();
  bool isLong(const Region &region) const;
  int64_t threadsFor(const Region &region) const;
  bool deferContractions(const Region &region);
  void cutBackwardPass(const Region &region, Operation *gradient, bool isLastCut);
  bool deferSlices(ArrayRef<Region *> regions);
  Region *sizeStage(const Plan &plan, ArrayRef<Region *> regions);
  bool size(const Plan &plan, Region &region, Footprint &kernel);
  bool takeBest(ArrayRef<Sizes> candidates, const Plan &plan, Region &region, Footprint &kernel);
  SmallVector<Operation *> movableSteps(const Region &region) const;
  void postponeHalf(ArrayRef<Operation *> steps, int stage);
  LogicalResult cutForRoom(const Region &region, bool alone);
  LogicalResult cutForBindings(const Plan &plan, ArrayRef<Region *> regions);

  nn::EntryOp entry;
  const Setting &setting;
  const Device &device;
  Buffers &buffers;
  Footprints &footprints;
  Scratch unplaced;
  Cuts cuts;
  Knob knob = Knob::of(entry);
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
    if (packed.getNumElements() * bytesOf(packed.getElementType()) > kLargeMatrixBytes &&
        ceilDiv(rows, kLeastProductRows) < device.units)
      cuts.apart.insert(op);
  }
}

// Whether each multiprocessor multiplies so many tiles of fragments that a launch is cheap.
// Cooperative matrices are left out: with their 48 KiB, a cut doubles the time.
bool Tuner::isLong(const Region &region) const {
  constexpr int64_t kManyRowsPerUnit = 256;
  auto usesUnit = [&](Operation *op) {
    return matrixUnitFor(device, nn::typeOf(op->getOperand(0)).getElementType(), false) ==
           tile::LayoutKind::Fragments;
  };
  return region.kind == Region::WholeRows && llvm::any_of(region.products, usesUnit) &&
         region.rows.at(setting.batch) >= kManyRowsPerUnit * device.units;
}

// Twice the threads have room for a gradient that would fill half of the usual number's registers.
int64_t Tuner::threadsFor(const Region &region) const {
  auto isLarge = [&](Operation *op) {
    return isWeightGradient(op) && heldBy(op, region.rows) > kProductThreads * device.registers / 4;
  };
  return isLong(region) && llvm::any_of(region.steps, isLarge) ? 2 * kProductThreads
                                                               : kProductThreads;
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
  int64_t perThread = device.registers / 2 + (isLong(region) ? kForSmallGradients : 0);
  int64_t capacity = device.isCpu() ? device.sharedBytes / 8 : threadsFor(region) * perThread;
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
    if (knob.defers(held > (isLong(region) ? capacity : room) ||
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
  for (const Region *region : llvm::make_filter_range(regions, fillsUnits))
    cuts.firstStage[region->steps.front()] = region->stage + 1;
  return llvm::any_of(regions, fillsUnits);
}

// A knob starts from the best sizes, which stay if its own do not fit.
bool Tuner::size(const Plan &plan, Region &region, Footprint &kernel) {
  Footprint before = kernel;
  if (!takeBest(candidatesFor(region, setting, cuts.maxWidth), plan, region, kernel))
    return false;
  Sizes best = region.sizes;
  if (auto turned = knob.tiles(region, device); turned && takeBest(*turned, plan, region, before))
    kernel = before;
  else
    region.sizes = best;
  region.sizes.perUnit = knob.perUnit(region);
  return true;
}

bool Tuner::takeBest(ArrayRef<Sizes> candidates, const Plan &plan, Region &region,
                     Footprint &kernel) {
  if (device.isCpu()) {
    region.sizes = candidates.front();
    return true;
  }

  // A second workgroup on a multiprocessor computes while the first waits, which is worth more
  // than tiles twice as large.
  std::optional<std::pair<Sizes, Footprint>> best;
  for (const Sizes &candidate : candidates) {
    if (best && (candidate.tileRows * 2 < best->first.tileRows ||
                 (device.fragments && candidate.resident < best->first.resident)))
      break;
    region.sizes = candidate;
    const Footprint &own = footprints.of(emitKernel(&region, setting, plan, unplaced).op, device);
    Footprint footprint = kernel.with(own);
    // Wide products keep no fragments of their matrices in registers.
    bool isLean = device.wideProducts && candidate.resident && candidate.threads > kProductThreads;
    int64_t spare = isLean ? kSpareRegisters / 2 : kSpareRegisters;
    int64_t registers = footprint.registers + spare;
    bool lastResort = &candidate == &candidates.back() && region.steps.size() == 1;
    if (footprint.sharedBytes() > device.sharedBytes ||
        (own.registers + spare > device.registers && !lastResort))
      continue;

    constexpr int64_t kSharedOverhead = 1024;
    region.sizes.perUnit = std::max<int64_t>(
        1, std::min({device.sharedBytesPerUnit / (footprint.sharedBytes() + kSharedOverhead),
                     kRegistersPerUnit / (candidate.threads *
                                          std::min(registers + kSpareRegisters, device.registers)),
                     kThreadsPerUnit / candidate.threads}));
    bool crowded = region.sizes.perUnit == 1 && region.items(setting.batch) > device.units;
    if (!best || !crowded)
      best = {region.sizes, footprint};
    if (!crowded)
      break;
  }
  if (best)
    std::tie(region.sizes, kernel) = *best;
  return best.has_value();
}

// Returns the region that does not fit, if there is one.
Region *Tuner::sizeStage(const Plan &plan, ArrayRef<Region *> regions) {
  auto multiplies = [](const Region *region) { return region->multiplies(); };
  int64_t threads = llvm::any_of(regions, multiplies) ? kProductThreads : kMapThreads;
  for (const Region *region : regions)
    threads = std::max(threads, threadsFor(*region));
  threads = knob.threads(threads, llvm::any_of(regions, multiplies));
  if (llvm::any_of(regions, fillsUnits))
    threads = kSliceThreads;
  int64_t sliceItems = 0;
  Footprint kernel;
  unplaced = Scratch(buffers);
  auto ordered = llvm::to_vector(regions);
  llvm::stable_sort(ordered,
                    [](Region *a, Region *b) { return a->steps.size() > b->steps.size(); });
  for (Region *region : ordered) {
    region->sizes.threads = std::min(threads, device.threads);
    if (!size(plan, *region, kernel))
      return region;
    if (region->fillsUnits())
      sliceItems += region->columnTiles() * region->sizes.maxParts;
    else if (region->accumulates())
      region->sizes.maxParts = partsFor(*region, setting);
    // A check of all gradients, or their norm, grows with the model, and so do the regions that
    // use it. The launch computes it once.
    for (Value scalar : region->scalars)
      if (!scalar.getDefiningOp<nn::ConstantOp>())
        unplaced.assume(scalar);
  }
  // The parts of slices are chosen to run in waves.
  for (Region *region : regions)
    region->sizes.perUnit = std::max(region->sizes.perUnit, ceilDiv(sliceItems, device.units));
  return nullptr;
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

// Gives up the least first: weights' gradients, then the second half of the region.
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
  else
    return emitError(region.steps.front()->getLoc())
           << "this does not fit the " << device.sharedBytes
           << " bytes of shared memory that a workgroup has; split it into smaller steps";
  return success();
}

// Splits the launch down to one step, and then that step's expression.
LogicalResult Tuner::cutForBindings(const Plan &plan, ArrayRef<Region *> regions) {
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

FailureOr<std::vector<Launch>> Tuner::run() {
  checkGradients();
  spreadLargeProducts();
  cutAfterBandedGathers(entry, setting, cuts);
  postponeEarlyWork(entry, cuts);
  while (true) {
    Plan plan(entry, cuts);
    bool deferred = false;
    for (const Region *region : plan.regions())
      if (region->kind == Region::WholeRows)
        deferred |= deferContractions(*region);
    if (deferred)
      continue;

    SmallVector<ArrayRef<Region *>> stages = plan.stages();
    if (llvm::any_of(stages, [&](ArrayRef<Region *> regions) { return deferSlices(regions); }))
      continue;
    Region *tooLarge = nullptr;
    auto *stage = llvm::find_if(stages, [&](ArrayRef<Region *> regions) {
      tooLarge = sizeStage(plan, regions);
      return tooLarge != nullptr;
    });
    if (tooLarge) {
      if (failed(cutForRoom(*tooLarge, stage->size() == 1)))
        return failure();
      continue;
    }

    Scratch scratch(plan, buffers, setting.batch);
    std::vector<Launch> launches;
    stage = llvm::find_if(stages, [&](ArrayRef<Region *> regions) {
      launches.push_back({emitKernel(regions, setting, plan, scratch), gridFor(regions, setting),
                          costOf(regions, plan, setting.batch)});
      return int64_t(launches.back().kernel.buffers.size()) > device.bindings;
    });
    if (stage == stages.end()) {
      scratch.reserve();
      return launches;
    }
    if (failed(cutForBindings(plan, *stage)))
      return failure();
  }
}

} // namespace

const Footprint &Footprints::of(OwningOpRef<thread::KernelOp> kernel, const Device &device) {
  size_t hash = hashOf(*kernel);
  for (auto &[key, measured] : llvm::make_range(known.equal_range(hash)))
    if (measured.first->hasCodeOf(*kernel))
      return measured.second;
  Footprint footprint = measure(*OwningOpRef(kernel->clone()), device);
  return known.emplace(hash, std::pair(std::move(kernel), footprint))->second.second;
}

FailureOr<std::vector<Launch>> fuseEntry(nn::EntryOp entry, const Setting &setting,
                                         Buffers &buffers, Footprints &footprints) {
  return Tuner(entry, setting, buffers, footprints).run();
}

} // namespace nnc::fusion
