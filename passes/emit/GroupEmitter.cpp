#include "passes/emit/GroupEmitter.h"

#include "dialects/nnc/Dialect.h"
#include "passes/emit/Bins.h"
#include "passes/emit/Constants.h"
#include "passes/emit/Globals.h"
#include "passes/emit/Slices.h"
#include "passes/plan/PlanIR.h"
#include "passes/prepare/LongLists.h"

#include "llvm/Support/SaveAndRestore.h"

namespace nnc::fusion {
using nn::MapKind;
using tile::kUniform;

constexpr int64_t kShortTileRows = 2;

GroupEmitter::GroupEmitter(KernelContext &kernel, Evaluator &evaluator, const Group &group)
    : kernel(kernel), b(kernel.b), accesses(kernel.accesses), evaluator(evaluator), group(group),
      accumulations(llvm::filter_to_vector(group.roots, isAccumulation)),
      tileRows(group.rows == Rows{} && !group.multiplies() ? kUniform : group.tiling.tileRows),
      rowTable(kernel, evaluator, group), bricks(Bricks::of(group, kernel.device)) {
  if (bricks && bricks->size() != group.tiling.tileCols)
    bricks.reset();
  for (Operation *root : group.roots)
    walkOperands(root->getOperands(), [&](Value value) {
      Operation *op = value.getDefiningOp();
      bool isOwn = kernel.plan.homeOf(value) == &group && !kernel.plan.groupOf(op);
      if (isOwn && attr::Slope::of(op))
        slopes.insert(op);
      return isOwn;
    });
}

//===--- Loops ---===//

void GroupEmitter::emit(Value firstItem, Value workgroups) {
  b.loc = group.roots.front()->getLoc();
  evaluator.enter(group);
  Value samples = group.rows.batched ? evaluator.countOf(group.rows.size) : nullptr;
  rowCount = group.loop ? rowsOfStep()
             : samples  ? b.times(samples, group.rows.count)
                        : b.integer(group.rows.count);
  Value rowTiles = b.ceilDiv(rowCount, group.tiling.tileRows);
  if (int64_t size = group.rowsPerMatrix) {
    int64_t perMatrix = ceilDiv(size, group.tiling.tileRows);
    rowTiles = group.loop ? b.times(b.map(MapKind::UnsignedDiv, rowCount, size), perMatrix)
               : samples  ? b.times(samples, group.rows.count / size * perMatrix)
                          : b.integer(group.rowTiles(1));
  }
  // A loop over steps never has an empty batch. A driver that sees this needs no path around the
  // tiles, for each of which PoCL would copy all later code.
  if (group.rows.batched && loopOf(kernel.plan.entry()))
    rowTiles = b.map(MapKind::Max, rowTiles, 1);

  Value parts = b.integer(1);
  if (group.tiling.splits > 1) {
    Value fitting =
        b.map(MapKind::UnsignedDiv, workgroups, group.sweeps() ? 1 : group.columnTiles());
    parts = b.map(MapKind::Min, b.map(MapKind::Min, {rowTiles, fitting}), group.tiling.splits);
    parts = b.map(MapKind::Max, parts, 1);
  }

  partCount = parts;
  Value end = b.times(parts, group.columnTiles()), step = workgroups;
  if (group.tiling.adjacent) {
    Value roundedUp = b.map(MapKind::Sub, b.add(end, workgroups), 1);
    Value share = b.map(MapKind::UnsignedDiv, {roundedUp, workgroups});
    firstItem = b.map(MapKind::Mul, {firstItem, share});
    end = b.map(MapKind::Min, {b.add(firstItem, share), end});
    step = b.integer(1);
  }

  llvm::SaveAndRestore floor(b.floor, b.depth() + 1);
  b.loop(firstItem, end, step, {},
         [&](Value item, ValueRange) {
           emitItem(item, parts, rowTiles);
           return SmallVector<Value>();
         },
         {.trips = kOverItems});
}

void GroupEmitter::emitItem(Value item, Value parts, Value rowTiles) {
  Index block = group.sweeps() ? accesses.variable(b.map(MapKind::UnsignedDiv, {item, parts}),
                                                   group.columnTiles())
                               : accesses.variable(item) % group.columnTiles();
  int64_t across = group.kind == Group::WholeRows ? 1 : ceilDiv(group.width, group.tiling.tileCols);
  columnTile = accesses.emit(block % across);
  leftTile = accesses.emit(block / across);
  Value part = group.sweeps() ? b.map(MapKind::UnsignedRem, {item, parts})
                              : accesses.emit(accesses.variable(item) / group.columnTiles());

  llvm::SaveAndRestore home(b.iotaDepth, b.depth());
  for (Value scalar : group.scalars)
    if (!kernel.scratch.assumes(scalar))
      evaluator.scalar(scalar);
  if (!accumulations.empty() && group.tiling.splits > 1)
    accesses.store(parts, kernel.scratch.partCountOf(group), 0, b.map(MapKind::Eq, item, 0));
  if (group.kind == Group::Slices || group.kind == Group::Bins) {
    auto rowsOfTile = [this](Value tile) { return rowsOf(tile); };
    SliceItem share{item, parts, rowCount, rowTiles, rowsOfTile};
    if (isa<nn::SumBinsOp>(group.roots.front()))
      return sumBin(kernel, evaluator, group, share);
    if (isa<nn::BinOp>(group.roots.front()))
      return sortIntoBins(kernel, evaluator, group, share);
    auto add = group.kind == Group::Bins          ? countInSlice
               : kernel.device.isSingleThreaded() ? addInOrder
                                                  : addInFixedPoint;
    return add(Slice(kernel, evaluator, group, share));
  }

  auto sums = llvm::map_to_vector(accumulations, [&](Operation *op) { return emptySum(op); });
  if (tileRows == kUniform)
    sums = emitTile(part, nullptr, sums);
  else if (hasShortTiles())
    overLongOrShortTiles(part, rowTiles, parts);
  else
    sums = overTiles(part, rowTiles, parts, sums);
  storeSums(sums, item, part);
}

// With a row or two, a large matrix should cost only the reading of it.
bool GroupEmitter::hasShortTiles() const {
  constexpr int64_t kLargeElements = 1 << 18;
  auto isLarge = [](Operation *op) {
    return isa<nn::MatmulOp>(op) && staticSize(shapeOf(op->getOperand(1))) >= kLargeElements;
  };
  return kernel.device.isSingleThreaded() && llvm::any_of(group.matmuls, isLarge) &&
         group.rows.batched && group.rows.count <= tileRows / 2 && tileRows > 2 * kShortTileRows &&
         !group.rowsPerMatrix && !group.loop && accumulations.empty();
}

void GroupEmitter::overLongOrShortTiles(Value first, Value longTiles, Value step) {
  Value isShort = b.map(MapKind::Le, rowCount, tileRows / 2), none = b.integer(0);
  overTiles(first, b.map(MapKind::Select, {isShort, none, longTiles}), step, {});
  llvm::SaveAndRestore shorter(tileRows, kShortTileRows);
  overTiles(first, b.map(MapKind::Select, {isShort, b.ceilDiv(rowCount, tileRows), none}), step,
            {});
}

ValueRange GroupEmitter::overTiles(Value first, Value end, Value step, ValueRange sums) {
  if (group.loop)
    return b.loop(first, end, step, {},
                  [&](Value tile, ValueRange) {
                    emitSteps(tile);
                    return SmallVector<Value>();
                  },
                  {.trips = kOverTiles});
  auto emit = [&](Value tile, Value number, ValueRange carried) {
    SmallVector<Value> next = emitTile(tile, number, carried);
    if (group.tiling.prefetch && kernel.device.prefetch)
      prefetch(tile, number, step);
    return next;
  };
  if (rowTable.empty())
    return b.loop(first, end, step, sums,
                  [&](Value tile, ValueRange carried) { return emit(tile, nullptr, carried); },
                  {group.kind == Group::SplitK ? group.tiling.stages : 0, kOverTiles});

  auto emitRound = [&](Value start, ValueRange before) -> SmallVector<Value> {
    llvm::SaveAndRestore home(b.iotaDepth, b.depth());
    rowTable.fill(start, step, rowCount);
    Value left = b.map(MapKind::Sub, {b.add(end, step), b.add(start, b.integer(1))});
    Value count = b.map(MapKind::Min, b.map(MapKind::UnsignedDiv, {left, step}), rowTable.length());
    return b.loop(b.integer(0), count, b.integer(1), before,
                  [&](Value number, ValueRange carried) {
                    return emit(b.add(start, b.map(MapKind::Mul, {number, step})), number, carried);
                  },
                  {.trips = kOverTiles});
  };
  return b.loop(first, end, b.times(step, rowTable.length()), sums, emitRound);
}

// Under a causal mask, the work of a tile grows with its position in its matrix. So every other run
// of matrices is taken backwards, which balances the load of workgroups and of multiprocessors.
Value GroupEmitter::placeInMatrix(const Index &tile, int64_t perMatrix) {
  Value place = accesses.emit(tile % perMatrix);
  if (perMatrix == 1 || group.rowsPerMatrix <= group.tiling.skipAbove)
    return place;
  Value first = accesses.emit(tile / perMatrix * perMatrix);
  Value round = b.map(MapKind::Max, partCount, perMatrix);
  Value turns = b.add(b.map(MapKind::UnsignedDiv, {first, round}),
                      b.map(MapKind::UnsignedDiv, b.map(MapKind::UnsignedRem, {first, round}),
                            kernel.device.multiprocessors));
  return b.map(MapKind::Select, {b.map(MapKind::Eq, b.map(MapKind::And, turns, 1), 0),
                                 b.map(MapKind::Sub, {b.integer(perMatrix - 1), place}), place});
}

std::pair<Index, Value> GroupEmitter::rowsOf(Value tile) {
  if (tileRows == kUniform)
    return {};
  if (int64_t size = group.rowsPerMatrix) {
    int64_t perMatrix = ceilDiv(size, tileRows);
    Index number = accesses.variable(tile, group.rows.batched ? kUnbounded : group.rowTiles(1));
    Value top = b.times(placeInMatrix(number, perMatrix), tileRows);
    Value rows = b.add(top, b.iota({tileRows, kUniform}));
    bool whole = size % tileRows == 0;
    return {number / perMatrix * size +
                accesses.rowsFrom(top, whole ? rows : b.map(MapKind::Min, rows, size - 1), size),
            whole ? nullptr : b.map(MapKind::Lt, rows, size)};
  }
  Value rows = b.add(b.times(tile, tileRows), b.iota({tileRows, kUniform}));
  Value clamped = b.map(MapKind::Min, {rows, b.map(MapKind::Sub, rowCount, 1)});
  bool whole = !group.rows.batched && group.rows.count % tileRows == 0;
  return {accesses.variable(clamped, group.rows.batched ? kUnbounded : group.rows.count),
          whole ? nullptr : b.map(MapKind::Lt, {rows, rowCount})};
}

Columns GroupEmitter::columnsFor(int64_t width) {
  auto known = columnsByWidth.find(width);
  if (known != columnsByWidth.end() &&
      (known->second.index.isConstant() || b.isVisible(accesses.emit(known->second.index))))
    return known->second;
  // The band is a term of its own, so that what depends on it alone is computed once.
  if (int64_t count = group.tiling.tileCols; group.kind == Group::Bands) {
    Columns band = accesses.columnsOf(count, count);
    band.index = band.index + accesses.variable(columnTile, group.columnTiles()) * count;
    return columnsByWidth[width] = band;
  }
  if (bricks) {
    Columns brick = accesses.columnsOf(bricks->size(), bricks->size());
    brick.index = inBrick(brick.index);
    return columnsByWidth[width] = brick;
  }
  return columnsByWidth[width] = group.kind == Group::WholeRows
                                     ? accesses.columnsOf(width, width)
                                     : accesses.columnsOf(width, group.tiling.tileCols, columnTile);
}

Index GroupEmitter::inBrick(const Index &number) {
  return bricks->positionOf(accesses.variable(columnTile, group.columnTiles()) * bricks->size() +
                            number);
}

Columns GroupEmitter::leftColumns(nn::ContractOp op) {
  int64_t width = group.rows.widthOf(op.getLhs());
  return group.kind == Group::WholeRows
             ? columnsFor(width)
             : accesses.columnsOf(width, group.tiling.tileLhsCols, leftTile);
}

SmallVector<Value> GroupEmitter::emitTile(Value tile, Value number, ValueRange sums) {
  rowTile = tile;
  std::tie(row, validRows) = rowsOf(tile);
  if (group.loop)
    row = atStep(row);
  else
    rowTable.lookUp(row, number);
  evaluator.enterTile(row, [this](int64_t width) { return columnsFor(width); });
  llvm::SaveAndRestore home(b.iotaDepth, b.depth());
  RowMasks masks(b, validRows);

  SmallVector<Value> next;
  SmallVector<std::pair<Operation *, Value>> overwrites;
  computed.clear();
  for (auto [turn, op] : llvm::enumerate(group.roots)) {
    b.loc = op->getLoc();
    if (isAccumulation(op)) {
      next.push_back(accumulate(op, sums[next.size()], masks));
    } else if (auto updates = dyn_cast<nn::ScatterOp>(op)) {
      scatter(updates);
    } else if (auto zeros = dyn_cast<nn::ZerosAtOp>(op)) {
      clear(zeros);
    } else if (auto passed = dyn_cast<nn::CarryOp>(op)) {
      if (group.repeated)
        storeTile(passed.getNext(), kernel.scratch.at(Scratch::keyOf(passed)),
                  passed.getPrevious());
      else
        next.push_back(fullTile(passed.getNext()));
    } else if (op->getNumResults() == 0) {
      Value value = fullTile(op->getOperand(0));
      if (hasBatch(shapeOf(op->getOperand(0))))
        write(op, value);
      else
        overwrites.emplace_back(op, value);
    } else {
      if (isa<nn::MatmulOp>(op))
        computeSlopesBefore(op);
      computeRoot(ArrayRef(group.roots).drop_front(turn));
      if (kernel.plan.isStored(op->getResult(0)))
        storeScratch(op->getResult(0));
    }
    if (isa<nn::MatmulOp>(op))
      evaluator.forget();
  }
  // All reads must see a global as it was.
  for (auto [op, value] : overwrites)
    write(op, value);
  return next;
}

void GroupEmitter::computeSlopesBefore(Operation *matmul) {
  for (Operation *slope : slopes)
    if (slope->isBeforeInBlock(matmul) && hasOperands(slope) && computed.insert(slope).second)
      attr::Slope::set(fullTile(slope->getResult(0)).getDefiningOp(), attr::Slope::of(slope));
}

Value GroupEmitter::fullTile(Value value, const Columns &columns) {
  return b.broadcast(evaluator.columnsOf(value, columns), {tileRows, columns.count});
}

//===--- Memory ---===//

void GroupEmitter::storeScratch(Value value) {
  // Only `init` has such a list, and there a tensor without a batch is one row.
  if (int64_t count = group.tiling.tileCols; isLongList(value.getDefiningOp()))
    return storeList(kernel, value.getDefiningOp<nn::ConstantOp>(), b.times(columnTile, count),
                     count);
  storeTile(value, kernel.scratch.of(value), value);
}

/// Lays it out as `placed` is.
void GroupEmitter::storeTile(Value value, const Address &address, Value placed) {
  Value tile = fullTile(value);
  Type element = scratchType(tileElementOf(value));
  if (element != tileElementOf(value))
    tile = b.map(MapKind::Cast, tile, element);
  int64_t width = group.rows.widthOf(value);
  llvm::SaveAndRestore current(accesses.columns, columnsFor(width));
  accesses.store(tile, address,
                 storedPlace(kernel.plan, placed, row * width + accesses.columns.index), validRows);
}

void GroupEmitter::scatter(nn::ScatterOp op) {
  for (auto [updates, rows] : llvm::zip(op.getUpdates(), op.getIndices())) {
    Value terms = fullTile(updates);
    llvm::SaveAndRestore current(accesses.columns, columnsFor(group.rows.widthOf(updates)));
    auto [place, inRange] = evaluator.inTable(op, rows, op.getGroups(),
                                              evaluator.indicesOf(updates, accesses.columns.index));
    // Masks and unused corners leave many zeros, which would cost as much as any update.
    Value adds = b.both(b.map(MapKind::Ne, terms, 0), accesses.maskOf(accesses.columns));
    nn::Shape table(shapeOf(op));
    table.erase(table.begin() + 1, table.begin() + op.getSpan());
    accesses.combine(op.getTakesLargest() ? thread::AtomicKind::Max : thread::AtomicKind::Add,
                     terms, kernel.scratch.of(op), flatten(place, table),
                     b.both(b.both(validRows, inRange), adds));
  }
}

void GroupEmitter::clear(nn::ZerosAtOp op) {
  Value indices = op.getIndices();
  llvm::SaveAndRestore current(accesses.columns, columnsFor(group.rows.widthOf(indices)));
  auto [place, inRange] =
      evaluator.inTable(op, indices, 0, evaluator.indicesOf(indices, accesses.columns.index));
  accesses.store(b.broadcast(b.integer(0), {tileRows, accesses.columns.count}),
                 kernel.scratch.of(op), place.front(),
                 b.both(b.both(validRows, inRange), accesses.maskOf(accesses.columns)));
}

void GroupEmitter::write(Operation *op, Value tile) {
  b.loc = op->getLoc();
  Value value = op->getOperand(0);
  int64_t width = group.rows.widthOf(value);
  llvm::SaveAndRestore current(accesses.columns, columnsFor(width));
  Index position = row * width + accesses.columns.index;
  Value valid = validRows;
  if (isTransposingRepack(op) && !group.rows.batched && !group.rowsPerMatrix &&
      kernel.transposes(tile::extentOf(tile.getType()))) {
    Columns before = accesses.columns;
    accesses.columns = accesses.columnsOf(group.rows.count, tileRows, rowTile);
    position = accesses.columns.index * width + accesses.turned(before.index).value();
    valid = before.limit ? b.map(MapKind::Lt, {b.iota({before.count, kUniform}), before.limit})
                         : nullptr;
    tile = b.transposed(tile);
  }
  auto repack = dyn_cast<nn::RepackOp>(op);
  if (repack && bricks) {
    accesses.columns = accesses.columnsOf(bricks->size(), bricks->size());
    Index number = bricks->inOrderOf(repack, accesses.columns.index);
    position = inBrick(number);
    tile =
        tile::GatherOp::create(b.innermost(), b.loc, tile.getType(), tile, accesses.emit(number));
  }
  if (Value rows = rowsWrittenBy(op)) {
    Value number = evaluator.columnsOf(rows, {});
    valid = b.both(valid, b.map(MapKind::Ge, number, 0));
    position = accesses.variable(b.map(MapKind::Max, number, 0)) * width + accesses.columns.index;
  }
  storeInGlobal(kernel, op, tile, position, valid);
}

// Emitted last, when the tile's reads are known, and moved to the front.
void GroupEmitter::prefetch(Value tile, Value number, Value step) {
  constexpr int64_t kLongestRowBytes = 1024;
  OpBuilder &body = b.innermost();
  Block *block = body.getInsertionBlock();
  Operation *last = &block->back();
  llvm::SaveAndRestore home(b.iotaDepth, b.depth());
  Index next = rowsOf(b.add(tile, step)).first;
  if (number)
    rowTable.lookUp(next, b.map(MapKind::Min, b.add(number, b.integer(1)), rowTable.length() - 1));
  for (Operation *read : llvm::to_vector(evaluator.rowReads())) {
    Value value = read->getResult(0);
    Type element = tileElementOf(value);
    if (!group.rows.axesIn(shapeOf(value)) ||
        group.rows.widthOf(value) * bytesOf(element) > kLongestRowBytes)
      continue;
    Value offset = evaluator.offsetOfRows(read, next);
    tile::PrefetchOp::create(body, read->getLoc(),
                             b.binding(kernel.addressOf(globalOf(read)).buffer), offset,
                             group.rows.widthOf(value), element);
  }
  block->getOperations().splice(block->begin(), block->getOperations(),
                                std::next(last->getIterator()), block->end());
}

} // namespace nnc::fusion
