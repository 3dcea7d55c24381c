#include "passes/fusion/RegionEmitter.h"

#include "passes/fusion/Constants.h"
#include "passes/fusion/LongLists.h"
#include "passes/fusion/Slices.h"

#include "llvm/Support/SaveAndRestore.h"

namespace nnc::fusion {
using nn::MapKind;
using tile::kUniform;

namespace {

/// Where the element at `position` of a repack's tensor lies in the packed copy.
Index packedPosition(nn::RepackOp op, const Index &position, const nn::Globals &globals) {
  ArrayRef<int64_t> shape = shapeOf(op.getValue());
  Indices indices = unflatten(position, shape);
  auto along = [&](ArrayRef<int64_t> axes) {
    return flatten(llvm::map_to_vector(axes, [&](int64_t axis) { return indices[axis]; }),
                   nn::picked(shape, axes));
  };
  Index row = along(op.getOrder().take_front(op.getRowAxes()));
  Index column = along(op.getOrder().drop_front(op.getRowAxes()));
  ArrayRef<int64_t> packed = globals.lookup(op.getGlobal()).getTensorType().getShape();
  return flatten({column / packed[2], row, column % packed[2]}, packed);
}

} // namespace

RegionEmitter::RegionEmitter(KernelContext &kernel, Evaluator &evaluator, const Region &region)
    : kernel(kernel), b(kernel.b), accesses(kernel.accesses), evaluator(evaluator), region(region),
      accumulations(llvm::filter_to_vector(region.steps, isAccumulation)),
      tileRows(region.rows == Rows{} && !region.multiplies() ? kUniform : region.sizes.tileRows),
      rowTable(kernel, evaluator, region) {}

//===--- Loops ---===//

void RegionEmitter::emit(Value firstItem, Value workgroups) {
  b.loc = region.steps.front()->getLoc();
  evaluator.enter(region);
  rowCount = region.rows.batched ? b.times(accesses.batch, region.rows.count)
                                 : b.integer(region.rows.count);
  Value rowTiles = !region.groupRows     ? b.ceilDiv(rowCount, region.sizes.tileRows)
                   : region.rows.batched ? b.times(accesses.batch, region.rowTiles(1))
                                         : b.integer(region.rowTiles(1));

  Value parts = b.integer(1);
  if (region.sizes.maxParts > 1) {
    Value fitting = b.map(MapKind::UnsignedDiv, workgroups, region.columnTiles());
    parts = b.map(MapKind::Min, b.map(MapKind::Min, {rowTiles, fitting}), region.sizes.maxParts);
    parts = b.map(MapKind::Max, parts, 1);
  }

  partCount = parts;
  Value end = b.times(parts, region.columnTiles()), step = workgroups;
  // Patches side by side may write to one line of the cache, as in a transposed copy, so a CPU's
  // thread takes a run of them.
  if (kernel.device.isCpu() && region.kind == Region::Patches && !region.multiplies()) {
    Value roundedUp = b.map(MapKind::Sub, b.add(end, workgroups), 1);
    Value share = b.map(MapKind::UnsignedDiv, {roundedUp, workgroups});
    firstItem = b.map(MapKind::Mul, {firstItem, share});
    end = b.map(MapKind::Min, {b.add(firstItem, share), end});
    step = b.integer(1);
  }

  llvm::SaveAndRestore floor(b.floor, b.depth() + 1);
  b.loop(firstItem, end, step, {}, [&](Value item, ValueRange) {
    emitItem(item, parts, rowTiles);
    return SmallVector<Value>();
  });
}

void RegionEmitter::emitItem(Value item, Value parts, Value rowTiles) {
  Index patch = accesses.variable(item) % region.columnTiles();
  int64_t across =
      region.kind == Region::WholeRows ? 1 : ceilDiv(region.width, region.sizes.tileCols);
  columnTile = accesses.emit(patch % across);
  leftTile = accesses.emit(patch / across);
  Value part = accesses.emit(accesses.variable(item) / region.columnTiles());

  llvm::SaveAndRestore home(b.iotaDepth, b.depth());
  for (Value scalar : region.scalars)
    if (!kernel.scratch.assumes(scalar))
      evaluator.scalar(scalar);
  if (!accumulations.empty() && region.sizes.maxParts > 1)
    accesses.store(parts, kernel.scratch.partCountOf(region), 0, b.map(MapKind::Eq, item, 0));
  if (region.kind == Region::Slices) {
    auto add = kernel.device.isCpu() ? addInOrder : addInFixedPoint;
    return add(Slice(kernel, evaluator, region,
                     {item, parts, rowTiles, [this](Value tile) { return rowsOf(tile); }}));
  }

  auto sums = llvm::map_to_vector(accumulations, [&](Operation *op) { return emptySum(op); });
  if (tileRows == kUniform)
    sums = emitTile(part, nullptr, sums);
  else
    sums = overTiles(part, rowTiles, parts, sums);
  storeSums(sums, item, part);
}

ValueRange RegionEmitter::overTiles(Value first, Value end, Value step, ValueRange sums) {
  auto emit = [&](Value tile, Value number, ValueRange carried) {
    SmallVector<Value> next = emitTile(tile, number, carried);
    if (region.sizes.prefetch)
      prefetch(tile, number, step);
    return next;
  };
  if (rowTable.empty())
    return b.loop(
        first, end, step, sums,
        [&](Value tile, ValueRange carried) { return emit(tile, nullptr, carried); },
        region.kind == Region::Contraction ? region.sizes.slots : 0);

  auto emitRound = [&](Value start, ValueRange before) -> SmallVector<Value> {
    llvm::SaveAndRestore home(b.iotaDepth, b.depth());
    rowTable.fill(start, step, rowCount);
    Value left = b.map(MapKind::Sub, {b.add(end, step), b.add(start, b.integer(1))});
    Value count = b.map(MapKind::Min, b.map(MapKind::UnsignedDiv, {left, step}), RowTable::kTiles);
    return b.loop(b.integer(0), count, b.integer(1), before, [&](Value number, ValueRange carried) {
      return emit(b.add(start, b.map(MapKind::Mul, {number, step})), number, carried);
    });
  };
  return b.loop(first, end, b.times(step, RowTable::kTiles), sums, emitRound);
}

// Under a causal mask, the work of a tile grows with its place. So every other run of groups is
// taken backwards, which evens out the tiles of a workgroup, and those of a multiprocessor.
Value RegionEmitter::placeInGroup(const Index &tile, int64_t perGroup) {
  Value place = accesses.emit(tile % perGroup);
  if (perGroup == 1 || region.groupRows <= longestHeldRow(kernel.device))
    return place;
  Value first = accesses.emit(tile / perGroup * perGroup);
  Value round = b.map(MapKind::Max, partCount, perGroup);
  Value turns = b.add(b.map(MapKind::UnsignedDiv, {first, round}),
                      b.map(MapKind::UnsignedDiv, b.map(MapKind::UnsignedRem, {first, round}),
                            kernel.device.units));
  return b.map(MapKind::Select, {b.map(MapKind::Eq, b.map(MapKind::And, turns, 1), 0),
                                 b.map(MapKind::Sub, {b.integer(perGroup - 1), place}), place});
}

std::pair<Index, Value> RegionEmitter::rowsOf(Value tile) {
  if (tileRows == kUniform)
    return {};
  if (int64_t size = region.groupRows) {
    int64_t perGroup = ceilDiv(size, tileRows);
    Index number = accesses.variable(tile, region.rows.batched ? kUnbounded : region.rowTiles(1));
    Value top = b.times(placeInGroup(number, perGroup), tileRows);
    Value rows = b.add(top, b.iota({tileRows, kUniform}));
    bool whole = size % tileRows == 0;
    return {number / perGroup * size +
                accesses.rowsFrom(top, whole ? rows : b.map(MapKind::Min, rows, size - 1), size),
            whole ? nullptr : b.map(MapKind::Lt, rows, size)};
  }
  Value rows = b.add(b.times(tile, tileRows), b.iota({tileRows, kUniform}));
  Value clamped = b.map(MapKind::Min, {rows, b.map(MapKind::Sub, rowCount, 1)});
  bool whole = !region.rows.batched && region.rows.count % tileRows == 0;
  return {accesses.variable(clamped, region.rows.batched ? kUnbounded : region.rows.count),
          whole ? nullptr : b.map(MapKind::Lt, {rows, rowCount})};
}

Columns RegionEmitter::columnsFor(int64_t width) {
  auto known = columnsByWidth.find(width);
  if (known != columnsByWidth.end() &&
      (known->second.index.isConstant() || b.isVisible(accesses.emit(known->second.index))))
    return known->second;
  // The band is a term of its own, so that what depends on it alone is computed once.
  if (int64_t count = region.sizes.tileCols; region.kind == Region::Bands) {
    Columns band = accesses.columnsOf(count, count);
    band.index = band.index + accesses.variable(columnTile, region.columnTiles()) * count;
    return columnsByWidth[width] = band;
  }
  return columnsByWidth[width] = region.kind == Region::WholeRows
                                     ? accesses.columnsOf(width, width)
                                     : accesses.columnsOf(width, region.sizes.tileCols, columnTile);
}

Columns RegionEmitter::leftColumns(nn::ContractOp op) {
  int64_t width = region.rows.widthOf(op.getLhs());
  return region.kind == Region::WholeRows
             ? columnsFor(width)
             : accesses.columnsOf(width, region.sizes.tileLeft, leftTile);
}

SmallVector<Value> RegionEmitter::emitTile(Value tile, Value number, ValueRange sums) {
  rowTile = tile;
  std::tie(row, validRows) = rowsOf(tile);
  rowTable.lookUp(row, number);
  evaluator.enterTile(row, [this](int64_t width) { return columnsFor(width); });
  llvm::SaveAndRestore home(b.iotaDepth, b.depth());
  RowMasks masks(b, validRows);

  SmallVector<Value> next;
  SmallVector<std::pair<Operation *, Value>> overwrites;
  computed.clear();
  for (auto [turn, op] : llvm::enumerate(region.steps)) {
    b.loc = op->getLoc();
    if (isAccumulation(op)) {
      next.push_back(accumulate(op, sums[next.size()], masks));
    } else if (auto updates = dyn_cast<nn::ScatterOp>(op)) {
      scatter(updates);
    } else if (op->getNumResults() == 0) {
      Value value = fullTile(op->getOperand(0));
      if (hasBatch(shapeOf(op->getOperand(0))))
        write(op, value);
      else
        overwrites.emplace_back(op, value);
    } else {
      computeStep(ArrayRef(region.steps).drop_front(turn));
      if (kernel.plan.isStored(op->getResult(0)))
        storeScratch(op->getResult(0));
    }
    if (isa<nn::ProductOp>(op))
      evaluator.forget();
  }
  // All reads must see a global as it was.
  for (auto [op, value] : overwrites)
    write(op, value);
  return next;
}

Value RegionEmitter::fullTile(Value value, const Columns &columns) {
  return b.spread(evaluator.columnsOf(value, columns), {tileRows, columns.count});
}

//===--- Memory ---===//

void RegionEmitter::storeScratch(Value value) {
  // Only `init` has such a list, and there a tensor without a batch is one row.
  if (int64_t count = region.sizes.tileCols; isLongList(value.getDefiningOp()))
    return storeList(kernel, value.getDefiningOp<nn::ConstantOp>(), b.times(columnTile, count),
                     count);
  Value tile = fullTile(value);
  Type element = scratchType(tileElementOf(value));
  if (element != tileElementOf(value))
    tile = b.map(MapKind::Cast, tile, element);
  int64_t width = region.rows.widthOf(value);
  llvm::SaveAndRestore current(accesses.columns, columnsFor(width));
  accesses.store(tile, kernel.scratch.of(value),
                 storedPlace(kernel.plan, value, row * width + accesses.columns.index), validRows);
}

void RegionEmitter::scatter(nn::ScatterOp op) {
  for (auto [updates, rows] : llvm::zip(op.getUpdates(), op.getIndices())) {
    Value terms = fullTile(updates);
    llvm::SaveAndRestore current(accesses.columns, columnsFor(region.rows.widthOf(updates)));
    auto [place, inRange] = evaluator.inTable(op, rows, op.getGroups(),
                                              evaluator.indicesOf(updates, accesses.columns.index));
    accesses.add(terms, kernel.scratch.of(op), flatten(place, shapeOf(op)),
                 b.both(b.both(validRows, inRange), accesses.maskOf(accesses.columns)));
  }
}

void RegionEmitter::write(Operation *op, Value tile) {
  b.loc = op->getLoc();
  Value value = op->getOperand(0);
  int64_t width = region.rows.widthOf(value);
  llvm::SaveAndRestore current(accesses.columns, columnsFor(width));
  Index position = row * width + accesses.columns.index;
  Value valid = validRows;
  if (isTransposingRepack(op) && !region.rows.batched && !region.groupRows &&
      kernel.transposes(tile::extentOf(tile.getType()))) {
    Columns before = accesses.columns;
    accesses.columns = accesses.columnsOf(region.rows.count, tileRows, rowTile);
    position = accesses.columns.index * width + accesses.turned(before.index).value();
    valid = before.limit ? b.map(MapKind::Lt, {b.iota({before.count, kUniform}), before.limit})
                         : nullptr;
    tile = b.transposed(tile);
  }
  if (auto repack = dyn_cast<nn::RepackOp>(op))
    position = packedPosition(repack, position, kernel.globals);
  accesses.store(tile, kernel.addressOf(globalOf(op)), position, valid);
}

// Emitted last, when the tile's reads are known, and moved to the front.
void RegionEmitter::prefetch(Value tile, Value number, Value step) {
  constexpr int64_t kLongestRowBytes = 1024;
  OpBuilder &body = b.innermost();
  Block *block = body.getInsertionBlock();
  Operation *last = &block->back();
  llvm::SaveAndRestore home(b.iotaDepth, b.depth());
  Index next = rowsOf(b.add(tile, step)).first;
  if (number)
    rowTable.lookUp(next, b.map(MapKind::Min, b.add(number, b.integer(1)), RowTable::kTiles - 1));
  for (Operation *read : llvm::to_vector(evaluator.rowReads())) {
    Value value = read->getResult(0);
    Type element = tileElementOf(value);
    if (!region.rows.axesIn(shapeOf(value)) ||
        region.rows.widthOf(value) * bytesOf(element) > kLongestRowBytes)
      continue;
    Value offset = evaluator.offsetOfRows(read, next);
    tile::PrefetchOp::create(body, read->getLoc(),
                             b.binding(kernel.addressOf(globalOf(read)).buffer), offset,
                             region.rows.widthOf(value), element);
  }
  block->getOperations().splice(block->begin(), block->getOperations(),
                                std::next(last->getIterator()), block->end());
}

} // namespace nnc::fusion
