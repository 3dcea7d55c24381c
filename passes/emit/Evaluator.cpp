#include "passes/emit/Evaluator.h"

#include "passes/analysis/Indexing.h"
#include "passes/emit/BatchedMatmuls.h"
#include "passes/emit/Constants.h"
#include "passes/emit/Partials.h"
#include "passes/emit/Slices.h"
#include "passes/graph/Batches.h"
#include "passes/plan/GroupLimits.h"

#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

#include <numeric>

namespace nnc::fusion {
using nn::MapKind;

namespace {

Indices joined(Indices first, const Indices &second) {
  llvm::append_range(first, second);
  return first;
}

/// Whether computing a tile takes more than a few maps.
bool isCostly(Value tile) {
  constexpr size_t kFewMaps = 16;
  SetVector<Operation *> maps;
  auto visit = [&](Value value) {
    if (isa<tile::TileType>(value.getType()) && value.getDefiningOp<tile::MapOp>())
      maps.insert(value.getDefiningOp());
  };
  visit(tile);
  for (size_t next = 0; next < maps.size() && next <= kFewMaps; ++next)
    llvm::for_each(maps[next]->getOperands(), visit);
  return maps.size() > kFewMaps;
}

/// What a shift or a pick gives where it reads out of bounds.
TypedAttr paddingOf(auto op) {
  Type element = tileElementOf(op);
  double fill = op.getFill().convertToDouble();
  return isa<FloatType>(element) ? TypedAttr(FloatAttr::get(element, fill))
                                 : IntegerAttr::get(element, int64_t(fill));
}

} // namespace

Type tileElementOf(Value value) {
  Type element = nn::typeOf(value).getElementType();
  return element.isUnsignedInteger(8) ? IntegerType::get(element.getContext(), 8) : element;
}

void Evaluator::enter(const Group &next) {
  group = &next;
  tiles.clear();
  readsOfRows.clear();
  provided = {};
  kernel.accesses.columns = {};
}

void Evaluator::enterTile(Index rows, std::function<Columns(int64_t)> columns) {
  row = std::move(rows);
  columnsFor = std::move(columns);
}

Indices Evaluator::indicesOf(Value value, const Index &column) const {
  ArrayRef<int64_t> shape = shapeOf(value);
  size_t rowAxes = group->rows.axesIn(shape).value();
  return joined(unflatten(row, shape.take_front(rowAxes)),
                unflatten(column, shape.drop_front(rowAxes)));
}

Columns Evaluator::wholeRow(int64_t width) const {
  return group->kind == Group::WholeRows ? columnsFor(width)
                                         : kernel.accesses.columnsOf(width, width);
}

Value Evaluator::columnsOf(Value value, const Columns &columns) {
  llvm::SaveAndRestore current(kernel.accesses.columns, columns);
  return at(value, indicesOf(value, columns.index));
}

void Evaluator::define(Value value, Value tile) {
  tiles[value] = tile;
  keep(tile);
}

void Evaluator::replace(Value old, Value with) {
  for (auto &[value, tile] : tiles)
    if (tile == old)
      tile = with;
}

void Evaluator::forget() {
  auto isTransient = [&](Value tile) {
    return tile::extentOf(tile.getType()).isFull() && origins.lookup(tile) != tile;
  };
  for (auto entry = tiles.begin(); entry != tiles.end(); ++entry)
    if (isTransient(entry->second))
      tiles.erase(entry);
  for (auto &[value, known] : computed)
    std::erase_if(known, [&](const auto &entry) { return isTransient(entry.second); });
}

Value Evaluator::countOf(int64_t size) {
  return nn::isDynamic(size) ? scalar(kernel.plan.countOf(size)) : b.integer(size);
}

Value Evaluator::at(Value value, const Indices &indices) {
  Operation *op = value.getDefiningOp();
  llvm::SaveAndRestore place(b.loc, op->getLoc());
  if (holds(value) && !kernel.plan.looksThrough(op))
    return held(value, indices);

  std::map<Indices, Value> &known = computed[value];
  if (auto found = known.find(indices); found != known.end() && b.isVisible(found->second))
    return found->second;
  bool loads = kernel.plan.loads(*group, value) || kernel.scratch.assumes(value);
  Value result = loads ? loadStored(value, indices) : compute(op, indices);
  // A view of a held tile depends on the columns that ask for it, not only on its indices.
  if (!holds(value))
    computed[value][indices] = result;
  return result;
}

// A value that the group holds is computed once, with its columns in their own order. A reader that
// wants them in another order gathers from that tile.
Value Evaluator::held(Value value, const Indices &indices) {
  Accesses &accesses = kernel.accesses;
  Columns own = columnsFor(group->rows.widthOf(value));
  Value tile = tiles.lookup(value);
  if (!tile || !b.isVisible(tile)) {
    llvm::SaveAndRestore current(accesses.columns, own);
    tile = compute(value.getDefiningOp(), indicesOf(value, own.index));
    tiles[value] = tile;
    if (isView(value.getDefiningOp()))
      keep(tile);
  }

  return columnsAt(value, tile, indices);
}

Value Evaluator::columnsAt(Value value, Value tile, const Indices &indices) {
  Accesses &accesses = kernel.accesses;
  Columns own = ownColumns(value);
  size_t rowAxes = group->rows.axesIn(shapeOf(value)).value();
  Index column = flatten(ArrayRef(indices).drop_front(rowAxes), shapeOf(value).drop_front(rowAxes));
  tile::Extent extent = tile::extentOf(tile.getType());
  if (extent.cols == tile::kUniform || (column == own.index && accesses.columns.count == own.count))
    return tile;
  Value columns = accesses.emit(column);
  extent = tile::Extent{extent.rows}.join(tile::extentOf(columns.getType()));
  return tile::GatherOp::create(b.at({tile, columns}), b.loc,
                                tile::typeFor(extent, tileElementOf(value)), tile, columns);
}

Value Evaluator::compute(Operation *op, const Indices &indices) {
  if (auto &[value, source] = provided; value == op->getResult(0))
    return source(flatten(indices, shapeOf(value)));
  if (isAccumulation(op))
    return addPartials(kernel, *group, op, flatten(indices, shapeOf(op->getResult(0))));
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](nn::MapOp map) { return computeMap(map, indices); })
      .Case([&](nn::ConstantOp constant) {
        return constantAt(kernel, constant, flatten(indices, shapeOf(constant)));
      })
      .Case([&](nn::ConcatOp concat) { return computeConcat(concat, indices); })
      .Case([&](nn::ShiftOp shift) { return computeShift(shift, indices); })
      .Case([&](nn::GatherOp gather) { return computeGather(gather, indices); })
      .Case([&](nn::PickOp pick) { return computePick(pick, indices); })
      .Case([&](nn::LoopOp loop) { return stepAt(loop, indices); })
      .Case([&](nn::PreviousOp previous) { return loadPrevious(previous, indices); })
      .Case([&](nn::ContractOp matmul) {
        return multiplyBatched(kernel, *this, matmul, indices, group->tiling);
      })
      .Case([&](nn::IotaOp) { return kernel.accesses.emit(indices.front()); })
      .Case([&](nn::AllFiniteOp check) { return checkPartials(kernel, *group, check); })
      .Case([&](nn::ReadRowsOp read) { return loadRows(read, indices); })
      .Case([&](nn::ReadOp read) {
        if (hasBatch(shapeOf(read)))
          readsOfRows.insert(read);
        return kernel.accesses.load(kernel.addressOf(read.getGlobal()),
                                    flatten(indices, shapeOf(read)), tileElementOf(read));
      })
      .Default([&](Operation *view) {
        return atShortened(view->getOperand(0), throughView(view, indices).value());
      });
}

