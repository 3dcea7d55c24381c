#include "passes/fusion/Sizing.h"

#include "passes/fusion/Candidates.h"
#include "passes/schedule/MatrixUnit.h"

namespace nnc::fusion {
namespace {

/// Registers for addresses, fragments in flight and the like, which a footprint leaves out.
constexpr int64_t kSpareRegisters = 24;
constexpr int64_t kRegistersPerUnit = 64 << 10;
constexpr int64_t kThreadsPerUnit = 1024;

/// Whether `region` takes many whole rows through products on `unit`.
bool isLongOn(tile::LayoutKind unit, const Region &region, const Setting &setting) {
  const Device &device = setting.device;
  constexpr int64_t kManyRowsPerUnit = 256;
  auto usesUnit = [&](Operation *op) {
    return matrixUnitFor(device, nn::typeOf(op->getOperand(0)).getElementType(), false) == unit;
  };
  return region.kind == Region::WholeRows && llvm::any_of(region.products, usesUnit) &&
         region.rows.at(setting.batch) >= kManyRowsPerUnit * device.units;
}

// Such a region waits for memory, and more threads hide that. But each needs registers for the
// driver's matrices, so two workgroups fit only beside small gradients.
bool hasLightCooperativeLayers(const Region &region, const Setting &setting) {
  constexpr int64_t kFewRegisters = 32;
  int64_t held = 0;
  for (Operation *op : llvm::make_filter_range(region.steps, isWeightGradient))
    held += heldBy(op, region.rows);
  return isLongOn(tile::LayoutKind::Opaque, region, setting) && !region.groupRows &&
         held <= 2 * kProductThreads * kFewRegisters;
}

void shareAmongContractions(ArrayRef<Region *> regions, const Plan &plan, int64_t batch) {
  auto contractions = llvm::filter_to_vector(
      regions, [](Region *region) { return region->kind == Region::Contraction; });
  // A trip takes about as long for a narrow tile as for the largest, and far longer with no ring.
  constexpr int64_t kSide = 128;
  constexpr double kWaitingFactor = 4;
  auto workOf = [&](Region *region) {
    OperandRange operands = region->steps.front()->getOperands();
    int64_t left = region->rows.widthOf(operands.front());
    bool waits = llvm::any_of(operands, [&](Value operand) { return plan.computes(operand); });
    return (waits ? kWaitingFactor : 1) * double(region->rows.at(batch)) *
           double(ceilDiv(left, kSide) * ceilDiv(region->width, kSide));
  };
  double all = llvm::sum_of(llvm::map_range(contractions, workOf));
  for (Region *region : contractions)
    region->share = workOf(region) / all;
}

} // namespace

bool isWeightGradient(Operation *op) { return isa<nn::ContractOp>(op) && isAccumulation(op); }

int64_t heldBy(Operation *gradient, Rows rows) {
  return roundUp(rows.widthOf(gradient->getOperand(0)), 16) *
         roundUp(rows.widthOf(gradient->getOperand(1)), 8);
}

// Cooperative matrices are left out: with their 48 KiB, a cut doubles the time.
bool isLong(const Region &region, const Setting &setting) {
  return isLongOn(tile::LayoutKind::Fragments, region, setting);
}

// Twice the threads have room for a gradient that would fill half of the usual number's registers.
int64_t threadsFor(const Region &region, const Setting &setting) {
  if (isBulkProduct(region, setting) || hasLightCooperativeLayers(region, setting))
    return 2 * kProductThreads;
  auto isLarge = [&](Operation *op) {
    return isWeightGradient(op) &&
           heldBy(op, region.rows) > kProductThreads * setting.device.registers / 4;
  };
  return isLong(region, setting) && llvm::any_of(region.steps, isLarge) ? 2 * kProductThreads
                                                                        : kProductThreads;
}

const Footprint &Footprints::of(OwningOpRef<thread::KernelOp> kernel, const Device &device) {
  size_t hash = hashOf(*kernel);
  for (auto &[key, measured] : llvm::make_range(known.equal_range(hash)))
    if (measured.first->hasCodeOf(*kernel))
      return measured.second;
  Footprint footprint = measure(*OwningOpRef(kernel->clone()), device);
  return known.emplace(hash, std::pair(std::move(kernel), footprint))->second.second;
}

// A knob starts from the best sizes, which stay if its own do not fit.
bool Sizer::size(Region &region, Footprint &kernel) {
  Footprint before = kernel;
  if (!takeBest(candidatesFor(region, setting, cuts.maxWidth), region, kernel))
    return false;
  Sizes best = region.sizes;
  if (auto turned = knob.tiles(region, device); turned && takeBest(*turned, region, before))
    kernel = before;
  else
    region.sizes = best;
  region.sizes.perUnit = knob.perUnit(region);
  return true;
}

bool Sizer::takeBest(ArrayRef<Sizes> candidates, Region &region, Footprint &kernel) {
  if (device.isCpu()) {
    region.sizes = candidates.front();
    return true;
  }

  // A second workgroup on a multiprocessor computes while the first waits, which is worth more
  // than tiles twice as large.
  std::optional<std::pair<Sizes, Footprint>> best;
  bool maySpill = region.steps.size() == 1 || cuts.spilling.contains(region.steps.front());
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
    bool lastResort = &candidate == &candidates.back() && maySpill;
    if (footprint.sharedBytes() > device.sharedBytes ||
        (own.registers + spare > device.registers && !lastResort))
      continue;

    constexpr int64_t kSharedOverhead = 1024;
    region.sizes.perUnit = std::max<int64_t>(
        1, std::min({device.sharedBytesPerUnit / (footprint.sharedBytes() + kSharedOverhead),
                     kRegistersPerUnit / (candidate.threads *
                                          std::min(registers + kSpareRegisters, device.registers)),
                     kThreadsPerUnit / candidate.threads}));
    bool crowded = region.sizes.perUnit == 1 && region.items(setting.batch) > device.units &&
                   !isBulkProduct(region, setting);
    if (!best || !crowded)
      best = {region.sizes, footprint};
    if (!crowded)
      break;
  }
  if (best)
    std::tie(region.sizes, kernel) = *best;
  return best.has_value();
}

