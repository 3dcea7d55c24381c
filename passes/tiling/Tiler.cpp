#include "passes/tiling/Tiler.h"

#include "passes/tiling/Candidates.h"
#include "passes/schedule/MatrixUnit.h"

namespace nnc::fusion {
namespace {

/// Registers for addresses, fragments in flight and the like, which a footprint leaves out.
constexpr int64_t kSpareRegisters = 24;

/// Whether `group` takes many whole rows through matmuls on `unit`.
bool isLongOn(tile::LayoutKind unit, const Group &group, const Setting &setting) {
  const Device &device = setting.device;
  constexpr int64_t kManyRowsPerUnit = 256;
  auto usesUnit = [&](Operation *op) {
    return matrixUnitFor(device, nn::typeOf(op->getOperand(0)).getElementType(), false) == unit;
  };
  return group.kind == Group::WholeRows && llvm::any_of(group.matmuls, usesUnit) &&
         group.rows.at(setting.batch) >= kManyRowsPerUnit * device.multiprocessors;
}

// Such a group waits for memory, and more threads hide that. But each needs registers for the
// driver's matrices, so two workgroups fit only beside small gradients.
bool hasLightCooperativeLayers(const Group &group, const Setting &setting) {
  constexpr int64_t kFewRegisters = 32;
  int64_t held = 0;
  for (Operation *op : llvm::make_filter_range(group.roots, isWeightGradient))
    held += heldBy(op, group.rows);
  return isLongOn(tile::LayoutKind::Opaque, group, setting) && !group.rowsPerMatrix &&
         held <= 2 * kMatmulThreads * kFewRegisters;
}

void shareAmongContractions(ArrayRef<Group *> groups, const Plan &plan, int64_t batch) {
  auto contractions = llvm::filter_to_vector(
      groups, [](Group *group) { return group->kind == Group::SplitK; });
  // A trip takes about as long for a narrow tile as for the largest, and far longer with no ring.
  constexpr int64_t kSide = 128;
  constexpr double kWaitingFactor = 4;
  auto workOf = [&](Group *group) {
    OperandRange operands = group->roots.front()->getOperands();
    int64_t left = group->rows.widthOf(operands.front());
    bool waits = llvm::any_of(operands, [&](Value operand) { return plan.computes(operand); });
    return (waits ? kWaitingFactor : 1) * double(group->rows.at(batch)) *
           double(ceilDiv(left, kSide) * ceilDiv(group->width, kSide));
  };
  double all = llvm::sum_of(llvm::map_range(contractions, workOf));
  for (Group *group : contractions)
    group->share = workOf(group) / all;
}

} // namespace

bool isWeightGradient(Operation *op) { return isa<nn::ContractOp>(op) && isAccumulation(op); }

int64_t heldBy(Operation *gradient, Rows rows) {
  return roundUp(rows.widthOf(gradient->getOperand(0)), 16) *
         roundUp(rows.widthOf(gradient->getOperand(1)), 8);
}

// Cooperative matrices are left out: with their 48 KiB, a cut doubles the time.
bool isLong(const Group &group, const Setting &setting) {
  return isLongOn(tile::LayoutKind::Fragments, group, setting);
}

// Twice the threads have room for a gradient that would fill half of the usual number's registers.
int64_t threadsFor(const Group &group, const Setting &setting) {
  if (isBulkMatmul(group, setting) || hasLightCooperativeLayers(group, setting))
    return 2 * kMatmulThreads;
  auto isLarge = [&](Operation *op) {
    return isWeightGradient(op) &&
           heldBy(op, group.rows) > kMatmulThreads * setting.device.registers / 4;
  };
  return isLong(group, setting) && llvm::any_of(group.roots, isLarge) ? 2 * kMatmulThreads
                                                                        : kMatmulThreads;
}

const Footprint &Footprints::of(OwningOpRef<thread::KernelOp> kernel, const Device &device) {
  size_t hash = hashOf(*kernel);
  for (auto &[key, measured] : llvm::make_range(known.equal_range(hash)))
    if (measured.first->hasCodeOf(*kernel))
      return measured.second;
  Footprint footprint = measure(*OwningOpRef(kernel->clone()), device);
  return known.emplace(hash, std::pair(std::move(kernel), footprint))->second.second;
}

// A option starts from the best tiling, which stay if its own do not fit.
bool Tiler::size(Group &group, Footprint &kernel) {
  Footprint before = kernel;
  if (!takeBest(candidatesFor(group, setting, cuts.maxWidth), group, kernel))
    return false;
  Tiling best = group.tiling;
  if (auto turned = option.tiles(group, device); turned && takeBest(*turned, group, before))
    kernel = before;
  else
    group.tiling = best;
  group.tiling.occupancy = option.occupancy(group);
  return true;
}

bool Tiler::takeBest(ArrayRef<Tiling> candidates, Group &group, Footprint &kernel) {
  if (!device.scratchpad) {
    group.tiling = candidates.front();
    return true;
  }

  // A second workgroup on a multiprocessor computes while the first waits, which is worth more
  // than tiles twice as large.
  std::optional<std::pair<Tiling, Footprint>> best;
  bool maySpill = group.roots.size() == 1 || cuts.spilling.contains(group.roots.front());
  for (const Tiling &candidate : candidates) {
    if (best && (candidate.tileRows * 2 < best->first.tileRows ||
                 (device.chainsInRegisters() && candidate.resident < best->first.resident)))
      break;
    group.tiling = candidate;
    const Footprint &own = footprints.of(emitKernel(&group, setting, plan, unplaced).op, device);
    Footprint footprint = kernel.with(own);
    // Wide matmuls keep no fragments of their matrices in registers.
    bool isLean = device.multipliesFromShared() && candidate.resident && candidate.threads > kMatmulThreads;
    int64_t spare = isLean ? kSpareRegisters / 2 : kSpareRegisters;
    int64_t registers = footprint.registers + spare;
    bool lastResort = &candidate == &candidates.back() && maySpill;
    if (footprint.sharedBytes() > device.sharedBytes ||
        (own.registers + spare > device.registers && !lastResort))
      continue;

    constexpr int64_t kSharedOverhead = 1024;
    group.tiling.occupancy = std::max<int64_t>(
        1, std::min({device.sharedBytesPerMultiprocessor / (footprint.sharedBytes() + kSharedOverhead),
                     device.registersPerMultiprocessor / (candidate.threads *
                                          std::min(registers + kSpareRegisters, device.registers)),
                     device.threadsPerMultiprocessor / candidate.threads}));
    bool crowded = group.tiling.occupancy == 1 && group.items(setting.batch) > device.multiprocessors &&
                   !isBulkMatmul(group, setting);
    if (!best || !crowded)
      best = {group.tiling, footprint};
    if (!crowded)
      break;
  }
  if (best)
    std::tie(group.tiling, kernel) = *best;
  return best.has_value();
}

Group *Tiler::sizeLaunch(ArrayRef<Group *> groups) {
  auto multiplies = [](const Group *group) { return group->multiplies(); };
  int64_t threads = llvm::any_of(groups, multiplies) ? kMatmulThreads : kMapThreads;
  for (const Group *group : groups)
    threads = std::max(threads, threadsFor(*group, setting));
  threads = option.threads(threads, llvm::any_of(groups, multiplies));
  if (llvm::any_of(groups, std::mem_fn(&Group::fillsUnits)))
    threads = kSliceThreads;
  shareAmongContractions(groups, plan, setting.batch);
  int64_t sliceItems = 0;
  Footprint kernel;
  auto ordered = llvm::to_vector(groups);
  llvm::stable_sort(ordered,
                    [](Group *a, Group *b) { return a->roots.size() > b->roots.size(); });
  for (Group *group : ordered) {
    group->tiling.threads = std::min(threads, device.threads);
    if (!size(*group, kernel))
      return group;
    if (group->fillsUnits())
      sliceItems += group->columnTiles() * group->tiling.splits;
    else if (group->accumulates() && group->kind != Group::SplitK)
      group->tiling.splits = partsFor(*group, setting);
    // A check of all gradients, or their norm, grows with the model, and so do the groups that
    // use it. The launch computes it once.
    for (Value scalar : group->scalars)
      if (!scalar.getDefiningOp<nn::ConstantOp>())
        unplaced.assume(scalar);
  }
  // Contractions are cut into as many parts as run at once, which all groups decide together.
  int64_t occupancy = INT64_MAX;
  for (const Group *group : groups)
    occupancy = std::min(occupancy, group->tiling.occupancy);
  for (Group *group : groups) {
    if (group->kind == Group::SplitK) {
      group->tiling.occupancy = occupancy;
      group->tiling.splits = partsFor(*group, setting);
    }
  }
  // The parts of slices are chosen to run in waves.
  for (Group *group : groups)
    group->tiling.occupancy = std::max(group->tiling.occupancy, ceilDiv(sliceItems, device.multiprocessors));
  return nullptr;
}

} // namespace nnc::fusion