Value Evaluator::atShortened(Value value, Indices indices) {
  Accesses &accesses = kernel.accesses;
  shorten(indices, [&](const Index &index, int64_t range) {
    return accesses.variable(accesses.emit(index), range, index);
  });
  return at(value, indices);
}

Value Evaluator::computeMap(nn::MapOp op, const Indices &indices) {
  // The addend goes first, or a chain of multiply-adds would keep all its factors live at once.
  if (op.getKind() == MapKind::MultiplyAdd && op.getOperand(2).getDefiningOp<nn::MapOp>())
    at(op.getOperand(2), indices);
  SmallVector<Value> inputs;
  SetVector<Value> sources;
  for (Value operand : op.getInputs()) {
    inputs.push_back(at(operand, indices));
    if (Value origin = origins.lookup(inputs.back()))
      sources.insert(origin);
  }
  Value result = b.map(op.getKind(), inputs, tileElementOf(op));
  if (!tile::extentOf(result.getType()).isFull())
    return result;
  if (sources.size() > 1 || op.getKind() == MapKind::Narrow)
    keep(result);
  else if (!sources.empty())
    origins[result] = sources.front();
  return result;
}

// A part of a join is computed for all columns of the join, and in no vectors. So with many rows, a
// costly one is computed at its own width, and then gathered.
bool Evaluator::isWorthOwnTile(Value part, const Indices &indices) const {
  constexpr int64_t kCheap = 6, kManyRows = 64;
  const Device &device = kernel.device;
  const Plan &plan = kernel.plan;
  std::optional<size_t> rowAxes = group->rows.axesIn(shapeOf(part));
  if (!device.scratchpad || group->kind != Group::WholeRows || !group->multiplies() || !rowAxes ||
      group->rows.widthOf(part) > widestRow(device) || holds(part) || plan.isRecomputed(part) ||
      part.getDefiningOp<nn::ConcatOp>() ||
      group->rows.at(tunedBatchOf(plan.entry()->getParentOfType<ModuleOp>())) <
          kManyRows * device.multiprocessors ||
      !llvm::equal(ArrayRef(indices).take_front(*rowAxes),
                   unflatten(row, shapeOf(part).take_front(*rowAxes))))
    return false;
  return costExceeds(part, kCheap, [&](Value value) {
    return plan.isStored(value) || plan.homeOf(value) || !hasBatch(shapeOf(value)) ||
           isa<nn::ReadRowsOp>(value.getDefiningOp());
  });
}