Region *Sizer::sizeLaunch(ArrayRef<Region *> regions) {
  auto multiplies = [](const Region *region) { return region->multiplies(); };
  int64_t threads = llvm::any_of(regions, multiplies) ? kProductThreads : kMapThreads;
  for (const Region *region : regions)
    threads = std::max(threads, threadsFor(*region, setting));
  threads = knob.threads(threads, llvm::any_of(regions, multiplies));
  if (llvm::any_of(regions, std::mem_fn(&Region::fillsUnits)))
    threads = kSliceThreads;
  shareAmongContractions(regions, plan, setting.batch);
  int64_t sliceItems = 0;
  Footprint kernel;
  auto ordered = llvm::to_vector(regions);
  llvm::stable_sort(ordered,
                    [](Region *a, Region *b) { return a->steps.size() > b->steps.size(); });
  for (Region *region : ordered) {
    region->sizes.threads = std::min(threads, device.threads);
    if (!size(*region, kernel))
      return region;
    if (region->fillsUnits())
      sliceItems += region->columnTiles() * region->sizes.maxParts;
    else if (region->accumulates() && region->kind != Region::Contraction)
      region->sizes.maxParts = partsFor(*region, setting);
    // A check of all gradients, or their norm, grows with the model, and so do the regions that
    // use it. The launch computes it once.
    for (Value scalar : region->scalars)
      if (!scalar.getDefiningOp<nn::ConstantOp>())
        unplaced.assume(scalar);
  }
  // Contractions are cut into as many parts as run at once, which all regions decide together.
  int64_t perUnit = INT64_MAX;
  for (const Region *region : regions)
    perUnit = std::min(perUnit, region->sizes.perUnit);
  for (Region *region : regions) {
    if (region->kind == Region::Contraction) {
      region->sizes.perUnit = perUnit;
      region->sizes.maxParts = partsFor(*region, setting);
    }
  }
  // The parts of slices are chosen to run in waves.
  for (Region *region : regions)
    region->sizes.perUnit = std::max(region->sizes.perUnit, ceilDiv(sliceItems, device.units));
  return nullptr;
}

} // namespace nnc::fusion
