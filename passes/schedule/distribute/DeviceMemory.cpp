// Accesses to device memory, as wide as the layout and the alignment allow.

#include "passes/schedule/distribute/Runs.h"

namespace nnc::distribution {
namespace {

/// The address of the run at `slot`, which is accessed only if it lies `within`.
template <typename Op>
Pointer pointerOf(Registers &registers, Op op, const Geometry &geometry, Slot slot,
                  tile::Extent within, Offset shift = {}) {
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
  position.col = positions.sum(position.col, shift);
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
  auto indexOf = [&](const Pointer &pointer) {
    Value index = registers.add(pointer.address.first, positions.integer(pointer.address.second));
    return select(pointer.condition, index, positions.integer(0));
  };

  std::array<Value, 2> indices =
      trade(registers, indexOf(pointers[0]), indexOf(pointers[1]), distance);
  std::array<Run, 2> runs;
  for (auto [run, pointer, index] : llvm::zip(runs, pointers, indices))
    run = loadRun(registers, {pointer.memory, {index, 0}}, element, length);
  for (auto [x, y] : llvm::zip(runs[0], runs[1])) {
    auto [first, second] = trade(registers, x, y, distance);
    x = select(pointers[0].condition, first, registers.zero(element));
    y = select(pointers[1].condition, second, registers.zero(element));
  }
  return runs;
}

} // namespace

Pointer pointerOf(Registers &registers, tile::LoadOp op, Slot slot, Offset shift) {
  Geometry geometry = registers.geometryOf(op);
  return pointerOf(registers, op, geometry, slot, geometry.extent, shift);
}

// Of the threads that hold copies along a uniform axis, the first one stores.
Pointer pointerOf(Registers &registers, tile::StoreOp op, Slot slot, Offset shift) {
  Geometry geometry = registers.geometryOf(op.getValue());
  return pointerOf(registers, op, geometry, slot, geometry.extent.join({1, 1}), shift);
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
