#include "passes/schedule/distribute/Positions.h"

namespace nnc::distribution {
using tile::LayoutKind;

Positions::Positions(Operation *start, const Device &device, int64_t threads, Value table)
    : builder(start->getLoc(), start), device(device), threads(threads), table(table),
      threadId{thread::IdOp::create(builder, builder.getI32Type()), 0, Interval::below(threads)} {}

template <typename Op, typename... Settings>
Value Positions::once(Value a, Value b, Settings... settings) {
  Value &value = known[{TypeID::get<Op>().getAsOpaquePointer(), a.getAsOpaquePointer(),
                        b.getAsOpaquePointer()}];
  if (!value)
    value = Op::create(builder, settings..., a, b);
  return value;
}

Value Positions::constant(TypedAttr value) {
  Value &made = constants[value];
  if (!made)
    made = arith::ConstantOp::create(builder, value);
  return made;
}

Value Positions::integer(int64_t value) {
  return constant(builder.getI32IntegerAttr(int32_t(value)));
}

Value Positions::valueOf(Offset offset) {
  if (!offset.variable)
    return integer(offset.constant);
  return offset.constant == 0 ? offset.variable
                              : once<arith::AddIOp>(offset.variable, integer(offset.constant));
}

Offset Positions::sum(Offset a, Offset b) {
  Value variable = a.variable && b.variable ? once<arith::AddIOp>(a.variable, b.variable)
                   : a.variable             ? a.variable
                                            : b.variable;
  return {variable, a.constant + b.constant, a.range + b.range};
}

Offset Positions::times(Offset a, int64_t factor) {
  if (factor == 0)
    return {};
  if (a.variable && factor != 1)
    a.variable = once<arith::MulIOp>(a.variable, integer(factor));
  return {a.variable, a.constant * factor, a.range * Interval::exactly(factor)};
}

Offset Positions::quotient(Offset a, int64_t divisor) {
  if (a.range.most < divisor)
    a.variable = nullptr;
  else if (divisor != 1)
    a.variable = once<arith::ShRUIOp>(a.variable, integer(llvm::Log2_64(divisor)));
  return {a.variable, a.constant / divisor, a.range.unsignedDiv(Interval::exactly(divisor))};
}

Offset Positions::remainder(Offset a, int64_t divisor) {
  if (divisor == 1)
    return {};
  if (a.range.most >= divisor)
    a.variable = once<arith::AndIOp>(a.variable, integer(divisor - 1));
  return {a.variable, a.constant % divisor, a.range & Interval::exactly(divisor - 1)};
}

Offset Positions::atMost(Offset a, int64_t limit) {
  if (a.constant + a.range.most <= limit)
    return a;
  if (a.constant >= limit)
    return {nullptr, limit};
  int64_t room = limit - a.constant;
  return {once<arith::MinSIOp>(a.variable, integer(room)), a.constant,
          a.range.min(Interval::exactly(room))};
}

Value Positions::isBelow(Offset a, int64_t limit) {
  if (a.constant + a.range.most < limit)
    return nullptr;
  return once<arith::CmpIOp>(valueOf({a.variable}), integer(limit - a.constant),
                             arith::CmpIPredicate::slt);
}

Value Positions::equals(Offset a, int64_t value) {
  if (!a.variable)
    return nullptr;
  Value difference = once<arith::XOrIOp>(a.variable, integer(value - a.constant));
  return once<arith::CmpIOp>(difference, integer(1), arith::CmpIPredicate::slt);
}

Value Positions::both(Value a, Value b) { return a && b ? once<arith::AndIOp>(a, b) : a ? a : b; }

// A driver keeps the order of a cooperative matrix's elements to itself, but uses the same one for
// all of a type. So loading a matrix of positions tells each thread which elements it holds.
ArrayRef<Position> Positions::opaquePositions() {
  if (!opaque.empty())
    return opaque;
  int64_t size = device.matrixBlock(), area = size * size;
  Type f32 = builder.getF32Type();
  for (int64_t first = 0; first < area; first += threads) {
    Offset place = sum(threadId, {nullptr, first});
    thread::StoreOp::create(builder, arith::SIToFPOp::create(builder, f32, valueOf(place)), table,
                            threadId.variable, first, isBelow(place, area));
  }
  thread::BarrierOp::create(builder);
  auto type = thread::CooperativeType::get(builder.getContext(), size, size, f32,
                                           thread::MatrixUse::Accumulator);
  Value matrix = thread::LoadMatrixOp::create(builder, type, table, integer(0), 0, size, false);
  thread::BarrierOp::create(builder);

  SmallVector<Type> elements(area / device.subgroupSize, f32);
  for (Value element : thread::SplitMatrixOp::create(builder, elements, matrix).getResults()) {
    Offset place{arith::FPToSIOp::create(builder, builder.getI32Type(), element), 0,
                 Interval::below(area)};
    opaque.push_back({quotient(place, size), remainder(place, size)});
  }
  return opaque;
}

Position Positions::ofBlock(const Geometry &geometry, Slot slot) {
  Offset holder = threadId;
  if (geometry.kind != LayoutKind::Threads) {
    if (!subgroup.variable)
      subgroup = {thread::SubgroupOp::create(builder, builder.getI32Type()), 0,
                  Interval::below(threads / device.subgroupSize)};
    holder = subgroup;
  }
  auto [row, col] = geometry.least({slot.down, slot.across, 0});
  return {
      sum(times(quotient(holder, geometry.holders.cols), geometry.height * geometry.block.rows),
          {nullptr, row}),
      sum(times(remainder(holder, geometry.holders.cols), geometry.block.cols), {nullptr, col})};
}

Position Positions::of(const Geometry &geometry, Slot slot) {
  auto [row, col] = geometry.least({0, 0, slot.element});
  Position inBlock{{nullptr, row}, {nullptr, col}};
  if (geometry.kind == LayoutKind::Fragments)
    inBlock = {sum(inBlock.row, quotient(lane(), 4)),
               sum(inBlock.col, times(remainder(lane(), 4), 2))};
  if (geometry.kind == LayoutKind::Opaque)
    inBlock = opaquePositions()[slot.element];
  Position block = ofBlock(geometry, slot);
  return {sum(block.row, inBlock.row), sum(block.col, inBlock.col)};
}

Value Positions::isWithin(Position position, tile::Extent extent) {
  return both(extent.rows == tile::kUniform ? nullptr : isBelow(position.row, extent.rows),
              extent.cols == tile::kUniform ? nullptr : isBelow(position.col, extent.cols));
}

Offset Positions::inMatrix(tile::MatrixType type, Position position) {
  Offset across = position.col;
  if (type.getPanelStride() != 0)
    across = sum(times(quotient(across, type.getPanel()), type.getPanelStride()),
                 remainder(across, type.getPanel()));
  return sum(times(position.row, type.getRowStride()), across);
}

Position Positions::swizzled(tile::MatrixType type, Position position) {
  constexpr int64_t kRun = 8, kLine = 64;
  Offset line = quotient({position.row.variable, 0, position.row.range}, kLine / type.getPanel());
  Offset turn = times(remainder(line, type.getPanel() / kRun), kRun);
  position.col.variable = once<arith::XOrIOp>(position.col.variable, turn.variable);
  return position;
}

} // namespace nnc::distribution
