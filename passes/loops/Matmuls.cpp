// Each step of the innermost loop multiplies a few scalars of `a`, one for each row of the block,
// by a few vectors of a row of `b`. Only columns of the result have padding, so none is summed.

#include "passes/loops/Matmuls.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace nnc::loops {
namespace {

/// Blocks of one size that cover `begin` to `end` of an axis.
struct Span {
  int64_t begin;
  int64_t end;
  int64_t block;

  int64_t count() const { return (end - begin) / block; }
};

/// Whole blocks, and then one of what is left.
SmallVector<Span, 2> cut(int64_t size, int64_t block) {
  int64_t rest = size % block;
  SmallVector<Span, 2> spans{{0, size - rest, block}};
  if (rest)
    spans.push_back({size - rest, size, rest});
  return spans;
}

/// A size, in rows and in vectors of a row.
struct BlockSize {
  int64_t rows;
  int64_t vectors;
};

/// For one step of a block, on a core that starts four instructions a cycle: at most two loads, and
/// two multiply-adds that take four cycles each.
double cyclesOf(BlockSize block) {
  auto multiplyAdds = double(block.rows * block.vectors),
       loads = double(block.rows + block.vectors);
  return std::max({4.0, multiplyAdds / 2, loads / 2, (multiplyAdds + loads + 2) / 4});
}

BlockSize chooseBlock(BlockSize whole, int64_t registers) {
  // Each size of block is another loop to compile, so it must save this share of the time.
  constexpr double kLoopPenalty = 0.1;
  BlockSize best{1, 1};
  double bestCost = INFINITY;
  for (int64_t vectors = 1; vectors <= std::min(whole.vectors, registers); ++vectors)
    for (int64_t rows = 1; rows <= whole.rows && (rows + 1) * vectors < registers; ++rows) {
      double cycles = 0, loops = 0, loads = 0;
      for (Span down : cut(whole.rows, rows))
        for (Span across : cut(whole.vectors, vectors)) {
          auto count = double(down.count() * across.count());
          cycles += count * cyclesOf({down.block, across.block});
          loads += count * double(down.block + across.block);
          ++loops;
        }
      // Some loads miss the cache, which decides between blocks that are otherwise as good.
      double cost = (cycles + loads / 16) * (1 + kLoopPenalty * loops);
      if (cost < bestCost)
        std::tie(best, bestCost) = std::pair{BlockSize{rows, vectors}, cost};
    }
  return best;
}

class Matmul {
public:
  Matmul(LoopBuilder &builder, tile::DotOp op)
      : builder(builder), a(builder.viewOf(op.getA())), b(builder.viewOf(op.getB())),
        result(builder.viewOf(op.getResult())), depth(tile::extentOf(op.getB().getType()).rows),
        aRowStep(op.getTransposeA() ? 1 : a.rowStride),
        aDepthStep(op.getTransposeA() ? a.rowStride : 1) {
    if (op.getSum())
      sum = builder.viewOf(op.getSum());
  }

  /// The rows are the inner loop, so that a strip of `b` stays in the cache.
  void buildBlocks(Span down, Span across) {
    int64_t lanes = builder.lanes;
    builder.loop(across.begin * lanes, across.end * lanes, across.block * lanes, {},
                 [&](Value col, ValueRange) {
                   return builder.loop(down.begin, down.end, down.block, {},
                                       [&](Value row, ValueRange) {
                                         buildBlock(row, col, {down.block, across.block});
                                         return SmallVector<Value>();
                                       });
                 });
  }

private:
  void buildBlock(Value row, Value col, BlockSize block) {
    // The sum has the result's type, and so its strides.
    Value corner = builder.add(builder.scale(row, result.rowStride), col);
    SmallVector<int64_t> offsets;
    for (int64_t r = 0; r < block.rows; ++r)
      for (int64_t v = 0; v < block.vectors; ++v)
        offsets.push_back(r * result.rowStride + v * builder.lanes);

    SmallVector<Value> sums = llvm::map_to_vector(offsets, [&](int64_t offset) {
      return sum ? builder.readVector(*sum, corner, offset)
                 : builder.zero(builder.vectorOf(builder.getF32Type()));
    });
    sums = builder.loop(0, depth, 1, sums, [&](Value k, ValueRange partial) {
      return buildStep(row, col, k, block, partial);
    });
    for (auto [value, offset] : llvm::zip(sums, offsets))
      builder.write(value, result, corner, offset);
  }

  SmallVector<Value> buildStep(Value row, Value col, Value k, BlockSize block, ValueRange partial) {
    Value aIndex = builder.add(builder.scale(row, aRowStep), builder.scale(k, aDepthStep));
    Value bIndex = builder.add(builder.scale(k, b.rowStride), col);
    SmallVector<Value> strip, sums;
    for (int64_t v = 0; v < block.vectors; ++v)
      strip.push_back(builder.readVector(b, bIndex, v * builder.lanes));
    for (int64_t r = 0; r < block.rows; ++r) {
      Value factor = builder.toVector(builder.readScalar(a, aIndex, r * aRowStep));
      for (Value vector : strip)
        sums.push_back(vector::FMAOp::create(builder, factor, vector, partial[sums.size()]));
    }
    return sums;
  }

  LoopBuilder &builder;
  View a, b, result;
  std::optional<View> sum;
  int64_t depth, aRowStep, aDepthStep;
};

} // namespace

void lowerDot(LoopBuilder &builder, tile::DotOp op) {
  tile::Extent extent = tile::extentOf(op.getType());
  BlockSize whole{extent.rows, ceilDiv(extent.cols, builder.lanes)};
  BlockSize block = chooseBlock(whole, builder.registers);
  Matmul matmul(builder, op);
  for (Span across : cut(whole.vectors, block.vectors))
    for (Span down : cut(whole.rows, block.rows))
      matmul.buildBlocks(down, across);
}

} // namespace nnc::loops
