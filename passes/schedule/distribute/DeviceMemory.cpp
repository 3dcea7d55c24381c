// Accesses to device memory, as wide as the layout and the alignment allow.

#include "passes/schedule/distribute/Runs.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <numeric>

namespace nnc::distribution {
namespace {

template <typename Op>
int64_t runLength(Op op, const Geometry &geometry) {
  if ((op.getStride() != 1 && op.getRun() == 1) || geometry.extent.cols == tile::kUniform)
    return 1;
  return std::gcd(std::gcd(geometry.run(), geometry.extent.cols), int64_t(op.getAlignment()));
}

/// The address of the run at `slot`, which is accessed only if it lies `within`.
template <typename Op>
Pointer pointerOf(Registers &registers, Op op, const Geometry &geometry, Slot slot,
                  tile::Extent within) {
  Positions &positions = registers.positions;
  Value index = registers.get(op.getOffset(), slot);
  Value mask = op.getMask() ? registers.get(op.getMask(), slot) : nullptr;
  Value limit = op.getLimit() ? registers.get(op.getLimit()) : nullptr;
  ImplicitLocOpBuilder &b = registers.builder();

  Value condition;
  auto require = [&](Value also) {
    if (also)
      condition = condition ? arith::AndIOp::create(b, condition, also) : also;
  };
  require(mask);
  if (geometry.extent == tile::Extent{}) {
    if (within.rows != tile::kUniform)
      require(positions.isBelow(positions.thread(), 1));
    return {op.getBuffer(), {index, 0}, condition};
  }

  Position position = positions.of(geometry, slot);
  require(positions.isWithin(position, within));
  if (limit)
    require(arith::CmpIOp::create(b, arith::CmpIPredicate::slt, positions.valueOf(position.col),
                                  limit));
  Offset along = positions.times(position.col, int64_t(op.getStride()));
  return {op.getBuffer(), {registers.add(index, along.variable), along.constant}, condition};
}

using Run = SmallVector<Value>;

// The cache serves one line a cycle, to all lanes that want it. Where a thread's two addresses are
// likely to share a line, a partner `distance` lanes away reads one while the thread reads the
// other. Then they do the same for the partner's two.
std::array<Run, 2> loadWithPartner(Registers &registers, std::array<Pointer, 2> pointers,
                                   Type element, int64_t length, int64_t distance) {
  Positions &positions = registers.positions;
  ImplicitLocOpBuilder &b = registers.builder();
  auto select = [&](Value condition, Value x, Value y) -> Value {
    return condition ? arith::SelectOp::create(b, condition, x, y) : x;
  };
  Value leads = positions.isBelow(positions.remainder(positions.thread(), 2 * distance), distance);
  // The second value of the thread that leads changes places with the first of the other.
  auto swap = [&](Value x, Value y) -> std::array<Value, 2> {
    Value other = thread::ShuffleOp::create(b, x.getType(), select(leads, y, x), distance);
    return {select(leads, x, other), select(leads, other, y)};
  };
  auto indexOf = [&](const Pointer &pointer) {
    Value index = registers.add(pointer.address.first, positions.integer(pointer.address.second));
    return select(pointer.condition, index, positions.integer(0));
  };

  std::array<Value, 2> indices = swap(indexOf(pointers[0]), indexOf(pointers[1]));
  std::array<Run, 2> runs;
  for (auto [run, pointer, index] : llvm::zip(runs, pointers, indices))
    run = loadRun(registers, {pointer.memory, {index, 0}}, element, length);
  for (auto [x, y] : llvm::zip(runs[0], runs[1])) {
    auto [first, second] = swap(x, y);
    x = select(pointers[0].condition, first, registers.zero(element));
    y = select(pointers[1].condition, second, registers.zero(element));
  }
  return runs;
}

bool storesHalfSectors(tile::StoreOp op, const Geometry &geometry) {
  auto isPerRow = [](Value tile) {
    return !tile || tile::extentOf(tile.getType()).cols == tile::kUniform;
  };
  return geometry.kind == tile::LayoutKind::Fragments && geometry.extent.isFull() &&
         bytesOf(tile::elementOf(op.getValue().getType())) == 2 && op.getStride() == 1 &&
         op.getAlignment() % 4 == 0 && geometry.extent.cols % geometry.block.cols == 0 &&
         !op.getLimit() && isPerRow(op.getOffset()) && isPerRow(op.getMask());
}

// The four lanes that hold a row of a 16-bit block would write its 32-byte sector in two halves,
// each as slow as the whole. So neighbouring lanes trade a pair by a shuffle, and write once.
void storeWholeSectors(Registers &registers, tile::StoreOp op, const Geometry &geometry,
                       ArrayRef<Slot> pairs) {
  constexpr int64_t kRightHalf = 4, kToRightHalf = 6;
  Positions &positions = registers.positions;
  ImplicitLocOpBuilder &b = registers.builder();
  Offset isOdd = positions.remainder(positions.lane(), 2);
  Value isEven = positions.isBelow(isOdd, 1), shift = positions.times(isOdd, kToRightHalf).variable;
  auto select = [&](Value even, Value odd) -> Value {
    return arith::SelectOp::create(b, isEven, even, odd);
  };
  auto wordAt = [&](Slot slot) -> Value {
    Value pair = registers.getPair(op.getValue(), slot);
    return vector::ExtractOp::create(
        b, vector::BitCastOp::create(b, VectorType::get(1, b.getI32Type()), pair), 0);
  };
  for (Slot slot : pairs) {
    if (slot.element >= kRightHalf)
      continue;
    Value left = wordAt(slot), right = wordAt({slot.down, slot.across, slot.element + kRightHalf});
    Value traded = thread::ShuffleOp::create(b, b.getI32Type(), select(right, left), 1);
    Value words =
        vector::FromElementsOp::create(b, VectorType::get(2, b.getI32Type()),
                                       ValueRange{select(left, traded), select(traded, right)});
    Value run = vector::BitCastOp::create(
        b, VectorType::get(4, tile::elementOf(op.getValue().getType())), words);
    auto [memory, address, condition] = pointerOf(registers, op, geometry, slot, geometry.extent);
    thread::StoreOp::create(b, run, memory, registers.add(address.first, shift), address.second,
                            condition);
  }
}

// Of the threads that hold copies along a uniform axis, the first one stores.
void storeBlock(Registers &registers, tile::StoreOp op, int64_t down, int64_t across) {
  Geometry geometry = registers.geometryOf(op.getValue());
  bool trades = storesHalfSectors(op, geometry);
  int64_t length = trades ? 2 : runLength(op, geometry);
  SmallVector<Slot> runs;
  for (Slot slot{down, across, 0}; slot.element < geometry.elements; slot.element += length)
    if (geometry.isLive(slot))
      runs.push_back(slot);
  registers.builder().setLoc(op.getLoc());
  if (trades)
    return storeWholeSectors(registers, op, geometry, runs);
  for (Slot slot : runs) {
    SmallVector<Value> values;
    for (int64_t next : llvm::seq(length))
      values.push_back(registers.get(op.getValue(), {down, across, slot.element + next}));
    storeRun(registers, pointerOf(registers, op, geometry, slot, geometry.extent.join({1, 1})),
             tile::elementOf(op.getValue().getType()), values);
  }
}

} // namespace

Pointer pointerOf(Registers &registers, tile::LoadOp op, Slot slot) {
  Geometry geometry = registers.geometryOf(op);
  return pointerOf(registers, op, geometry, slot, geometry.extent);
}

// Interleaves the loads, run by run.
void lowerLoads(Registers &registers, ArrayRef<tile::LoadOp> ops) {
  constexpr int64_t kShortRunBytes = 16;
  tile::LoadOp first = ops.front();
  Geometry geometry = registers.geometryOf(first);
  Type element = tile::elementOf(first.getType());
  int64_t contiguous = first.getStride() == 0 ? int64_t(first.getRun()) : geometry.extent.cols;
  int64_t length = runLength(first, geometry),
          lanes = int64_t(llvm::PowerOf2Ceil(ceilDiv(contiguous, geometry.run())));
  bool inPairs = ops.size() % 2 == 0 && lanes < registers.device.shuffleLanes &&
                 contiguous * bytesOf(element) <= kShortRunBytes;
  for (Slot slot : runsOf(geometry, length)) {
    auto pointer = [&](tile::LoadOp op) { return pointerOf(registers, op, slot); };
    SmallVector<Run> runs;
    for (size_t next = 0; next < ops.size(); next = runs.size())
      if (inPairs)
        llvm::append_range(runs,
                           loadWithPartner(registers, {pointer(ops[next]), pointer(ops[next + 1])},
                                           element, length, lanes));
      else
        runs.push_back(loadRun(registers, pointer(ops[next]), element, length));
    for (auto [op, run] : llvm::zip(ops, runs))
      for (auto [next, value] : llvm::enumerate(run))
        registers.set(op->getResult(0), {slot.down, slot.across, slot.element + int64_t(next)},
                      value);
  }
}

// Block by block, so that what the tiles are made of is not all live at once.
void lowerStores(Registers &registers, ArrayRef<tile::StoreOp> ops) {
  tile::Extent repeats = registers.geometryOf(tile::StoreOp(ops.front()).getValue()).repeats;
  for (int64_t down : llvm::seq(repeats.rows))
    for (int64_t across : llvm::seq(repeats.cols))
      for (tile::StoreOp op : ops)
        storeBlock(registers, op, down, across);
}

void lowerAtomic(Registers &registers, tile::AtomicOp op) {
  Geometry geometry = registers.geometryOf(op.getValue());
  for (Slot slot : geometry.slots()) {
    Value value = registers.get(op.getValue(), slot);
    combineAtomically(registers, op.getKind(),
                      pointerOf(registers, op, geometry, slot, geometry.extent.join({1, 1})), value,
                      op.getOld(), slot);
  }
}

// The threads that hold copies of a row's offset take its cache lines in turn.
void lowerPrefetch(Registers &registers, tile::PrefetchOp op) {
  constexpr int64_t kLineBytes = 128;
  Positions &positions = registers.positions;
  Geometry geometry = registers.geometryOf(op.getOffset());
  int64_t line = kLineBytes / bytesOf(op.getElement()),
          lines = ceilDiv(int64_t(op.getCount()), line);
  Offset copy = positions.remainder(positions.thread(), geometry.holders.cols);
  for (Slot slot : geometry.slots()) {
    for (int64_t first = 0; first < lines; first += geometry.holders.cols) {
      Offset along =
          positions.times(positions.atMost({copy.variable, first, copy.range}, lines - 1), line);
      Value index = registers.add(registers.get(op.getOffset(), slot), along.variable);
      thread::PrefetchOp::create(registers.builder(), op.getBuffer(), index, along.constant,
                                 op.getElement());
    }
  }
}

} // namespace nnc::distribution
