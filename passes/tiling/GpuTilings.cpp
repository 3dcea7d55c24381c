// Tile sizes for a workgroup of many threads. A rule for each kind of group gives the first
// candidate, and the others shrink it step by step.

#include "passes/tiling/Candidates.h"

#include "passes/emit/Partials.h"
#include "passes/plan/Bricks.h"
#include "passes/plan/GroupLimits.h"
#include "passes/prepare/Slicing.h"
#include "passes/tiling/Threads.h"

namespace nnc::fusion {
namespace {

constexpr int64_t kBulkRows = 128, kBulkCols = 256;

class Chooser : TilingProblem {
public:
  explicit Chooser(const TilingProblem &problem)
      : TilingProblem(problem), device(setting.device), maxWidth(widestRow(device)) {
    for (Operation *op : group.matmuls) {
      RankedTensorType right = nn::typeOf(op->getOperand(1));
      Type element = right.getElementType();
      if (const MatrixUnit *own = device.subgroupUnitFor(element, op->hasAttr("tf32")))
        unit = own;
      usesWarpgroups |= device.warpgroupUnitFor(element) != nullptr;
      if (!isa<nn::MatmulOp>(op))
        continue;
      matrixBytes += right.getNumElements() * bytesOf(element);
      deepest = std::max(deepest, group.rows.widthOf(op->getOperand(0)));
    }
    if (unit && device.multiprocessors > 1)
      stages = device.asyncCopies ? 3 : 2;
  }

  SmallVector<Tiling> candidates() const;

private:
  bool chainsInRegisters() const { return unit && unit->holdsFragments(); }
  /// Whether a lane gets its share of a matrix in one load, from whichever memory.
  bool hasLaneOrder() const { return unit && unit->layout == MatrixLayout::Probed; }
  int64_t leastRows() const { return unit ? kLeastMatmulRows : 2; }
  /// The elements of a tile of maps: enough to pay for its loop and to keep loads in flight.
  int64_t mapElements() const { return 8 * threads; }
  bool prefersCutToShortTiles() const;
  Tiling forMaps() const;
  Tiling forLayers() const;
  Tiling forMatmulBlocks() const;
  Tiling forBulkMatmul() const;
  Tiling forSplitK() const;
  SmallVector<Tiling> withLateCopies(Tiling tiling) const;
  SmallVector<Tiling> shrinking(Tiling tiling) const;
  bool shrink(Tiling &tiling) const;

