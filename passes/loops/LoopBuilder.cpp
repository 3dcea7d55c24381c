#include "passes/loops/LoopBuilder.h"

#include "passes/thread/ScalarCode.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace nnc::loops {
namespace {

Type withElement(Value value, Type element) {
  auto vector = dyn_cast<VectorType>(value.getType());
  return vector ? Type(vector.clone(element)) : element;
}

} // namespace

LoopBuilder::LoopBuilder(thread::KernelOp kernel, const Device &device, Placement placement)
    : ImplicitLocOpBuilder(kernel.getLoc(), kernel.getContext()), lanes(device.vectorLanes),
      registers(device.registers), placement(std::move(placement)) {
  setInsertionPointToStart(kernel.getBody());
  if (int64_t words = this->placement.words)
    shared = thread::SharedOp::create(*this, getType<thread::SharedType>(), words, getF32Type());
}

bool LoopBuilder::shareStorage(Value tile, Value other) const {
  return isStored(tile) && isStored(other) &&
         placement.storage.at(tile).offset == placement.storage.at(other).offset;
}

View LoopBuilder::viewOf(Value tileOrWindow) {
  Type element = tile::elementOf(tileOrWindow.getType());
  if (auto window = tileOrWindow.getDefiningOp<tile::WindowOp>())
    return {.memory = window.getBuffer(),
            .base = scalars.lookupOrDefault(window.getOffset()),
            .rowStride = window.getType().getRowStride(),
            .stored = element,
            .element = registerType(element)};
  const TileStorage &place = placement.storage.at(tileOrWindow);
  return {.memory = shared,
          .base = constant(0),
          .offset = place.offset,
          .rowStride = place.rowStride,
          .stored = getF32Type(),
          .element = registerType(element)};
}

Value LoopBuilder::readScalar(const View &view, Value index, int64_t offset) {
  return decode(view, thread::LoadOp::create(*this, view.stored, view.memory, add(view.base, index),
                                             view.offset + offset, /*condition=*/nullptr));
}

Value LoopBuilder::readVector(const View &view, Value index, int64_t offset) {
  return decode(view, thread::LoadOp::create(*this, vectorOf(view.stored), view.memory,
                                             add(view.base, index), view.offset + offset,
                                             /*condition=*/nullptr));
}

Value LoopBuilder::gather(const View &view, Value indices, Value mask) {
  indices = toVector(add(add(view.base, constant(view.offset)), indices));
  return decode(
      view, thread::LoadLanesOp::create(*this, vectorOf(view.stored), view.memory, indices, mask));
}

Value LoopBuilder::decode(const View &view, Value loaded) {
  if (view.memory != shared)
    return widenLoaded(*this, loaded);
  if (view.element.isF32())
    return loaded;
  Value bits = arith::BitcastOp::create(*this, withElement(loaded, getI32Type()), loaded);
  if (view.element.isInteger(1))
    return arith::CmpIOp::create(*this, arith::CmpIPredicate::ne, bits, zero(bits.getType()));
  return bits;
}

void LoopBuilder::write(Value value, const View &view, Value index, int64_t offset) {
  if (view.element.isInteger(1))
    value = arith::ExtSIOp::create(*this, withElement(value, getI32Type()), value);
  if (!view.element.isF32())
    value = arith::BitcastOp::create(*this, withElement(value, getF32Type()), value);
  thread::StoreOp::create(*this, value, view.memory, index, view.offset + offset,
                          /*condition=*/nullptr);
}

Value LoopBuilder::constant(int64_t value) {
  return arith::ConstantOp::create(*this, getI32IntegerAttr(int32_t(value)));
}

Value LoopBuilder::zero(Type type) { return arith::ConstantOp::create(*this, getZeroAttr(type)); }

Value LoopBuilder::toVector(Value value) {
  if (isVector(value))
    return value;
  return createOrFold<vector::BroadcastOp>(vectorOf(value.getType()), value);
}

Value LoopBuilder::laneNumbers() {
  return arith::ConstantOp::create(*this, getI32VectorAttr(llvm::to_vector(llvm::seq<int>(lanes))));
}

Value LoopBuilder::laneOf(Value value, int64_t lane) {
  return isVector(value) ? createOrFold<vector::ExtractOp>(value, lane) : value;
}

Value LoopBuilder::slice(Value value, int64_t first, int64_t count) {
  if (!isVector(value) || count == lanes)
    return value;
  return vector::ShuffleOp::create(*this, value, value,
                                   llvm::to_vector(llvm::seq(first, first + count)));
}

Value LoopBuilder::concatenate(ArrayRef<Value> parts) {
  if (parts.size() == 1)
    return parts.front();
  Value low = concatenate(parts.take_front(parts.size() / 2));
  Value high = concatenate(parts.drop_front(parts.size() / 2));
  int64_t count = 2 * cast<VectorType>(low.getType()).getNumElements();
  return vector::ShuffleOp::create(*this, low, high, llvm::to_vector(llvm::seq(count)));
}

void LoopBuilder::matchShapes(Value &left, Value &right) {
  if (isVector(left) != isVector(right)) {
    left = toVector(left);
    right = toVector(right);
  }
}

Value LoopBuilder::add(Value left, Value right) {
  matchShapes(left, right);
  if (matchPattern(left, m_Zero()))
    return right;
  return createOrFold<arith::AddIOp>(left, right, arith::IntegerOverflowFlags::nsw);
}

Value LoopBuilder::scale(Value index, int64_t factor) {
  Value multiplier = constant(factor);
  matchShapes(index, multiplier);
  return createOrFold<arith::MulIOp>(index, multiplier, arith::IntegerOverflowFlags::nsw);
}

Value LoopBuilder::below(Value index, Value bound) {
  matchShapes(index, bound);
  return createOrFold<arith::CmpIOp>(arith::CmpIPredicate::slt, index, bound);
}

Value LoopBuilder::both(Value first, Value second) {
  if (!first || !second)
    return first ? first : second;
  matchShapes(first, second);
  // Unlike `andi`, this is false even where `second` is poison, as padding may be.
  return arith::SelectOp::create(*this, first, second, zero(second.getType()));
}

SmallVector<Value> LoopBuilder::loop(int64_t begin, int64_t end, int64_t step, ValueRange carried,
                                     LoopBody body) {
  if (end - begin <= step)
    return body(constant(begin), carried);
  Value from = constant(begin), to = constant(end), by = constant(step);
  auto op = scf::ForOp::create(*this, from, to, by, carried,
                               [](OpBuilder &, Location, Value, ValueRange) {});
  InsertionGuard guard(*this);
  setInsertionPointToStart(op.getBody());
  scf::YieldOp::create(*this, body(op.getInductionVar(), op.getRegionIterArgs()));
  return op.getResults();
}

} // namespace nnc::loops
