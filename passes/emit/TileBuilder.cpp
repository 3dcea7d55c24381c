#include "passes/emit/TileBuilder.h"

#include "dialects/nnc/Dialect.h"

#include "mlir/IR/Matchers.h"

namespace nnc::fusion {
using nn::MapKind;

TileBuilder::TileBuilder(thread::KernelOp kernel, bool isTrial)
    : loc(kernel.getLoc()), kernel(kernel), isTrial(isTrial) {
  scopes.push_back({kernel.getBody(), OpBuilder::atBlockEnd(kernel.getBody())});
}

std::optional<size_t> TileBuilder::depthOf(Value value) const {
  for (auto [depth, scope] : llvm::enumerate(scopes))
    if (scope.block == value.getParentBlock())
      return depth;
  return std::nullopt;
}

OpBuilder &TileBuilder::at(ArrayRef<Value> operands) {
  size_t deepest = std::min(floor, depth());
  for (Value operand : operands)
    if (operand)
      deepest = std::max(deepest, depthOf(operand).value());
  return scopes[deepest].builder;
}

Value TileBuilder::binding(StringAttr buffer, bool writable) {
  auto symbol = FlatSymbolRefAttr::get(buffer);
  size_t position = llvm::find(buffers, symbol) - buffers.begin();
  SmallVector<bool> flags(kernel.getWritable());
  if (position == buffers.size()) {
    buffers.push_back(symbol);
    flags.push_back(false);
    kernel.getBody()->addArgument(thread::BufferType::get(kernel.getContext()), kernel.getLoc());
  }
  flags[position] |= writable;
  kernel.setWritable(flags);
  return kernel.getBody()->getArgument(position);
}

Value TileBuilder::launchConstant(const void *key, int64_t number) {
  Value &known = knownConstants[{key, number}];
  if (!known) {
    auto builder = OpBuilder::atBlockBegin(kernel.getBody());
    known = thread::LaunchConstantOp::create(builder, kernel.getLoc(), builder.getI32Type(),
                                             numbers.size());
    numbers.push_back(int32_t(number));
  }
  return known;
}

Value TileBuilder::constant(TypedAttr value) {
  Value &known = constants[value];
  if (!known) {
    auto builder = OpBuilder::atBlockBegin(kernel.getBody());
    known = arith::ConstantOp::create(builder, kernel.getLoc(), value);
  }
  return known;
}

Value TileBuilder::integer(int64_t value) {
  return constant(innermost().getI32IntegerAttr(int32_t(value)));
}

Value TileBuilder::iota(tile::Extent extent) {
  OpBuilder &builder = scopes[iotaDepth].builder;
  return tile::IotaOp::create(builder, loc, tile::typeFor(extent, builder.getI32Type()));
}

Value TileBuilder::broadcast(Value value, tile::Extent extent) {
  if (tile::extentOf(value.getType()) == extent)
    return value;
  return tile::BroadcastOp::create(at(value), loc,
                                   tile::typeFor(extent, tile::elementOf(value.getType())), value);
}

Value TileBuilder::transposed(Value tile) {
  auto [rows, cols] = tile::extentOf(tile.getType());
  return tile::TransposeOp::create(
      at(tile), loc, tile::typeFor({cols, rows}, tile::elementOf(tile.getType())), tile);
}

Value TileBuilder::map(MapKind kind, ArrayRef<Value> inputs, Type element) {
  tile::Extent extent;
  for (Value input : inputs)
    extent = extent.join(tile::extentOf(input.getType()));
  Type operand = tile::elementOf(inputs.back().getType());
  if (!element)
    element = kind >= MapKind::Eq && kind <= MapKind::Ge ? innermost().getI1Type() : operand;
  auto create = [&]() -> Value {
    return tile::MapOp::create(at(inputs), loc, tile::typeFor(extent, element), kind, inputs);
  };
  if (inputs.size() != 2 || !operand.isInteger(32))
    return create();

  Value &known = integers[{kind, inputs[0].getAsOpaquePointer(), inputs[1].getAsOpaquePointer()}];
  if (!known || !isVisible(known))
    known = create();
  return known;
}

Value TileBuilder::add(Value a, Value b) {
  if (matchPattern(a, m_Zero()))
    return b;
  return matchPattern(b, m_Zero()) ? a : map(MapKind::Add, {a, b});
}

Value TileBuilder::times(Value a, int64_t factor) {
  if (factor == 0 || matchPattern(a, m_Zero()))
    return integer(0);
  return factor == 1 ? a : map(MapKind::Mul, a, factor);
}

Value TileBuilder::ceilDiv(Value a, int64_t divisor) {
  if (APInt known; matchPattern(a, m_ConstantInt(&known)))
    return integer(nnc::ceilDiv(known.getSExtValue(), divisor));
  return divisor == 1 ? a : map(MapKind::UnsignedDiv, add(a, integer(divisor - 1)), divisor);
}

Value TileBuilder::both(Value a, Value b) {
  if (a && b)
    return map(MapKind::And, {a, b});
  return a ? a : b;
}

Value TileBuilder::masked(Value mask, Value value, TypedAttr other) {
  return mask ? map(MapKind::Select, {mask, value, constant(other)}) : value;
}

ValueRange TileBuilder::loop(Value from, Value to, Value step, ValueRange initial, LoopBody body,
                             const LoopHints &hints) {
  // The loop joins its block last, behind all that its body hoists.
  OpBuilder detached(kernel.getContext());
  auto loop = scf::ForOp::create(detached, loc, from, to, step, initial,
                                 [](OpBuilder &, Location, Value, ValueRange) {});
  if (hints.stages != 0)
    attr::PipelineStages::set(loop, detached.getI64IntegerAttr(hints.stages));
  if (hints.isRecurrence)
    attr::Recurrence::set(loop, detached.getUnitAttr());
  if (hints.trips && isTrial)
    loop->setDiscardableAttr(kTrips, detached.getI64IntegerAttr(*hints.trips));
  scopes.push_back({loop.getBody(), OpBuilder::atBlockEnd(loop.getBody())});
  SmallVector<Value> next = body(loop.getInductionVar(), loop.getRegionIterArgs());
  scf::YieldOp::create(innermost(), loop.getLoc(), next);
  scopes.pop_back();
  // In a group of one row, indices are uniform, but the tiles that it keeps still have all their
  // rows.
  for (auto [start, value] : llvm::zip_equal(loop.getInitArgsMutable(), next))
    if (value.getType() != start.get().getType()) {
      start.set(broadcast(start.get(), tile::extentOf(value.getType())));
      loop.getTiedLoopRegionIterArg(&start).setType(value.getType());
      loop.getTiedLoopResult(&start).setType(value.getType());
    }
  innermost().insert(loop);
  return loop.getResults();
}

} // namespace nnc::fusion
