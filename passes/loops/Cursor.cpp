#include "passes/loops/Cursor.h"

#include "passes/thread/ScalarCode.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

#include <numeric>

namespace nnc::loops {

using tile::kUniform;

/// A gather or a scatter beats more accesses than this to parts of a vector.
constexpr int64_t kMostParts = 4;

Cursor::Cursor(LoopBuilder &builder, tile::Extent extent, Value row, Value col, Operation *rowStart)
    : row(row), col(col), builder(builder), extent(extent), rowStart(rowStart) {}

Cursor::Cursor(Cursor &vector, int64_t lane)
    : row(vector.row), col(vector.builder.add(vector.col, vector.builder.constant(lane))),
      builder(vector.builder), extent(vector.extent), rowStart(nullptr), whole(&vector),
      lane(lane) {}

bool Cursor::variesByLane(tile::Extent of) const {
  return !whole && (lanesAreColumns() ? of.cols : of.rows) != kUniform;
}

Value Cursor::coordinates() {
  if (whole)
    return col;
  return builder.add(lanesAreColumns() ? col : row, builder.laneNumbers());
}

Value Cursor::inside() {
  int64_t size = lanesAreColumns() ? extent.cols : extent.rows;
  if (size % builder.lanes == 0 || (whole && lane < size % builder.lanes))
    return nullptr;
  return builder.below(coordinates(), builder.constant(size));
}

Value Cursor::laneMask(Value condition, Value mask) {
  Value all = builder.both(mask, condition);
  return builder.toVector(all ? all
                              : arith::ConstantOp::create(builder, builder.getBoolAttr(true)));
}

Value Cursor::fillPadding(Value elements, Value filler) {
  if (!whole)
    elements = builder.toVector(elements);
  Value mask = inside();
  if (!mask)
    return elements;
  return arith::SelectOp::create(builder, mask, elements,
                                 whole ? filler : builder.toVector(filler));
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
  if (whole && of.cols == kUniform)
    return whole->get(value);
  // What `whole` has just defined is not in memory yet.
  if (whole && builder.isStored(value) && whole->known.contains(value))
    return builder.laneOf(whole->get(value), lane);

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
        return whole || variesByLane(tile::extentOf(iota.getType())) ? coordinates() : row;
      })
      .Case([&](tile::BroadcastOp same) { return get(same.getInput()); })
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
  if (divides && (whole || isVector(operands[1])))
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
    return builder.readScalar(source, whole ? fillPadding(index, builder.constant(0)) : index);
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
  if (Value holds = whole || variesByLane(accessed) ? inside() : nullptr)
    require(holds);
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

template <typename AccessOp>
SmallVector<Cursor::Address> Cursor::addressesOf(AccessOp op, tile::Extent accessed) {
  int64_t run = op.getRun(), lanes = builder.lanes;
  int64_t width = run >= accessed.cols ? lanes : std::gcd(run, lanes);
  if (whole || accessed.cols == kUniform || run == 1 || width == 1 || width * kMostParts < lanes)
    return {addressOf(op, accessed)};

  // Each part lies in one run, so its first lane decides, unless the tile or the limit ends in it.
  Value mask = accessed.cols % width != 0 ? inside() : nullptr;
  if (op.getLimit() && op.getAlignment() % width != 0)
    mask = builder.both(mask, builder.below(coordinates(), get(op.getLimit())));
  SmallVector<Address> parts;
  for (int64_t first = 0; first < lanes; first += width) {
    Address &part = parts.emplace_back(Cursor(*this, first).addressOf(op, accessed));
    if (mask)
      part.mask =
          builder.slice(laneMask(std::exchange(part.condition, nullptr), mask), first, width);
  }
  return parts;
}

Value Cursor::read(Value buffer, const Address &address, Type type) {
  auto [index, condition, mask] = address;
  if (mask || isVector(index))
    return thread::LoadLanesOp::create(builder, type, buffer, index, laneMask(condition, mask));
  return thread::LoadOp::create(builder, type, buffer, index, 0, condition);
}

void Cursor::write(Value elements, Value buffer, const Address &address) {
  auto [index, condition, mask] = address;
  if (mask || isVector(index))
    thread::StoreLanesOp::create(builder, elements, buffer, index, laneMask(condition, mask));
  else
    thread::StoreOp::create(builder, elements, buffer, index, 0, condition);
}

int64_t Cursor::usedLanes() const {
  int64_t size = !variesByLane(extent) ? 1 : lanesAreColumns() ? extent.cols : extent.rows;
  return std::min(size, builder.lanes);
}

Value Cursor::load(tile::LoadOp op) {
  tile::Extent accessed = tile::extentOf(op.getType());
  SmallVector<Address> addresses = addressesOf(op, accessed);
  Type type = tile::elementOf(op.getType());
  bool isTruth = type.isInteger(1); // It takes a byte.
  if (isTruth)
    type = builder.getI8Type();
  if (variesByLane(accessed))
    type = VectorType::get({builder.lanes / std::ssize(addresses)}, type);
  SmallVector<Value> parts;
  for (const Address &address : addresses)
    parts.push_back(read(op.getBuffer(), address, type));
  Value loaded = builder.concatenate(parts);
  if (isTruth)
    return arith::CmpIOp::create(builder, arith::CmpIPredicate::ne, loaded,
                                 builder.zero(loaded.getType()));
  return widenLoaded(builder, loaded);
}

void Cursor::store(tile::StoreOp op) {
  SmallVector<Address> addresses = addressesOf(op, extent);
  Value value = get(op.getValue());
  if (variesByLane(extent))
    value = builder.toVector(value);
  value = narrowForStore(builder, value, tile::elementOf(op.getValue().getType()));
  int64_t width = builder.lanes / std::ssize(addresses), first = 0;
  for (const Address &address : addresses)
    write(builder.slice(value, std::exchange(first, first + width), width), op.getBuffer(),
          address);
}

void Cursor::atomic(tile::AtomicOp op) {
  // Unlike that of a store, its mask may change within a run.
  auto [index, condition, mask] = addressOf(op, extent);
  Value value = get(op.getValue());
  for (int64_t lane : llvm::seq(usedLanes()))
    thread::AtomicOp::create(builder, Type(), op.getKind(), builder.laneOf(value, lane),
                             op.getBuffer(), builder.laneOf(index, lane),
                             isVector(index) ? 0 : lane,
                             builder.both(mask ? builder.laneOf(mask, lane) : nullptr, condition));
}

// Lanes that are not consecutive may name the same element, so they take turns.
void Cursor::accumulate(tile::AccumulateOp op) {
  auto addTo = [&](const Address &address, Value terms) {
    Value earlier = read(op.getBuffer(), address, terms.getType());
    write(arith::AddFOp::create(builder, earlier, terms), op.getBuffer(), address);
  };
  Address all = addressOf(op, extent);
  Value terms = get(op.getValue());
  if (!isVector(all.index))
    return addTo(all, variesByLane(extent) ? builder.toVector(terms) : terms);
  for (int64_t each : llvm::seq(usedLanes())) {
    Value wanted = all.mask ? builder.laneOf(all.mask, each) : nullptr;
    addTo({builder.laneOf(all.index, each), builder.both(wanted, all.condition)},
          builder.laneOf(terms, each));
  }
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
