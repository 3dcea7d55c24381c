// The part of a group's emitter for the roots that stay within a row: matmuls and reductions.
// The maps that follow a matmul, its epilogue, are emitted when a later root asks for them.

#include "passes/analysis/Decoding.h"
#include "passes/emit/BatchedMatmuls.h"
#include "passes/emit/Factors.h"
#include "passes/emit/GroupEmitter.h"
#include "passes/schedule/Storage.h"
#include "passes/thread/ScalarCode.h"

#include "llvm/Support/SaveAndRestore.h"

namespace nnc::fusion {
using nn::MapKind;
using tile::kUniform;

std::pair<Index, Index> GroupEmitter::partOf(nn::MatmulOp op) {
  if (group.kind == Group::WholeRows)
    return {};
  Index tile = accesses.variable(columnTile, group.columnTiles());
  int64_t tiles = group.columnTiles() / int64_t(op.getParts());
  return {tile / tiles, tile % tiles * group.tiling.tileCols};
}

Value GroupEmitter::window(nn::MatmulOp op, const Index &firstRow, int64_t depth) {
  auto read = op.getPacked().getDefiningOp<nn::ReadOp>();
  Address address = read ? kernel.addressOf(read.getGlobal()) : kernel.scratch.of(op.getPacked());
  Type element = tileElementOf(op.getPacked());
  ArrayRef<int64_t> packed = shapeOf(op.getPacked());
  int64_t panel = packed[2], panelStride = packed[0] == 1 ? 0 : packed[1] * panel;

  int64_t width = columnsFor(group.rows.widthOf(op)).count;
  Index down = firstRow, across = partOf(op).second;
  if (op.getTransposed()) {
    std::swap(down, across);
    std::swap(depth, width);
  }
  Index start =
      down * panel + (panelStride ? across / panel * panelStride + across % panel : across);
  Value offset = accesses.offsetOf(address, start, element);
  auto type = tile::MatrixType::get(op.getContext(), depth, width, element, panel, panel,
                                    panelStride, op.getLaneOrder(), false);
  Value matrix =
      tile::WindowOp::create(b.at(offset), b.loc, type, b.binding(address.buffer), offset);
  auto toShared = [&](OpBuilder &builder) -> Value {
    return tile::ToSharedOp::create(builder, b.loc, sharedTypeFor(kernel.device, type, true),
                                    matrix, true, nullptr);
  };
  if (!group.tiling.resident || !firstRow.isConstant())
    return group.tiling.stages ? toShared(b.innermost()) : matrix;

  // The forward and the backward pass share one resident copy, unless either reads it in chunks.
  Value &copy = residents[{op.getPacked(), offset, type}];
  if (!copy)
    copy = toShared(b.at(matrix));
  return copy;
}

// Packed sums make a NaN of every overflow by themselves.
Value GroupEmitter::matmul(nn::MatmulOp op) {
  Value sums = sumProducts(op);
  if (!op.getShowsOverflow() || op.getHalfSums())
    return sums;
  Value zero = b.constant(b.innermost().getF32FloatAttr(0));
  Value isFirst = b.map(MapKind::Lt, b.iota({kUniform, tile::extentOf(sums.getType()).cols}), 1);
  return b.map(MapKind::Select, {isFirst, b.map(MapKind::MultiplyAdd, {sums, zero, sums}), sums});
}

Value GroupEmitter::sumProducts(nn::MatmulOp op) {
  int64_t depth = group.rows.widthOf(op.getLhs()) / int64_t(op.getParts());
  Index start = partOf(op).first * depth;
  Columns own = columnsFor(group.rows.widthOf(op));
  Type type = tile::typeFor({tileRows, own.count}, tileElementOf(op));
  auto decode = [&](const Columns &terms) {
    llvm::SaveAndRestore current(accesses.columns, own);
    int64_t summed = op.getTransposed() ? 2 : 1;
    return Factor{op.getPacked(), summed, {Index(), own.index}}.asMatrix(
        kernel, evaluator, own.count, terms, op.getTf32());
  };
  auto multiply = [&](Columns columns, const Index &first, Value sum) -> Value {
    columns.index = columns.index + start;
    Value rows = fullTile(op.getLhs(), columns);
    evaluator.keep(rows);
    auto [matrix, isTransposed] =
        decodes(op) ? decode(columns)
                    : Factor::Matrix{window(op, first + start, columns.count), op.getTransposed()};
    return tile::DotOp::create(b.innermost(), b.loc, type, rows, matrix, sum,
                               {.transposeB = isTransposed,
                                .tf32 = op.getTf32(),
                                .split = op.getSplit(),
                                .halfSums = op.getHalfSums()});
  };
  if (kernel.plan.homeOf(op.getLhs()) == &group)
    return multiply(columnsFor(depth), 0, nullptr);
  if (depth <= group.tiling.chunk)
    return multiply(evaluator.wholeRow(depth), 0, nullptr);
  Value zero = b.constant(b.innermost().getF32FloatAttr(0));
  auto addChunk = [&](const Columns &columns, const Index &first, ValueRange sum) {
    return SmallVector<Value>{multiply(columns, first, sum.front())};
  };
  return accesses
      .overChunks({depth, group.tiling.chunk, group.tiling.stages},
                  b.broadcast(zero, tile::extentOf(type)), addChunk)
      .front();
}

Value GroupEmitter::batchedMatmul(nn::ContractOp op) {
  Columns columns = columnsFor(group.rows.widthOf(op));
  llvm::SaveAndRestore current(accesses.columns, columns);
  return multiplyBatched(kernel, evaluator, op, evaluator.indicesOf(op, columns.index),
                         group.tiling);
}

bool GroupEmitter::reducesWholeRows(nn::ReduceOp op) const {
  return group.kind == Group::WholeRows && group.rows.widthOf(op) == 1;
}

Value GroupEmitter::reduceTile(nn::ReduceOp op, Value tile) {
  return tile::ReduceOp::create(b.at(tile), b.loc,
                                tile::typeFor({tileRows, kUniform}, tileElementOf(op)),
                                op.getKind(), tile);
}

void GroupEmitter::computeRoot(ArrayRef<Operation *> roots) {
  Operation *op = roots.front();
  if (computed.contains(op) || streamTogether(roots))
    return;
  if (auto layer = dyn_cast<nn::MatmulOp>(op))
    evaluator.define(layer, matmul(layer));
  if (auto grouped = dyn_cast<nn::ContractOp>(op))
    evaluator.define(grouped, batchedMatmul(grouped));
  if (auto reduction = dyn_cast<nn::ReduceOp>(op); reduction && reducesLongRows(reduction))
    reduceLongRows(roots);
  else if (reduction)
    evaluator.define(reduction, reducesWholeRows(reduction)
                                    ? reduceTile(reduction, fullTile(reduction.getInput()))
                                    : reduceWithinRow(reduction));
  if (auto runs = dyn_cast<nn::ReduceRunsOp>(op))
    evaluator.define(runs, reduceRuns(runs));
  computed.insert(op);
}

Value GroupEmitter::reduceRuns(nn::ReduceRunsOp op) {
  Columns columns = columnsFor(group.rows.widthOf(op));
  llvm::SaveAndRestore current(accesses.columns, columns);
  auto parts = int64_t(op.getParts());
  Indices indices = evaluator.indicesOf(op, columns.index);
  Index run = indices.front(), part = parts > 1 ? indices[1] : Index();
  indices.erase(indices.begin() + 1, indices.begin() + 1 + (parts > 1));
  Value length = evaluator.scalar(op.getLength());
  Value first = b.map(MapKind::Mul, {accesses.emit(run), length});

  TypedAttr identity = identityOf(op.getKind(), tileElementOf(op));
  auto addTerm = [&](Value counter, ValueRange total) -> SmallVector<Value> {
    Value number = accesses.emit(part, b.times(counter, parts)), isThere;
    if (parts > 1) {
      isThere = b.map(MapKind::Lt, {number, length});
      number = b.map(MapKind::Min, {number, b.map(MapKind::Sub, length, 1)});
    }
    indices.front() = accesses.variable(b.add(first, number), kUnbounded, {run, part});
    Value term = b.masked(isThere, evaluator.at(op.getInput(), indices), identity);
    return {b.map(combinerOf(op.getKind()), {total.front(), term})};
  };
  return b
      .loop(b.integer(0), b.ceilDiv(length, parts), b.integer(1),
            b.broadcast(b.constant(identity), {tileRows, columns.count}), addTerm,
            {.trips = ceilDiv(int64_t(op.getTunedLength()), parts)})
      .front();
}

Value GroupEmitter::skipSpaces(nn::ReduceOp op, Indices &indices) {
  Value isThere;
  for (int64_t axis : op.getAxes()) {
    nn::ShiftOp shift = spacingOf(op, axis);
    if (!shift)
      continue;
    int64_t spacing = shift.getSpacing(), taps = shapeOf(shift)[axis];
    Index tap = (indices[shift.getAxis()] + llvm::mod(shift.getOffset(), spacing)) % spacing +
                indices[axis] * spacing;
    if (tap.max() >= taps) {
      isThere = b.both(isThere, b.map(MapKind::Lt, accesses.emit(tap), taps));
      tap = accesses.variable(b.map(MapKind::Min, accesses.emit(tap), taps - 1), taps, tap);
    }
    indices[axis] = tap;
  }
  return isThere;
}

// Each element of the result runs through its own terms.
Value GroupEmitter::reduceWithinRow(nn::ReduceOp op) {
  Columns columns = columnsFor(group.rows.widthOf(op));
  llvm::SaveAndRestore current(accesses.columns, columns);
  nn::Shape reduced;
  for (int64_t axis : op.getAxes()) {
    nn::ShiftOp spaced = spacingOf(op, axis);
    reduced.push_back(ceilDiv(shapeOf(op.getInput())[axis], spaced ? spaced.getSpacing() : 1));
  }
  // On a GPU a trip takes several terms, so that their loads are in flight together.
  constexpr int64_t kMostTogether = 5;
  int64_t terms = staticSize(reduced), together = kernel.device.scratchpad ? kMostTogether : 1;
  while (terms % together != 0)
    --together;

  TypedAttr identity = identityOf(op.getKind(), tileElementOf(op));
  auto addTerm = [&](Value counter, ValueRange carried) -> SmallVector<Value> {
    Value total = carried.front();
    for (int64_t term : llvm::seq(together)) {
      Indices indices = evaluator.indicesOf(op, columns.index);
      Index number = accesses.variable(counter, terms / together) * together + term;
      for (auto [axis, index] : llvm::zip(op.getAxes(), unflatten(number, reduced)))
        indices.insert(indices.begin() + axis, index);
      Value isThere = skipSpaces(op, indices);
      total = b.map(combinerOf(op.getKind()),
                    {total, b.masked(isThere, evaluator.at(op.getInput(), indices), identity)});
    }
    return {total};
  };
  return b
      .loop(b.integer(0), b.integer(terms / together), b.integer(1),
            b.broadcast(b.constant(identity), {tileRows, columns.count}), addTerm)
      .front();
}

} // namespace nnc::fusion
