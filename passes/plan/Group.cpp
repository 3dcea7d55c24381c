#include "passes/plan/Group.h"

#include <numeric>

namespace nnc::fusion {

int64_t Group::partWidth() const {
  int64_t common = 0;
  for (Operation *op : matmuls)
    if (auto layer = dyn_cast<nn::MatmulOp>(op); layer && layer.getParts() > 1)
      common = std::gcd(common, shapeOf(layer).back());
  return common;
}

int64_t Group::columnTiles() const {
  if (kind == WholeRows)
    return 1;
  int64_t tiles = ceilDiv(width, tiling.tileCols);
  if (kind == SplitK)
    tiles *= ceilDiv(rows.widthOf(roots.front()->getOperand(0)), tiling.tileLhsCols);
  return tiles;
}

int64_t Group::steps() const {
  return loop ? nn::tunedSize(int64_t(nn::LoopOp(loop).getSteps())) : 1;
}

int64_t Group::rowTiles(int64_t batch) const {
  return rowsPerMatrix ? rowsAt(batch) / rowsPerMatrix * ceilDiv(rowsPerMatrix, tiling.tileRows)
                       : ceilDiv(rowsAt(batch), tiling.tileRows);
}

int64_t Group::items(int64_t batch) const {
  return columnTiles() * std::min(tiling.splits, rowTiles(batch));
}

} // namespace nnc::fusion