  const Device &device;
  int64_t maxWidth;
  /// Null if the group multiplies with plain multiply-adds, or not at all.
  const MatrixUnit *unit = nullptr;
  bool usesWarpgroups = false;
  /// Of its layers: the size of all their matrices, and the longest K.
  int64_t matrixBytes = 0, deepest = 0;
  /// The most pipeline stages that are worth their shared memory.
  int64_t stages = 0;
};

Tiling Chooser::forMaps() const {
  Tiling tiling = base();
  int64_t width = widest();
  tiling.chunk = std::max(tiling.chunk, width);
  auto scatter = dyn_cast<nn::ScatterOp>(group.roots.front());
  int64_t bands = scatter && group.kind == Group::Blocks ? bandsBeyondCache(scatter, device) : 1;
  if (std::optional<Bricks> bricks = Bricks::of(group, device)) {
    width = tiling.tileCols = bricks->size();
  } else if (bands > 1) {
    width = tiling.tileCols = std::min(group.width / bands, maxWidth);
  } else if (group.kind == Group::Blocks) {
    width = rows() == 1 ? mapElements() / 2 : maxWidth;
    // The more partial sums an element has, the more threads share it.
    for (const Group *source : group.sources)
      width = std::min(width, powerBelow(threads * kPartialsPerThread / source->tiling.splits));
    // A small tensor leaves multiprocessors idle, which can share the reading of its partials.
    if (rows() == 1 && !group.sources.empty())
      width =
          std::min(width, std::max(powerAbove(ceilDiv(16 * group.width, device.multiprocessors)),
                                   threads / 2));
    width = tiling.tileCols = std::min(std::max<int64_t>(width, 16), group.width);
  }
  int64_t evenShare =
      std::max(powerAbove(ceilDiv(rows(), device.multiprocessors)), powerBelow(threads / width));
  tiling.tileRows =
      std::min({powerBelow(mapElements() / width), evenShare, powerAbove(rows()) * 16});
  return tiling;
}

Tiling Chooser::forLayers() const {
  Tiling tiling = base();
  int64_t most = 64, least = kLeastMatmulRows, multiprocessors = device.multiprocessors;
  if (chainsInRegisters()) {
    // Once each subgroup has M rows of its own, values pass from layer to layer in registers, but
    // then each subgroup reads every matrix whole.
    constexpr int64_t kSmallMatricesBytes = 128 << 10;
    int64_t forAllSubgroups = unit->m * threads / unit->subgroupSize;
    // Twice the rows share a subgroup's loads of a matrix; a warpgroup MMA makes no such loads.
    most = usesWarpgroups ? forAllSubgroups : 2 * forAllSubgroups;
    if (matrixBytes <= kSmallMatricesBytes ||
        (usesWarpgroups && 4 * rows() >= forAllSubgroups * multiprocessors))
      least = forAllSubgroups;
    // Without asynchronous copies, rows of their own would make subgroups wait for each load of a
    // deep layer. Fewer rows pass through shared memory, a chunk ahead.
    if (!device.asyncCopies && deepest > maxWidth)
      least = most = forAllSubgroups / 2;
    // With most multiprocessors idle, the time is that of one subgroup's instructions.
    if (!group.rowsPerMatrix && 16 * ceilDiv(rows(), least) <= multiprocessors)
      least = std::max(least / 2, kLeastMatmulRows);
  }
  // A single workgroup meets no larger batch than the tuned one.
  if (multiprocessors == 1)
    least = std::clamp(powerAbove(rows()), leastRows(), most);
  tiling.tileRows = std::clamp(powerBelow(rows() / multiprocessors), least, most);
  // A matrix that is read in chunks cannot share its resident copy with the backward pass.
  bool readsWhole =
      tiling.tileRows <= kLeastMatmulRows && deepest <= maxWidth && chainsInRegisters();
  tiling.chunk = readsWhole ? maxWidth : 128;
  if (deepest > tiling.chunk)
    tiling.stages = stages;
  else if (group.rowsPerMatrix > longestHeldRow(device) && unit)
    tiling.stages = 2;
  else if (matrixBytes != 0 && chainsInRegisters() && !hasLaneOrder())
    tiling.stages = std::min<int64_t>(stages, 2);
  // Weights in lane order come as fast from the first cache, once that is warm.
  bool warmsCache = ceilDiv(rows(), tiling.tileRows) > multiprocessors && multiprocessors > 1;
  tiling.resident =
      unit && matrixBytes != 0 && !(hasLaneOrder() && warmsCache && group.accumulates());
  // A loop's time is that of one step's instructions, in which no weight should be waited for.
  // Its maps take least with one element for each thread, though the matrix unit then idles.
  if (group.loop && !group.repeated) {
    least = chainsInRegisters() ? powerBelow(threads / widest()) : leastRows();
    tiling.tileRows = std::clamp(powerBelow(rows() / multiprocessors), least, most);
    tiling.chunk = maxWidth;
    tiling.stages = 0;
    tiling.resident = matrixBytes != 0;
  }
  tiling.prefetch =
      !group.loop && multiprocessors > 1 && ceilDiv(rows(), tiling.tileRows) > 2 * multiprocessors;
  return tiling;
}

Tiling Chooser::forMatmulBlocks() const {
  int64_t pipeline = group.rowsPerMatrix ? 0 : stages;
  Tiling tiling = forBlocks(pipeline ? 128 : 64);
  tiling.stages = pipeline;
  tiling.chunk = std::max<int64_t>(4096 / tiling.tileRows, 64);
  return tiling;
}

Tiling Chooser::forBulkMatmul() const {
  constexpr int64_t kDepth = 64;
  Tiling tiling = base();
  tiling.stages = stages;
  tiling.tileCols = kBulkCols;
  if (group.kind == Group::SplitK)
    std::tie(tiling.tileLhsCols, tiling.tileRows) = std::pair(kBulkRows, kDepth);
  else
    std::tie(tiling.tileRows, tiling.chunk) = std::pair(kBulkRows, kDepth);
  return tiling;
}

// Each tile loads or computes its operands again, so it is as large as leaves enough work items.
Tiling Chooser::forSplitK() const {
  Tiling tiling = base();
  int64_t left = group.rows.widthOf(group.roots.front()->getOperand(0));
  int64_t side = 64;
  tiling.tileRows = std::clamp(powerAbove(rows()), kLeastMatmulRows, side);
  auto multiprocessors = int64_t(std::ceil(double(device.multiprocessors) * share));
  int64_t tiles = ceilDiv(left, side) * ceilDiv(group.width, side);
  if (tiles * ceilDiv(rows(), kTilesPerSplit * tiling.tileRows) < multiprocessors / 4)
    side /= 2;
  tiling.tileLhsCols = std::min(side, left);
  tiling.tileCols = std::min(side, group.width);
  tiling.stages = stages;
  // Each half of a subgroup may hold a whole copy of an opaque operand, as on RDNA 3.
  int64_t forOperands = unit && unit->layout == MatrixLayout::Opaque ? 128 : 96;
  // Twice the side halves the reads of the other operand.
  for (auto [size, whole] :
       {std::pair(&tiling.tileCols, group.width), {&tiling.tileLhsCols, left}}) {
    int64_t items = ceilDiv(left, tiling.tileLhsCols) * ceilDiv(group.width, tiling.tileCols) *
                    ceilDiv(rows(), 2 * kTilesPerSplit * tiling.tileRows);
    bool hasRegisters =
        2 * tiling.tileCols * tiling.tileLhsCols <= threads * (device.registers - forOperands);
    if ((stages || !unit) && whole % (2 * *size) == 0 && items >= 2 * multiprocessors &&
        hasRegisters)
      *size *= 2;
  }
  return tiling;
}

// Each subgroup has rows of its own. Each halving of the copies doubles the barriers.
SmallVector<Tiling> Chooser::withLateCopies(Tiling tiling) const {
  tiling.tileRows = unit->m * threads / unit->subgroupSize;
  SmallVector<Tiling> candidates(2, tiling);
  candidates[0].lateCopyRows = tiling.tileRows;
  candidates[1].lateCopyRows = std::max(tiling.tileRows / 2, unit->k);
  return candidates;
}

bool Chooser::shrink(Tiling &tiling) const {
  // The matrix of a batched matmul passes through shared memory, a chunk at a time.
  if (group.rowsPerMatrix && tiling.chunk > std::max<int64_t>(tiling.tileRows, 32))
    tiling.chunk /= 2;
  else if (group.kind != Group::WholeRows && tiling.stages > 2)
    --tiling.stages;
  else if (group.kind == Group::Blocks && tiling.stages && tiling.chunk > 32)
    tiling.chunk /= 2;
  else if (tiling.tileRows > (group.multiplies() ? leastRows() : 1))
    tiling.tileRows /= 2;
  else if (!group.multiplies() && tiling.tileCols > 16)
    tiling.tileCols = powerBelow(tiling.tileCols - 1);
  else if (tiling.chunk > 16)
    tiling.chunk /= 2;
  else if (tiling.stages)
    tiling.stages = 0;
  else
    return false;
  return true;
}

SmallVector<Tiling> Chooser::shrinking(Tiling tiling) const {
  SmallVector<Tiling> candidates;
  do {
    Tiling each = tiling;
    do {
      candidates.push_back(each);
      if (group.kind == Group::WholeRows && each.stages > 2)
        candidates.emplace_back(each).stages = 2;
    } while (std::exchange(each.resident, false));
    if (group.kind == Group::WholeRows && each.stages)
      candidates.emplace_back(each).stages = 0;
  } while (shrink(tiling));
  return candidates;
}

// A chain of multiply-adds that fits only in short tiles is better cut. With little shared memory
// the parts would be single layers, whose stores cost more.
bool Chooser::prefersCutToShortTiles() const {
  constexpr int64_t kLittleSharedBytes = 32 << 10;
  return !unit && isLongOn(tile::LayoutKind::Threads, group, setting) && group.matmuls.size() > 1 &&
         !group.rowsPerMatrix && !group.maySpill && device.sharedBytes > kLittleSharedBytes;
}

SmallVector<Tiling> Chooser::candidates() const {
  if (group.holdsTable())
    return {forTable(mapElements() / 2)};
  if (group.kind == Group::Bins)
    return shrinking(forBins());
  bool isBulk = isBulkMatmul(group, setting) && threads == 2 * kMatmulThreads;
  Tiling tiling = !group.multiplies()              ? forMaps()
                  : isBulk                         ? forBulkMatmul()
                  : group.kind == Group::WholeRows ? forLayers()
                  : group.kind == Group::Blocks    ? forMatmulBlocks()
                                                   : forSplitK();
  fitToMatrices(tiling);
  if (copiesLate)
    return withLateCopies(tiling);
  int64_t firstRows = tiling.tileRows;
  SmallVector<Tiling> candidates = shrinking(tiling);
  // Fewer rows do not shrink the sums of a weight's gradient.
  constexpr int64_t kLeastSide = 32;
  while (group.kind == Group::SplitK &&
         std::max(tiling.tileCols, tiling.tileLhsCols) > kLeastSide) {
    int64_t &side = tiling.tileCols > tiling.tileLhsCols ? tiling.tileCols : tiling.tileLhsCols;
    side = powerBelow(side - 1);
    candidates.append(shrinking(tiling));
  }
  if (prefersCutToShortTiles())
    llvm::erase_if(candidates, [](const Tiling &each) { return each.tileRows < kMultiplyAddRows; });
  // From device memory, fragments of a transposed matrix come two bytes at a time. So resident
  // weights are worth half the rows.
  if (chainsInRegisters() && !hasLaneOrder())
    std::ranges::stable_partition(candidates, [&](const Tiling &candidate) {
      return candidate.resident && 2 * candidate.tileRows >= firstRows;
    });
  return candidates;
}

} // namespace

bool isBulkMatmul(const Group &group, const Setting &setting) {
  constexpr int64_t kLeastDepth = 1024;
  if (group.matmuls.size() != 1 || group.rowsPerMatrix || group.partWidth() != 0 ||
      (group.kind != Group::Blocks && group.kind != Group::SplitK))
    return false;
  Value left = group.matmuls.front()->getOperand(0);
  int64_t height = group.rowsAt(setting.batch), depth = group.rows.widthOf(left);
  if (group.kind == Group::SplitK)
    std::swap(height, depth);
  return setting.device.warpgroupUnitFor(nn::typeOf(left).getElementType()) &&
         depth >= kLeastDepth && group.width % kBulkCols == 0 &&
         (height / kBulkRows) * (group.width / kBulkCols) >= setting.device.multiprocessors;
}

SmallVector<Tiling> gpuTilings(const TilingProblem &problem) {
  return Chooser(problem).candidates();
}

} // namespace nnc::fusion
