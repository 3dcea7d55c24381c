#include "passes/tiling/Candidates.h"

#include "passes/analysis/Index.h"
#include "passes/plan/GroupLimits.h"
#include "passes/plan/Scratch.h"
#include "passes/prepare/Binning.h"
#include "passes/prepare/Slicing.h"

#include <numeric>

namespace nnc::fusion {

int64_t TilingProblem::widest() const {
  int64_t widest = 1;
  for (Operation *op : group.roots) {
    // Each element of such a result runs through its own terms, which are never a tile.
    bool loops =
        isa<nn::ReduceOp>(op) && !isAccumulation(op) && group.rows.widthOf(op->getResult(0)) > 1;
    size_t operands = loops || isa<nn::ReduceRunsOp>(op) ? 0 : isa<nn::ScatterOp>(op) ? 2 : 1;
    for (Value value :
         llvm::concat<Value>(op->getOperands().take_front(operands), op->getResults()))
      if (group.rows.axesIn(shapeOf(value)))
        widest = std::max(widest, group.rows.widthOf(value));
  }
  bool holdsWideRows = group.kind == Group::WholeRows && !group.multiplies() &&
                       widest <= widestRowOfMaps(setting.device);
  return holdsWideRows ? widest : std::min(widest, widestRow(setting.device));
}

Tiling TilingProblem::base() const {
  Tiling tiling{.threads = threads,
                .chunk = widestRow(setting.device),
                .splits = group.rows == Rows{} ? 1 : kUnbounded - 1};
  // Shorter chunks follow the diagonal of a causal mask more closely.
  if (llvm::any_of(group.matmuls, isBatchedMatmul)) {
    tiling.skipAbove = longestHeldRow(setting.device);
    tiling.skipChunk = setting.device.chainsInRegisters() ? 64 : 32;
  }
  return tiling;
}

Tiling TilingProblem::forTable(int64_t elements) const {
  Tiling tiling = base();
  tiling.chunk = Tiling().chunk;
  if (group.kind == Group::Bands) {
    tiling.tileRows = powerBelow(elements / bandColumns);
    tiling.tileCols = bandColumns;
    tiling.splits =
        std::max<int64_t>(setting.device.multiprocessors / ceilDiv(group.width, bandColumns), 1);
  } else if (auto sum = dyn_cast<nn::SumBinsOp>(group.roots.front())) {
    tiling.tileRows =
        std::max(powerBelow(2 * elements / shapeOf(sum.getRecords()).back()), threads);
    tiling.splits = 1;
  } else {
    Slicing slicing = Slicing::of(cast<nn::ScatterOp>(group.roots.front()));
    tiling.tileRows = powerBelow(elements / slicing.columns);
    tiling.splits = slicing.splits;
  }
  return tiling;
}

// Several workgroups share a multiprocessor, since each waits at the barriers of every tile.
Tiling TilingProblem::forBins() const {
  constexpr int64_t kUpdatesPerThread = 8, kWorkgroups = 3;
  const Device &device = setting.device;
  Tiling tiling = base();
  auto sorting = dyn_cast<nn::BinOp>(group.roots.front());
  int64_t terms = std::ssize(sorting ? sorting.getUpdates()
                                     : cast<nn::ScatterOp>(group.roots.front()).getUpdates());
  tiling.tileRows = threads * powerBelow(std::max<int64_t>(kUpdatesPerThread / terms, 1));
  if (sorting) {
    int64_t words =
        std::min(sliceWordsOf(device), device.sharedBytesPerMultiprocessor / 4 / kWorkgroups);
    int64_t perRow = stagedWordsPerRow(terms, shapeOf(sorting).back());
    tiling.tileRows = std::min(tiling.tileRows, powerBelow(std::max<int64_t>(words / perRow, 1)));
  }
  return tiling;
}

Tiling TilingProblem::forBlocks(int64_t side) const {
  Tiling tiling = base();
  tiling.tileRows = std::clamp<int64_t>(powerAbove(rows()), kLeastMatmulRows, side);
  tiling.tileCols = group.width <= 48                                  ? 16
                    : roundUp(paddedSide(group.width), 64) % side == 0 ? side
                                                                       : 64;
  tiling.tileCols = std::gcd(tiling.tileCols, group.partWidth());
  auto tiles = [&] {
    return ceilDiv(rows(), tiling.tileRows) * ceilDiv(group.width, tiling.tileCols);
  };
  while (tiles() < setting.device.multiprocessors) {
    if (tiling.tileRows > kLeastMatmulRows && tiling.tileRows >= tiling.tileCols)
      tiling.tileRows /= 2;
    else if (tiling.tileCols > 32)
      tiling.tileCols /= 2;
    else
      break;
  }
  return tiling;
}

void TilingProblem::fitToMatrices(Tiling &tiling) const {
  if (!group.rowsPerMatrix)
    return;
  tiling.tileRows =
      std::min(tiling.tileRows, std::max(powerAbove(group.rowsPerMatrix), kLeastMatmulRows));
  tiling.prefetch = false;
}

int64_t TilingProblem::splits() const {
  const Device &device = setting.device;
  int64_t tiles = group.rowTiles(setting.batch);
  // A fused group may also meet a larger batch than the tuned one.
  constexpr int64_t kLeastSplits = 16;
  if (group.kind == Group::SplitK)
    tiles = ceilDiv(tiles, kTilesPerSplit);
  else if (group.rows.batched)
    tiles = std::max(tiles, kLeastSplits);
  for (Operation *op : llvm::make_filter_range(group.roots, isAccumulation)) {
    int64_t bytes = 4 * Scratch::partStride(op->getResult(0));
    tiles = std::min(tiles, std::max<int64_t>(device.bufferBytes / bytes, 1));
  }
  int64_t running = device.multiprocessors * group.tiling.occupancy;
  // Tiles that fill a cache are few, and a CPU may have more cores than its description.
  if (!device.scratchpad && group.kind == Group::SplitK)
    running = 2 * device.multiprocessors;
  return std::clamp<int64_t>(running / group.columnTiles(), 1, tiles);
}

} // namespace nnc::fusion
