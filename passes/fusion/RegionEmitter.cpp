#include "passes/fusion/RegionEmitter.h"

#include "passes/fusion/GroupedProducts.h"
#include "passes/fusion/Partials.h"
#include "passes/fusion/Slices.h"
#include "passes/schedule/Storage.h"
#include "passes/thread/ScalarCode.h"

#include "llvm/Support/SaveAndRestore.h"

namespace nnc::fusion {
using nn::MapKind;
using tile::kUniform;

RegionEmitter::RegionEmitter(KernelContext &kernel, Evaluator &evaluator, const Region &region)
    : kernel(kernel), b(kernel.b), accesses(kernel.accesses), evaluator(evaluator), region(region),
      accumulations(llvm::filter_to_vector(region.steps, isAccumulation)),
      tileRows(region.rows == Rows{} && !region.multiplies() ? kUniform : region.sizes.tileRows) {}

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
    sums = emitTile(part, sums);
  else
    sums = b.loop(part, rowTiles, parts, sums, [&](Value tile, ValueRange carried) {
      SmallVector<Value> next = emitTile(tile, carried);
      if (region.sizes.prefetch)
        prefetch(tile, parts);
      return next;
    });

  storeSums(sums, item, part);
}

std::pair<Index, Value> RegionEmitter::rowsOf(Value tile) {
  if (tileRows == kUniform)
    return {};
  if (int64_t size = region.groupRows) {
    int64_t perGroup = ceilDiv(size, tileRows);
    Index number = accesses.variable(tile, region.rows.batched ? kUnbounded : region.rowTiles(1));
    Value rows = b.add(accesses.emit(number % perGroup * tileRows), b.iota({tileRows, kUniform}));
    bool whole = size % tileRows == 0;
    return {number / perGroup * size +
                accesses.variable(whole ? rows : b.map(MapKind::Min, rows, size - 1), size),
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

SmallVector<Value> RegionEmitter::emitTile(Value tile, ValueRange sums) {
  std::tie(row, validRows) = rowsOf(tile);
  evaluator.enterTile(row, [this](int64_t width) { return columnsFor(width); });
  llvm::SaveAndRestore home(b.iotaDepth, b.depth());
  RowMasks masks(b, validRows);

  SmallVector<Value> next;
  SmallVector<std::pair<Operation *, Value>> overwrites;
  for (Operation *op : region.steps) {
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
      Value result = op->getResult(0);
      if (auto layer = dyn_cast<nn::ProductOp>(op))
        evaluator.define(result, product(layer));
      if (auto grouped = dyn_cast<nn::ContractOp>(op))
        evaluator.define(result, groupedProduct(grouped));
      if (auto reduction = dyn_cast<nn::ReduceOp>(op))
        evaluator.define(result,
                         region.kind == Region::WholeRows && region.rows.widthOf(result) == 1
                             ? reduceRow(reduction)
                             : reduceWithinRow(reduction));
      if (kernel.plan.isStored(result))
        storeScratch(result);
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

//===--- Steps within a row ---===//

Value RegionEmitter::window(nn::ProductOp op, const Index &firstRow, int64_t depth) {
  auto read = op.getPacked().getDefiningOp<nn::ReadOp>();
  Address address = read ? kernel.addressOf(read.getGlobal()) : kernel.scratch.of(op.getPacked());
  Type element = tileElementOf(op.getPacked());
  ArrayRef<int64_t> packed = shapeOf(op.getPacked());
  int64_t panel = packed[2], panelStride = packed[0] == 1 ? 0 : packed[1] * panel;

  int64_t width = columnsFor(region.rows.widthOf(op)).count;
  Index down = firstRow, across;
  if (region.kind != Region::WholeRows)
    across = accesses.variable(columnTile, region.columnTiles()) * width;
  if (op.getTransposed()) {
    std::swap(down, across);
    std::swap(depth, width);
  }
  Index start = down * panel + (panelStride ? across / panel * panelStride : across);
  Value offset = accesses.offsetOf(address, start, element);
  auto type =
      tile::MatrixType::get(op.getContext(), depth, width, element, panel, panel, panelStride);
  Value matrix =
      tile::WindowOp::create(b.at(offset), b.loc, type, b.binding(address.buffer), offset);
  if (!region.sizes.resident || !firstRow.isConstant())
    return matrix;

  // A matrix and its transpose are one window, unless one of them is read in chunks.
  Value &copy = residents[{op.getPacked(), offset, type}];
  if (!copy)
    copy = tile::StageOp::create(b.at(matrix), b.loc, stagedType(kernel.device, type, true), matrix,
                                 true, nullptr);
  return copy;
}

Value RegionEmitter::product(nn::ProductOp op) {
  int64_t depth = region.rows.widthOf(op.getLhs());
  Type type =
      tile::typeFor({tileRows, columnsFor(region.rows.widthOf(op)).count}, tileElementOf(op));
  auto multiply = [&](const Columns &columns, const Index &first, Value sum) -> Value {
    Value rows = fullTile(op.getLhs(), columns);
    evaluator.keep(rows);
    Value matrix = window(op, first, columns.count);
    return tile::DotOp::create(b.innermost(), b.loc, type, rows, matrix, sum, false,
                               op.getTransposed(), op.getTf32());
  };
  if (kernel.plan.homeOf(op.getLhs()) == &region ||
      (region.kind == Region::WholeRows && depth <= region.sizes.chunk))
    return multiply(columnsFor(depth), 0, nullptr);
  if (depth <= region.sizes.chunk)
    return multiply(accesses.columnsOf(depth, depth), 0, nullptr);
  Value zero = b.constant(b.innermost().getF32FloatAttr(0));
  return accesses.overChunks(depth, region.sizes.chunk, b.spread(zero, tile::extentOf(type)),
                             multiply);
}

Value RegionEmitter::groupedProduct(nn::ContractOp op) {
  Columns columns = columnsFor(region.rows.widthOf(op));
  llvm::SaveAndRestore current(accesses.columns, columns);
  return multiplyGroups(kernel, evaluator, op, evaluator.indicesOf(op, columns.index),
                        region.sizes.chunk);
}

Value RegionEmitter::reduceRow(nn::ReduceOp op) {
  Type element = tileElementOf(op);
  auto reduce = [&](Value tile) -> Value {
    return tile::ReduceOp::create(b.at(tile), b.loc, tile::typeFor({tileRows, kUniform}, element),
                                  op.getKind(), tile);
  };
  int64_t width = region.rows.widthOf(op.getInput()), chunk = region.sizes.chunk;
  if (width <= chunk || kernel.plan.homeOf(op.getInput()) == &region)
    return reduce(fullTile(op.getInput()));

  MapKind combine = combinerOf(op.getKind());
  Value identity = b.constant(identityOf(op.getKind(), element));
  // A product's chunks are reduced where they lie, on the matrix unit.
  if (region.groupRows)
    return accesses.overChunks(width, chunk, b.spread(identity, {tileRows, kUniform}),
                               [&](const Columns &columns, const Index &, Value total) {
                                 return b.map(combine,
                                              {total, reduce(fullTile(op.getInput(), columns))});
                               });
  Value tail = identity;
  Value chunks = accesses.overChunks(width, chunk, b.spread(identity, {tileRows, chunk}),
                                     [&](const Columns &columns, const Index &, Value folded) {
                                       Value tile = fullTile(op.getInput(), columns);
                                       if (columns.count == chunk)
                                         return b.map(combine, {folded, tile});
                                       tail = reduce(tile);
                                       return folded;
                                     });
  return b.map(combine, {reduce(chunks), tail});
}

// Each element of the result runs through its own terms.
Value RegionEmitter::reduceWithinRow(nn::ReduceOp op) {
  Columns columns = columnsFor(region.rows.widthOf(op));
  llvm::SaveAndRestore current(accesses.columns, columns);
  nn::Shape reduced;
  for (int64_t axis : op.getAxes())
    reduced.push_back(shapeOf(op.getInput())[axis]);
  int64_t terms = staticSize(reduced);

  Value identity = b.constant(identityOf(op.getKind(), tileElementOf(op)));
  auto addTerm = [&](Value counter, ValueRange carried) -> SmallVector<Value> {
    Indices indices = evaluator.indicesOf(op, columns.index);
    for (auto [axis, index] :
         llvm::zip(op.getAxes(), unflatten(accesses.variable(counter, terms), reduced)))
      indices.insert(indices.begin() + axis, index);
    return {
        b.map(combinerOf(op.getKind()), {carried.front(), evaluator.at(op.getInput(), indices)})};
  };
  return b
      .loop(b.integer(0), b.integer(terms), b.integer(1),
            b.spread(identity, {tileRows, columns.count}), addTerm)
      .front();
}

//===--- Sums over rows ---===//

Value RegionEmitter::emptySum(Operation *op) {
  Value result = op->getResult(0);
  bool whole = region.kind == Region::WholeRows;
  int64_t width = region.rows.widthOf(op->getOperands().back());
  tile::Extent extent{kUniform, whole ? width : region.sizes.tileCols};
  if (isa<nn::ContractOp>(op))
    extent.rows = whole ? region.rows.widthOf(op->getOperand(0)) : region.sizes.tileLeft;
  else if (Scratch::hasPartPerItem(result))
    extent.cols = foldLanes();
  return b.spread(b.constant(identityOf(kindOf(op), tileElementOf(result))), extent);
}

int64_t RegionEmitter::foldLanes() const {
  return kernel.device.isCpu() ? kernel.device.vectorLanes : region.sizes.threads;
}

Value RegionEmitter::fold(nn::ReduceKind kind, Value tile) {
  Type type = tile::typeFor({kUniform, foldLanes()}, tile::elementOf(tile.getType()));
  return tile::FoldOp::create(b.at(tile), b.loc, type, kind, tile, nullptr);
}

Value RegionEmitter::accumulate(Operation *op, Value sum, RowMasks &masks) {
  if (auto contraction = dyn_cast<nn::ContractOp>(op)) {
    Value original = fullTile(contraction.getLhs(), leftColumns(contraction));
    Value left = original, right = fullTile(contraction.getRhs());
    masks.maskPair(left, right);
    evaluator.replace(original, left);
    evaluator.keep(left);
    evaluator.keep(right);
    return tile::DotOp::create(b.innermost(), b.loc, sum.getType(), left, right, sum, true, false,
                               contraction.getTf32());
  }

  nn::ReduceKind kind = kindOf(op);
  Value input = op->getOperand(0);
  Columns columns = columnsFor(region.rows.widthOf(input));
  Value terms = b.masked(b.both(validRows, accesses.maskOf(columns)), fullTile(input),
                         identityOf(kind, tileElementOf(input)));
  if (Scratch::hasPartPerItem(op->getResult(0)))
    terms = fold(kind, terms);
  else if (tileRows != kUniform)
    terms = tile::ReduceOp::create(b.at(terms), b.loc, sum.getType(), kind, terms);
  return b.map(combinerOf(kind), {sum, terms});
}

void RegionEmitter::storeSums(ValueRange sums, Value item, Value part) {
  auto reduceLanes = [&](nn::ReduceKind kind, Value lanes) -> Value {
    return tile::ReduceOp::create(b.innermost(), b.loc, tile::elementOf(lanes.getType()), kind,
                                  lanes);
  };
  Value largest;
  for (auto [op, sum] : llvm::zip(accumulations, sums)) {
    b.loc = op->getLoc();
    Value result = op->getResult(0), valid;
    Address address = kernel.scratch.of(result);
    if (Scratch::hasPartPerItem(result)) {
      accesses.store(reduceLanes(kindOf(op), sum), address, accesses.variable(item));
    } else {
      int64_t width = region.rows.widthOf(op->getOperands().back());
      llvm::SaveAndRestore current(accesses.columns, columnsFor(width));
      Index position =
          accesses.variable(part) * Scratch::partStride(result) + accesses.columns.index;
      if (int64_t rows = tile::extentOf(sum.getType()).rows; rows != kUniform) {
        Value left = b.add(b.times(leftTile, rows), b.iota({rows, kUniform}));
        position = position + accesses.variable(left) * width;
        if (int64_t height = region.rows.widthOf(op->getOperand(0)); height % rows != 0)
          valid = b.map(MapKind::Lt, left, height);
      }
      accesses.store(sum, address, position, valid);
      valid = b.both(valid, accesses.maskOf(accesses.columns));
    }

    if (!region.checked.contains(op))
      continue;
    // The bits of magnitudes are ordered like integers, with infinity and NaN above the rest.
    Value bits = b.map(MapKind::Bitcast, sum, b.innermost().getI32Type());
    bits =
        b.masked(valid, b.map(MapKind::And, bits, 0x7fffffff), b.innermost().getI32IntegerAttr(0));
    bits = fold(nn::ReduceKind::Max, bits);
    largest = largest ? b.map(MapKind::Max, {largest, bits}) : bits;
  }
  if (largest)
    accesses.store(reduceLanes(nn::ReduceKind::Max, largest), kernel.scratch.magnitudesOf(region),
                   accesses.variable(item));
}

//===--- Memory ---===//

void RegionEmitter::storeScratch(Value value) {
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
  if (auto repack = dyn_cast<nn::RepackOp>(op)) {
    Indices indices = unflatten(position, shapeOf(value));
    auto along = [&](ArrayRef<int64_t> axes) {
      return flatten(llvm::map_to_vector(axes, [&](int64_t axis) { return indices[axis]; }),
                     nn::picked(shapeOf(value), axes));
    };
    Indices at{along(repack.getOrder().take_front(repack.getRowAxes())),
               along(repack.getOrder().drop_front(repack.getRowAxes()))};
    ArrayRef<int64_t> packed = kernel.globals.lookup(repack.getGlobal()).getTensorType().getShape();
    position = flatten({at[1] / packed[2], at[0], at[1] % packed[2]}, packed);
  }
  accesses.store(tile, kernel.addressOf(globalOf(op)), position, validRows);
}

// Emitted last, when the tile's reads are known, and moved to the front.
void RegionEmitter::prefetch(Value tile, Value step) {
  constexpr int64_t kLongestRowBytes = 1024;
  OpBuilder &body = b.innermost();
  Block *block = body.getInsertionBlock();
  Operation *last = &block->back();
  llvm::SaveAndRestore home(b.iotaDepth, b.depth());
  Index next = rowsOf(b.add(tile, step)).first;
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