Value Evaluator::fromOwnTile(Value part, const Indices &indices) {
  return columnsAt(part, columnsOf(part, ownColumns(part)), indices);
}

// Every operand is read in bounds and a select keeps the right one, so no load needs a mask. An
// index is wrapped where that keeps vectors of columns contiguous; elsewhere it is clamped, which
// costs less.
Value Evaluator::computeConcat(nn::ConcatOp op, const Indices &indices) {
  constexpr int64_t kShortestVector = 4;
  Accesses &accesses = kernel.accesses;
  auto inBounds = [&](const ConcatRead &read) {
    const Index &position = read.position;
    if (position.interval().isWithin(read.size))
      return position;
    if (std::gcd(read.begin, read.size) % kShortestVector == 0)
      return (position + roundUp(std::max<int64_t>(-position.min(), 0), read.size)) % read.size;
    Value clamped =
        b.map(MapKind::Min, b.map(MapKind::Max, accesses.emit(position), 0), read.size - 1);
    return accesses.variable(clamped, read.size, position);
  };

  int64_t unit = 0;
  for (Value operand : op.getInputs())
    unit = std::gcd(unit, shapeOf(operand)[op.getAxis()]);
  Value result;
  for (const ConcatRead &read : throughConcat(op, indices)) {
    Indices inPart = read.at(indices, inBounds(read));
    Value value = isWorthOwnTile(read.operand, inPart) ? fromOwnTile(read.operand, inPart)
                                                       : atShortened(read.operand, inPart);
    result = result
                 ? accesses.selectBelow(indices[read.axis] / unit, read.begin / unit, result, value)
                 : value;
  }
  return result;
}

Value Evaluator::computeShift(nn::ShiftOp op, const Indices &indices) {
  Accesses &accesses = kernel.accesses;
  ShiftRead read = throughShift(op, indices);
  int64_t last = (read.size - 1) * read.spacing;
  Value source = accesses.emit(read.position), valid;
  if (read.position.min() < 0)
    valid = b.map(MapKind::Ge, source, 0);
  if (read.position.max() > last)
    valid = b.both(valid, b.map(MapKind::Le, source, last));
  if (read.spacing != 1) {
    valid = b.both(valid, b.map(MapKind::Eq, b.map(MapKind::UnsignedRem, source, read.spacing), 0));
    source = b.map(MapKind::UnsignedDiv, source, read.spacing);
  }
  if (!valid)
    return at(read.operand, read.at(indices, read.position));

  Index inBounds = accesses.variable(b.map(MapKind::Select, {valid, source, b.integer(0)}),
                                     read.size, read.position);
  Value shifted = b.masked(valid, at(read.operand, read.at(indices, inBounds)), paddingOf(op));
  shifted.getDefiningOp<tile::MapOp>().setConstancy(accesses.steadyRun(read.position));
  return shifted;
}

std::pair<Indices, Value> Evaluator::inTable(Value table, Value rows, uint64_t groups,
                                             const Indices &indices) {
  TableAccess access(table, rows, groups, indices);
  Indices inRows = access.inRows();
  Value number = at(rows, inRows), valid;
  // In a ragged tile, the columns past the end of the row may hold any number.
  // So may the first row of a ragged size, which a pick reads and discards where there is none.
  int64_t size = Rows::of(shapeOf(rows)).size;
  if (kernel.accesses.columns.limit || !access.isInBounds() ||
      (nn::isRunTime(size) && size != group->rows.size)) {
    valid = b.both(b.map(MapKind::Ge, number, 0), b.map(MapKind::Lt, number, access.rowCount()));
    number = b.map(MapKind::Select, {valid, number, b.integer(0)});
  }
  return {access.inTable(kernel.accesses.variable(number, access.rowCount(), inRows)), valid};
}

Value Evaluator::computeGather(nn::GatherOp op, const Indices &indices) {
  auto [inBounds, valid] = inTable(op.getTable(), op.getIndices(), op.getGroups(), indices);
  return b.masked(valid, at(op.getTable(), inBounds), b.innermost().getZeroAttr(tileElementOf(op)));
}

