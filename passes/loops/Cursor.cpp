#include "passes/loops/Cursor.h"

#include "passes/thread/ScalarCode.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace nnc::loops {

using tile::kUniform;

Cursor::Cursor(LoopBuilder &builder, tile::Extent extent, Value row, Value col, Operation *rowStart)
    : row(row), col(col), builder(builder), extent(extent), rowStart(rowStart) {}

bool Cursor::variesByLane(tile::Extent of) const {
  return (lanesAreColumns() ? of.cols : of.rows) != kUniform;
}

Value Cursor::coordinates() {
  return builder.add(lanesAreColumns() ? col : row, builder.laneNumbers());
}

Value Cursor::inside() {
  int64_t size = lanesAreColumns() ? extent.cols : extent.rows;
  if (size % builder.lanes == 0)
    return nullptr;
  return builder.below(coordinates(), builder.constant(size));
}

Value Cursor::laneMask(Value condition, Value mask) {
  Value all = builder.both(mask, condition);
  return builder.toVector(all ? all
                              : arith::ConstantOp::create(builder, builder.getBoolAttr(true)));
}

Value Cursor::fillPadding(Value elements, Value filler) {
  elements = builder.toVector(elements);
  Value mask = inside();
  return mask ? arith::SelectOp::create(builder, mask, elements, builder.toVector(filler))
              : elements;
}

Value Cursor::indexIn(const View &view, tile::Extent of) {
  Value start = builder.scale(row, of.rows == kUniform ? 0 : view.rowStride);
  return of.cols == kUniform ? start : builder.add(start, col);
}

Value Cursor::get(Value value) {
  if (!isa<tile::TileType>(value.getType()))
    return builder.scalars.lookupOrDefault(value);
  if (Value elements = known.lookup(value))
    return elements;

  tile::Extent of = tile::extentOf(value.getType());
  OpBuilder::InsertPoint here = builder.saveInsertionPoint();
  if (rowStart && of.cols == kUniform)
    builder.setInsertionPoint(rowStart);
  Value elements;
  if (builder.isStored(value)) {
    View view = builder.viewOf(value);
    Value index = indexIn(view, of);
    elements = variesByLane(of) ? builder.readVector(view, index) : builder.readScalar(view, index);
  } else {
    elements = compute(value.getDefiningOp());
  }
  builder.restoreInsertionPoint(here);
  return known[value] = elements;
}

Value Cursor::compute(Operation *op) {
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](tile::IotaOp iota) {
        return variesByLane(tile::extentOf(iota.getType())) ? coordinates() : row;
      })
      .Case([&](tile::SpreadOp spread) { return get(spread.getInput()); })
      .Case([&](tile::MapOp op) { return map(op); })
      .Case([&](tile::LoadOp op) { return load(op); })
      .Case([&](tile::GatherOp op) { return gather(op); });
}

void Cursor::set(Value tile, Value elements) {
  View view = builder.viewOf(tile);
  builder.write(builder.toVector(elements), view, indexIn(view, extent));
}

Value Cursor::map(tile::MapOp op) {
  auto operands = llvm::map_to_vector(op.getInputs(), [&](Value input) { return get(input); });
  // A divisor of 0 in the padding would trap.
  bool divides =
      op.getKind() == nn::MapKind::UnsignedDiv || op.getKind() == nn::MapKind::UnsignedRem;
  if (divides && isVector(operands[1]))
    operands[1] = fillPadding(operands[1], builder.constant(1));
  if (llvm::any_of(operands, isVector))
    for (Value &operand : operands)
      operand = builder.toVector(operand);
  return buildMap(builder, op.getKind(), operands, tile::elementOf(op.getType()));
}

