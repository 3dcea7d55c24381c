#include "passes/tiling/Moves.h"

#include "passes/plan/Bricks.h"
#include "passes/plan/GroupLimits.h"
#include "passes/tiling/Candidates.h"

namespace nnc::fusion {
namespace {

// A larger tile often needs the room that a shorter chunk or pipeline leaves, and the reverse.
constexpr Move kOfLayers[] = {{.rows = 1},
                              {.rows = -1},
                              {.chunk = 1},
                              {.chunk = -1},
                              {.stages = 1},
                              {.stages = -1},
                              {.togglesResident = true},
                              {.rows = 1, .togglesResident = true},
                              {.rows = 1, .chunk = -1},
                              {.chunk = -1, .stages = 1}};
constexpr Move kOfBlocks[] = {{.rows = 1},
                              {.rows = -1},
                              {.cols = 1},
                              {.cols = -1},
                              {.chunk = 1},
                              {.chunk = -1},
                              {.stages = 1},
                              {.stages = -1},
                              {.rows = 1, .cols = -1},
                              {.rows = -1, .cols = 1},
                              {.cols = 1, .stages = 1},
                              {.chunk = 1, .stages = 1}};
constexpr Move kOfSplitK[] = {{.lhsCols = 1},
                              {.lhsCols = -1},
                              {.cols = 1},
                              {.cols = -1},
                              {.rows = 1},
                              {.rows = -1},
                              {.stages = 1},
                              {.stages = -1},
                              {.rows = -1, .cols = 1},
                              {.cols = 1, .stages = 1},
                              {.fillsWarpgroups = true},
                              {.lhsCols = 1, .fillsWarpgroups = true}};
constexpr Move kOfMaps[] = {{.rows = 1}, {.rows = -1}, {.rows = 1, .cols = -1}};
constexpr Move kOfFlatMaps[] = {{.cols = 1}, {.cols = -1}};

constexpr int64_t kWidths[] = {16, 32, 48, 64, 96, 128, 192, 256};
constexpr int64_t kMostRows = 256, kLeastChunk = 32, kMostChunk = 256;

bool step(int64_t &size, int way, int64_t least, int64_t most) {
  if (way == 0)
    return true;
  size = way > 0 ? powerAbove(size + 1) : size > 1 ? powerBelow(size - 1) : 0;
  return least <= size && size <= most;
}

/// Goes to the next width that leaves another number of tiles, and no tile beyond `limit`.
bool stepWidth(int64_t &size, int way, int64_t whole, int64_t limit) {
  if (way == 0)
    return true;
  SmallVector<int64_t> widths;
  for (int64_t width : kWidths)
    if (roundUp(whole, width) <= limit &&
        (widths.empty() || ceilDiv(whole, width) < ceilDiv(whole, widths.back())))
      widths.push_back(width);
  if (way < 0)
    std::ranges::reverse(widths);
  auto *next = llvm::find_if(widths, [&](int64_t width) {
    return way * (ceilDiv(whole, size) - ceilDiv(whole, width)) > 0;
  });
  return next != widths.end() && (size = *next);
}

// Only a group of whole rows can do without a pipeline, and only asynchronous copies gain from a
// deep one.
bool stepStages(int64_t &stages, int way, const Group &group, const Device &device) {
  constexpr int64_t kMostStages = 5;
  if (way == 0)
    return true;
  if (stages == 0 || (stages == 2 && way < 0))
    return group.kind == Group::WholeRows && std::exchange(stages, way > 0 ? 2 : 0) != stages;
  stages += way;
  return stages <= (device.asyncCopies ? kMostStages : 2);
}

bool moveMaps(Tiling &tiling, const Move &move, const Group &group, const Device &device) {
  constexpr int64_t kMostPerThread = 32;
  if (llvm::any_of(group.roots, llvm::IsaPred<nn::ScatterOp>) || Bricks::of(group, device) ||
      (move.cols != 0 && group.kind != Group::Blocks))
    return false;
  return step(tiling.tileRows, move.rows, 1, kMostPerThread * tiling.threads) &&
         step(tiling.tileCols, move.cols, 16, group.width) &&
         tiling.tileRows * tiling.tileCols <= kMostPerThread * tiling.threads;
}

} // namespace

ArrayRef<Move> movesFor(const Group &group) {
  if (group.holdsTable() || group.kind == Group::Bins || group.tiling.lateCopyRows != 0)
    return {};
  if (!group.multiplies())
    return group.rows == Rows{} ? ArrayRef<Move>(kOfFlatMaps) : kOfMaps;
  if (group.kind == Group::WholeRows)
    return kOfLayers;
  return group.kind == Group::Blocks ? ArrayRef<Move>(kOfBlocks) : kOfSplitK;
}

std::optional<Tiling> afterMove(const Move &move, const Group &group, const Device &device) {
  Tiling tiling = group.tiling;
  if (!group.multiplies())
    return moveMaps(tiling, move, group, device) ? std::optional(tiling) : std::nullopt;

  bool isSplitK = group.kind == Group::SplitK;
  int64_t left = isSplitK ? group.rows.widthOf(group.roots.front()->getOperand(0)) : 1;
  int64_t padded = isSplitK ? kUnbounded : paddedSide(group.width);
  int64_t mostRows =
      std::min(group.rowsPerMatrix ? powerAbove(group.rowsPerMatrix) : kMostRows, kMostRows);
  // A footprint misses much of what a fused backward pass keeps for a subgroup's second block.
  if (group.kind == Group::WholeRows && llvm::any_of(group.roots, isWeightGradient))
    mostRows = std::min(mostRows, std::max(tiling.tileRows, device.matrixBlock() * tiling.threads /
                                                                device.subgroupSize));
  tiling.resident ^= move.togglesResident;
  if (!step(tiling.tileRows, move.rows, kLeastMatmulRows, mostRows) ||
      !stepWidth(tiling.tileCols, move.cols, group.width, padded) ||
      !stepWidth(tiling.tileLhsCols, move.lhsCols, left, kUnbounded) ||
      !step(tiling.chunk, move.chunk, kLeastChunk, kMostChunk) ||
      !stepStages(tiling.stages, move.stages, group, device) ||
      group.partWidth() % tiling.tileCols != 0)
    return std::nullopt;
  if (move.fillsWarpgroups) {
    const MatrixUnit *unit =
        device.warpgroupUnitFor(nn::typeOf(group.matmuls.front()->getOperand(0)).getElementType());
    // Rows that are no whole runs pass through registers, and the unit would wait for each load.
    constexpr int64_t kRun = 8;
    if (!unit || left % kRun != 0)
      return std::nullopt;
    tiling.tileLhsCols = roundUp(tiling.tileLhsCols,
                                 unit->m * tiling.threads / (unit->subgroups * unit->subgroupSize));
  }
  int64_t sums = (isSplitK ? tiling.tileLhsCols : tiling.tileRows) * tiling.tileCols;
  bool mayFit =
      sums < std::min(tiling.threads * device.registers, device.registersPerMultiprocessor);
  return mayFit ? std::optional(tiling) : std::nullopt;
}

} // namespace nnc::fusion
