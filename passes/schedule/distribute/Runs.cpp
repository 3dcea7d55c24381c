#include "passes/schedule/distribute/Runs.h"

#include "passes/thread/ScalarCode.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace nnc::distribution {
namespace {

Value loadRaw(Registers &registers, Place place, Type element, int64_t length) {
  Type type = length == 1 ? element : VectorType::get(length, element);
  return thread::LoadOp::create(registers.builder(), type, place.memory, place.address.first,
                                place.address.second, place.condition);
}

} // namespace

SmallVector<Slot> runsOf(const Geometry &geometry, int64_t length) {
  return llvm::filter_to_vector(geometry.slots(),
                                [&](Slot slot) { return slot.element % length == 0; });
}

SmallVector<Value> loadRun(Registers &registers, Place place, Type element, int64_t length) {
  ImplicitLocOpBuilder &b = registers.builder();
  Value loaded = loadRaw(registers, place, element, length);
  SmallVector<Value> values;
  for (int64_t lane : llvm::seq(length))
    values.push_back(
        widenLoaded(b, length == 1 ? loaded : vector::ExtractOp::create(b, loaded, lane)));
  return values;
}

void storeRun(Registers &registers, Place place, Type element, ArrayRef<Value> values) {
  ImplicitLocOpBuilder &b = registers.builder();
  Value value = values.front();
  if (values.size() > 1)
    value = vector::FromElementsOp::create(
        b, VectorType::get(int64_t(values.size()), value.getType()), values);
  thread::StoreOp::create(b, narrowForStore(b, value, element), place.memory, place.address.first,
                          place.address.second, place.condition);
}

// Pair p of a block starts 8 * (p % 2) further along the outer axis and 8 * (p / 2) deeper.
Offset fragmentRow(Positions &positions, tile::MatrixType type, Offset outer, Offset depth,
                   bool depthAcross) {
  Offset lane = positions.lane(), pair = positions.quotient(lane, 8);
  outer = positions.sum(outer, positions.times(positions.remainder(pair, 2), 8));
  depth = positions.sum(depth, positions.times(positions.quotient(pair, 2), 8));
  Position first = depthAcross ? Position{outer, depth} : Position{depth, outer};
  first.row = positions.sum(first.row, positions.remainder(lane, 8));
  return positions.inMatrix(type, first);
}

std::array<Pair, 4> loadFragments(Registers &registers, const Matrix &matrix, Offset outer,
                                  Offset depth, bool depthAcross) {
  Positions &positions = registers.positions;
  ImplicitLocOpBuilder &b = registers.builder();
  Type element = matrix.type.getElement();
  bool narrow = bytesOf(element) == 2;
  auto pairType = VectorType::get(2, element);
  std::array<Pair, 4> pairs;

  if (narrow && isa<thread::SharedType>(matrix.memory.getType())) {
    auto [index, offset] =
        registers.addressIn(matrix, fragmentRow(positions, matrix.type, outer, depth, depthAcross));
    auto loaded = thread::LoadFragmentsOp::create(b, SmallVector<Type>(4, pairType), matrix.memory,
                                                  index, offset, !depthAcross);
    for (auto [pair, value] : llvm::zip(pairs, loaded.getResults()))
      pair = {value};
    return pairs;
  }

  outer = positions.sum(outer, positions.quotient(positions.lane(), 4));
  depth = positions.sum(depth, positions.times(positions.remainder(positions.lane(), 4), 2));
  for (int64_t number = 0; number < 4; ++number) {
    auto place = [&](int64_t next) {
      Offset along = positions.sum(outer, {nullptr, 8 * (number % 2)});
      Offset deep = positions.sum(depth, {nullptr, 8 * (number / 2) + next});
      Position position = depthAcross ? Position{along, deep} : Position{deep, along};
      return Place{matrix.memory,
                   registers.addressIn(matrix, positions.inMatrix(matrix.type, position))};
    };
    Pair &pair = pairs[number];
    if (depthAcross && narrow) {
      pair = {loadRaw(registers, place(0), element, 2)};
    } else if (depthAcross) {
      pair = loadRun(registers, place(0), element, 2);
    } else {
      pair = {loadRaw(registers, place(0), element, 1), loadRaw(registers, place(1), element, 1)};
      if (narrow)
        pair = {vector::FromElementsOp::create(b, pairType, pair)};
    }
  }
  return pairs;
}

} // namespace nnc::distribution
