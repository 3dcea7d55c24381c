// The part of a group's emitter for sums over rows, which stay on chip from tile to tile.

#include "passes/emit/GroupEmitter.h"
#include "passes/emit/Partials.h"
#include "passes/thread/ScalarCode.h"

#include "llvm/Support/SaveAndRestore.h"

namespace nnc::fusion {
using nn::MapKind;
using tile::kUniform;

Value GroupEmitter::emptySum(Operation *op) {
  bool whole = group.kind == Group::WholeRows;
  int64_t width = group.rows.widthOf(op->getOperands().back());
  tile::Extent extent{kUniform, whole ? width : group.tiling.tileCols};
  if (isa<nn::ContractOp>(op))
    extent.rows = whole ? group.rows.widthOf(op->getOperand(0)) : group.tiling.tileLhsCols;
  else if (Scratch::hasPartPerItem(op->getResult(0)))
    extent.cols = foldLanes();
  else if (sumsRowsLast())
    extent.rows = tileRows;
  return b.broadcast(b.constant(identityOf(kindOf(op), tileElementOf(op->getResult(0)))), extent);
}

// Adding up a tile's rows takes barriers. Without a matmul, there are registers to put that off.
bool GroupEmitter::sumsRowsLast() const { return kernel.device.scratchpad && !group.multiplies(); }

int64_t GroupEmitter::foldLanes() const {
  return kernel.device.vectorLanes != 0 ? kernel.device.vectorLanes : group.tiling.threads;
}

Value GroupEmitter::fold(nn::ReduceKind kind, Value tile) {
  Type type = tile::typeFor({kUniform, foldLanes()}, tile::elementOf(tile.getType()));
  return tile::FoldOp::create(b.at(tile), b.loc, type, kind, tile, nullptr);
}

Value GroupEmitter::accumulate(Operation *op, Value sum, RowMasks &masks) {
  if (auto contraction = dyn_cast<nn::ContractOp>(op)) {
    Value original = fullTile(contraction.getLhs(), leftColumns(contraction));
    Value left = original, right = fullTile(contraction.getRhs());
    masks.maskPair(left, right);
    evaluator.replace(original, left);
    evaluator.keep(left);
    evaluator.keep(right);
    return tile::DotOp::create(b.innermost(), b.loc, sum.getType(), left, right, sum,
                               {.transposeA = true,
                                .tf32 = contraction.getTf32(),
                                .split = contraction.getSplit(),
                                .lateCopyRows = std::min(group.tiling.lateCopyRows, tileRows)});
  }

  nn::ReduceKind kind = kindOf(op);
  Value input = op->getOperand(0);
  Columns columns = columnsFor(group.rows.widthOf(input));
  Value terms = b.masked(b.both(validRows, accesses.maskOf(columns)), fullTile(input),
                         identityOf(kind, tileElementOf(input)));
  if (Scratch::hasPartPerItem(op->getResult(0)))
    terms = fold(kind, terms);
  else if (tileRows != kUniform && !sumsRowsLast())
    terms = tile::ReduceOp::create(b.at(terms), b.loc, sum.getType(), kind, terms);
  return b.map(combinerOf(kind), {sum, terms});
}

Value GroupEmitter::storePart(Operation *op, Value sum, Value part) {
  Value result = op->getResult(0), valid;
  int64_t width = group.rows.widthOf(op->getOperands().back());
  llvm::SaveAndRestore current(accesses.columns, columnsFor(width));
  Index position = accesses.variable(part) * Scratch::partStride(result) + accesses.columns.index;
  if (int64_t rows = tile::extentOf(sum.getType()).rows; rows != kUniform) {
    Value down = b.add(b.times(leftTile, rows), b.iota({rows, kUniform}));
    position = position + accesses.variable(down) * width;
    if (int64_t height = group.rows.widthOf(op->getOperand(0)); height % rows != 0)
      valid = b.map(MapKind::Lt, down, height);
  }
  accesses.store(sum, kernel.scratch.of(result), position, valid);
  return b.both(valid, accesses.maskOf(accesses.columns));
}

void GroupEmitter::storeSums(ValueRange sums, Value item, Value part) {
  auto reduceLanes = [&](nn::ReduceKind kind, Value lanes) -> Value {
    return tile::ReduceOp::create(b.innermost(), b.loc, tile::elementOf(lanes.getType()), kind,
                                  lanes);
  };
  Value largest;
  for (auto [op, carried] : llvm::zip(accumulations, sums)) {
    b.loc = op->getLoc();
    Value result = op->getResult(0), sum = carried, valid;
    if (Scratch::hasPartPerItem(result)) {
      accesses.store(reduceLanes(kindOf(op), sum), kernel.scratch.of(result),
                     accesses.variable(item));
    } else {
      if (tile::Extent extent = tile::extentOf(sum.getType()); sumsRowsLast() && extent.isFull())
        sum = tile::ReduceOp::create(b.innermost(), b.loc,
                                     tile::typeFor({kUniform, extent.cols}, tileElementOf(result)),
                                     kindOf(op), sum);
      valid = storePart(op, sum, part);
    }

    if (!group.checked.contains(op))
      continue;
    // The bits of magnitudes are ordered like integers, with infinity and NaN above the rest.
    Value bits = b.map(MapKind::Bitcast, sum, b.innermost().getI32Type());
    bits =
        b.masked(valid, b.map(MapKind::And, bits, 0x7fffffff), b.innermost().getI32IntegerAttr(0));
    bits = fold(nn::ReduceKind::Max, bits);
    largest = largest ? b.map(MapKind::Max, {largest, bits}) : bits;
  }
  if (largest)
    storeMagnitude(kernel, group, reduceLanes(nn::ReduceKind::Max, largest), item, partCount);
}

} // namespace nnc::fusion