Value Evaluator::computePick(nn::PickOp op, const Indices &indices) {
  Accesses &accesses = kernel.accesses;
  size_t rowAxes = shapeOf(op.getRows()).size();
  Indices inRows = ArrayRef(indices).take_front(rowAxes).vec();
  Value number = at(op.getRows(), inRows);
  Value valid = b.map(MapKind::Ge, number, 0);
  int64_t run = accesses.steadyRun(inRows);
  // In a ragged tile, the columns past the end of the row may hold any number.
  if (accesses.columns.limit && tile::extentOf(number.getType()).cols != tile::kUniform) {
    run = std::gcd(run, std::gcd(accesses.columns.width, accesses.columns.count));
    valid = b.both(valid, accesses.maskInRuns(run));
  }
  number = b.map(MapKind::Select, {valid, number, b.integer(0)});
  ArrayRef<int64_t> spanned = shapeOf(op.getInput()).take_front(op.getSpan());
  Index place =
      accesses.variable(number, hasBatch(spanned) ? kUnbounded : staticSize(spanned), inRows);
  Indices source = joined(unflatten(place, spanned), ArrayRef(indices).drop_front(rowAxes).vec());
  Value picked = b.masked(valid, at(op.getInput(), source), paddingOf(op));
  picked.getDefiningOp<tile::MapOp>().setConstancy(run);
  return picked;
}

Value Evaluator::stepAt(nn::LoopOp op, const Indices &indices) {
  auto steps = int64_t(op.getSteps());
  if (!nn::isRunTime(steps))
    return kernel.accesses.emit(indices.back() % steps);
  return b.map(MapKind::UnsignedRem, {kernel.accesses.emit(indices.back()), countOf(steps)});
}

Value Evaluator::loadPrevious(nn::PreviousOp op, Indices indices) {
  Accesses &accesses = kernel.accesses;
  auto loop = op.getLoop().getDefiningOp<nn::LoopOp>();
  size_t axis = shapeOf(loop).size() - 1;
  Value step = stepAt(loop, {indices[axis]});
  Value first =
      loop.getReverse() ? b.map(MapKind::Sub, countOf(int64_t(loop.getSteps())), 1) : b.integer(0);
  Value follows = b.map(MapKind::Ne, {step, first}), here = accesses.emit(indices[axis]);
  Value before =
      b.map(MapKind::Select, {follows, b.add(here, b.integer(loop.getReverse() ? 1 : -1)), here});
  int64_t size = shapeOf(op)[axis];
  indices[axis] = accesses.variable(before, nn::isDynamic(size) ? kUnbounded : size, indices[axis]);
  Value loaded = loadScratch(kernel.scratch.at(Scratch::keyOf(nn::carryOf(op))),
                             flatten(indices, shapeOf(op)), tileElementOf(op));
  return b.masked(follows, loaded, b.innermost().getZeroAttr(tileElementOf(op)));
}

Value Evaluator::loadRows(nn::ReadRowsOp op, Indices indices) {
  Indices wanted{indices.front()};
  Value rows = at(op.getRows(), wanted);
  // Many threads share a row, so a costly row index is computed by one and broadcast to the rest.
  tile::Extent extent = tile::extentOf(rows.getType());
  if (!kernel.device.isSingleThreaded() && extent.cols == tile::kUniform && isCostly(rows)) {
    rows = tile::GatherOp::create(b.at(rows), b.loc, rows.getType(),
                                  b.broadcast(rows, {extent.rows, 1}), b.integer(0));
    computed[op.getRows()][wanted] = rows;
  }
  readsOfRows.insert(op);
  indices.front() = kernel.accesses.variable(rows, kUnbounded, wanted);
  return kernel.accesses.load(kernel.addressOf(op.getGlobal()), flatten(indices, shapeOf(op)),
                              tileElementOf(op));
}

Value Evaluator::offsetOfRows(Operation *read, const Index &rows) {
  Value value = read->getResult(0);
  llvm::SaveAndRestore current(row, rows);
  Indices indices = indicesOf(value, 0);
  if (auto indexed = dyn_cast<nn::ReadRowsOp>(read))
    indices.front() = kernel.accesses.variable(at(indexed.getRows(), {indices.front()}));
  return kernel.accesses.emit(flatten(indices, shapeOf(value)));
}

Value Evaluator::loadStored(Value value, const Indices &indices) {
  return loadScratch(kernel.scratch.of(value),
                     storedPlace(kernel.plan, value, flatten(indices, shapeOf(value))),
                     tileElementOf(value));
}

Value Evaluator::loadScratch(const Address &address, const Index &place, Type element) {
  Value loaded = kernel.accesses.load(address, place, scratchType(element));
  if (element.isInteger(1))
    return b.map(MapKind::Ne, loaded, 0);
  return element.isInteger(8) ? b.map(MapKind::Cast, loaded, element) : loaded;
}

} // namespace nnc::fusion
