#include "passes/schedule/distribute/Runs.h"

#include "passes/thread/ScalarCode.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace nnc::distribution {
namespace {

Value loadRaw(Registers &registers, Pointer pointer, Type element, int64_t length) {
  Type type = length == 1 ? element : VectorType::get(length, element);
  return thread::LoadOp::create(registers.builder(), type, pointer.memory, pointer.address.first,
                                pointer.address.second, pointer.condition);
}

/// The first element of a quarter of `block`.
Position cornerOf(Positions &positions, Fragments block, Offset quarter) {
  Offset first = positions.times(positions.remainder(quarter, 2), 8);
  Offset second = positions.times(positions.quotient(quarter, 2), 8);
  Offset outer = positions.sum(block.outer, block.depthFirst ? second : first);
  Offset depth = positions.sum(block.depth, block.depthFirst ? first : second);
  return block.depthAcross ? Position{outer, depth} : Position{depth, outer};
}

} // namespace

Pointer pointerInto(Registers &registers, const Matrix &matrix, Position position,
                    Value condition) {
  Offset offset = registers.positions.inMatrix(matrix.type, position);
  return {matrix.memory, registers.addressIn(matrix, offset), condition};
}

std::array<Value, 2> trade(Registers &registers, Value x, Value y, int64_t distance) {
  Positions &positions = registers.positions;
  ImplicitLocOpBuilder &b = registers.builder();
  Value leads = positions.isBelow(positions.remainder(positions.thread(), 2 * distance), distance);
  auto select = [&](Value first, Value other) -> Value {
    return leads ? arith::SelectOp::create(b, leads, first, other) : first;
  };
  Value got = thread::ShuffleOp::create(b, x.getType(), select(y, x), distance);
  return {select(x, got), select(got, y)};
}

SmallVector<Slot> runsOf(const Geometry &geometry, int64_t length) {
  return llvm::filter_to_vector(geometry.slots(),
                                [&](Slot slot) { return slot.element % length == 0; });
}

SmallVector<Value> loadRun(Registers &registers, Pointer pointer, Type element, int64_t length) {
  return loadRun(registers, pointer, element, length,
                 [&](Value loaded) { return widenLoaded(registers.builder(), loaded); });
}

SmallVector<Value> loadRun(Registers &registers, Pointer pointer, Type element, int64_t length,
                           function_ref<Value(Value)> convert) {
  ImplicitLocOpBuilder &b = registers.builder();
  Value loaded = loadRaw(registers, pointer, element, length);
  SmallVector<Value> values;
  for (int64_t lane : llvm::seq(length))
    values.push_back(convert(length == 1 ? loaded : vector::ExtractOp::create(b, loaded, lane)));
  return values;
}

void combineAtomically(Registers &registers, thread::AtomicKind kind, const Pointer &pointer,
                       Value value, Value old, Slot slot) {
  auto add = [&](OpBuilder &b, Location loc, Type result, Value condition) -> Value {
    return thread::AtomicOp::create(b, loc, result, kind, value, pointer.memory,
                                    pointer.address.first, pointer.address.second, condition)
        .getOld();
  };
  ImplicitLocOpBuilder &b = registers.builder();
  if (!old) {
    add(b, b.getLoc(), nullptr, pointer.condition);
    return;
  }
  if (!pointer.condition)
    return registers.set(old, slot, add(b, b.getLoc(), value.getType(), nullptr));
  Value zero = registers.positions.integer(0);
  auto branch = scf::IfOp::create(
      b, pointer.condition,
      [&](OpBuilder &then, Location loc) {
        scf::YieldOp::create(then, loc, add(then, loc, value.getType(), nullptr));
      },
      [&](OpBuilder &otherwise, Location loc) { scf::YieldOp::create(otherwise, loc, zero); });
  registers.set(old, slot, branch.getResult(0));
}

void storeRun(Registers &registers, Pointer pointer, Type element, ArrayRef<Value> values) {
  ImplicitLocOpBuilder &b = registers.builder();
  Value value = values.front();
  if (values.size() > 1)
    value = vector::FromElementsOp::create(
        b, VectorType::get(int64_t(values.size()), value.getType()), values);
  thread::StoreOp::create(b, narrowForStore(b, value, element), pointer.memory,
                          pointer.address.first, pointer.address.second, pointer.condition);
}

Offset fragmentRow(Positions &positions, tile::MatrixType type, Fragments block) {
  Offset lane = positions.lane();
  Position first = cornerOf(positions, block, positions.quotient(lane, 8));
  first.row = positions.sum(first.row, positions.remainder(lane, 8));
  return positions.inMatrix(type, first);
}

std::array<Pair, 4> loadFragments(Registers &registers, const Matrix &matrix, Fragments block) {
  Positions &positions = registers.positions;
  ImplicitLocOpBuilder &b = registers.builder();
  Type element = matrix.type.getElement();
  bool narrow = bytesOf(element) == 2;
  auto pairType = VectorType::get(2, element);
  std::array<Pair, 4> pairs;

  if (narrow && isa<thread::SharedType>(matrix.memory.getType())) {
    auto [index, offset] = registers.addressIn(matrix, fragmentRow(positions, matrix.type, block));
    auto loaded = thread::LoadFragmentsOp::create(b, SmallVector<Type>(4, pairType), matrix.memory,
                                                  index, offset, !block.depthAcross);
    for (auto [pair, value] : llvm::zip(pairs, loaded.getResults()))
      pair = {value};
    return pairs;
  }

  block.outer = positions.sum(block.outer, positions.quotient(positions.lane(), 4));
  block.depth =
      positions.sum(block.depth, positions.times(positions.remainder(positions.lane(), 4), 2));
  for (int64_t number = 0; number < 4; ++number) {
    auto pointer = [&](int64_t next) {
      Position position = cornerOf(positions, block, {nullptr, number});
      position.row.constant += next;
      return Pointer{matrix.memory,
                     registers.addressIn(matrix, positions.inMatrix(matrix.type, position))};
    };
    Pair &pair = pairs[number];
    if (block.depthAcross && narrow) {
      pair = {loadRaw(registers, pointer(0), element, 2)};
    } else if (block.depthAcross) {
      pair = loadRun(registers, pointer(0), element, 2);
    } else {
      pair = {loadRaw(registers, pointer(0), element, 1),
              loadRaw(registers, pointer(1), element, 1)};
      if (narrow)
        pair = {vector::FromElementsOp::create(b, pairType, pair)};
    }
  }
  return pairs;
}

} // namespace nnc::distribution
