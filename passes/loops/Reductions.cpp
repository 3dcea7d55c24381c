#include "passes/loops/Reductions.h"

#include "passes/loops/Cursor.h"
#include "passes/thread/ScalarCode.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace nnc::loops {
namespace {

class Reduction {
public:
  Reduction(LoopBuilder &builder, nn::ReduceKind kind, Value input)
      : builder(builder), kind(kind), input(input), extent(tile::extentOf(input.getType())),
        element(registerType(tile::elementOf(input.getType()))),
        identity(builder.toVector(arith::ConstantOp::create(builder, identityOf(kind, element)))) {}

  /// One partial result in each lane.
  Value ofTile() { return walkTile(builder, extent, identity, *this)[0]; }
  Value ofRow(Value row) { return walkRow(builder, extent, row, identity, *this)[0]; }

  /// The results of the columns from `col` on, whose padding stays padding.
  Value ofColumns(Value col) {
    return builder.loop(0, extent.rows, 1, identity, [&](Value row, ValueRange sum) {
      Value elements = Cursor(builder, extent, row, col).get(input);
      return SmallVector{combine(sum[0], builder.toVector(elements))};
    })[0];
  }

  Value acrossLanes(Value partial) {
    for (int64_t half = builder.lanes / 2; half > 0; half /= 2) {
      auto partners =
          llvm::map_to_vector(llvm::seq(builder.lanes), [&](int64_t lane) { return lane ^ half; });
      partial = combine(partial, vector::ShuffleOp::create(builder, partial, partial, partners));
    }
    return vector::ExtractOp::create(builder, partial, 0);
  }

  /// Adds the elements at `cursor` to a vector of partial results.
  SmallVector<Value> operator()(Cursor &cursor, ValueRange partial) {
    return {combine(partial[0], cursor.fillPadding(cursor.get(input), identity))};
  }

private:
  Value combine(Value left, Value right) {
    return buildMap(builder, combinerOf(kind), {left, right}, element);
  }

  LoopBuilder &builder;
  nn::ReduceKind kind;
  Value input;
  tile::Extent extent;
  Type element;
  Value identity;
};

} // namespace

void lowerReduce(LoopBuilder &builder, tile::ReduceOp op) {
  Reduction reduction(builder, op.getKind(), op.getInput());
  Value result = op.getResult();
  tile::Extent kept = tile::extentOf(result.getType());
  if (kept == tile::Extent{}) {
    builder.scalars.map(result, reduction.acrossLanes(reduction.ofTile()));
  } else if (kept == tile::extentOf(op.getInput().getType())) {
    forEachVector(builder, kept, [&](Cursor &at) { at.set(result, at.get(op.getInput())); });
  } else if (kept.rows == tile::kUniform) {
    forEachVector(builder, kept, [&](Cursor &at) { at.set(result, reduction.ofColumns(at.col)); });
  } else {
    builder.loop(0, kept.rows, 1, {}, [&](Value row, ValueRange) {
      Value total = reduction.acrossLanes(reduction.ofRow(row));
      builder.write(total, builder.viewOf(result), row);
      return SmallVector<Value>();
    });
  }
}

void lowerFold(LoopBuilder &builder, tile::FoldOp op) {
  Value partial = Reduction(builder, op.getKind(), op.getInput()).ofTile();
  builder.write(partial, builder.viewOf(op.getResult()), builder.constant(0));
}

} // namespace nnc::loops
