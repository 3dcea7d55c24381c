// Tile sizes for a core that runs a whole workgroup as vector loops, out of its caches.

#include "passes/tiling/Candidates.h"

#include "passes/plan/GroupLimits.h"

namespace nnc::fusion {
namespace {

/// The elements of a tile of maps: enough to pay for its loop.
constexpr int64_t kMapElements = 4096;

Tiling forMaps(const TilingProblem &problem) {
  const Group &group = problem.group;
  Tiling tiling = problem.base();
  int64_t width = problem.widest();
  if (group.kind == Group::Blocks) {
    width = problem.rows() == 1 ? kMapElements / 2 : widestRow(problem.setting.device);
    width = tiling.tileCols = std::min(width, group.width);
    // Blocks side by side may write to one cache line, as in a transposed copy.
    tiling.adjacent = true;
  }
  tiling.tileRows = std::min<int64_t>(powerBelow(kMapElements / width), 256);
  // Transposed, each column of such a tile fills a cache line.
  constexpr int64_t kLineElements = 16;
  if (problem.rows() > 1 && llvm::any_of(group.roots, isTransposingRepack))
    tiling.tileRows = kLineElements;
  return tiling;
}

Tiling forLayers(const TilingProblem &problem) {
  Tiling tiling = problem.base();
  int64_t rows = problem.rows();
  int64_t least = std::clamp(powerAbove(rows), kLeastMatmulRows / 2, 2 * kLeastMatmulRows);
  int64_t most = problem.widest() > 128 ? least : 64;
  // Even a few rows of a whole loop are worth waking a core for.
  if (problem.group.loop && !problem.group.repeated)
    least = kLeastMatmulRows / 2;
  tiling.tileRows =
      std::clamp(powerBelow(rows / problem.setting.device.multiprocessors), least, most);
  tiling.chunk = 128;
  return tiling;
}

Tiling forMatmulBlocks(const TilingProblem &problem) {
  Tiling tiling = problem.forBlocks(kCpuBlockSide);
  tiling.chunk = 256;
  return tiling;
}

// Each tile loads or computes its operands again, so it is as large as the L2 cache holds.
Tiling forSplitK(const TilingProblem &problem) {
  constexpr int64_t kSide = 128;
  const Group &group = problem.group;
  Tiling tiling = problem.base();
  tiling.tileRows = std::clamp(powerAbove(problem.rows()), kLeastMatmulRows, kSide);
  tiling.tileLhsCols = std::min(kSide, group.rows.widthOf(group.roots.front()->getOperand(0)));
  tiling.tileCols = std::min(kSide, group.width);
  return tiling;
}

} // namespace

Tiling cpuTiling(const TilingProblem &problem) {
  const Group &group = problem.group;
  if (group.holdsTable())
    return problem.forTable(kMapElements / 2);
  Tiling tiling = !group.multiplies()              ? forMaps(problem)
                  : group.kind == Group::WholeRows ? forLayers(problem)
                  : group.kind == Group::Blocks    ? forMatmulBlocks(problem)
                                                   : forSplitK(problem);
  problem.fitToMatrices(tiling);
  return tiling;
}

} // namespace nnc::fusion