Value Cursor::gather(tile::GatherOp op) {
  View source = builder.viewOf(op.getSource());
  tile::Extent of = tile::extentOf(op.getSource().getType());
  Value index = of.cols == kUniform ? builder.constant(0) : get(op.getColumns());
  if (of.rows != kUniform) {
    Value rows = lanesAreColumns() ? row : coordinates();
    index = builder.add(builder.scale(rows, source.rowStride), index);
  }
  if (!isVector(index))
    return builder.readScalar(source, index);
  return builder.gather(source, index, laneMask(nullptr, inside()));
}

template <typename AccessOp>
Cursor::Address Cursor::addressOf(AccessOp op, tile::Extent accessed) {
  Address address{.index = get(op.getOffset())};
  auto require = [&](Value holds) {
    Value &all = isVector(holds) ? address.mask : address.condition;
    all = builder.both(all, holds);
  };
  bool hasColumns = accessed.cols != kUniform;
  if (variesByLane(accessed))
    address.mask = inside();
  if (op.getMask())
    require(get(op.getMask()));
  if (op.getLimit()) {
    bool splitsVectors = op.getAlignment() % builder.lanes != 0;
    Value column = !hasColumns ? builder.constant(0) : splitsVectors ? coordinates() : col;
    require(builder.below(column, get(op.getLimit())));
  }

  if (hasColumns && op.getStride() == 1 && !isVector(address.index))
    address.index = builder.add(address.index, col);
  else if (hasColumns)
    address.index = builder.add(address.index, builder.scale(coordinates(), op.getStride()));
  else if (variesByLane(accessed))
    address.index = builder.toVector(address.index);
  return address;
}

Value Cursor::load(tile::LoadOp op) {
  tile::Extent accessed = tile::extentOf(op.getType());
  auto [index, condition, mask] = addressOf(op, accessed);
  Type type = tile::elementOf(op.getType());
  bool isTruth = type.isInteger(1); // It takes a byte.
  if (isTruth)
    type = builder.getI8Type();
  if (variesByLane(accessed))
    type = builder.vectorOf(type);
  Value loaded;
  if (mask || isVector(index))
    loaded = thread::LoadLanesOp::create(builder, type, op.getBuffer(), index,
                                         laneMask(condition, mask));
  else
    loaded = thread::LoadOp::create(builder, type, op.getBuffer(), index, 0, condition);
  if (isTruth)
    return arith::CmpIOp::create(builder, arith::CmpIPredicate::ne, loaded, builder.zero(type));
  return widenLoaded(builder, loaded);
}

void Cursor::store(tile::StoreOp op) {
  auto [index, condition, mask] = addressOf(op, extent);
  Value value = get(op.getValue());
  if (variesByLane(extent))
    value = builder.toVector(value);
  value = narrowForStore(builder, value, tile::elementOf(op.getValue().getType()));
  if (mask || isVector(index))
    thread::StoreLanesOp::create(builder, value, op.getBuffer(), index, laneMask(condition, mask));
  else
    thread::StoreOp::create(builder, value, op.getBuffer(), index, 0, condition);
}

SmallVector<Value> walkRow(LoopBuilder &builder, tile::Extent extent, Value row, ValueRange carried,
                           Visitor visit) {
  return builder.loop(0, extent.cols, builder.lanes, carried, [&](Value col, ValueRange values) {
    Cursor cursor(builder, extent, row, col, scf::getForInductionVarOwner(col));
    return visit(cursor, values);
  });
}

SmallVector<Value> walkTile(LoopBuilder &builder, tile::Extent extent, ValueRange carried,
                            Visitor visit) {
  int64_t step = extent.cols == kUniform ? builder.lanes : 1;
  return builder.loop(0, extent.rows, step, carried, [&](Value row, ValueRange values) {
    return walkRow(builder, extent, row, values, visit);
  });
}

void forEachVector(LoopBuilder &builder, tile::Extent extent, function_ref<void(Cursor &)> visit) {
  walkTile(builder, extent, {}, [&](Cursor &cursor, ValueRange) {
    visit(cursor);
    return SmallVector<Value>();
  });
}

} // namespace nnc::loops
