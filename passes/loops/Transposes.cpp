#include "passes/loops/Transposes.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace nnc::loops {
namespace {

// Each round trades one bit of the row's number for the same bit of the lane's.
void transposeSquare(LoopBuilder &builder, MutableArrayRef<Value> rows) {
  int64_t lanes = builder.lanes;
  for (int64_t bit = 1; bit < lanes; bit *= 2) {
    SmallVector<int64_t> lower, upper;
    for (int64_t lane : llvm::seq(lanes)) {
      lower.push_back(lane & bit ? lanes + lane - bit : lane);
      upper.push_back(lower.back() + bit);
    }
    for (int64_t row : llvm::seq(lanes)) {
      if (row & bit)
        continue;
      Value first = rows[row], second = rows[row + bit];
      rows[row] = vector::ShuffleOp::create(builder, first, second, lower);
      rows[row + bit] = vector::ShuffleOp::create(builder, first, second, upper);
    }
  }
}

} // namespace

void lowerTranspose(LoopBuilder &builder, tile::TransposeOp op) {
  View from = builder.viewOf(op.getInput()), to = builder.viewOf(op.getResult());
  auto moveSquare = [&](Value row, Value col) {
    Value source = builder.add(builder.scale(row, from.rowStride), col);
    Value target = builder.add(builder.scale(col, to.rowStride), row);
    auto vectors = llvm::map_to_vector(llvm::seq(builder.lanes), [&](int64_t next) {
      return builder.readVector(from, source, next * from.rowStride);
    });
    transposeSquare(builder, vectors);
    for (auto [next, vector] : llvm::enumerate(vectors))
      builder.write(vector, to, target, int64_t(next) * to.rowStride);
    return SmallVector<Value>();
  };
  tile::Extent extent = tile::extentOf(op.getInput().getType());
  builder.loop(0, extent.rows, builder.lanes, {}, [&](Value row, ValueRange) {
    return builder.loop(0, extent.cols, builder.lanes, {},
                        [&](Value col, ValueRange) { return moveSquare(row, col); });
  });
}

} // namespace nnc::loops
